//! Filing, editing and deleting cards, and what is kept beside them.

use crate::harness::*;

#[test]
fn a_card_goes_from_filed_to_done() {
    on_both(|world| {
        let first = world.card_for("scout");
        let second = world.card_after(&[&first]);
        assert_eq!(world.owner().list(ListCards::default()), [&*first, &*second]);
        assert_eq!(world.reasons(&second), [ConditionKind::Dependency]);

        let worker = world.member("scout").try_claim(Claim::default()).unwrap();
        assert_eq!(world.owner().ok(GetStatus::default()).running[0].card.id, first);
        worker.done("Three rivals");

        assert_eq!(world.card(&first).result.as_deref(), Some("Three rivals"));
        assert_eq!(world.event_kinds(&first), ["created", "claimed", "finished", "completed"]);
        assert_eq!(world.reasons(&second), [ConditionKind::Queued]);
    });
}

#[test]
fn a_card_keeps_every_field_that_it_was_filed_with() {
    on_both(|world| {
        let fields = json!({
            "title": "Página 页面 🚀", "body": "It's \"$1\"?\n", "priority": -3, "tenant": "acme", "kind": "build",
            "needs": "code", "repo": "site", "assignee": "coder", "owner": "ana", "ship_now": true,
            "skills": ["rust"], "model": "small", "goal": true, "branch": "next", "idempotency_key": "k",
            "failure_limit": 5, "max_runs": 7, "max_runtime_seconds": 60,
            "contract": {"objective": "Ship", "returns": ["a link"], "budget": {"turns": 9}},
        });
        let request = CreateCard {
            project: Some("web".into()),
            feature: Some("login".into()),
            work: Some("coding".parse().unwrap()),
            ..serde_json::from_value(fields.clone()).unwrap()
        };
        let filed = world.owner().ok(request).card;
        assert_eq!(world.card(&filed.id), filed);
        let card = json!(filed);
        for (field, value) in fields.as_object().unwrap() {
            assert_eq!(&card[field], value, "{field}");
        }
        assert_eq!(
            [&card["project_slug"], &card["feature_slug"], &card["work_type"]],
            ["web", "login", "coding"]
        );
    });
}

#[test]
fn a_key_files_one_card_on_each_board() {
    on_both(|world| {
        let owner = world.owner();
        owner.ok(req!(CreateBoard { slug: "other" }));
        let file =
            |board| owner.file(req!(CreateCard { title: "Nightly", idempotency_key: "monday", board }));
        let first = file("default");
        assert_eq!(file("default"), first);
        assert_ne!(file("other"), first);
        assert_eq!(world.event_kinds(&first), ["created"]);
    });
}

#[test]
fn an_edit_from_an_older_version_does_not_overwrite_a_newer_one() {
    on_both(|world| {
        let id = world.card_for("scout");
        let if_version = world.card(&id).version;
        world.owner().ok(req!(EditCard { id, if_version, title: "Mine" }));
        world.member("ana").refused(Conflict, req!(EditCard { id, if_version, title: "Hers" }));
        assert_eq!(world.show(&id).events[1].payload, json!({"fields": ["title"]}));
    });
}

#[test]
fn empty_text_clears_a_field_and_an_edit_that_changes_nothing_leaves_no_event() {
    on_both(|world| {
        let id = world.card_for("scout");
        world.owner().ok(req!(SetProject { id, project: "web", feature: "login" }));
        let card = world.owner().ok(req!(SetProject { id, feature: "" })).card;
        assert_eq!((card.project_slug.as_deref(), card.feature_slug), (Some("web"), None));
        world.owner().ok(req!(SetProject { id, project: "web" }));
        assert_eq!(world.event_kinds(&id), ["created", "edited", "edited"]);
    });
}

#[test]
fn an_archived_card_comes_back_as_it_was() {
    on_both(|world| {
        let owner = world.owner();
        let [review, scheduled, done] = [(); 3].map(|()| world.card_for("scout"));
        owner.ok(req!(Move { id: review, status: "review" }));
        owner.ok(req!(Schedule { id: scheduled, at: world.now() + Period::days(2), note: "Launch day" }));
        world.member("scout").claim(&done).done("Found");
        for id in [world.card_after(&[&review]), world.asking_card(), review, scheduled, done] {
            let before = world.show(&id);
            owner.ok(req!(Archive { id }));
            assert!(!owner.list(ListCards::default()).contains(&id));
            owner.ok(req!(Unarchive { id }));
            let after = world.another_process().show(&id);
            assert_eq!(Card { version: before.card.version, ..after.card }, before.card);
            assert_eq!((after.asks, after.runs), (before.asks, before.runs));
            assert!(after.events.starts_with(&before.events));
        }
    });
}

#[test]
fn deleting_is_a_separate_act_and_the_events_stay() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let child = world.card_after(&[&id]);
        owner.refused(Conflict, req!(DeleteCard { id }));
        owner.ok(req!(Archive { id }));
        assert_says(owner.refused(Conflict, req!(DeleteCard { id })), &child);
        owner.ok(req!(Unlink { id: child, depends_on: id }));
        owner.ok(req!(DeleteCard { id }));
        owner.refused(NotFound, req!(ShowCard { id }));
        let events = owner.ok(req!(ListEvents { after: 0 })).events;
        let own = events.iter().filter(|event| event.card_id.as_ref() == Some(&id));
        assert_eq!(Vec::from_iter(own.map(|event| &event.kind)), ["created", "archived", "deleted"]);
    });
}

#[test]
fn an_attachment_comes_back_byte_for_byte_until_it_is_removed() {
    on_both(|world| {
        let id = world.card_for("scout");
        let (worker, content) = (world.member("scout").claim(&id), Content((0..=255).collect()));
        let attachment =
            worker.ok(req!(Attach { id, filename: "all.bin", content_base64: content })).attachment;
        let attachment_id = attachment.id;
        assert_eq!((attachment.size, attachment.uploaded_by.as_deref()), (256, Some("scout")));
        assert_eq!(world.owner().ok(req!(ListAttachments { id })).attachments, [attachment]);
        assert_eq!(world.owner().ok(req!(GetAttachment { attachment_id })).content_base64, content);

        world.member("chief").refused(Forbidden, req!(RemoveAttachment { attachment_id }));
        worker.ok(req!(RemoveAttachment { attachment_id }));
        world.owner().refused(NotFound, req!(GetAttachment { attachment_id }));
    });
}

#[test]
fn verifications_are_listed_by_feature_newest_first() {
    on_both(|world| {
        for (feature, result) in [("login", "fail"), ("search", "pass"), ("login", "pass")] {
            let id = world.owner().file(req!(CreateCard { title: "Check", assignee: "scout", feature }));
            let verification = json!({"check": "curl /", "result": result, "evidence": "the page"});
            world.member("scout").claim(&id).ok(req!(Finish { id, outcome: "done", verification }));
            assert_eq!(world.show(&id).verifications[0].evidence.as_deref(), Some("the page"));
        }
        let listed = world.owner().ok(req!(ListVerifications { feature: "login" })).verifications;
        assert_eq!(Vec::from_iter(listed.iter().map(|check| check.result.as_str())), ["pass", "fail"]);
    });
}
