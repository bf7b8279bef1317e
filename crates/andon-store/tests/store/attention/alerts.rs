//! Cards that are stuck with no ask, and faults of the host.

use super::*;

#[test]
fn a_ready_card_that_nobody_can_take_says_what_it_lacks_and_runs_once_someone_can() {
    on_both(|world| {
        let (mut desk, owner) = (Desk::open(world), world.owner());
        assert_says(owner.refused(NotFound, req!(CreateCard { title: "Typo", assignee: "scuot" })), "scout");
        let unassigned = owner.file(req!(CreateCard { title: "Anyone?" }));
        let (paused, offline) = (world.card_for("chief"), world.card_for("scout"));
        owner.ok(req!(EditMember { name: "chief", status: "paused" }));
        desk.run_for("25h");
        for (id, kind, fix) in [
            (&unassigned, ConditionKind::Unassigned, "andon assign"),
            (&paused, ConditionKind::Paused, "andon member resume chief"),
            (&offline, ConditionKind::NoLane, "andon claim --agent scout"),
        ] {
            assert_eq!(desk.told("sponsor", id), [0.5, 24.5]);
            assert_eq!(desk.last_about(id).condition.kind, kind);
            assert_says(&desk.last_about(id).condition.fix, fix);
        }
        assert_eq!(owner.claim_as_lane().unwrap().id, offline);
    });
}

#[test]
fn a_card_that_is_overtaken_again_and_again_reaches_its_owner_with_the_real_limit() {
    on_both_with("kanban.max_in_progress = 1", |world| {
        let (mut desk, starved, review) =
            (Desk::open(world), world.card_for("scout"), world.card_for("scout"));
        world.owner().ok(req!(Move { id: review, status: "review" }));
        for _ in 0..5 {
            let urgent =
                world.owner().file(req!(CreateCard { title: "Now!", assignee: "scout", priority: 9 }));
            let worker = world.member("scout").try_claim(Claim::default()).unwrap();
            desk.run_for("7m");
            worker.done("Put out");
            assert_eq!((&worker.id, desk.told("sponsor", &urgent)), (&urgent, vec![]));
        }
        assert_eq!((desk.told("sponsor", &starved), desk.told("sponsor", &review)), (vec![0.5], vec![0.5]));
        assert_says(&desk.last_about(&starved).condition.message, "kanban.max_in_progress");
    });
}

#[test]
fn a_rate_limit_is_one_notice_and_a_full_fleet_and_a_date_next_week_are_none() {
    on_both_with("kanban.max_in_progress = 1", |world| {
        let (mut desk, limited) = (Desk::open(world), world.card_for("scout"));
        world.owner().claim_as_lane().unwrap().exit(Outcome::Quota);
        let (busy, later) = (world.card_for("chief"), world.card_for("chief"));
        world.owner().ok(req!(Schedule { id: later, at: world.now() + Period::days(7) }));
        world.card_after(&[&busy, &later]);
        let worker = world.member("chief").claim(&busy);
        desk.run_for("29m");
        world.owner().ok(req!(LaneBeat { name: "lane", agents: ["scout"] }));
        assert_eq!(world.owner().ok(GetStatus::default()).stuck, 0);
        worker.done("Done");
        world.member("scout").claim(&limited).done("Done");
        desk.run_for("6d");
        assert_eq!(desk.heard.len(), 1);
        assert_says(desk.texts("sponsor")[0], "out of quota");
    });
}

#[test]
fn a_worker_that_only_heartbeats_is_stopped_and_its_owner_gets_its_last_words() {
    on_both_with("kanban.max_runtime = '1m'\nkanban.failure_limit = 1", |world| {
        let (mut desk, id) = (Desk::open(world), world.card_for("scout"));
        let worker = world.owner().claim_as_lane().unwrap();
        for _ in 0..6 {
            world.owner().ok(req!(RenewRun { run_id: worker.run_id, output: "Trying again\n" }));
            desk.run_for("10s");
        }
        worker.exit(Outcome::Crashed);
        desk.run_for("30m");
        let condition = &desk.last_about(&id).condition;
        assert_eq!(condition.kind, ConditionKind::Breaker);
        assert_says(&condition.message, "passed its limit of 1m");
        assert_says(&condition.message, "the last words");
    });
}

#[test]
fn restarts_cost_the_cards_nothing_within_the_budget_and_raise_one_incident() {
    on_both(|world| {
        let (mut desk, ids) = (Desk::open(world), [(); 3].map(|()| world.card_for("scout")));
        let mut restart = || {
            let workers = [(); 3].map(|()| world.owner().claim_as_lane().unwrap());
            workers.iter().for_each(|worker| worker.exit(Outcome::Interrupted));
            desk.run_for("1m");
            Vec::from_iter(ids.iter().map(|id| world.card(id)).map(|card| (card.status, card.failures)))
        };
        assert_eq!([restart(), restart()], [[(Status::Ready, 0); 3]; 2]);
        assert_eq!(restart(), [(Status::Blocked, 0); 3], "the budget is two a day");
        assert_eq!(incidents(world), ["host"]);

        desk.run_for("1h");
        let [burst] = desk.texts("sponsor")[..] else { panic!("{:?}", desk.texts("sponsor")) };
        assert_says(burst, "3 runs within 1 hour");
        assert_eq!(desk.last_about(&ids[0]).condition.kind, ConditionKind::Breaker);
        assert_eq!(incidents(world), [""; 0]);
    });
}

#[test]
fn a_crash_whose_output_blames_the_host_is_undone() {
    on_both_with("kanban.failure_limit = 1\ninfra_failures.patterns = ['LAST WORDS']", |world| {
        let id = world.card_for("scout");
        world.owner().claim_as_lane().unwrap().exit(Outcome::Crashed);
        let shown = world.show(&id);
        assert_eq!((shown.card.status, shown.card.failures), (Status::Ready, 0));
        assert_eq!(shown.runs[0].outcome, Some(Outcome::HostFailed));
    });
}

#[test]
fn an_alert_whose_cause_changes_on_the_way_is_sent_with_the_new_cause() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.card_for("scout"));
        world.advance("30m");
        desk.pass();
        world.owner().ok(req!(EditMember { name: "scout", status: "paused" }));
        desk.run_for("1h");
        assert_eq!(desk.told("sponsor", &id), [0.5]);
        assert_eq!(desk.last_about(&id).condition.kind, ConditionKind::Paused);
    });
}

#[test]
fn the_audit_finds_a_missing_coordinator_and_a_card_that_nobody_would_hear_of() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        let faults = || {
            let findings = world.owner().ok(Audit {}).findings.into_iter();
            Vec::from_iter(findings.filter(|found| !found.ok && !found.subject.starts_with("route")))
        };
        desk.run_for("1h");
        assert_eq!(faults().len(), 0);
        world.database.sql("DELETE FROM watches");
        assert_says(&faults()[0].message, &format!("{id} waits with nobody due to be told"));
        world.advance("8h");
        assert_says(&faults()[0].message, "The last pass was 8h ago");

        desk.restart_after("1s");
        desk.run_for("1m");
        assert_eq!(faults().len(), 0, "a new coordinator mends it");
    });
}
