//! Importing a board that is attached.

use serde_json::json;

use super::Hermes;
use crate::harness::{Andon, assert_has, column};

on_both_databases!(an_import_takes_the_board_from_hermes);

fn an_import_takes_the_board_from_hermes(board: fn(&str) -> Andon) {
    let hermes = Hermes::new();
    let ready = hermes.card("new('Sweep up')");
    let andon = hermes.attached_to(&board("[agents.default]\ncommand = ['./finish.sh']"));
    andon.script("finish.sh", &format!("'{}' complete --result Swept", env!("CARGO_BIN_EXE_andon")));
    let _server = andon.serve();
    let [running, asking, looping, behind] =
        ["running", "asking", "looping", "behind"].map(|name| hermes.id(name));

    assert_has(&andon.refused(&["import", &hermes.home]), &format!("Hermes is still running {running}"));
    assert_has(&andon.refused(&["import", &hermes.home, "--board", "default"]), "attached Hermes board");
    hermes.eval(&format!("kb.complete_task(conn, '{running}', result='Folded')"));
    andon.wait_for(&running, "done");
    andon.run(&["import", &hermes.home, "--check"]);
    assert_eq!(hermes.state(&ready)["status"], "ready");

    let standing = || {
        let cards = andon.json(&["list", "--all", "--board", "hermes-default"]);
        [column(&cards, "id"), column(&cards, "status"), column(&cards, "status_since")]
    };
    let before = standing();
    andon.ok(&["board-status", "hermes-default", "suspended"]);
    // One that is cut short, with some cards put aside and some not, gives Andon none of them.
    hermes.eval("conn.execute(\"CREATE TRIGGER jam BEFORE UPDATE ON tasks WHEN old.status = 'blocked' BEGIN SELECT RAISE(ABORT, 'jammed'); END\").rowcount");
    assert_has(&andon.refused(&["import", &hermes.home]), "jammed");
    assert_has(&andon.ok(&["explain", &asking]), "→ andon import");
    assert_has(&andon.refused(&["claim", "--agent", "default", "--task", &ready]), "Hermes' card");
    hermes.eval("conn.execute('DROP TRIGGER jam').rowcount");
    assert_has(&andon.ok(&["import", &hermes.home]), "Hermes has put its cards aside");
    assert_eq!(standing(), before);
    assert_eq!(andon.show(&asking)["asks"].as_array().unwrap().len(), 1);
    assert_eq!([&ready, &looping].map(|id| hermes.state(id)["status"].clone()), ["scheduled", "archived"]);

    // Neither a repeat nor the watch brings Hermes' new statuses here.
    assert_eq!(andon.json(&["import", &hermes.home])["boards"][0]["updated"], json!([]));
    assert_eq!(andon.json(&["hermes", "attach", &hermes.home])["unwatched"], json!(["default", "shop"]));
    assert_eq!(standing(), before);

    andon.ok(&["board-status", "hermes-default", "active"]);
    assert_eq!(andon.wait_for(&ready, "done")["card"]["result"], "Swept");
    assert_eq!(hermes.eval("tick()"), json!({"spawned": [], "skipped": false}));
    andon.ok(&["answer", &asking, "A"]);
    andon.ok(&["complete", &asking]);
    assert_eq!(andon.status(&behind), "ready");
}
