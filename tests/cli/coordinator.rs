//! Deadlines and the election, with real processes and real time.

use rustix::process::Signal;

use crate::harness::{Andon, column, eventually};

on_both_databases!(deadlines_are_acted_on_with_no_one_asking, a_standby_takes_over_from_a_frozen_leader);

fn deadlines_are_acted_on_with_no_one_asking(board: fn(&str) -> Andon) {
    let andon = board("[agents.sable]");
    let _server = andon.serve();
    let (timed, leased) = (andon.create(&["Later"]), andon.create(&["Dropped", "--to", "sable"]));
    andon.ok(&["schedule", &timed, "--at", "1s"]);
    let run = andon.json(&["claim", "--task", &leased, "--ttl", "1"])["run"]["id"].to_string();
    andon.wait_for(&timed, "ready");
    andon.wait_for(&leased, "ready");

    andon.as_member("sable").refused(&["finish", &leased, "--run", &run, "--done", "late"]);
    assert_eq!(
        column(&andon.show(&leased)["events"], "kind"),
        ["created", "claimed", "reclaimed", "late_report"]
    );
}

fn a_standby_takes_over_from_a_frozen_leader(board: fn(&str) -> Andon) {
    let andon = board("");
    let leader = || andon.json(&["status"])["coordinator"].clone();
    let mut first = andon.serve();
    let old = leader()["holder"].clone();
    let mut second = andon.serve();
    assert_eq!(leader()["holder"], old);

    // Just after a pass, so that it is not frozen while it holds SQLite's write lock.
    let last_pass = leader()["last_pass_at"].clone();
    eventually("a pass", || (leader()["last_pass_at"] != last_pass).then_some(()));
    first.process.signal(Signal::STOP);
    let new = eventually("a new leader", || Some(leader()["holder"].clone()).filter(|holder| *holder != old));
    first.process.signal(Signal::CONT);
    assert!(first.process.stop(Signal::TERM).success());
    assert_eq!(leader()["holder"], new, "the deposed leader's resignation must be refused");

    second.process.stop(Signal::TERM);
    assert_eq!(leader()["present"], false);
}
