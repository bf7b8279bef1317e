//! Review: who may give it, its rounds, and separate review cards.

use crate::harness::*;

/// `lead` is the one agent that reviews unasked.
fn with_a_reviewer(test: impl Fn(&World)) {
    on_both(|world| {
        world.owner().ok(req!(EditMember { name: "lead", capabilities: ["review"] }));
        test(world);
    });
}

fn reviewed(world: &World, assignee: &str) -> String {
    world.owner().file(req!(CreateCard { title: "Draft", assignee, review: "required" }))
}

#[test]
fn a_builder_can_neither_review_its_work_nor_remove_the_review() {
    with_a_reviewer(|world| {
        let (id, chief) = (&reviewed(world, "chief"), world.member("chief"));
        let worker = chief.claim(id);
        worker.refused(Forbidden, req!(Finish { id, outcome: "review", reviewer: "chief" }));
        worker.refused(Forbidden, req!(EditCard { id, review: "optional" }));
        assert_eq!(worker.done("Drafted").card.status, Status::Review);
        chief.refused(Forbidden, req!(GiveVerdict { id, verdict: "pass" }));
        chief.refused(Forbidden, req!(EditCard { id, reviewer: "scout" }));
        chief.refused(Forbidden, req!(Move { id, status: "ready" }));

        // A dispatcher may act for other agents, but not for its own reviewer.
        chief.refused(Forbidden, req!(Claim { task_id: id, agent: "lead" }));
        let review = world.member("lead").claim(id);
        chief.refused(Forbidden, req!(GiveVerdict { id, verdict: "pass", run_id: review.run_id }));
        let card = review.ok(req!(GiveVerdict { id, verdict: "pass", reason: "Reads well" })).card;
        assert_eq!((card.status, card.result.as_deref()), (Status::Done, Some("Drafted")));
    });
}

#[test]
fn with_no_eligible_reviewer_the_owner_is_asked_and_an_earlier_builder_is_not_eligible() {
    with_a_reviewer(|world| {
        let id = &reviewed(world, "lead");
        world.member("lead").claim(id).ok(req!(Finish { id, outcome: "partial" }));
        world.owner().ok(req!(Assign { id, assignee: "scout" }));
        world.member("scout").claim(id).done("Drafted");
        assert_says(&world.explain(id).conditions[0].message, "Review this work yourself");
        assert!(!world.owner().ok(req!(Answer { id, text: "ok" })).resolved);
        world.owner().refused(Forbidden, req!(EditCard { id, reviewer: "lead" }));
        world.owner().ok(req!(EditCard { id, reviewer: "coder" }));
        assert_eq!(world.member("coder").claim(id).done("Good").card.status, Status::Done);
    });
}

#[test]
fn a_review_that_a_person_skips_or_weakens_is_recorded_as_a_waiver() {
    with_a_reviewer(|world| {
        let (skipped, weakened) = (reviewed(world, "scout"), reviewed(world, "scout"));
        world.member("scout").claim(&skipped).done("Drafted");
        world.owner().ok(req!(Finish { id: skipped, outcome: "done" }));
        world.member("ana").refused(Forbidden, req!(EditCard { id: weakened, review: "optional" }));
        world.owner().ok(req!(EditCard { id: weakened, review: "optional" }));
        for events in [world.event_kinds(&skipped), world.event_kinds(&weakened)] {
            assert!(events.contains(&"waived".into()) && !events.contains(&"review_passed".into()));
        }
    });
}

#[test]
fn after_two_failed_rounds_the_owner_decides() {
    with_a_reviewer(|world| {
        let (id, owner) = (&world.card_for("scout"), world.owner());
        let round = |reason: &str| {
            world.member("scout").claim(id).ok(req!(Finish { id, outcome: "review", result: "Drafted" }));
            let review = world.member("lead").claim(id);
            review.refused(Invalid, req!(GiveVerdict { id, verdict: "fail" }));
            review.ok(req!(GiveVerdict { id, verdict: "fail", reason })).card.status
        };
        assert_eq!([round("No sources"), round("Still none")], [Status::Ready, Status::Blocked]);
        assert_says(world.show(id).asks[0].question.why.as_ref().unwrap(), "Still none");
        owner.ok(req!(Reject { id, reason: "Cite the manual" }));
        assert_says(owner.ok(req!(GetContext { id })).context, "Cite the manual");
        assert_eq!(round("Wrong manual"), Status::Blocked);
        assert_eq!(owner.ok(req!(Approve { id })).card.status, Status::Done);
    });
}

#[test]
fn a_card_can_require_a_reviewer_from_another_provider() {
    let settings = "[agents.pen]\nprovider = 'north'\n[agents.ally]\nprovider = 'north'\ncapabilities = ['review']
                    [agents.anon]\ncapabilities = ['review']\n[agents.sub]\nprovider = 'south'\ncapabilities = ['review']";
    on_both_databases(|database| {
        let world = World::with_roster(database, settings);
        let card = |reviewer: Option<&str>| {
            req!(CreateCard { title: "Draft", assignee: "pen", review: "other-provider", reviewer })
        };
        assert_says(world.owner().refused(Forbidden, card(Some("ally"))), "another provider");
        let id = world.owner().file(card(None));
        assert_eq!(world.member("pen").claim(&id).done("Drafted").card.reviewer.as_deref(), Some("sub"));
    });
}

#[test]
fn a_review_card_bars_the_builder_however_it_came_to_be_one() {
    on_both(|world| {
        let (owner, scout, work) = (world.owner(), world.member("scout"), world.card_for("scout"));
        scout.claim(&work).done("Built");
        let review = |deps: &[&str]| {
            owner.file(req!(CreateCard { title: "Review", assignee: "scout", kind: "review", deps }))
        };
        let (born, linked, running, edited) =
            (review(&[&work]), review(&[]), review(&[]), world.card_after(&[&work]));
        let worker = scout.claim(&running);
        worker.refused(Invalid, req!(Finish { id: running, outcome: "review" }));
        owner.refused(Invalid, req!(EditCard { id: born, review: "required" }));
        owner.ok(req!(Link { id: linked, depends_on: work }));
        owner.ok(req!(Link { id: running, depends_on: work }));
        owner.ok(req!(EditCard { id: edited, kind: "review" }));
        for task_id in [born, linked, edited] {
            assert_says(scout.refused(Conflict, req!(Claim { task_id })), "worked on it");
        }
        worker.refused(Forbidden, req!(Finish { id: running, outcome: "done" }));
    });
}

#[test]
fn redo_files_a_round_for_the_builder_and_the_review_waits_for_it_until_the_rounds_are_spent() {
    on_both(|world| {
        let (owner, scout, lead, gate) =
            (world.owner(), world.member("scout"), world.member("lead"), world.gate_after(&[]));
        let work =
            owner.file(req!(CreateCard { title: "Cart", assignee: "scout", ship_now: true, deps: [&gate] }));
        let id = &owner.file(req!(CreateCard { title: "Look it over", assignee: "lead", deps: [&work] }));
        owner.ok(req!(Approve { id: gate }));
        scout.claim(&work).done("Built");
        for title in ["Cart (round 2)", "Cart (round 3)"] {
            let redone = lead.claim(id).ok(req!(Redo { id, changes: "Handle the empty cart" }));
            let CardDetail { card, depends_on, .. } = world.show(&redone.task_id.unwrap());
            assert_eq!((&*card.title, card.ship_now, redone.card.status), (title, false, Status::Todo));
            assert_eq!(depends_on[0].id, gate);
            scout.claim(&card.id).done("Mended");
        }
        assert!(lead.claim(id).ok(req!(Redo { id, changes: "Still wrong" })).escalated);
        assert_eq!(world.reasons(id), [ConditionKind::Ask]);
    });
}

#[test]
fn submitted_approved_and_delivered_are_separate_facts() {
    with_a_reviewer(|world| {
        let (owner, id) = (world.owner(), &reviewed(world, "chief"));
        let (next, gate) = (world.card_after(&[id]), world.gate_after(&[id]));
        let deploy = world.card_after(&[&gate]);
        let worker = world.member("chief").claim(id);
        let patch =
            worker.ok(req!(Attach { id, filename: "change.patch", content_base64: "djI=" })).attachment.id;
        worker.done("Submitted");
        assert_eq!([world.status(&next), world.status(&gate)], [Status::Todo; 2]);

        owner.ok(req!(LaneBeat { name: "lane", agents: ["lead", "scout"] }));
        let inputs = |task_id: &str| owner.ok(req!(Claim { lane: "lane", task_id })).unwrap().inputs[0].id;
        assert_eq!(inputs(id), patch);
        world.member("lead").ok(req!(GiveVerdict { id, verdict: "pass" }));
        owner.ok(req!(Approve { id: gate }));
        assert_eq!(world.status(&deploy), Status::Ready, "approving it has not deployed it");
        assert_eq!([inputs(&next), inputs(&deploy)], [patch; 2]);
    });
}

#[test]
fn a_new_round_starts_its_own_clocks_and_has_an_owner_who_is_there() {
    on_both(|world| {
        let owner = world.owner();
        owner.ok(req!(AddMember { name: "guest", human: true }));
        let work = owner.file(req!(CreateCard { title: "Cart", assignee: "scout", owner: "guest" }));
        let id = &owner.file(req!(CreateCard { title: "Look it over", assignee: "lead", deps: [&work] }));
        world.advance("1h");
        world.member("scout").claim(&work).done("Built");
        owner.ok(req!(EditMember { name: "guest", status: "retired" }));
        world.advance("2d");
        let redone = world.member("lead").claim(id).ok(req!(Redo { id, changes: "Handle the empty cart" }));
        let round = world.card(&redone.task_id.unwrap());
        assert_eq!((round.status_since, round.queued_ms, &*round.owner), (world.now(), 0, "sponsor"));
    });
}
