//! The copy follows Hermes, explains its cards, and does it no harm.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Hermes, incidents, wait_for_condition};
use crate::harness::{Andon, assert_has, column, eventually};

on_both_databases!(attach_alone_says_why_each_card_is_stuck);

fn attach_alone_says_why_each_card_is_stuck(board: fn(&str) -> Andon) {
    let hermes = Hermes::new();
    let ready = hermes.card("(profile('pen'), new('Sweep up'))[1]");
    let nobodys = hermes.card("new('Lock the door', assignee=None)");
    let before = std::fs::read(hermes.file("kanban.db")).unwrap();
    let andon = hermes.attached_to(&board(""));
    assert!(std::fs::read(hermes.file("kanban.db")).unwrap() == before, "the source was written to");

    for (id, kinds) in [
        (hermes.id("asking"), "ask"),
        (hermes.id("looping"), "ask block_loop"),
        (hermes.id("parked"), "breaker"),
        (hermes.id("guarded"), "guard no_dispatcher"),
        (hermes.id("held"), "hold"),
        (hermes.id("scheduled"), "scheduled"),
        (hermes.id("behind"), "dependency"),
        (hermes.id("running"), "lease_expired"),
        (hermes.id("freed"), "unknown_assignee no_dispatcher"),
        (nobodys, "unassigned no_dispatcher"),
        (ready.clone(), "no_dispatcher"),
    ] {
        let explained = andon.json(&["explain", &id]);
        let found = column(&explained["conditions"], "kind").join(" ");
        assert_eq!(found.trim_end_matches(" no_coordinator"), kinds, "{explained}");
        assert_eq!(explained["stuck"], true, "{kinds}");
    }
    assert_eq!(andon.json(&["explain", &hermes.id("behind")])["conditions"][0]["root"], hermes.id("asking"));
    assert_has(
        &andon.ok(&["status"]),
        &format!("hermes kanban --board default reclaim {}", hermes.id("running")),
    );
    assert_eq!(column(&andon.show(&hermes.id("done"))["attachments"], "filename"), ["draft.md"]);
    assert_eq!(column(&andon.json(&["list", "-q", "sweep"]), "id"), [ready.as_str()]);
    assert_eq!(andon.show(&hermes.id("wordy"))["card"]["board_slug"], "hermes-shop");

    // A repeat changes nothing, and a gateway is known by the lock that it keeps.
    let shown = andon.show(&hermes.id("running"));
    let gateway = std::fs::File::create(hermes.file("kanban/.dispatcher.lock")).unwrap();
    gateway.lock().unwrap();
    std::fs::write(hermes.file("gateway.pid"), "").unwrap();
    hermes.attached_to(&andon);
    assert_eq!(andon.show(&hermes.id("running")), shown);
    assert_eq!(andon.conditions(&ready)[0], "queued");

    andon.ok(&["hermes", "detach", &hermes.home]);
    assert_eq!(column(&andon.json(&["boards", "list"]), "slug"), ["default"]);
    assert_has(&andon.refused(&["hermes", "detach", &hermes.home]), "unknown attached folder");
    assert_has(&andon.refused(&["hermes", "attach", "home"]), "is not a Hermes folder");
    assert_has(&andon.as_member("pen").refused(&["hermes", "attach", &hermes.home]), "only sponsor can");
}

#[test]
fn serve_follows_cards_and_boards_as_they_come_and_go() {
    let hermes = Hermes::empty();
    let andon = hermes.attached_to(&Andon::new(""));
    let _server = andon.serve();
    let parent = hermes.card("ask(new('Rent a bucket'))");
    let child = hermes.card(&format!("new('Fill it', parents=['{parent}'])"));
    assert_eq!(wait_for_condition(&andon, &child, "dependency")["stuck"], true);

    // Hermes, unlike Andon, lets a card go on when its parent is archived unfinished.
    hermes.eval(&format!("kb.archive_task(conn, '{parent}'), bool(kb.claim_task(conn, '{child}'))"));
    assert_eq!(andon.wait_for(&child, "running")["runs"][0]["agent_name"], "default");
    assert_eq!(andon.json(&["status"])["running"][0]["card"]["id"], child);
    assert!(andon.show(&parent)["asks"][0]["closed_at"].is_string());

    // A deletion leaves no event.
    hermes.eval(&format!("kb.delete_task(conn, '{parent}')"));
    eventually("the deletion", || (!andon.run(&["show", &parent]).status.success()).then_some(()));

    hermes.eval("bool(kb.create_board('late'))");
    let late = hermes.eval_on("late", "ask(new('On a new board'))");
    wait_for_condition(&andon, late.as_str().unwrap(), "ask");

    // A database that is away for a while is not a board that was removed.
    let (database, aside) = (hermes.file("kanban/boards/late/kanban.db"), hermes.file("aside.db"));
    std::fs::rename(&database, &aside).unwrap();
    assert_has(&eventually("the incident", || incidents(&andon).pop()), "its database is gone");
    assert_eq!(andon.status(late.as_str().unwrap()), "blocked");
    std::fs::rename(aside, database).unwrap();

    hermes.eval("bool(kb.remove_board('late'))");
    eventually("the removal", || (!andon.ok(&["boards", "list"]).contains("hermes-late")).then_some(()));
}

#[test]
fn two_homes_with_the_same_ids_stay_apart() {
    let (first, second) = (Hermes::empty(), Hermes::empty());
    let id = first.card("ask(new('Rent a bucket'))");
    assert!(
        std::process::Command::new("cp")
            .args(["-R", &format!("{}/.", first.home), &second.home])
            .status()
            .unwrap()
            .success()
    );
    let andon = second.attached_to(&first.attached_to(&Andon::new("")));
    let twin = column(&andon.json(&["list", "--board", "hermes-default-2"]), "id").remove(0);
    assert_ne!(twin, id);

    let _server = andon.serve();
    andon.ok(&["answer", &twin, "A"]);
    andon.wait_for(&twin, "ready");
    assert_eq!([&first, &second].map(|it| it.state(&id)["status"].clone()), ["blocked", "ready"]);
}

#[test]
fn a_card_or_a_board_that_cannot_be_read_is_an_incident() {
    let hermes = Hermes::empty();
    let (sound, odd) = (hermes.card("ask(new('Sound'))"), hermes.card("new('Odd')"));
    let andon = hermes.attached_to(&Andon::new(""));
    let attach = || andon.run(&["hermes", "attach", &hermes.home]).status.code();

    hermes.sql(&format!("UPDATE tasks SET status = 'todo', created_at = 'soon' WHERE id = '{odd}'"));
    assert_eq!(attach(), Some(1));
    assert_has(&incidents(&andon)[0], &format!("1 of its cards can't be read; {odd}"));
    hermes.sql("UPDATE tasks SET created_at = 5");
    assert_eq!((attach(), incidents(&andon).len()), (Some(0), 0));

    std::fs::write(hermes.file("kanban.db"), "no longer a database, though long enough to be one").unwrap();
    assert_eq!(attach(), Some(1));
    assert_has(&incidents(&andon)[0], "not an SQLite database");
    assert_eq!(andon.conditions(&sound)[0], "ask");
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_cards_written_while_attached_are_all_kept() {
    let hermes = Hermes::empty();
    let first = hermes.card("new('First')");
    let andon = hermes.attached_to(&Andon::new(""));
    let _server = andon.spawn(&["serve", "--listen", "127.0.0.1:0", "--pidfile", "pid"]);
    let pid = andon.wait_for_file("pid");
    // Each time that the server has the database open: whether that is for writing.
    let handles = || {
        let open =
            std::fs::read_dir(format!("/proc/{}/fd", pid.trim())).unwrap().flatten().map(|it| it.path());
        let on_board = open.filter(|link| link.read_link().is_ok_and(|file| file.ends_with("kanban.db")));
        Vec::from_iter(on_board.map(|link| !link.symlink_metadata().unwrap().permissions().readonly()))
    };
    // SQLite keeps the second one, with which the file's length is checked, for the next check.
    let assert_reads_only = || assert!(matches!(handles()[..], [false] | [false, false]), "{:?}", handles());
    eventually("the board to be opened", || (!handles().is_empty()).then_some(()));

    let written = std::thread::scope(|scope| {
        let flood = scope.spawn(|| hermes.eval("flood(1000)"));
        // Andon's own write-backs are among the other writers.
        for number in 0..5 {
            andon.ok(&["comment", &first, &format!("Note {number}")]);
            super::wait_until_written(&andon, &first);
            assert_reads_only();
        }
        flood.join().unwrap()
    });
    let ids = |list: Value| BTreeSet::from_iter(serde_json::from_value::<Vec<String>>(list).unwrap());
    let mut written = ids(written);
    written.insert(first.clone());
    assert_eq!(written.len(), 1001);
    assert!(ids(hermes.eval("all_cards()")) == written, "Hermes lost a card");
    assert_eq!(hermes.state(&first)["comments"].as_array().unwrap().len(), 5);
    eventually("the copy to be whole", || (andon.json(&["status"])["open"]["ready"] == 1001).then_some(()));
    assert_reads_only();
}

#[test]
fn no_checkpoint_of_hermes_is_cut_short_by_a_read() {
    let (andon, hermes) = (Andon::new(""), Hermes::empty());
    hermes.eval("new('First')");
    let is_put_off =
        || hermes.eval("new('Next'), conn.execute('PRAGMA wal_checkpoint').fetchone()[0]")[1] == 1;
    // A server that never answers keeps an import in the middle of its read.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let mut import = andon.with("ANDON_URL", &url).spawn(&["import", &hermes.home]);
    server.set_nonblocking(true).unwrap();
    let _call = eventually("the import's call", || server.accept().ok());
    assert!(is_put_off());
    import.stop(rustix::process::Signal::KILL);
    assert!(!is_put_off());
}

#[test]
fn a_checkpoint_that_hermes_cut_short_is_finished() {
    let hermes = Hermes::empty();
    let first = hermes.card("new('First')");
    let andon = hermes.attached_to(&Andon::new(""));
    let _server = andon.serve();
    andon.ok(&["comment", &first, "Watched"]);
    super::wait_until_written(&andon, &first);

    // The read stays open until Andon has met it, and said so.
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| hermes.card("cut_a_checkpoint_short(read_until='noticed')"));
        assert_has(&eventually("the incident", || incidents(&andon).pop()), "keeps a read open");
        std::fs::write(hermes.file("noticed"), "").unwrap();
        andon.wait_for(&reader.join().unwrap(), "ready");
    });
    eventually("the incident to end", || incidents(&andon).is_empty().then_some(()));
    assert_eq!(hermes.eval("new('Last'), len(all_cards())")[1], 3);
    // Hermes would have deleted its log on closing, had the check cost Andon its lock.
    assert!(hermes.file("kanban.db-wal").exists());
}
