//! Why a card is not moving, and whether the line that `explain` prints does end it.

use crate::harness::*;

#[test]
fn a_ready_card_that_nobody_can_take_names_what_it_lacks_and_runs_once_it_has_it() {
    on_both(|world| {
        let owner = world.owner();
        owner.refused(NotFound, req!(CreateCard { title: "Misspelt", assignee: "scoot" }));
        let ids = ["none", "coder", "lead", "scout"].map(|assignee| world.card_for(assignee));
        owner.ok(req!(EditMember { name: "coder", status: "paused" }));
        owner.ok(req!(EditMember { name: "lead", status: "retired" }));
        owner.ok(req!(LaneBeat { name: "laptop", agents: ["scout"] }));
        let deadline = world.now() + Period::minutes(30);
        world.advance("1m");

        use ConditionKind::{NoLane, Paused, Unassigned, UnknownAssignee};
        for (id, kind) in ids.iter().zip([Unassigned, Paused, UnknownAssignee, NoLane]) {
            let condition = &world.explain(id).conditions[0];
            assert_eq!((condition.kind, condition.stuck), (kind, true));
            assert_eq!((&*condition.waiting_on, condition.next_alert_at), ("sponsor", Some(deadline)));
        }
        assert_eq!(owner.ok(GetStatus::default()).stuck, 4);
        assert_eq!(owner.claim_as_lane().unwrap().id, ids[3]);
    });
}

#[test]
fn no_wording_holds_a_card_and_an_unblock_lists_what_still_does() {
    on_both_with("kanban.failure_limit = 1", |world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let run_id = owner.claim_as_lane().unwrap().run_id;
        owner.ok(req!(AddComment { id, body: "Opened https://example.com/acme/site/pull/7" }));
        owner.ok(req!(ReportExit { run_id, error: "author: 429 rate limit, quota, unauthorized" }));
        assert!(owner.ok(req!(Unblock { id, reason: "Rework it" })).conditions.is_empty());
        let worker = owner.claim_as_lane().unwrap();
        assert_says(&worker.briefing, "Rework it");

        worker.ok(req!(Block { id, kind: "tool-error", reason: "No disk" }));
        owner.ok(req!(EditMember { name: "scout", status: "paused" }));
        let holds = owner.ok(req!(Unblock { id })).conditions;
        assert_eq!(
            Vec::from_iter(holds.iter().map(|hold| hold.kind)),
            [ConditionKind::Paused, ConditionKind::Stopping]
        );
    });
}

#[test]
fn a_chain_is_followed_to_each_of_its_roots_and_the_stuck_one_comes_first() {
    on_both(|world| {
        let (running, asking) = (world.card_for("scout"), world.asking_card());
        world.member("scout").claim(&running);
        let [left, right] = [(); 2].map(|()| world.card_after(&[&asking]));
        let last = world.card_after(&[&running, &left, &right]);

        let explained = world.explain(&last);
        let roots = explained.conditions.iter().map(|condition| (condition.root.as_ref(), condition.stuck));
        assert_eq!(Vec::from_iter(roots), [(Some(&asking), true), (Some(&running), false)]);
        assert_says(&explained.conditions[0].message, "Pick a colour");
        assert_eq!(explained.conditions[0].fix, format!("andon answer {asking} A"));
        world.owner().ok(req!(Answer { id: asking, text: "A" }));
        assert!(!world.explain(&last).stuck);
    });
}

#[test]
fn a_chain_ends_at_a_card_that_is_running() {
    on_both(|world| {
        let (asking, id) = (world.asking_card(), world.card_for("scout"));
        let child = world.card_after(&[&id]);
        world.member("scout").claim(&id);
        world.owner().ok(req!(Link { id, depends_on: asking }));
        assert!(!world.explain(&child).stuck, "its parent's finish will release it");
    });
}

/// Does what a printed line says, as the owner.
fn follow(world: &World, line: &str) {
    let request = match Vec::from_iter(line.split(' '))[1..] {
        ["answer", id, text] => req!(Answer { id, text }).into_request(),
        ["unblock", id] => req!(Unblock { id }).into_request(),
        ["promote", id] => req!(Promote { id }).into_request(),
        ["complete", id] => req!(Finish { id, outcome: "done" }).into_request(),
        ["reclaim", task_id] => req!(Reclaim { task_id }).into_request(),
        ["unlink", id, "--after", depends_on] => req!(Unlink { id, depends_on }).into_request(),
        ["assign", id, "AGENT"] => req!(Assign { id, assignee: "scout" }).into_request(),
        ["edit", id, "--max-runs", runs] => {
            req!(EditCard { id, max_runs: runs.parse::<i64>().unwrap() }).into_request()
        }
        _ => panic!("unexpected line: {line}"),
    };
    world.owner().send(request).expect(line);
}

#[test]
fn every_stop_has_a_printed_way_out_that_works() {
    on_both(|world| {
        let (owner, scout) = (world.owner(), world.member("scout"));
        let way_out = |kind, stop: &dyn Fn(&str)| {
            let id = world.card_for("scout");
            stop(&id);
            let condition = &world.explain(&id).conditions[0];
            assert_eq!(condition.kind, kind);
            follow(world, &condition.fix);
            if world.status(&id) != Status::Done {
                scout.claim(&id).done("Out");
            }
        };
        way_out(ConditionKind::Triage, &|id| drop(owner.ok(req!(Move { id, status: "triage" }))));
        way_out(ConditionKind::Review, &|id| drop(owner.ok(req!(Move { id, status: "review" }))));
        way_out(ConditionKind::Scheduled, &|id| drop(owner.ok(req!(Schedule { id, note: "Some day" }))));
        way_out(ConditionKind::Unassigned, &|id| drop(owner.ok(req!(Assign { id }))));
        way_out(ConditionKind::Ask, &|id| drop(scout.claim(id).ask(ASK)));
        for kind in BlockKind::ALL.iter().filter(|kind| !kind.is_question() && **kind < BlockKind::Budget) {
            way_out(ConditionKind::Hold, &|id| {
                drop(scout.claim(id).ok(req!(Block { id, kind, reason: "No" })))
            });
        }
        way_out(ConditionKind::Budget, &|id| {
            owner.ok(req!(EditCard { id, max_runs: 1 }));
            scout.claim(id).ok(req!(Finish { id, outcome: "partial" }));
        });
        way_out(ConditionKind::Retry, &|_| owner.claim_as_lane().unwrap().exit(Outcome::Crashed));
        way_out(ConditionKind::Breaker, &|id| {
            owner.ok(req!(EditCard { id, failure_limit: 1 }));
            owner.claim_as_lane().unwrap().exit(Outcome::NoVerdict);
        });
        way_out(ConditionKind::LeaseExpired, &|id| {
            scout.claim(id);
            world.advance("2h");
        });
        way_out(ConditionKind::ParentCancelled, &|id| {
            let depends_on = world.card_for("scout");
            owner.ok(req!(Link { id, depends_on }));
            owner.ok(req!(Archive { id: depends_on }));
        });
    });
}
