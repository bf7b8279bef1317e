//! Importing boards that the real Hermes made, with `tests/hermes/boards.py`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Andon, assert_has, column};

/// When `boards.py` blocks its cards on a person.
const ASKED_AT: &str = "2025-06-15T16:06:40.000Z";

on_both_databases!(
    a_home_arrives_whole,
    a_repeat_brings_updates_and_an_older_snapshot_never_wins,
    an_answer_on_an_activated_board_lets_a_lane_finish_the_card,
);

pub struct Hermes {
    folder: TempDir,
    pub home: String,
}

impl Hermes {
    /// A home with no board yet.
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let hermes = Self { home: folder.path().join(".hermes").to_str().unwrap().to_owned(), folder };
        std::fs::create_dir(&hermes.home).unwrap();
        std::fs::write(hermes.file("config.yaml"), "").unwrap();
        hermes
    }

    pub fn new() -> Self {
        let hermes = Self::empty();
        hermes.script("build");
        hermes
    }

    /// Runs a program of Hermes' venv with a throw-away home and, on Linux, no network.
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        let venv = std::env::var("ANDON_TEST_HERMES")
            .expect("run the tests with scripts/test, which installs Hermes");
        let isolation: &[&str] = if cfg!(target_os = "linux") { &["unshare", "-rn"] } else { &[] };
        let mut command = Command::new("env");
        command.args(isolation).arg(Path::new(&venv).join("bin").join(program)).args(arguments);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.folder);
        let output = command.env("HOME", self.folder.path()).env("HERMES_HOME", &self.home).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn script(&self, step: &str) {
        self.run("python", &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hermes/boards.py"), step]);
    }

    pub fn file(&self, name: &str) -> PathBuf {
        Path::new(&self.home).join(name)
    }

    pub fn id(&self, name: &str) -> String {
        let ids: Value = serde_json::from_slice(&std::fs::read(self.file("ids.json")).unwrap()).unwrap();
        ids[name].as_str().unwrap().to_owned()
    }

    pub fn sql(&self, statements: &str) {
        rusqlite::Connection::open(self.file("kanban.db")).unwrap().execute_batch(statements).unwrap();
    }

    /// Each card's id and status, and how many parents, comments, runs and events it has.
    fn tally(&self) -> Vec<(String, String, [i64; 4])> {
        let sql = "SELECT id, status,
                       (SELECT count(*) FROM task_links WHERE child_id = tasks.id),
                       (SELECT count(*) FROM task_comments WHERE task_id = tasks.id),
                       (SELECT count(*) FROM task_runs WHERE task_id = tasks.id),
                       (SELECT count(*) FROM task_events WHERE task_id = tasks.id) FROM tasks";
        let connection = rusqlite::Connection::open(self.file("kanban.db")).unwrap();
        let mut statement = connection.prepare(sql).unwrap();
        let rows = statement.query_map((), |row| {
            Ok((row.get(0)?, row.get(1)?, [2, 3, 4, 5].map(|index| row.get_unwrap(index))))
        });
        rows.unwrap().map(Result::unwrap).collect()
    }
}

fn write(andon: &Andon, name: &str, contents: impl AsRef<[u8]>) {
    std::fs::write(andon.folder().join(name), contents).unwrap();
}

/// The report on the first board.
fn import(andon: &Andon, path: &str) -> Value {
    andon.json(&["import", path])["boards"][0].take()
}

fn check(andon: &Andon, path: &str) -> (Option<i32>, Value) {
    let output = andon.run(&["import", path, "--check", "--json"]);
    (output.status.code(), serde_json::from_slice::<Value>(&output.stdout).unwrap()["boards"][0].take())
}

fn boards(andon: &Andon) -> String {
    andon.ok(&["boards", "list", "--json"])
}

fn a_home_arrives_whole(board: fn(&str) -> Andon) {
    let (andon, hermes) = (board("[kanban]\nmax_runs = 1"), Hermes::new());
    let tally = hermes.tally();
    let before = std::fs::read(hermes.file("kanban.db")).unwrap();
    let printed = andon.ok(&["import", &hermes.home]);
    assert!(std::fs::read(hermes.file("kanban.db")).unwrap() == before, "the source was written to");
    for part in [
        "12 added",
        "andon board-status hermes-default active",
        "andon board-status hermes-shop active",
        &format!("{}: Hermes' respawn guard blocker_auth was dropped", hermes.id("guarded")),
        "gone.txt was not carried",
        "worktree workspace was not carried",
    ] {
        assert_has(&printed, part);
    }
    assert_has(&boards(&andon), "Loja São João");
    assert!(!boards(&andon).contains("removed"));

    for (id, status, [parents, comments, runs, events]) in tally {
        let shown = andon.show(&id);
        assert_eq!(shown["card"]["status"], status.replace("running", "ready"));
        let counts =
            ["depends_on", "comments", "runs", "events"].map(|list| shown[list].as_array().unwrap().len());
        assert_eq!(counts.map(|count| count as i64), [parents, comments, runs, events + 1], "{id}");
    }
    for (name, kind, part) in [
        ("asking", "ask", "choose the paper"),
        ("looping", "ask", "Which size?"),
        ("behind", "dependency", "choose the paper"),
        ("parked", "breaker", "Permission denied"),
        ("held", "hold", "no access to the bucket"),
        ("scheduled", "scheduled", "after the fair opens"),
        ("guarded", "no_lane", "default"),
        ("freed", "no_lane", "ana-lucia"),
        ("running", "no_lane", "pen"),
    ] {
        let explained = andon.json(&["explain", &hermes.id(name)]);
        let first = &explained["conditions"][0];
        assert_eq!(column(&explained["conditions"], "kind"), [kind, "suspended"], "{name}");
        assert_has(first["message"].as_str().unwrap(), part);
        assert!(kind != "ask" || first["since"] == ASKED_AT, "{first}");
    }

    let show = |name| andon.show(&hermes.id(name));
    assert_eq!(column(&show("running")["runs"], "outcome"), ["lost"]);
    assert_eq!(show("shelved")["card"]["archived_from"], "done");
    assert_eq!(show("dropped")["card"]["archived_from"], "triage");
    assert_has(show("wordy")["card"]["body"].as_str().unwrap(), "to the end\n\nThe body");
    let done = show("done");
    assert_eq!(done["card"]["result"], "Two pages");
    assert_eq!(done["runs"][0]["metadata"], json!({"pages": 2}));
    andon.ok(&["attach-get", &done["attachments"][0]["id"].to_string()]);
    assert_eq!(std::fs::read(andon.folder().join("draft.md")).unwrap(), b"# Leaflet\n");
}

fn a_repeat_brings_updates_and_an_older_snapshot_never_wins(board: fn(&str) -> Andon) {
    let (andon, hermes) = (board(""), Hermes::new());
    let old = andon.folder().join("old.db");
    hermes.sql(&format!("VACUUM INTO '{}'", old.display()));
    let everything = || Vec::from_iter(hermes.tally().iter().map(|(id, ..)| andon.show(id)));
    import(&andon, &hermes.home);
    let first = everything();
    assert_eq!(import(&andon, &hermes.home)["unchanged"], 12);
    assert_eq!(everything(), first);

    hermes.script("move-on");
    let (asking, running) = (hermes.id("asking"), hermes.id("running"));
    let report = import(&andon, &hermes.home);
    assert_eq!(
        (&report["added"], &report["updated"]),
        (&json!([hermes.id("new")]), &json!([asking, running]))
    );
    assert_eq!(andon.conditions(&asking), ["no_lane", "suspended"]);
    assert_eq!(column(&andon.show(&asking)["comments"], "body"), ["Still waiting", "Gloss, said the shop"]);
    assert_eq!(column(&andon.show(&running)["runs"], "outcome"), ["done"]);

    let second = everything();
    assert_eq!(import(&andon, "old.db")["kept"], json!([asking, running]));
    assert_eq!(everything(), second);
}

fn an_answer_on_an_activated_board_lets_a_lane_finish_the_card(board: fn(&str) -> Andon) {
    let (andon, hermes) = (board("[agents.pen]\ncommand = ['./pen.sh']"), Hermes::new());
    andon.script("pen.sh", r#"cat > "$OUT/$ANDON_CARD"; andon finish --done Ordered"#);
    let (server, asking) = (andon.serve(), hermes.id("asking"));
    let remote = andon.through(&server, &andon.token("sponsor"));
    remote.ok(&["import", &hermes.home]);
    andon.refused(&["claim", "--agent", "pen", "--task", &hermes.id("running")]);

    remote.ok(&["board-status", "hermes-default", "active"]);
    remote.ok(&["answer", &asking, "B"]);
    assert_eq!(column(&andon.wait_for(&asking, "done")["runs"], "outcome"), ["blocked", "done"]);
    assert_has(&andon.wait_for_file(&asking), "B — gloss");
    assert_has(&andon.wait_for_file(&asking), "Two pages");
    assert_eq!(andon.status(&hermes.id("behind")), "ready");
}

#[test]
fn work_done_here_is_never_overwritten() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    import(&andon, &hermes.home);
    let asking = hermes.id("asking");
    andon.ok(&["complete", &asking, "--result", "Ordered by hand"]);
    hermes.script("move-on");
    for _ in 0..2 {
        assert_eq!(import(&andon, &hermes.home)["kept"], json!([asking]));
        let shown = andon.show(&asking);
        assert_eq!(
            (&shown["card"]["status"], &shown["card"]["result"]),
            (&json!("done"), &json!("Ordered by hand"))
        );
        assert_eq!(column(&shown["comments"], "body"), ["Still waiting", "Gloss, said the shop"]);
        assert_eq!(andon.status(&hermes.id("behind")), "ready");
    }
}

#[test]
fn a_check_reports_differences_and_writes_nothing() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    let empty = boards(&andon);
    let (code, report) = check(&andon, &hermes.home);
    assert_eq!((code, report["added"].as_array().unwrap().len(), boards(&andon)), (Some(3), 12, empty));

    import(&andon, &hermes.home);
    let extra = andon.create(&["Only here", "--board", "hermes-default"]);
    assert_has(&andon.ok(&["import", &hermes.home, "--check"]), &format!("Only in Andon (1): {extra}"));

    let held = hermes.id("held");
    andon.ok(&["unblock", &held]);
    let (code, report) = check(&andon, &hermes.home);
    assert_eq!(code, Some(3));
    assert_eq!(report["status_differs"], json!([{"id": held, "source": "blocked", "andon": "ready"}]));
}

#[test]
fn an_id_that_belongs_to_another_card_stops_everything() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    // This id is on the last board, so a refusal must hold back the boards before it too.
    let wordy = hermes.id("wordy");
    write(&andon, "other.json", json!([{"id": wordy, "title": "Another", "created_at": 1}]).to_string());
    import(&andon, "other.json");
    let before = boards(&andon);
    assert_has(&andon.refused(&["import", &hermes.home]), "belongs to a different card, “Another”");
    assert_eq!(boards(&andon), before);

    let native = andon.create(&["Made here"]);
    write(&andon, "other.json", json!([{"id": native, "title": "Made here"}]).to_string());
    assert_has(&andon.refused(&["import", "other.json"]), "belongs to a different card");
}

#[test]
fn only_the_flag_names_another_board() {
    let (andon, hermes) = (Andon::new("").with("ANDON_BOARD", "default"), Hermes::new());
    let shop = hermes.file("kanban/boards/shop/kanban.db");
    assert_eq!(import(&andon, shop.to_str().unwrap())["board"], "hermes-shop");
    assert_has(&andon.refused(&["import", &hermes.home, "--board", "defualt"]), "Did you mean \"default\"?");
    andon.ok(&["--board", "default", "import", &hermes.home]);
    assert_eq!(andon.show(&hermes.id("done"))["card"]["board_slug"], "default");
    assert!(!boards(&andon).contains("hermes-default"));
}

#[test]
fn an_export_holds_what_it_cannot_explain_until_the_database_arrives() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    let export = hermes.run("hermes", &["kanban", "list", "--archived", "--json"]);
    write(&andon, "default.json", format!("\u{feff}{}", export.replace('\n', "\r\n")));
    let printed = andon.ok(&["import", "default.json"]);
    assert_has(&printed, "12 added");
    assert_has(&printed, "This export has no links");
    let (behind, asking) = (hermes.id("behind"), hermes.id("asking"));
    assert_eq!((andon.status(&behind), andon.conditions(&behind).remove(0)), ("todo".into(), "hold".into()));

    import(&andon, &hermes.home);
    assert_eq!(import(&andon, "default.json")["unchanged"], 12);
    assert_eq!(
        (andon.conditions(&behind).remove(0), andon.conditions(&asking).remove(0)),
        ("dependency".into(), "ask".into())
    );
}

#[test]
fn a_shown_card_is_linked_once_its_parent_has_arrived() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    let (behind, asking) = (hermes.id("behind"), hermes.id("asking"));
    let [child, parent] =
        [&behind, &asking].map(|id| hermes.run("hermes", &["kanban", "show", id, "--json"]));
    write(&andon, "cards.json", &child);
    assert_has(&andon.ok(&["import", "cards.json"]), &format!("its parent {asking} did not come with it"));
    assert_eq!(andon.status(&behind), "todo");

    write(&andon, "cards.json", format!(r#"{{"tasks": [{child}, {parent}]}}"#));
    import(&andon, "cards.json");
    assert_eq!(column(&andon.show(&behind)["depends_on"], "id"), [&*asking]);
    assert_eq!(andon.json(&["explain", &asking])["conditions"][0]["since"], ASKED_AT);
}

#[test]
fn a_bad_card_is_skipped_and_the_rest_arrive() {
    let andon = Andon::new("");
    let mut cards = vec![
        json!({"id": "nonsense", "title": "Bad id"}),
        json!({"id": "t_aaaaaa", "title": " "}),
        json!({"id": "t_bbbbbb", "title": "Bad time", "created_at": "01/02/2027"}),
        json!(7),
        json!({"id": "t_cccccc", "title": "Odd", "status": "pondering", "body": "x".repeat(70_000),
               "comments": [{"author": "pen", "body": "Undated"}]}),
    ];
    // A chain that is longer than a batch, with every child before its parent.
    let link = |n: i32| json!({"id": format!("t_{n:06}"), "title": "Step", "status": "todo", "parents": [format!("t_{:06}", n + 1)]});
    cards.extend((0..250).map(link));
    write(&andon, "mixed.json", json!(cards).to_string());
    let report = import(&andon, "mixed.json");
    assert_eq!(column(&report["skipped"], "card"), ["nonsense", "t_aaaaaa", "t_bbbbbb", "card 4"]);
    assert_eq!(import(&andon, "mixed.json")["unchanged"], 251);
    assert_eq!(andon.json(&["explain", "t_000000"])["conditions"][0]["root"], "t_000249");

    let odd = andon.show("t_cccccc");
    assert_eq!((&odd["card"]["status"], &odd["attachments"][0]["size"]), (&json!("triage"), &json!(70_000)));
    assert_eq!(column(&odd["comments"], "body"), ["Undated"]);
}

#[test]
fn a_database_is_read_with_its_log_and_without_its_later_columns() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    hermes.sql("ALTER TABLE tasks DROP COLUMN goal_mode; DROP TABLE task_attachments");
    let writer = rusqlite::Connection::open(hermes.file("kanban.db")).unwrap();
    writer
        .execute_batch("UPDATE tasks SET tenant = 'logged'; BEGIN; UPDATE tasks SET tenant = 'pending'")
        .unwrap();
    import(&andon, &hermes.home);
    assert_eq!(andon.show(&hermes.id("done"))["card"]["tenant"], "logged");
}

#[test]
fn a_bad_source_is_refused_and_changes_nothing() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    let before = boards(&andon);
    let twins = json!([{"id": "t_aaaaaa", "title": "One"}, {"id": "t_aaaaaa", "title": "Two"}]).to_string();
    let database = std::fs::read(hermes.file("kanban.db")).unwrap();
    for (name, contents, cause) in [
        ("cut.json", &b"[{\"id\": \"t_aaaaaa\","[..], "line 1 column"),
        ("empty.json", b"", "it is empty"),
        ("other.json", b"{\"name\": 1}", "neither `tasks` nor `task`"),
        ("numbers.json", b"[1, 2]", "none of its cards can be read"),
        ("latin.json", b"[{\"title\": \"Jo\xe3o\"}]", "not UTF-8"),
        ("twins.json", twins.as_bytes(), "two different cards"),
        ("text.db", b"only some words, and no database", "not an SQLite database"),
        ("cut.db", &database[..database.len() / 2], "can't be read as a Hermes board"),
    ] {
        write(&andon, name, contents);
        assert_has(&andon.refused(&["import", name]), cause);
    }
    assert_has(&andon.refused(&["import", "nowhere"]), "can't read nowhere");
    assert_has(&andon.refused(&["import", "."]), "there is no kanban.db");
    assert_has(&andon.refused(&["import", "home/andon.db"]), "not a Hermes board");
    hermes.sql(&format!(
        "INSERT INTO task_links VALUES ('{}', '{}')",
        hermes.id("behind"),
        hermes.id("done")
    ));
    assert_has(&andon.refused(&["import", &hermes.home]), "its links form a cycle");
    assert_eq!(boards(&andon), before);
}

#[test]
fn a_card_deleted_here_stays_deleted_and_its_children_stay_as_they_are() {
    let (andon, hermes) = (Andon::new(""), Hermes::new());
    import(&andon, &hermes.home);
    let done = hermes.id("done");
    andon.ok(&["archive", &done]);
    andon.ok(&["archive", "--rm", &done]);
    let report = import(&andon, &hermes.home);
    assert_eq!(
        [&report["added"], &report["updated"], &report["deleted"]],
        [&json!([]), &json!([]), &json!([done])]
    );
    assert_has(&andon.refused(&["show", &done]), "there is no card");
    assert_eq!(check(&andon, &hermes.home).0, Some(0));
}
