//! `andon kanban` against the real `hermes kanban`.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::harness::{Andon, assert_has};

/// `NAME=` keeps the id of the card that the line files, and later lines write it `$NAME`.
/// `!` marks a line that is refused.
const SCRIPT: &[&str] = &[
    "A= create Research --assignee scout --body Sources --priority 2 --tenant acme --skill citing --max-retries 3 --json",
    "B= create Write --assignee pen --parent $A --idempotency-key post --max-runtime 30m --json",
    "create Write --assignee pen --idempotency-key post --json",
    "C= create Idea --triage --json",
    "D= create Publish --assignee pen --json",
    "link $B $D",
    "! link $D $A",
    "! promote $D --json",
    "promote $D by hand --force --dry-run --json",
    "comment $A Mind the date",
    "attach $A notes.txt",
    "attachments $A --json",
    "stats --json",
    "assignees --json",
    "claim $A",
    "runs $A --json",
    "complete $A --result Found --summary Three --metadata {\"n\":3}",
    "show $A --json",
    "runs $A --state-type outcome --state-name completed --json",
    "block $B No access --kind capability",
    "ls --status blocked --assignee pen --json",
    "unblock $B",
    "schedule $B later",
    "show $D --json",
    "assign $D scout",
    "unlink $B $D",
    "archive $C",
    "list --json",
    "list --archived --sort title --json",
    "notify-subscribe $B --platform telegram --chat-id 42 --user-id 7 --notifier-profile pen",
    "gc --event-retention-days 30 --log-retention-days 30",
    "notify-list --json",
    "boards create shop --name Shop --description Sales",
    "--board shop create Stock --json",
    "--board shop list --json",
    "--board shop dispatch --dry-run --failure-limit 3 --json",
    "--board shop specify --all --json",
    "--board shop decompose --all --json",
    "boards rename default Main",
    "boards list --json",
    "swarm Survey --worker scout:Europe --worker scout:Asia --verifier pen --synthesizer pen --json",
];

/// Fields that both print, with values of their own.
const OWN_VALUES: &[&str] = &[
    "created_at",
    "started_at",
    "completed_at",
    "ended_at",
    "now",
    "oldest_ready_age_seconds",
    "error",
    "created_by",
    "author",
    "uploaded_by",
    "worker_ids",
    "verifier_id",
    "synthesizer_id",
];

/// The deliberate differences. The manual must name each.
const DIFFERENT: &[&str] = &[
    "events",
    "stored_path",
    "db_path",
    "root_id",
    "workspace_path",
    "on_disk",
    "user_id",
    "notifier_profile",
    "last_event_id",
    "worker_context",
];

/// Runs a program of Hermes' venv with a throw-away home and, on Linux, no network.
pub fn hermes(folder: &Path, program: &str, arguments: &[&str]) -> Output {
    let venv =
        std::env::var("ANDON_TEST_HERMES").expect("run the tests with scripts/test, which installs Hermes");
    let isolation: &[&str] = if cfg!(target_os = "linux") { &["unshare", "-rn"] } else { &[] };
    let mut command = Command::new("env");
    command.args(isolation).arg(Path::new(&venv).join("bin").join(program)).args(arguments);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder);
    command.env("HOME", folder).env("HERMES_HOME", folder.join(".hermes")).output().unwrap()
}

/// Where Andon's JSON does not hold all that Hermes' does. Andon may print more fields.
pub fn differences(place: &str, hermes: &Value, andon: &Value) -> Vec<String> {
    let field = |(name, value): (&String, &Value)| match andon.get(name) {
        _ if DIFFERENT.contains(&name.as_str()) => Vec::new(),
        None => vec![format!("{place}: Andon lacks {name}")],
        // Hermes' first board alone has no time of creation.
        Some(_) if name == "created_at" && value.is_null() => Vec::new(),
        Some(own) if OWN_VALUES.contains(&name.as_str()) && is_same_type(value, own) => Vec::new(),
        Some(own) => differences(&format!("{place} .{name}"), value, own),
    };
    match (hermes, andon) {
        (Value::Object(fields), Value::Object(_)) => fields.iter().flat_map(field).collect(),
        (Value::Array(theirs), Value::Array(ours)) if theirs.len() == ours.len() => {
            theirs.iter().zip(ours).flat_map(|(theirs, ours)| differences(place, theirs, ours)).collect()
        }
        _ if hermes == andon => Vec::new(),
        _ => vec![format!("{place}: Hermes has {hermes}, and Andon {andon}")],
    }
}

fn is_same_type(a: &Value, b: &Value) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b)
}

/// Each line's success and JSON, with names in place of ids.
fn play(run: impl Fn(&[&str]) -> Output) -> Vec<(bool, Value)> {
    let mut ids = Vec::<(String, String)>::new();
    let play_line = |line: &&str| {
        let line = line.trim_start_matches("! ");
        let (name, line) = line.split_once("= ").unwrap_or(("", line));
        let line = ids.iter().fold(line.to_owned(), |line, (name, id)| line.replace(name, id));
        let output = run(&Vec::from_iter(["kanban"].into_iter().chain(line.split(' '))));
        let printed = String::from_utf8(output.stdout).unwrap();
        let read = |text: &str| serde_json::from_str(text).unwrap_or(Value::Null);
        if line.contains("create") && line.ends_with("--json") {
            let name = if name.is_empty() { format!("$new{}", ids.len()) } else { format!("${name}") };
            ids.push((name, read(&printed)["id"].as_str().expect(&line).to_owned()));
        }
        let mut json = read(&ids.iter().fold(printed, |text, (name, id)| text.replace(id, name)));
        if let Some(agents) = json.as_array_mut().filter(|_| line.starts_with("assignees")) {
            agents.retain(|agent| agent["name"] != "default");
        }
        if line.starts_with("notify-list") {
            json[0].as_object_mut().unwrap().remove("created_at");
        }
        (output.status.success(), json)
    };
    SCRIPT.iter().map(play_line).collect()
}

#[test]
fn one_script_gives_the_same_results_through_hermes_and_andon() {
    let andon = Andon::new("agents.pen.command = ['true']");
    andon.ok(&["member", "add", "scout"]);
    std::fs::write(andon.folder().join("notes.txt"), "notes").unwrap();

    let theirs = play(|words| hermes(andon.folder(), "hermes", words));
    let ours = play(|words| andon.run(words));
    let mut found = Vec::new();
    // Hermes exits 0 even when it refuses, so only Andon's status is judged.
    for ((line, (_, theirs)), (succeeded, ours)) in SCRIPT.iter().zip(&theirs).zip(&ours) {
        assert_eq!(*succeeded, !line.starts_with('!'), "{line}");
        assert_eq!(theirs.is_null(), !line.ends_with("--json"), "{line}");
        found.extend(differences(line, theirs, ours));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
    DIFFERENT
        .iter()
        .for_each(|field| assert_has(include_str!("../../docs/from-hermes.md"), &format!("`{field}`")));
}

#[test]
fn the_verbs_that_start_work_or_find_faults_print_hermes_shapes() {
    let andon = Andon::new(
        "kanban.orchestrator_profile = 'pen'\nkanban.auto_decompose = false\nagents.pen.command = ['./pen.sh']",
    );
    andon.script("pen.sh", "andon kanban block No access --kind capability");
    let id = andon.create(&["Write", "--to", "pen"]);
    let pass = andon.json(&["kanban", "dispatch"]);
    assert_eq!(pass["spawned"], json!([{"task_id": id, "assignee": "pen", "workspace": null}]));

    let stuck = &andon.json(&["kanban", "diag"])[0];
    assert_eq!([&stuck["task_id"], &stuck["status"]], [&json!(id), &json!("blocked")]);
    assert_eq!(stuck["diagnostics"][0]["severity"], "warning");
    assert_eq!(stuck["diagnostics"][0]["actions"][0]["payload"]["command"], format!("andon unblock {id}"));

    let idea = andon.create(&["Idea", "--triage"]);
    assert_eq!(andon.json(&["kanban", "specify", &idea])["task_id"], idea);
    assert_eq!(andon.show(&idea)["card"]["step"], "specify");
}

#[test]
fn dispatch_takes_a_failure_limit_and_accounts_for_its_pass() {
    let andon = Andon::new("agents.pen.command = ['false']\nagents.sable = {}");
    let [crash, outside] = ["pen", "sable"].map(|agent| andon.create(&["Work", "--to", agent]));
    let loose = andon.create(&["Work"]);
    let pass = andon.json(&["kanban", "dispatch", "--failure-limit", "1"]);
    let lists = ["crashed", "auto_blocked", "skipped_nonspawnable", "skipped_unassigned"];
    assert_eq!(
        lists.map(|list| pass[list].clone()),
        [&crash, &crash, &outside, &loose].map(|id| json!([id]))
    );
}

#[test]
fn decompose_waits_for_the_plan_of_a_daemon_that_was_given_hermes_flags() {
    let andon = Andon::new(
        "kanban.orchestrator_profile = 'pen'\nkanban.auto_decompose = false\nagents.pen.command = ['./pen.sh']",
    );
    andon.script("pen.sh", r#"echo '{"title": "Sharper", "cards": [{"title": "Part"}]}' | andon plan -"#);
    let daemon = andon.spawn(&["kanban", "daemon", "--interval", "5", "--force", "--listen", "127.0.0.1:0"]);
    daemon.line();
    let idea = andon.create(&["Idea", "--triage"]);
    let line = andon.json(&["kanban", "decompose", &idea]);
    assert_eq!(
        [&line["ok"], &line["fanout"], &line["new_title"]],
        [&json!(true), &json!(true), &json!("Sharper")]
    );
    assert_eq!(andon.show(line["child_ids"][0].as_str().unwrap())["card"]["title"], "Part");
}

fn gc_deletes_only_the_logs_of_ended_cards_and_no_event(board: fn(&str) -> Andon) {
    let andon = board("agents.pen.command = ['./pen.sh']");
    andon.script("pen.sh", "echo hello; exit 1");
    let [ended, open] = ["One", "Two"].map(|title| andon.create(&[title, "--to", "pen"]));
    andon.ok(&["dispatch"]);
    andon.ok(&["archive", &ended]);
    let events = andon.show(&ended)["events"].clone();
    let gc = |days, more: &[&str]| {
        andon.json(&[&["gc", "--log-retention-days", days], more].concat())["logs"].clone()
    };
    assert_has(&andon.as_member("pen").refused(&["gc", "--log-retention-days", "0"]), "delete logs");
    assert_eq!([gc("1", &[]), gc("0", &["--dry-run"]), gc("0", &["--event-retention-days", "0"])], [0, 1, 1]);
    assert_eq!([&ended, &open].map(|id| andon.ok(&["log", id]).contains("hello")), [false, true]);
    assert_eq!(andon.show(&ended)["events"], events);
}

on_both_databases!(gc_deletes_only_the_logs_of_ended_cards_and_no_event);

#[test]
fn what_andon_does_not_take_is_refused_with_the_reason() {
    let andon = Andon::new("");
    let id = andon.create(&["Write"]);
    assert_has(&andon.refused(&["kanban", "comment", &id, "Approved", "--author", "boss"]), "ANDON_AGENT");
    assert_has(&andon.refused(&["kanban", "create", "Write", "--created-by=boss"]), "is not taken");
    assert_has(&andon.refused(&["kanban", "shwo", &id]), "show");
    assert_eq!(andon.show(&id)["comments"], json!([]));
}
