//! Stopping, measuring, logging, and running for long.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{ANY_PORT, http};
use crate::harness::{ASK, Andon, assert_has, column, eventually};

const SCOUT: &str = "agents.scout.command = ['./scout.sh']";

on_both_databases!(the_metrics_follow_the_board);

fn the_metrics_follow_the_board(board: fn(&str) -> Andon) {
    let andon = board("[agents.sable]");
    let (server, token) = (andon.serve(), andon.token("sponsor"));
    let [asking, ..] = [0; 4].map(|_| andon.create(&["Work", "--to", "sable"]));
    andon.ok(&["block", &asking, ASK]);
    andon.ok(&["claim", "--agent", "sable"]);
    let scrape =
        || http().get(format!("{}/metrics", server.url)).bearer_auth(&token).send().unwrap().text().unwrap();
    let value = |series: &str| -> f64 {
        let text = scrape();
        let line = text.lines().find_map(|line| line.strip_prefix(&format!("andon_{series} ")));
        line.unwrap_or_else(|| panic!("no {series} in:\n{text}")).parse().unwrap()
    };
    assert_eq!(value(r#"queue_depth{board="default"}"#), 2.0);
    assert_eq!(value(r#"cards{board="default",status="running"}"#), 1.0);
    assert_eq!(value(r#"stuck_cards{board="default",kind="ask"}"#), 1.0);
    assert_eq!(value(r#"stuck_cards{board="default",kind="gate"}"#), 0.0);
    for series in [
        r#"oldest_wait_seconds{board="default"}"#,
        r#"oldest_queued_seconds{board="default"}"#,
        r#"handoff_seconds{stat="median"}"#,
        "outbox_lag_seconds",
        "last_pass_timestamp_seconds",
    ] {
        eventually(series, || (value(series) > 0.0).then_some(()));
    }
}

#[test]
fn sigterm_lets_a_worker_finish_and_starts_no_other() {
    let andon = Andon::new(&format!("{SCOUT}\nkanban.drain_timeout = '1h'"));
    andon.script("scout.sh", r#"until [ -e "$OUT/go" ]; do sleep 0.05; done; andon complete"#);
    let mut server = andon.serve();
    let door = andon.through(&server, &andon.token("sponsor"));
    let running = door.create(&["Running", "--to", "scout"]);
    door.wait_for(&running, "running");
    server.process.signal(Signal::TERM);
    eventually("the lane to leave", || {
        (door.json(&["status"])["lanes"] == serde_json::json!([])).then_some(())
    });
    let waiting = door.create(&["Waiting", "--to", "scout"]);

    std::fs::write(andon.folder().join("go"), "").unwrap();
    assert!(server.process.wait().success());
    assert_eq!([andon.status(&running), andon.status(&waiting)], ["done", "ready"]);
}

#[test]
fn a_full_disk_stops_new_work_and_is_told_while_writes_still_succeed() {
    let andon = Andon::new("agents.scout.command = ['andon', 'complete']\nguards.min_free_mb = 1000000000");
    let _server = andon.serve();
    let id = andon.create(&["Work", "--to", "scout"]);
    assert_eq!(andon.conditions(&id), ["guard"]);
    assert_has(&andon.refused(&["claim", "--task", &id]), "Disk space is low");
    assert_eq!(column(&andon.json(&["status"])["incidents"], "cause"), ["disk"]);
    std::fs::write(andon.home().join("andon.toml"), "agents.scout.command = ['andon', 'complete']").unwrap();
    andon.wait_for(&id, "done");
}

#[test]
fn a_log_is_deleted_once_its_card_has_been_closed_for_long() {
    let andon = Andon::new(&format!("{SCOUT}\nkanban = {{ log_retention = '1s', failure_limit = 1 }}"));
    let [closed, open] = ["Finish", "Fail"].map(|title| andon.create(&[title, "--to", "scout"]));
    andon.script("scout.sh", &format!("echo printed; [ $ANDON_CARD = {closed} ] && andon complete"));
    andon.ok(&["dispatch"]);
    eventually("the log to go", || {
        let _server = andon.serve();
        (!andon.ok(&["log", &closed]).contains("printed")).then_some(())
    });
    assert_has(&andon.ok(&["log", &open]), "printed");
}

#[cfg(target_os = "linux")]
#[test]
fn runs_that_keep_failing_leave_no_descriptor_or_file_behind() {
    let andon = Andon::new(
        "agents.scout.command = ['false']\nkanban = { retry_delay = '0s', failure_limit = 15, max_runs = 99 }",
    );
    let server = andon.serve();
    let count = |folder: std::path::PathBuf| std::fs::read_dir(folder).unwrap().count();
    let descriptors = || count(format!("/proc/{}/fd", server.process.id()).into());
    let fail_often = || andon.wait_for(&andon.create(&["Work", "--to", "scout"]), "blocked");
    fail_often();
    let before = descriptors();
    fail_often();
    // The store may have opened its last few connections since.
    eventually("the descriptors to close", || (descriptors() <= before + 8).then_some(()));
    eventually("the results to go", || (count(andon.home().join("unsent")) == 0).then_some(()));
}

#[test]
fn the_log_can_be_json_with_the_card_as_a_field() {
    let andon = Andon::new("agents.scout.command = ['andon', 'complete']");
    let id = andon.create(&["Work", "--to", "scout"]);
    let mut command = andon.command(&[&["serve", "--log-format", "json"], &ANY_PORT[..]].concat());
    let mut server = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    andon.wait_for(&id, "done");
    kill_process(Pid::from_child(&server), Signal::TERM).unwrap();
    let lines = BufReader::new(server.stderr.take().unwrap()).lines();
    let lines = Vec::from_iter(lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()));
    assert!(server.wait().unwrap().success());
    let start = lines.iter().find(|line| line["message"] == "a run starts").unwrap();
    assert_eq!([&start["level"], &start["card"], &start["agent"]], ["INFO", &id, "scout"]);
}

#[test]
fn a_unit_runs_the_command_in_this_home_and_holds_no_secret() {
    let andon = Andon::new("kanban.drain_timeout = '10m'").with("TELEGRAM_BOT_TOKEN", "1:secret");
    let systemd = andon.ok(&["unit", "--systemd", "serve", "--pidfile", "100% <$odd> name"]);
    assert_has(&systemd, r#"andon" "serve" "--pidfile" "100%% <$$odd> name""#);
    assert_has(&systemd, &format!("\"ANDON_HOME={}\"", andon.home().display()));
    assert_has(&systemd, "TimeoutStopSec=620");

    let launchd = andon.ok(&["unit", "--launchd", "lane", "--agent", "a<&b"]);
    let read = "import plistlib, sys; print(plistlib.loads(sys.argv[1].encode())['ProgramArguments'][4:])";
    let words = std::process::Command::new("python3").args(["-c", read, &launchd]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(words).unwrap().trim(), "['lane', '--agent', 'a<&b']");
    assert!(!(systemd + &launchd).contains("secret"));
    assert_has(&andon.refused(&["unit", "serve", "--lisen", "x"]), "--lisen");
}
