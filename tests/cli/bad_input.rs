//! Each gets a clear error, and changes nothing.

use crate::harness::{Andon, assert_has};

#[test]
fn a_mistake_names_its_cause_and_the_next_step() {
    let andon = Andon::new("[agents.scout]");
    let id = andon.create(&["Work"]);
    std::fs::write(andon.folder().join("bad.json"), "{\"objectiv\": \"x\"}").unwrap();
    let (before, long) = (andon.json(&["list", "--all"]), "x".repeat(70_000));
    for (arguments, part) in [
        (&["create", "Work", "--to", "scuot"][..], "Did you mean \"scout\"?"),
        (&["create", "Work", "--board", "defualt"], "Did you mean \"default\"?"),
        (&["create", "Work", "--after", "t_0123456789ab"], "there is no card t_0123456789ab"),
        (&["create", "Work", "--contract", "bad.json"], "Did you mean \"objective\"?"),
        (&["create", "Work", "--body", &long], "the limit is 65536"),
        (&["create", "  "], "the title is empty"),
        (&["craete", "Work"], "create"),
        (&["comment", &id, "Hello", "--author", "someone"], "--author"),
        (&["comment", &id, "--author", "someone"], "no such option"),
        (&["complete", &id, "--metadata", "{tests: 12}"], "not a JSON object"),
        (&["link", &id, "--after", &id], "cycle"),
        (&["list", "--status", "redy"], "Did you mean \"ready\"?"),
        (&["move", &id, "running"], "andon claim"),
        (&["schedule", &id, "--at", "01/02/2027"], "2027-03-01"),
        (&["show", "nonsense"], "is not a card id"),
        (&["watch", "--kinds", "complted"], "Did you mean \"completed\"?"),
    ] {
        assert_has(&andon.refused(arguments), part);
    }
    assert_has(&andon.as_member("nobody").refused(&["list"]), "unknown member");
    assert_eq!(andon.json(&["list", "--all"]), before);
}

#[test]
fn only_init_and_a_first_serve_create_a_store() {
    let andon = Andon::without_home();
    assert_has(&andon.refused(&["list"]), "andon init");
    assert!(!andon.home().exists());

    std::fs::create_dir(andon.home()).unwrap();
    assert_has(&andon.refused(&["serve", "--listen", "127.0.0.1:0"]), "andon init");
    assert_eq!(andon.home().read_dir().unwrap().count(), 0);
}

#[test]
fn a_damaged_or_newer_store_is_left_as_it_is() {
    let andon = Andon::new("");
    let store = andon.home().join("andon.db");
    rusqlite::Connection::open(&store).unwrap().execute("UPDATE store SET format = 99", []).unwrap();
    for (bytes, part) in [(std::fs::read(&store).unwrap(), "newer Andon"), (vec![7; 8192], "is damaged")] {
        std::fs::write(&store, &bytes).unwrap();
        for arguments in [&["create", "Work"][..], &["init"], &["serve", "--listen", "127.0.0.1:0"]] {
            assert_has(&andon.refused(arguments), part);
        }
        assert!(std::fs::read(&store).unwrap() == bytes);
    }
}

#[test]
fn bad_settings_and_a_missing_server_are_named() {
    let andon = Andon::new("");
    let mut server = andon.serve();
    server.process.stop(rustix::process::Signal::TERM);
    assert_has(&andon.through(&server, "sbb_x").refused(&["list"]), "`andon serve` is running");

    std::fs::write(andon.home().join("andon.toml"), "[kanban]\nmax_in_progres = 2\n").unwrap();
    assert_has(&andon.refused(&["list"]), "andon.toml: line 2: unknown field \"max_in_progres\"");
}
