//! `backup` and `restore`, and a store whose writers are killed.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::Signal;

use crate::harness::*;

const SETTINGS: &str = "[waits]\ndefault_owner = \"ana\"\n[agents.scout]\nruntime = \"external\"\n";

on_both_databases!(d04_a_busy_board_is_restored_on_a_clean_machine, a_store_is_never_overwritten_unasked);

fn d04_a_busy_board_is_restored_on_a_clean_machine(new: fn(&str) -> Andon) {
    let andon = new(SETTINGS);
    let (_server, id) = (andon.serve(), andon.create(&["Pick", "--to", "scout"]));
    andon.as_member("scout").ok(&["claim", "--task", &id]);
    andon.as_member("scout").ok(&["block", &id, ASK]);
    let file = andon.folder().join("board.backup");
    let path = file.to_str().unwrap();
    assert_has(&andon.ok(&["backup", path]), "Backed up 1 card, ");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let clean = Andon::without_home();
    assert_has(&clean.ok(&["restore", "--check", path]), "is sound");
    assert_has(&clean.refused(&["restore", "missing"]), "there is no backup");
    assert!(!clean.home().exists());
    clean.ok(&["restore", path]);
    assert_eq!(std::fs::read_to_string(clean.home().join("andon.toml")).unwrap(), SETTINGS);
    assert_eq!(clean.show(&id)["runs"], andon.show(&id)["runs"]);
    clean.ok(&["answer", &id, "B"]);
    assert_eq!(clean.status(&id), "ready");

    // A board that `init` has only just made holds no work, but its settings are the user's.
    let moved = Andon::on_postgres("waits.default_owner = \"ana\"");
    assert_has(&moved.ok(&["restore", path]), "andon.toml.restored");
    assert_eq!(moved.status(&id), "blocked");
}

fn a_store_is_never_overwritten_unasked(new: fn(&str) -> Andon) {
    let andon = new(SETTINGS);
    andon.ok(&["backup", "empty"]);
    let id = andon.create(&["Keep me"]);
    assert_has(&andon.refused(&["backup", "empty"]), "exists already");
    assert_has(&andon.refused(&["backup", "home/andon.toml", "--force"]), "is not a backup");
    assert_has(&andon.refused(&["restore", "empty"]), "--force");
    let mut server = andon.serve();
    assert_has(&andon.refused(&["restore", "empty", "--force"]), "is in use");
    assert_has(&andon.through(&server, &andon.token("ana")).refused(&["backup", "x"]), "Unset ANDON_URL");
    server.process.stop(Signal::KILL);

    let restored = andon.json(&["restore", "empty", "--force"]);
    assert_has(&andon.refused(&["show", &id]), "there is no card");
    andon.ok(&["restore", restored["replaced"].as_str().unwrap()]);
    assert_eq!(andon.show(&id)["card"]["title"], "Keep me");
    assert_eq!(andon.json(&["backup", "empty", "--force"])["rows"]["cards"], 1);
}

#[test]
fn serve_keeps_a_daily_backup_and_a_worker_can_neither_take_nor_restore_one() {
    let andon = Andon::new("[agents.scout]\ncommand = [\"./scout.sh\"]\n");
    andon.ok(&["backup", "earlier"]);
    andon.script(
        "scout.sh",
        "direct() { env -u ANDON_URL -u ANDON_TOKEN ANDON_HOME=$OUT/home andon \"$@\" 2>&1; }
         andon finish $ANDON_CARD --done \"$(direct backup $OUT/taken; direct restore --force $OUT/earlier)\"",
    );
    let (_server, id) = (andon.serve(), andon.create(&["Look", "--to", "scout"]));
    let result = andon.wait_for(&id, "done")["card"]["result"].to_string();
    assert_eq!(result.matches("only a person can").count(), 2, "{result}");

    let daily = eventually("the daily backup", || {
        let entries = andon.home().join("backups").read_dir().ok()?;
        entries
            .flatten()
            .map(|entry| entry.path())
            .find(|path| path.extension().is_some_and(|end| end == "db"))
    });
    andon.ok(&["restore", "--check", daily.to_str().unwrap()]);
}

#[test]
fn t01_thirty_writers_that_are_killed_at_any_moment_lose_no_acknowledged_card() {
    let andon = Andon::new("");
    // Each lets its commands live longer and longer, so the kills fall in every part of a write.
    let write = |writer: u64| {
        let mut life = Duration::from_micros(500 + 40 * writer);
        loop {
            let mut command = andon.command(&["--json", "create", "Mine"]);
            let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
            std::thread::sleep(life);
            child.kill().unwrap();
            let output = child.wait_with_output().unwrap();
            assert!(matches!(output.status.code(), None | Some(0)) && life < PATIENCE, "{output:?}");
            if let Ok(card) = serde_json::from_slice::<serde_json::Value>(&output.stdout) {
                return card["id"].as_str().unwrap().to_owned();
            }
            life = life * 3 / 2;
        }
    };
    let acknowledged = std::thread::scope(|scope| {
        let writers = Vec::from_iter((0..30).map(|writer| scope.spawn(move || write(writer))));
        Vec::from_iter(writers.into_iter().map(|writer| writer.join().unwrap()))
    });
    let cards = column(&andon.json(&["list", "--q", "mine"]), "id");
    assert!(acknowledged.iter().all(|id| cards.contains(id)));
    let store = rusqlite::Connection::open(andon.home().join("andon.db")).unwrap();
    assert_eq!(store.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
}

#[test]
fn a_shell_that_acts_as_an_agent_can_neither_copy_nor_replace_the_store_nor_remove_the_guard() {
    let andon = Andon::new("[agents.scout]");
    andon.ok(&["backup", "earlier"]);
    for command in
        [&["backup", "taken"][..], &["restore", "--force", "earlier"], &["hermes", "uninstall", "."]]
    {
        assert_has(&andon.as_member("scout").refused(command), "only the default owner");
    }
}
