//! Providers that are out of quota, or that refuse their credentials.

use andon_core::fleet::Pause;

use crate::harness::*;

/// Two agents share the provider `acme`. `scout` has another.
const SHARED: &str = "kanban.failure_limit = 1\nkanban.max_runs = 1
    [agents.alpha]\nprovider = 'acme'\n[agents.beta]\nprovider = 'acme'";

/// Claims an agent's next card as its lane.
pub fn start_for<'a>(world: &'a World, agent: &str) -> Option<Worker<'a>> {
    world.owner().ok(req!(LaneBeat { name: agent, agents: [agent] }));
    world.owner().try_claim(req!(Claim { lane: agent }))
}

fn hit_wall(world: &World, worker: &Worker, error: &str, reset_at: Option<Time>) {
    world.owner().ok(req!(ReportExit { run_id: worker.run_id, outcome: "quota", error, reset_at }));
}

fn pause(world: &World) -> Option<Pause> {
    world.owner().ok(ListPauses {}).pauses.pop()
}

fn notices(world: &World) -> Vec<String> {
    world.coordinate();
    world.database.sql("SELECT kind, subject FROM notices")
}

#[test]
fn twenty_cards_find_the_quota_wall_once_and_resume_after_one_probe() {
    on_both_with(SHARED, |world| {
        let ids = Vec::from_iter(["alpha", "beta"].repeat(10).into_iter().map(|agent| world.card_for(agent)));
        let reset_at = world.now() + Period::hours(5);
        for worker in ["alpha", "beta"].map(|agent| start_for(world, agent).unwrap()) {
            hit_wall(world, &worker, "429: weekly limit", Some(reset_at));
            let card = world.card(&worker.id);
            assert_eq!((card.status, card.failures, card.runs_used), (Status::Ready, 0, 0));
        }
        assert_eq!(world.reasons(&ids[19]), [ConditionKind::Quota]);
        assert_eq!(world.owner().ok(ListPauses {}).held.len(), 20);
        let spend = &world.owner().ok(GetSpend::default()).by_board["default"];
        assert_eq!((spend.runs, spend.runs_of_unknown_cost), (0, 0));

        world.card_for("scout");
        start_for(world, "scout").expect("another provider carries on").done("Done");
        world.advance("299m");
        assert!(start_for(world, "alpha").is_none() && start_for(world, "beta").is_none());
        world.owner().refused(Conflict, req!(Claim { task_id: ids[5] }));
        assert_eq!(notices(world), ["alert|quota acme"]);

        world.advance("1m");
        let probe = start_for(world, "alpha").unwrap();
        assert!(start_for(world, "alpha").is_none() && start_for(world, "beta").is_none());
        world.owner().ok(req!(RenewRun { run_id: probe.run_id, usage: json!({"tokens": 12}) }));
        assert!(start_for(world, "alpha").is_some() && start_for(world, "beta").is_some());
        assert!(world.owner().ok(GetStatus::default()).incidents.is_empty());
        let incidents = world.database.sql("SELECT message FROM incidents WHERE cause = 'quota acme'");
        assert_eq!(incidents.len(), 1);
        assert_says(&incidents[0], "429: weekly limit");
        assert_says(&incidents[0], &format!("run {} got through", probe.run_id));
    });
}

#[test]
fn with_no_reset_time_probes_back_off_to_an_hour_and_the_incident_keeps_up() {
    on_both_with(SHARED, |world| {
        let id = world.card_for("alpha");
        for minutes in [1, 2, 4, 8, 16, 32, 60, 60] {
            hit_wall(world, &start_for(world, "alpha").unwrap(), &format!("429, wait {minutes}"), None);
            assert_eq!(pause(world).unwrap().probe_at, world.now() + Period::minutes(minutes));
            world.advance(&format!("{minutes}m"));
        }
        assert_says(&world.owner().ok(GetStatus::default()).incidents[0].message, "429, wait 60");
        assert_eq!(world.database.sql("SELECT subject FROM notices WHERE kind = 'alert'"), ["quota acme"]);
        start_for(world, "alpha").unwrap().done("At last");
        assert!(pause(world).is_none());
        assert_eq!(world.status(&id), Status::Done);
    });
}

#[test]
fn a_run_from_before_the_pause_is_no_probe_but_its_reset_time_is_used() {
    on_both_with(SHARED, |world| {
        let [first, second, third] = [(); 3].map(|()| {
            world.card_for("alpha");
            start_for(world, "alpha").unwrap()
        });
        let reset_at = world.now() + Period::hours(3);
        hit_wall(world, &first, "429", None);
        second.done("Just in time");
        hit_wall(world, &third, "429 until three", Some(reset_at));
        let pause = pause(world).unwrap();
        assert_eq!((pause.probe_at, pause.probes), (reset_at, 0));
    });
}

#[test]
fn a_probe_that_crashes_proves_nothing_and_one_that_lasts_resumes_the_rest() {
    on_both_with(SHARED, |world| {
        (0..3).for_each(|_| drop(world.card_for("alpha")));
        hit_wall(world, &start_for(world, "alpha").unwrap(), "429", None);
        world.advance("1m");
        start_for(world, "alpha").unwrap().exit(Outcome::Crashed);
        let probe = start_for(world, "alpha").unwrap();
        for _ in 0..10 {
            assert!(start_for(world, "alpha").is_none());
            world.advance("30s");
            world.owner().ok(req!(RenewRun { run_id: probe.run_id }));
        }
        assert!(pause(world).is_none() && start_for(world, "alpha").is_some());
    });
}

#[test]
fn only_a_person_ends_a_pause_early_and_no_worker_starts_one() {
    on_both_with(SHARED, |world| {
        let (id, worker) = (world.card_for("alpha"), start_for(world, "alpha").unwrap());
        worker.refused(Invalid, req!(Finish { id, outcome: "quota" }));
        worker.refused(Forbidden, req!(ReportExit { run_id: worker.run_id, outcome: "quota" }));
        hit_wall(world, &worker, "429", Some(world.now() + Period::days(900)));
        assert_eq!(pause(world).unwrap().probe_at, world.now() + Period::days(8));

        world.member("chief").refused(Forbidden, req!(ResumeProvider { provider: "acme" }));
        assert!(world.owner().call(req!(ResumeProvider { provider: "acne" })).is_err());
        world.owner().ok(req!(ResumeProvider { provider: "acme" }));
        assert!(start_for(world, "alpha").is_some());
    });
}

#[test]
fn bad_credentials_are_one_ask_for_all_who_share_them() {
    on_both_with(SHARED, |world| {
        let ids = ["alpha", "beta", "beta"].map(|agent| world.card_for(agent));
        for worker in ["alpha", "beta"].map(|agent| start_for(world, agent).unwrap()) {
            let (run_id, error) = (worker.run_id, "401: bad key");
            world.owner().ok(req!(ReportExit { run_id, outcome: "unauthorized", error }));
            let card = world.card(&worker.id);
            assert_eq!((card.failures, card.runs_used), (0, 0));
        }
        assert_eq!(world.database.sql("SELECT card_id FROM asks"), ids[..1]);
        assert_says(world.card(&ids[0]).block_reason.unwrap(), "401: bad key");
        assert_eq!(world.reasons(&ids[2]), [ConditionKind::Quota]);
        world.advance("2d");
        assert!(start_for(world, "beta").is_none());

        world.member("chief").refused(Forbidden, req!(Answer { id: ids[0], text: "done" }));
        world.owner().ok(req!(Answer { id: ids[0], text: "done" }));
        assert!(start_for(world, "alpha").is_some() && start_for(world, "beta").is_some());
    });
}

#[test]
fn a_pause_ends_at_its_time_if_no_card_is_left_to_probe_it() {
    on_both_with(SHARED, |world| {
        let is_paused = || {
            world.coordinate();
            pause(world).is_some()
        };
        let id = world.card_for("alpha");
        hit_wall(world, &start_for(world, "alpha").unwrap(), "429", None);
        world.advance("1m");
        assert!(is_paused(), "a card waits to probe it");
        let probe = start_for(world, "alpha").unwrap();
        assert!(is_paused(), "the probe is under way");
        hit_wall(world, &probe, "429", None);
        world.owner().ok(req!(Archive { id }));
        world.card_for("scout");
        assert!(is_paused(), "a new card would still have to wait");
        world.advance("2m");
        assert!(!is_paused() && world.owner().ok(GetStatus::default()).incidents.is_empty());
    });
}
