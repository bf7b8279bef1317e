//! Boards, and who sees them.

use crate::harness::*;

fn open_counts(actor: &Actor) -> Vec<(String, i64)> {
    let boards = actor.ok(ListBoards::default()).boards;
    boards.into_iter().map(|summary| (summary.board.slug, summary.open)).collect()
}

#[test]
fn a_board_is_created_once_by_a_person_and_renamed() {
    on_both(|world| {
        let owner = world.owner();
        world.member("chief").refused(Forbidden, req!(CreateBoard { slug: "site" }));
        owner.ok(req!(CreateBoard { slug: "Site" }));
        owner.refused(Conflict, req!(CreateBoard { slug: "site" }));
        assert_eq!(owner.ok(req!(EditBoard { slug: "site", name: "The site" })).board.name, "The site");
        let parent = owner.file(req!(CreateCard { title: "Draw", board: "site" }));
        world.card_after(&[&parent]);
        assert_eq!(open_counts(&owner), [("default".into(), 0), ("site".into(), 2)]);
    });
}

#[test]
fn only_an_active_board_starts_runs() {
    on_both(|world| {
        let (owner, scout) = (world.owner(), world.member("scout"));
        let (worker, id) = (scout.claim(&world.card_for("scout")), world.card_for("scout"));
        for status in ["suspended", "done"] {
            owner.ok(req!(EditBoard { slug: "default", status }));
            assert!(scout.try_claim(Claim::default()).is_none());
            assert_says(scout.refused(Conflict, req!(Claim { task_id: id })), "board-status default active");
            assert_eq!(owner.ok(GetStatus::default()).suspended["default"], 2);
        }
        worker.done("A run that had started may finish");
        owner.ok(req!(EditBoard { slug: "default", status: "active" }));
        assert_eq!(scout.try_claim(Claim::default()).unwrap().id, id);
    });
}

#[test]
fn an_archived_board_comes_back_whole_and_deleting_it_is_a_separate_act() {
    on_both(|world| {
        let (owner, slug) = (world.owner(), "site");
        owner.ok(req!(CreateBoard { slug }));
        let id = owner.file(req!(CreateCard { title: "Colour", board: slug, status: "blocked", body: ASK }));
        owner.refused(Conflict, req!(DeleteBoard { slug }));
        owner.refused(Conflict, req!(EditBoard { slug: "default", archived: true }));

        owner.ok(req!(EditBoard { slug, archived: true }));
        assert!(owner.list(ListCards::default()).is_empty());
        owner.refused(Conflict, req!(CreateCard { title: "More", board: slug }));
        owner.ok(req!(EditBoard { slug, archived: false }));
        assert_eq!(world.reasons(&id), [ConditionKind::Ask]);

        owner.ok(req!(EditBoard { slug, archived: true }));
        world.member("ana").refused(Forbidden, req!(DeleteBoard { slug }));
        owner.ok(req!(DeleteBoard { slug }));
        owner.refused(NotFound, req!(ShowCard { id }));
    });
}

#[test]
fn a_teams_board_is_seen_by_that_team_only() {
    on_both(|world| {
        let (owner, coder) = (world.owner(), world.member("coder"));
        owner.ok(req!(CreateBoard { slug: "private", team: "eng" }));
        owner.refused(Forbidden, req!(CreateCard { title: "Secret", board: "private", assignee: "scout" }));
        let [id, _] = [(); 2].map(|()| owner.file(req!(CreateCard { title: "Secret", board: "private" })));
        let worker = coder.claim(&id);
        let attachment_id = worker.ok(req!(Attach { id, filename: "plan" })).attachment.id;
        worker.ok(req!(Finish { id, outcome: "done", verification: json!({"check": "read"}) }));
        assert_eq!(coder.list(req!(ListCards { q: "secret" })).len(), 2);

        for outsider in ["scout", "chief", "ana"].map(|name| world.member(name)) {
            outsider.refused(NotFound, req!(ShowCard { id }));
            outsider.refused(NotFound, req!(Explain { id }));
            outsider.refused(NotFound, req!(ReadLog { id }));
            outsider.refused(NotFound, req!(AddComment { id, body: "Hello" }));
            outsider.refused(NotFound, req!(GetAttachment { attachment_id }));
            outsider.refused(NotFound, req!(ShowRun { run_id: worker.run_id }));
            assert_eq!(open_counts(&outsider), [("default".into(), 0)]);
            assert!(outsider.list(req!(ListCards { q: "secret" })).is_empty());
            assert!(outsider.ok(req!(ListEvents { after: 0 })).events.is_empty());
            assert!(outsider.ok(ListVerifications::default()).verifications.is_empty());
            assert!(outsider.ok(GetStats::default()).by_status.is_empty());
            assert!(outsider.ok(GetStatus::default()).open.is_empty());
            assert!(outsider.try_claim(Claim::default()).is_none());
        }
    });
}

#[test]
fn no_change_of_team_hides_an_open_card_from_its_owner() {
    on_both(|world| {
        let (owner, slug) = (world.owner(), "site");
        owner.ok(req!(CreateBoard { slug }));
        let id = owner.file(req!(CreateCard { title: "Draw", board: slug, owner: "ana" }));
        assert_says(owner.refused(Conflict, req!(EditBoard { slug, team: "eng" })), &id);
        owner.ok(req!(EditMember { name: "ana", team: "eng" }));
        owner.ok(req!(EditBoard { slug, team: "eng" }));
        assert_says(owner.refused(Conflict, req!(EditMember { name: "ana", team: "" })), &id);
    });
}
