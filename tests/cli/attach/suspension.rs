//! A suspended board holds Hermes' claims.

use serde_json::json;

use super::Hermes;
use crate::harness::{Andon, column, eventually};

fn is_locked(hermes: &Hermes) -> bool {
    let lock = std::fs::File::open(hermes.file("kanban.db.dispatch.lock"));
    lock.is_ok_and(|lock| lock.try_lock().is_err())
}

#[test]
fn the_lock_holds_new_claims_and_dead_workers_are_still_noticed() {
    let hermes = Hermes::empty();
    let dying = hermes.card("(ago(120), new('Dies'), tick())[1]");
    let andon = hermes.attached_to(&Andon::new(""));
    let _server = andon.serve();
    assert_eq!(andon.status(&dying), "running");
    andon.ok(&["board-status", "hermes-default", "suspended"]);
    eventually("the lock", || is_locked(&hermes).then_some(()));

    let waiting = hermes.card("new('Waits')");
    assert_eq!(hermes.eval("tick()"), json!({"spawned": [], "skipped": true}));
    assert_eq!(column(&andon.wait_for(&dying, "ready")["runs"], "outcome"), ["crashed"]);
    assert!(andon.conditions(&dying).contains(&"suspended".into()));

    // Where the plugin has a veto hook, Hermes' ticks are left to run.
    andon.ok(&["hermes", "attach", &hermes.home, "--veto-hook"]);
    assert!(!is_locked(&hermes));
    hermes.attached_to(&andon);
    eventually("the lock", || is_locked(&hermes).then_some(()));

    andon.ok(&["board-status", "hermes-default", "active"]);
    eventually("the lock to go", || (!is_locked(&hermes)).then_some(()));
    assert!(hermes.eval("tick()")["spawned"].as_array().unwrap().contains(&json!(waiting)));
}
