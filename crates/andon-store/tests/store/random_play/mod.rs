//! Random operations by people, agents, workers and a lane, with the board's promises checked after
//! each. `ANDON_TEST_SEED` plays other games, and `ANDON_TEST_GAMES` more of them.

mod bursts;
mod game;
mod gates;
mod promises;

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::*;
use game::{Dice, Game};

/// Limits so tight that a short game runs into all of them.
const SETTINGS: &str = "
    kanban.max_in_progress = 3
    kanban.max_in_progress_per_profile = 2
    kanban.max_runs = 4
    kanban.max_runtime = \"90m\"
    infra_failures.undo_budget.count = 1
";
const STEPS: usize = 250;

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

fn play(games: u32, game: impl Fn(Vec<Dice>)) {
    let config = Config {
        cases: setting("ANDON_TEST_GAMES", games),
        rng_seed: RngSeed::Fixed(setting("ANDON_TEST_SEED", 1).into()),
        failure_persistence: None,
        // The steps are printed, and say more than a shorter list of numbers would.
        max_shrink_iters: 0,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&vec(any::<u128>(), STEPS), |steps| {
        println!("A new game:");
        game(steps.into_iter().map(Dice).collect());
        Ok(())
    });
    assert!(outcome.is_ok(), "a promise was broken in the last game above");
}

fn nothing_is_stuck(engine: Engine, games: u32) {
    play(games, |steps| {
        let world = World::new(Database::new(engine), SETTINGS);
        let mut game = Game::new(&world);
        steps.into_iter().for_each(|dice| game.step(dice));
    });
}

/// Gives what succeeded in any of the games.
fn gates_hold(engine: Engine, games: u32) -> BTreeSet<String> {
    let settings = "kanban = { auto_decompose = true, orchestrator_profile = 'chief', max_in_progress = 20 }";
    let seen = RefCell::new(BTreeSet::new());
    play(games, |steps| {
        let world = World::new(Database::new(engine), settings);
        let mut game = gates::Game::new(&world);
        steps.into_iter().for_each(|dice| game.step(dice));
        seen.borrow_mut().extend(game.seen);
    });
    seen.take()
}

#[test]
fn no_agent_ever_gets_past_a_gate_or_reviews_its_own_work_on_sqlite() {
    let seen = gates_hold(Engine::Sqlite, 16);
    for what in
        ["Approve", "Reject", "Waive", "Redo", "SubmitPlan", "RunPipeline", "Unlink", "a review passed"]
    {
        assert!(seen.contains(what), "the games never got as far as {what}, only {seen:?}");
    }
}

#[test]
fn no_agent_ever_gets_past_a_gate_or_reviews_its_own_work_on_postgres() {
    assert!(gates_hold(Engine::Postgres, 3).contains("Approve"));
}

#[test]
fn no_card_is_ever_silently_stuck_on_sqlite() {
    nothing_is_stuck(Engine::Sqlite, 16);
}

#[test]
fn no_card_is_ever_silently_stuck_on_postgres() {
    nothing_is_stuck(Engine::Postgres, 4);
}

#[test]
fn requests_that_share_a_commit_come_out_as_they_do_one_by_one() {
    for (engine, games) in [(Engine::Sqlite, 12), (Engine::Postgres, 3)] {
        play(games, |steps| {
            assert!(bursts::play(engine, steps) > 20, "too few cards were claimed and finished")
        });
    }
}
