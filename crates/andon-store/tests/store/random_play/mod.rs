//! Random operations by people, agents, workers and a lane, with the board's promises checked after
//! each. `ANDON_TEST_SEED` plays other games, and `ANDON_TEST_GAMES` more of them.

mod game;
mod promises;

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

fn play(engine: Engine, games: u32) {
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
        let world = World::new(Database::new(engine), SETTINGS);
        let mut game = Game::new(&world);
        steps.into_iter().for_each(|dice| game.step(Dice(dice)));
        Ok(())
    });
    assert!(outcome.is_ok(), "a promise was broken in the last game above");
}

#[test]
fn no_card_is_ever_silently_stuck_on_sqlite() {
    play(Engine::Sqlite, 16);
}

#[test]
fn no_card_is_ever_silently_stuck_on_postgres() {
    play(Engine::Postgres, 4);
}
