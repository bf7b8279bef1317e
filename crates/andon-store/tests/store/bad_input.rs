//! Bad requests. `refused` checks each time that nothing changed.

use andon_core::limits;

use crate::harness::*;

#[test]
fn an_unknown_name_is_refused_with_the_nearest_known_one() {
    on_both(|world| {
        let owner = world.owner();
        for (error, meant) in [
            (owner.refused(NotFound, req!(CreateCard { title: "A", assignee: "scuot" })), "scout"),
            (owner.refused(NotFound, req!(CreateCard { title: "A", board: "defualt" })), "default"),
            (owner.refused(NotFound, req!(CreateCard { title: "A", owner: "anna" })), "ana"),
            (owner.refused(NotFound, req!(CreateBoard { slug: "b", team: "engs" })), "eng"),
            (owner.refused(NotFound, req!(Claim { runtime: "my-harnes" })), "my-harness"),
            (owner.refused(Invalid, req!(ListCards { status: "ready,blokced" })), "blocked"),
            (owner.refused(Invalid, req!(ListEvents { kinds: "claimd" })), "claimed"),
            (world.member("cheif").refused(NotFound, ListCards::default()), "chief"),
        ] {
            assert_says(error, &format!("Did you mean \"{meant}\"?"));
        }
        for id in ["t_0123456789ab", "", "'; DROP TABLE cards"] {
            assert_says(owner.refused(NotFound, req!(ShowCard { id })), "andon list");
            owner.refused(NotFound, req!(CreateCard { title: "A", deps: [id] }));
        }
    });
}

#[test]
fn text_is_refused_one_character_past_its_limit() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let (at, past) = (|limit| "é".repeat(limit), |limit| "é".repeat(limit + 1));
        owner.ok(req!(CreateCard { title: at(limits::TITLE), body: at(limits::BODY) }));
        assert_says(owner.refused(Invalid, req!(CreateCard { title: past(limits::TITLE) })), "limit is 200");
        owner.refused(Invalid, req!(CreateCard { title: "A", body: past(limits::BODY) }));
        owner.refused(Invalid, req!(EditCard { id, tenant: past(limits::LABEL) }));
        owner.refused(Invalid, req!(AddComment { id, body: past(limits::COMMENT) }));

        let worker = world.member("scout").claim(&id);
        worker.refused(Invalid, req!(Finish { id, outcome: "done", result: past(limits::REPORT) }));
        let verification = json!({"check": "curl", "evidence": past(limits::REPORT)});
        worker.refused(Invalid, req!(Finish { id, outcome: "done", verification }));
    });
}

#[test]
fn empty_text_a_nul_and_numbers_out_of_range_are_refused() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        owner.refused(Invalid, req!(CreateCard { title: " \n" }));
        assert_says(owner.refused(Invalid, req!(CreateCard { title: "a\0b" })), "NUL");
        owner.refused(Invalid, req!(CreateCard { title: "A", priority: i64::MIN }));
        owner.refused(Invalid, req!(CreateCard { title: "A", max_runs: 0 }));
        owner.refused(Invalid, req!(CreateCard { title: "A", status: "running" }));
        owner.refused(Invalid, req!(CreateCard { title: "A", workspace: "dir:relative" }));
        owner.refused(Invalid, req!(AddComment { id, body: "" }));
        owner.refused(Invalid, req!(AddMember { name: "two words" }));
        owner.refused(Invalid, req!(CreateBoard { slug: "../up" }));
        owner.refused(Invalid, req!(Claim { lease_seconds: i64::MAX }));
        owner.refused(Invalid, req!(Move { id, status: "running" }));
        owner.refused(Invalid, req!(Finish { id, outcome: "lost" }));
        owner.refused(Invalid, req!(Finish { id, outcome: "done", tokens: -1 }));
        owner.refused(Invalid, req!(ListCards { limit: 0 }));
        owner.refused(Invalid, req!(ListCards { after: "next" }));
    });
}

#[test]
fn a_file_with_a_path_for_a_name_or_over_the_limit_is_refused() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        for filename in ["", "..", "../notes.txt", "a\\b", "a\nb"] {
            owner.refused(Invalid, req!(Attach { id, filename }));
        }
        let content_base64 = Content(vec![0; limits::ATTACHMENT + 1]);
        owner.refused(ErrorKind::TooLarge, Attach { content_base64, ..req!(Attach { id, filename: "big" }) });
    });
}

#[test]
fn one_damaged_card_is_reported_while_the_others_go_on() {
    on_both(|world| {
        let owner = world.owner();
        let [running, asleep, ready, sound] = [(); 4].map(|()| world.card_for("scout"));
        owner.claim(&running);
        owner.ok(req!(Schedule { id: asleep, at: world.now() + Period::hours(1) }));
        world.database.sql(&format!("UPDATE cards SET contract = '{{oops' WHERE id <> '{sound}'"));
        world.advance("2h");
        world.coordinate();

        let listed = owner.ok(ListCards::default());
        assert_eq!((listed.cards.len(), listed.damaged.len()), (1, 3));
        assert_says(owner.ok(GetStatus::default()).damaged.join("\n"), &format!("contract of {ready}"));
        owner.refused(Damaged, req!(ShowCard { id: ready }));
        let worker = owner.claim_as_lane().unwrap();
        assert_eq!(worker.done("Found").card.id, sound);
    });
}

#[test]
fn a_deadline_that_cannot_be_acted_on_is_an_incident_and_holds_up_no_other() {
    on_both(|world| {
        let (owner, root) = (world.owner(), world.card_for("chief"));
        let worker = world.member("chief").claim(&root);
        let [asleep, running] =
            [(); 2].map(|()| worker.file(req!(CreateCard { title: "Part", assignee: "scout" })));
        let sound = world.card_for("scout");
        worker.done("Split");
        owner.claim(&running);
        for id in [&asleep, &sound] {
            owner.ok(req!(Schedule { id, at: world.now() + Period::hours(1) }));
        }
        world.database.sql(&format!("UPDATE cards SET contract = '{{oops' WHERE id = '{root}'"));
        world.advance("2h");
        world.coordinate();
        assert_eq!(world.status(&sound), Status::Ready);
        assert_says(json!(owner.ok(GetStatus::default()).incidents), &format!("contract of {root}"));

        // PostgreSQL's listener tells of a change whenever it connects.
        if world.database.engine() == Engine::Sqlite {
            let mut changes = world.store.changes();
            assert!(world.member("coder").try_claim(Claim::default()).is_none());
            assert!(!changes.have_come(), "a claim that waits would never rest");
        }

        world.database.sql("UPDATE cards SET contract = NULL");
        world.coordinate();
        assert_eq!([world.status(&asleep), world.status(&running)], [Status::Ready; 2]);
    });
}

#[test]
fn a_damaged_watch_is_made_again_and_its_owner_is_told() {
    let world = World::new(Database::new(Engine::Sqlite), "");
    let id = world.asking_card();
    world.database.sql("UPDATE watches SET told_at = 'torn'");
    world.coordinate();
    assert_eq!(world.database.sql("SELECT subject FROM notices WHERE kind = 'wait'"), [id]);
}

#[test]
fn the_run_and_the_file_of_a_card_that_cannot_be_read_are_not_called_missing() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let attachment_id = owner.ok(req!(Attach { id, filename: "notes.txt" })).attachment.id;
        let run_id = owner.claim_as_lane().unwrap().run_id;
        world.database.sql("UPDATE cards SET contract = '{oops'");
        // A lane throws away the result of a run that is not found.
        owner.refused(Damaged, req!(ShowRun { run_id }));
        owner.refused(Damaged, req!(ReportExit { run_id, outcome: Outcome::Crashed }));
        owner.refused(Damaged, req!(RemoveAttachment { attachment_id }));
    });
}

#[test]
fn a_damaged_link_does_not_hold_up_the_line() {
    let world = World::new(Database::new(Engine::Sqlite), "");
    let parent = world.card_for("scout");
    let (_, behind) = (world.card_after(&[&parent]), world.card_for("scout"));
    world.database.sql("UPDATE links SET waived = 'torn'");
    let claim = || world.member("scout").try_claim(Claim::default()).unwrap().id;
    assert_eq!([claim(), claim()], [parent, behind]);
}

#[test]
fn a_card_with_a_damaged_body_still_shows_that_it_needs_a_person() {
    // PostgreSQL lets no such value in.
    let world = World::new(Database::new(Engine::Sqlite), "");
    let id = world.asking_card();
    world.database.sql("UPDATE cards SET body = x'00ff'");
    world.owner().refused(Damaged, req!(ShowCard { id }));
    assert_says(json!(world.owner().ok(GetStatus::default()).needs_you), &id);
}

#[test]
fn a_list_that_repeats_one_name_is_held_to_its_limit() {
    on_both(|world| {
        let (scout, id) = (world.member("scout"), world.card_for("scout"));
        scout.refused(Invalid, req!(CreateCard { title: "After", deps: vec![&id; 1_001] }));
        scout.refused(
            Invalid,
            req!(CreateCard { title: "Go?", gate: true, deps: [&id], on_reject: vec![&id; 1_001] }),
        );
        scout.refused(Invalid, req!(LaneBeat { name: "lane", agents: vec!["scout"; 10_001] }));
        let stages = json!([
            {"id": "a", "card": {"title": "First"}},
            {"id": "b", "card": {"title": "Second"}, "after": vec!["a"; 201]},
        ]);
        scout.refused(Invalid, req!(RunPipeline { name: "long", stages }));
    });
}
