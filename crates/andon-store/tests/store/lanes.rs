//! Runs that a lane supervises: renewals, exits, slots and logs.

use crate::harness::*;

#[test]
fn a_lane_keeps_a_silent_worker_alive_and_hears_when_a_renewal_comes_too_late() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let (worker, coordinator) = (owner.claim_as_lane().unwrap(), world.another_process());
        for _ in 0..10 {
            world.advance("50s");
            coordinator.coordinate();
            assert!(owner.ok(req!(RenewRun { run_id: worker.run_id })).run.is_live(world.now()));
        }
        world.advance("50s");
        worker.ok(req!(Heartbeat { id }));
        worker.refused(Forbidden, req!(RenewRun { run_id: worker.run_id }));
        world.advance("10s");
        assert_eq!(owner.ok(req!(RenewRun { run_id: worker.run_id })).run.outcome, Some(Outcome::Lost));
    });
}

#[test]
fn a_lane_starts_no_unassigned_card() {
    on_both(|world| {
        world.card_for("none");
        assert!(world.owner().claim_as_lane().is_none());
    });
}

#[test]
fn a_lane_may_spell_its_agents_in_any_case() {
    on_both(|world| {
        let id = world.card_for("scout");
        world.owner().ok(req!(LaneBeat { name: "laptop", agents: ["Scout"] }));
        assert_eq!(world.owner().try_claim(req!(Claim { lane: "laptop" })).unwrap().id, id);
    });
}

#[test]
fn failures_back_off_and_then_trip_the_breaker_with_the_last_output() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        owner.claim_as_lane().unwrap().exit(Outcome::NoVerdict);
        world.advance("9s");
        assert!(owner.claim_as_lane().is_none());
        world.advance("1s");
        owner.claim_as_lane().unwrap().exit(Outcome::Crashed);

        assert_eq!(world.reasons(&id), [ConditionKind::Breaker]);
        assert_says(world.card(&id).block_reason.unwrap(), "the last words");
        world.member("chief").refused(Forbidden, req!(Unblock { id }));
        assert_eq!(owner.ok(req!(Unblock { id })).card.failures, 0);
    });
}

#[test]
fn the_host_and_the_provider_pay_for_their_own_faults() {
    on_both(|world| {
        let id = world.card_for("scout");
        for outcome in [Outcome::Quota, Outcome::Interrupted, Outcome::Quota, Outcome::Interrupted] {
            world.owner().claim_as_lane().unwrap().exit(outcome);
            assert_eq!((world.status(&id), world.card(&id).failures), (Status::Ready, 0));
            world.advance("5m");
        }
        world.owner().claim_as_lane().unwrap().exit(Outcome::Interrupted);
        assert_eq!(world.reasons(&id), [ConditionKind::Breaker]);
    });
}

#[test]
fn a_card_waits_for_its_last_worker_to_stop_but_not_for_a_lane_that_died() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        owner.claim_as_lane().unwrap();
        owner.ok(req!(Reclaim { task_id: id }));
        assert_eq!(world.reasons(&id), [ConditionKind::Stopping]);
        assert!(owner.claim_as_lane().is_none());
        world.advance("60s");
        assert_eq!(owner.claim_as_lane().unwrap().id, id);
    });
}

#[test]
fn the_cap_holds_across_boards_for_every_kind_of_claim_and_counts_workers_still_stopping() {
    on_both_with("kanban.max_in_progress = 2", |world| {
        let (owner, scout) = (world.owner(), world.member("scout"));
        owner.ok(req!(CreateBoard { slug: "other" }));
        let file = |board, assignee| owner.file(req!(CreateCard { title: "Work", board, assignee }));
        let ids = [file("default", "scout"), file("other", "scout"), file("other", "scout")];
        let (pooled, _) = (file("default", "none"), file("other", "coder"));
        let stopping = owner.claim_as_lane().unwrap();
        scout.claim(&ids[1]);
        stopping.done("Closed, and still printing");

        assert!(owner.claim_as_lane().is_none());
        for claim in [Claim::default(), req!(Claim { board: "other" }), req!(Claim { runtime: "my-harness" })]
        {
            assert!(owner.try_claim(claim).is_none());
        }
        for task_id in [&ids[2], &pooled] {
            assert_says(scout.refused(Conflict, req!(Claim { task_id })), "max_in_progress");
        }
        assert_eq!(world.reasons(&ids[2]), [ConditionKind::Capacity]);
        stopping.exit(Outcome::NoVerdict);
        assert_eq!(world.status(&ids[0]), Status::Done);
        assert_eq!(owner.claim_as_lane().unwrap().id, ids[2]);
    });
}

#[test]
fn a_log_keeps_its_newest_part_and_is_read_from_an_offset() {
    on_both_with("kanban.worker_log_rotate_bytes = 10", |world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let run_id = owner.claim_as_lane().unwrap().run_id;
        owner.ok(req!(RenewRun { run_id, output: "ação 1\n" }));
        let Log { log, offset } = owner.ok(req!(ReadLog { id }));
        assert_eq!(log, "ação 1\n");
        owner.ok(req!(RenewRun { run_id, output: "two\n" }));
        assert_eq!(owner.ok(req!(ReadLog { id, offset })).log, "two\n");
        assert_eq!(owner.ok(req!(ReadLog { id })).log, "ão 1\ntwo\n");
    });
}

#[test]
fn a_worker_that_prints_a_nul_keeps_its_lease_and_its_exit_is_recorded() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let (run_id, output) = (owner.claim_as_lane().unwrap().run_id, "a\0b");
        owner.ok(req!(RenewRun { run_id, output }));
        let run = owner.ok(req!(ReportExit { run_id, output, last_output: output })).run;
        assert_says(run.error.unwrap(), "a�b");
        assert_eq!(owner.ok(req!(ReadLog { id })).log, "a�ba�b");
    });
}

#[test]
fn another_members_lane_of_the_same_name_does_not_starve_a_lane() {
    on_both(|world| {
        let id = world.card_for("scout");
        world.member("coder").ok(req!(LaneBeat { name: "lane", agents: ["coder"] }));
        assert_eq!(world.owner().claim_as_lane().unwrap().id, id);
    });
}
