//! Claims, leases and the fence.

use crate::harness::*;

#[test]
fn claims_go_by_priority_and_then_by_age() {
    on_both(|world| {
        let file =
            |priority, assignee| world.owner().file(req!(CreateCard { title: "Work", priority, assignee }));
        let [low, old, new, high] = [file(-1, "scout"), file(0, "coder"), file(0, "scout"), file(5, "none")];
        let claimed =
            std::iter::from_fn(|| world.owner().try_claim(Claim::default()).map(|worker| worker.id));
        assert_eq!(Vec::from_iter(claimed), [high, old, new, low]);
    });
}

#[test]
fn a_claim_by_runtime_takes_only_the_cards_of_its_agents() {
    on_both(|world| {
        let (_, id) = (world.card_for("scout"), world.card_for("coder"));
        let claim = || world.member("chief").ok(req!(Claim { runtime: "my-harness" }));
        let run = claim().unwrap().run;
        assert_eq!(
            (run.card_id, &*run.agent_name, run.runtime.as_deref()),
            (id, "coder", Some("my-harness"))
        );
        assert!(claim().is_none());
    });
}

#[test]
fn an_unassigned_card_goes_to_whoever_asks_and_back_to_the_pool() {
    on_both(|world| {
        let id = world.card_for("none");
        let worker = world.member("coder").try_claim(Claim::default()).unwrap();
        assert_eq!(world.card(&id).assignee.as_deref(), Some("coder"));
        assert_eq!(worker.ok(req!(Finish { id, outcome: "partial" })).card.assignee, None);
    });
}

#[test]
fn a_run_keeps_its_report_and_a_repeated_report_has_no_second_effect() {
    on_both(|world| {
        let id = world.card_for("scout");
        let worker = world.member("scout").claim(&id);
        worker.ok(req!(Heartbeat { id, tokens: 10, turns: 2 }));
        let metadata = json!({"files": ["a.md"]});
        let report =
            req!(Finish { id, outcome: "done", result: "Long", summary: "Short", metadata, tokens: 99 });
        worker.ok(report.clone());
        let first = world.show(&id);
        let run = &first.runs[0];
        assert_eq!((run.summary.as_deref(), run.tokens, run.turns), (Some("Short"), Some(99), Some(2)));
        assert_eq!(json!(run.metadata), metadata);
        worker.ok(report);
        assert_eq!(world.show(&id).events, first.events);
    });
}

#[test]
fn a_report_from_a_lost_run_changes_nothing_and_is_kept_as_an_event() {
    on_both(|world| {
        let (scout, id) = (world.member("scout"), world.card_for("scout"));
        let lost = scout.claim(&id);
        world.advance("60m");
        lost.refused(NotFound, req!(Heartbeat { id }));
        let successor = scout.claim(&id);
        lost.refused(NotFound, req!(Finish { id, outcome: "done", result: "Too late" }));
        assert_eq!(world.show(&id).events.pop().unwrap().payload["result"], "Too late");
        lost.refused(NotFound, req!(Block { id, reason: ASK }));
        scout.refused(NotFound, req!(Finish { id, outcome: "done", run_id: lost.run_id }));
        assert_eq!(successor.done("In time").card.result.as_deref(), Some("In time"));
    });
}

#[test]
fn heartbeats_renew_a_lease_up_to_the_cards_runtime_limit() {
    on_both_with("kanban.max_runtime = \"2h\"", |world| {
        let id = world.card_for("scout");
        let worker = world.member("scout").claim(&id);
        for _ in 0..2 {
            world.advance("50m");
            assert_eq!(world.owner().ok(Reclaim::default()).reclaimed, 0);
            worker.ok(req!(Heartbeat { id }));
        }
        world.advance("20m");
        assert_eq!(world.owner().ok(Reclaim::default()).reclaimed, 1);
        let CardDetail { card, runs, .. } = world.show(&id);
        assert_eq!((runs[0].outcome, card.failures), (Some(Outcome::TimedOut), 1));
    });
}

#[test]
fn however_a_run_ends_the_card_can_be_released_and_claimed_again() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let endings: [&dyn Fn(&Worker); 11] = [
            &|worker| drop(worker.done("Found")),
            &|worker| drop(worker.ask(ASK)),
            &|worker| drop(worker.ok(req!(Finish { id, outcome: "budget" }))),
            &|worker| worker.exit(Outcome::Crashed),
            &|worker| worker.exit(Outcome::SpawnFailed),
            &|_| drop(owner.ok(req!(Assign { id, assignee: "scout", reclaim: true }))),
            &|_| assert_eq!(owner.ok(req!(Reclaim { task_id: id })).reclaimed, 1),
            &|_| drop(owner.ok(req!(Schedule { id }))),
            &|_| drop(owner.ok(req!(Block { id, reason: "Wait" }))),
            &|_| drop((owner.ok(req!(Archive { id })), owner.ok(req!(Unarchive { id })))),
            &|_| {
                world.advance("60s");
                world.coordinate();
            },
        ];
        for end in endings {
            let worker = owner.claim_as_lane().expect("the card was released");
            end(&worker);
            let CardDetail { card, runs, .. } = world.show(&id);
            assert!(card.status != Status::Running && runs.iter().all(|run| run.finished_at.is_some()));
            worker.refused(Unauthenticated, req!(AddComment { id, body: "Still here" }));
            worker.exit(Outcome::Interrupted);
            match card.retry_at {
                Some(_) => drop(owner.ok(req!(Unblock { id }))),
                None => drop(owner.ok(req!(Move { id, status: "ready" }))),
            }
        }
        assert!(owner.claim_as_lane().is_some());
    });
}

#[test]
fn an_agents_own_limit_and_a_busy_folder_hold_only_their_cards() {
    on_both_with("kanban.max_in_progress_per_profile = 1", |world| {
        let file =
            |assignee, workspace| world.owner().file(req!(CreateCard { title: "Work", assignee, workspace }));
        let [first, same_agent] = [file("scout", "dir:/srv/site"), file("scout", "scratch")];
        let [same_folder, free] = [file("coder", "dir:/srv/site/"), file("coder", "scratch")];
        let claimed =
            std::iter::from_fn(|| world.owner().try_claim(Claim::default()).map(|worker| worker.id));
        assert_eq!(Vec::from_iter(claimed), [&*first, &*free]);
        assert_eq!(world.reasons(&same_agent), [ConditionKind::Capacity]);
        assert_says(&world.explain(&same_folder).conditions[0].message, &first);
    });
}
