//! A running server follows `andon.toml`.

use rustix::process::Signal;

use crate::harness::{ASK, Andon, assert_has, column, eventually};

fn rewrite(andon: &Andon, settings: &str) {
    std::fs::write(andon.home().join("andon.toml"), settings).unwrap();
}

#[test]
fn new_agents_and_limits_apply_and_a_running_worker_is_left_alone() {
    let andon = Andon::new("");
    andon.script("slow.sh", "until [ -e $OUT/go ]; do sleep 0.1; done; andon finish $ANDON_CARD --done slow");
    andon.script("quick.sh", "andon finish $ANDON_CARD --done quick");
    let _server = andon.serve();
    let enrolled = |name| eventually(name, || andon.ok(&["member", "list"]).contains(name).then_some(()));

    rewrite(&andon, "kanban.max_in_progress = 1\nagents.slow.command = ['./slow.sh']");
    enrolled("slow");
    let first = andon.create(&["First", "--to", "slow"]);
    andon.wait_for(&first, "running");

    rewrite(&andon, "kanban.max_in_progress = 2\nagents.quick.command = ['./quick.sh']");
    enrolled("quick");
    andon.wait_for(&andon.create(&["Second", "--to", "quick"]), "done");
    std::fs::write(andon.folder().join("go"), "").unwrap();
    assert_eq!(andon.wait_for(&first, "done")["runs"].as_array().unwrap().len(), 1);
}

#[test]
fn a_bad_file_is_an_incident_until_it_is_mended() {
    let andon = Andon::new("[agents.sable]");
    let server = andon.serve();
    let remote = andon.through(&server, &andon.token("sponsor"));
    let incidents = || column(&remote.json(&["status"])["incidents"], "message").join("\n");
    let told = |part| eventually(part, || incidents().contains(part).then_some(()));

    rewrite(&andon, "kanban.max_runz = 3");
    told("Did you mean \"max_runs\"");
    rewrite(&andon, "[people.sable]");
    told("on the roster it is an agent");
    std::fs::remove_file(andon.home().join("andon.toml")).unwrap();
    told("can't read");
    server.process.signal(Signal::HUP);
    assert_has(&incidents(), "the old ones still apply");

    rewrite(&andon, "[people.ana]");
    eventually("the incident to end", || incidents().is_empty().then_some(()));
    assert_has(&remote.ok(&["member", "list"]), "ana");
}

#[test]
fn due_times_follow_the_settings() {
    let andon = Andon::new("[people.ops]");
    let _server = andon.serve();
    let card = andon.create(&["Pick"]);
    andon.ok(&["block", &card, ASK]);
    let store = rusqlite::Connection::open(andon.home().join("andon.db")).unwrap();
    let count = |sql| store.query_row(sql, [], |row| row.get::<_, i64>(0)).ok().filter(|count| *count > 0);
    eventually("the first alert", || count("SELECT count(*) FROM watches WHERE told_at IS NOT NULL"));

    rewrite(&andon, "[waits]\nreminders = []\nescalate_after = '1s'\nescalate_to = 'ops'");
    eventually("the escalation", || count("SELECT count(*) FROM notices WHERE recipient = 'ops'"));
}
