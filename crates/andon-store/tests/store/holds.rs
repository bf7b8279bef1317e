//! What a person has stopped stays stopped, and no agent keeps a wait from its owner.

use crate::harness::*;

#[test]
fn no_agent_undoes_a_persons_hold_date_or_triage() {
    on_both(|world| {
        let [held, dated, idea] = [(); 3].map(|()| world.card_for("scout"));
        world.owner().ok(req!(Block { id: held, reason: "Legal says stop", kind: "other" }));
        world.owner().ok(req!(Schedule { id: dated, at: world.now() + Period::days(400) }));
        world.owner().ok(req!(Move { id: idea, status: "triage" }));
        for id in [&held, &dated, &idea] {
            for agent in ["scout", "chief"] {
                world.member(agent).refused(Forbidden, req!(Move { id, status: "ready" }));
                world.member(agent).refused(Forbidden, req!(Unblock { id }));
                world
                    .member(agent)
                    .refused(Forbidden, req!(Schedule { id, at: world.now() + Period::hours(1) }));
            }
            world.owner().ok(req!(Promote { id }));
            world.member("scout").claim(id);
        }
    });
}

#[test]
fn no_agent_lets_a_card_go_on_without_a_parent_that_waits_on_a_person() {
    on_both(|world| {
        let (asking, cancelled, healthy) =
            (world.asking_card(), world.card_for("scout"), world.card_for("scout"));
        let id = world.card_after(&[&asking, &cancelled, &healthy]);
        world.owner().ok(req!(Archive { id: cancelled }));
        for depends_on in [asking, cancelled] {
            world.member("chief").refused(Forbidden, req!(Unlink { id, depends_on }));
        }
        world.member("chief").ok(req!(Unlink { id, depends_on: healthy }));
    });
}

#[test]
fn an_agent_that_keeps_moving_a_card_does_not_put_off_its_alert() {
    on_both(|world| {
        let (blocked, put_off) = (world.card_for("scout"), world.card_for("scout"));
        let scout = world.member("scout");
        for _ in 0..3 {
            scout.ok(req!(Block { id: blocked, reason: "The tool is down", kind: "tool-error" }));
            scout.ok(req!(Unblock { id: blocked }));
            scout.ok(req!(Block { id: blocked, reason: "The tool is down", kind: "tool-error" }));
            world.advance("10m");
            world.coordinate();
        }
        assert!(world.database.sql("SELECT subject FROM notices WHERE kind = 'wait'").contains(&blocked));
        scout.refused(Forbidden, req!(Schedule { id: blocked, at: world.now() + Period::days(29) }));

        scout.ok(req!(Schedule { id: put_off, at: world.now() + Period::days(20) }));
        world.advance("19d");
        scout.refused(Forbidden, req!(Schedule { id: put_off, at: world.now() + Period::days(20) }));
    });
}

#[test]
fn a_checked_card_whose_agent_has_no_lane_is_stuck() {
    on_both(|world| {
        let id = world.owner().file(req!(CreateCard { title: "Draft", assignee: "scout", check: "true" }));
        assert!(world.member("scout").try_claim(Claim::default()).is_none());
        assert_eq!(world.reasons(&id), [ConditionKind::NoLane]);
        assert_says(&world.explain(&id).conditions[0].fix, "--to AGENT");
    });
}

#[test]
fn work_that_is_sent_back_after_its_approval_needs_a_new_one() {
    on_both(|world| {
        let built = world.card_for("scout");
        let gate = world.owner().file(req!(CreateCard { title: "Approve", gate: true, deps: [&built] }));
        let review = world.owner().file(req!(CreateCard {
            title: "Review",
            kind: "review",
            assignee: "coder",
            deps: [&built]
        }));
        let publish = world.card_after(&[&gate]);
        world.member("scout").claim(&built).done("First try");
        world.owner().ok(req!(Approve { id: gate }));

        world.member("coder").claim(&review);
        let redo = world.member("coder").ok(req!(Redo { id: review, changes: "Shorter" })).task_id.unwrap();
        assert_eq!([world.status(&gate), world.status(&publish)], [Status::Todo; 2]);
        world.member("scout").claim(&redo).done("Second try");
        assert_says(world.explain(&gate).ask.unwrap().question.why.unwrap(), "Second try");
    });
}

#[test]
fn a_card_filed_after_work_whose_approval_is_void_waits_for_the_gate() {
    on_both(|world| {
        let gate = world.owner().file(req!(CreateCard { title: "Approve", gate: true }));
        let staged = world.card_after(&[&gate]);
        world.owner().ok(req!(Approve { id: gate }));
        world.member("scout").claim(&staged).done("Staged");
        world.owner().ok(req!(EditCard { id: gate, title: "Approve the new plan" }));

        let publish = world.card_after(&[&staged]);
        assert_eq!(world.status(&publish), Status::Todo);
        world.owner().ok(req!(Approve { id: gate }));
        assert_eq!(world.status(&publish), Status::Ready);
    });
}
