//! Lanes and their workers, as real processes.

use std::io::Write;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::harness::{Andon, assert_has, column, eventually};

const SCOUT: &str = "[agents.scout]\ncommand = ['./scout.sh']\nenv = ['SHARED_KEY']\n";

/// A worker with a child that ignores SIGTERM, and another that has left its session and its parent.
const STUBBORN: &str = r#"
    [ -e started ] && exec andon finish --done "$(for pid in $(cat "$OUT/$ANDON_CARD"); do kill -0 $pid && echo alive; done 2>/dev/null)none"
    touch started
    sh -c 'trap "" TERM; exec sleep 600' & deaf=$!
    detached=$(setsid sh -c 'sleep 600 >/dev/null 2>&1 & echo $!')
    echo "busy"; echo "$$ $deaf $detached" > "$OUT/$ANDON_CARD"
    wait"#;

pub fn wait_until_gone(pids: &str) {
    for pid in pids.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap()) {
        eventually("a worker's process to end", || test_kill_process(pid).err());
    }
}

#[test]
fn a_worker_dies_with_its_keeper_even_while_its_lane_is_frozen() {
    let andon = Andon::new(SCOUT);
    // Its keeper's other child is the deputy.
    andon.script(
        "scout.sh",
        r#"until [ "$(wc -w < /proc/$PPID/task/$PPID/children)" = 2 ]; do sleep 0.01; done
        sleep 600 & echo "$PPID $$ $!" > "$OUT/family"; wait"#,
    );
    let server = andon.serve();
    andon.create(&["Survey", "--to", "scout"]);
    let family = andon.wait_for_file("family");
    let (keeper, workers) = family.split_once(' ').unwrap();
    server.process.signal(Signal::STOP);
    kill_process(Pid::from_raw(keeper.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    wait_until_gone(workers);
    server.process.signal(Signal::CONT);
}

#[test]
fn a_worker_that_ignores_sigterm_dies_with_a_keeper_that_is_killed_during_the_grace() {
    let andon = Andon::new(SCOUT);
    andon.script(
        "scout.sh",
        r#"trap 'echo "$PPID $$" > "$OUT/warned"' TERM; echo yes > "$OUT/started"; while :; do sleep 1; done"#,
    );
    let server = andon.serve();
    let id = andon.create(&["Survey", "--to", "scout"]);
    andon.wait_for_file("started");
    andon.ok(&["archive", &id]);
    let warned = andon.wait_for_file("warned");
    let (keeper, worker) = warned.split_once(' ').unwrap();
    server.process.signal(Signal::STOP);
    // On a slow machine the grace may be over already.
    let _ = kill_process(Pid::from_raw(keeper.parse().unwrap()).unwrap(), Signal::KILL);
    wait_until_gone(worker);
    server.process.signal(Signal::CONT);
}

#[test]
#[cfg(target_os = "linux")]
fn the_lane_kills_what_a_killed_keeper_leaves_in_process_groups_that_it_never_named() {
    let andon = Andon::new(&format!("{SCOUT}[kanban]\nfailure_limit = 1"));
    // `timeout` starts a process group of its own.
    andon.script(
        "scout.sh",
        r#"OUT=$OUT keeper=$PPID timeout 600 sh -c 'echo "$keeper $$" > "$OUT/family"; exec sleep 600' & wait"#,
    );
    let _server = andon.serve();
    andon.create(&["Survey", "--to", "scout"]);
    let family = andon.wait_for_file("family");
    let (keeper, stray) = family.split_once(' ').unwrap();
    kill_process(Pid::from_raw(keeper.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    wait_until_gone(stray);
}

#[test]
fn a_keeper_starts_no_worker_until_its_lane_says_that_there_is_time() {
    let andon = Andon::without_home();
    let (folder, mark) = (andon.folder().to_str().unwrap(), andon.folder().join("started"));
    for (word, starts) in [("", false), ("0\n", false), ("60000\n", true)] {
        std::fs::write(andon.folder().join("context.md"), "").unwrap();
        let mut keeper = andon.command(&["__keep", folder, "", "touch", mark.to_str().unwrap()]);
        let mut keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut leash = keeper.stdin.take().unwrap();
        leash.write_all(word.as_bytes()).unwrap();
        let _held = (!word.is_empty()).then_some(leash);
        let reports = String::from_utf8(keeper.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!((reports.contains("NotStarted"), mark.exists()), (!starts, starts), "{reports}");
    }
}

#[test]
fn each_way_of_ending_without_a_verdict_has_its_own_outcome_and_its_output() {
    let andon = Andon::new(
        "kanban.retry_delay = '0s'
        agents.quiet.command = ['sh', '-c', 'echo all done, honest']
        agents.broken.command = ['sh', '-c', 'echo provider said 500 >&2; exit 3']
        agents.killed.command = ['sh', '-c', 'echo out of memory; kill -9 $$']
        agents.missing.command = ['./not-there']",
    );
    let _server = andon.serve();
    for (agent, outcome, output) in [
        ("quiet", "no_verdict", "all done, honest"),
        ("broken", "crashed", "status 3. Its last output:\nprovider said 500"),
        ("killed", "crashed", "signal 9. Its last output:\nout of memory"),
        ("missing", "spawn_failed", "not-there: No such file"),
    ] {
        let id = andon.create(&["Work", "--to", agent]);
        let shown = andon.wait_for(&id, "blocked");
        assert_eq!(column(&shown["runs"], "outcome"), [outcome, outcome]);
        assert_has(shown["card"]["block_reason"].as_str().unwrap(), output);
        assert_eq!(andon.conditions(&id), ["breaker"]);
    }
}

#[test]
fn a_provider_that_is_out_of_quota_costs_the_card_no_failure() {
    let andon = Andon::new("kanban.failure_limit = 1\nagents.scout.command = ['sh', '-c', 'exit 75']");
    let id = andon.create(&["Work", "--to", "scout"]);
    assert_eq!(andon.json(&["dispatch", "--dry-run"])["spawned"][0], id);
    assert_eq!(andon.json(&["dispatch"])["spawned"][0], id);
    let shown = andon.show(&id);
    assert_eq!(column(&shown["runs"], "outcome"), ["quota"]);
    assert_eq!((&shown["card"]["status"], &shown["card"]["failures"]), (&"ready".into(), &0.into()));
}

#[test]
fn every_exit_from_running_stops_the_whole_tree_before_the_next_worker_starts() {
    let andon = Andon::new(&format!("{SCOUT}[kanban]\nmax_in_progress = 5"));
    andon.script("scout.sh", STUBBORN);
    let _server = andon.serve();
    let moves: [(&[&str], &[&str]); 5] = [
        (&["block"], &["unblock"]),
        (&["schedule", "--at", "2h"], &["unblock"]),
        (&["archive"], &["unarchive"]),
        (&["complete"], &["move", "ready"]),
        (&["reclaim"], &["show"]),
    ];
    let ids = moves.map(|(away, back)| {
        let id = andon.create(&["Work", "--to", "scout"]);
        andon.wait_for_file(&id);
        for command in [away, back] {
            andon.ok(&[&[command[0], &id], &command[1..]].concat());
        }
        id
    });
    for id in ids {
        let shown = andon.wait_until(&id, |shown| shown["runs"][1]["outcome"] == "done");
        assert_eq!(shown["card"]["result"], "none", "the second worker found the first alive");
    }
}

#[test]
fn a_run_past_its_time_limit_is_stopped_and_its_output_is_on_the_card() {
    let andon = Andon::new(SCOUT);
    andon.script("scout.sh", STUBBORN);
    let _server = andon.serve();
    let id = andon.create(&["Work", "--to", "scout", "--max-runtime", "5s", "--max-retries", "1"]);
    wait_until_gone(&andon.wait_for_file(&id));
    let shown = andon.wait_until(&id, |shown| {
        shown["card"]["block_reason"].as_str().is_some_and(|why| why.ends_with("busy"))
    });
    assert_eq!(column(&shown["runs"], "outcome"), ["timed_out"]);
}

#[test]
fn workers_do_not_outlive_their_server_and_a_restart_costs_the_card_nothing() {
    let andon = Andon::new(&format!("{SCOUT}[kanban]\nfailure_limit = 1\ndrain_timeout = '1s'"));
    andon.script("scout.sh", STUBBORN);
    let mut server = andon.serve();
    let id = andon.create(&["Work", "--to", "scout"]);
    andon.wait_for_file(&id);
    assert!(server.process.stop(Signal::TERM).success());
    assert_eq!(column(&andon.show(&id)["runs"], "outcome"), ["interrupted"]);

    let mut server = andon.serve();
    assert_eq!(andon.wait_for(&id, "done")["card"]["result"], "none");
    let pids = andon.wait_for_file(&andon.create(&["More work", "--to", "scout"]));
    server.process.stop(Signal::KILL);
    wait_until_gone(&pids);
}

#[test]
fn a_worker_that_closed_its_card_may_print_its_usage_but_holds_its_slot_until_it_exits() {
    let andon = Andon::new(&format!("{SCOUT}[kanban]\nmax_in_progress = 1"));
    andon.script(
        "scout.sh",
        r#"andon finish --done ok; until [ -e "$OUT/go" ]; do sleep 0.02; done; echo "usage: 12 tokens""#,
    );
    let first = andon.create(&["One", "--to", "scout"]);
    let second = andon.create(&["Two", "--to", "scout"]);
    let _server = andon.serve();
    andon.wait_for(&first, "done");
    assert_eq!(andon.conditions(&second), ["capacity"]);
    assert_has(&andon.refused(&["claim", "--task", &second]), "slots are taken");

    std::fs::write(andon.folder().join("go"), "").unwrap();
    andon.wait_for(&second, "done");
    assert_has(&andon.ok(&["log", &first]), "usage: 12 tokens");
}

#[test]
fn a_worker_that_lingers_after_closing_its_card_is_stopped() {
    let andon = Andon::new(&format!("{SCOUT}[kanban]\nexit_grace = '1s'"));
    andon.script("scout.sh", r#"echo $$ > "$OUT/pid"; andon finish --done ok; exec sleep 600"#);
    let id = andon.create(&["Work", "--to", "scout"]);
    andon.ok(&["dispatch"]);
    wait_until_gone(&andon.wait_for_file("pid"));
    assert_eq!(andon.status(&id), "done");
}

#[test]
fn the_lane_renews_the_lease_of_a_worker_that_never_calls_in() {
    let andon = Andon::new(SCOUT);
    andon.script("scout.sh", "exec sleep 600");
    let _server = andon.serve();
    let id = andon.create(&["Think", "--to", "scout"]);
    let first_lease = andon.wait_for(&id, "running")["runs"][0]["lease_until"].clone();
    let shown = andon.wait_until(&id, |shown| shown["runs"][0]["lease_until"] != first_lease);
    assert_eq!(column(&shown["events"], "kind"), ["created", "claimed"]);
    assert_eq!(shown["card"]["status"], "running");
}

#[test]
fn a_worker_gets_its_own_card_and_only_the_variables_that_it_is_meant_to() {
    let andon = Andon::new(SCOUT).with("SHARED_KEY", "sk-0123456789").with("PRIVATE_KEY", "hidden");
    andon.script(
        "scout.sh",
        r#"env | tee "$OUT/env"; pwd -P > "$OUT/pwd"
        for try in "complete $(cat "$OUT/other")" "answer $ANDON_CARD yes" "edit --max-runs 99" "token list" "list --board shop" "claim"; do
            andon $try && echo "$try" >> "$OUT/allowed"
        done
        ANDON_TOKEN= andon list && echo "no token" >> "$OUT/allowed"
        andon create "Follow-up" --to scout --triage && andon finish --done ok
        andon comment "too late" && echo "dead token" >> "$OUT/allowed""#,
    );
    andon.ok(&["boards", "create", "shop"]);
    std::fs::write(andon.folder().join("other"), andon.create(&["Not yours"])).unwrap();
    let id = andon.create(&["Work", "--to", "scout"]);
    andon.ok(&["dispatch"]);

    assert_eq!(andon.status(&id), "done");
    assert_eq!(std::fs::read_to_string(andon.folder().join("allowed")).ok(), None);
    let workspace = andon.home().join("workspaces").join(&id).canonicalize().unwrap();
    assert_eq!(andon.wait_for_file("pwd").trim(), workspace.to_str().unwrap());
    let env = andon.wait_for_file("env");
    assert_has(&env, "SHARED_KEY=sk-0123456789");
    assert!(!env.contains("PRIVATE_KEY") && !env.contains("ANDON_HOME"), "{env}");
    let log = andon.ok(&["log", &id]);
    assert_has(&log, "SHARED_KEY=[secret]");
    assert_has(&log, "ANDON_TOKEN=[secret]");
}

#[test]
fn a_providers_refusal_is_not_cut_through_a_secret() {
    let andon = Andon::new(&format!("{SCOUT}runtime = 'codex'"))
        .with("SHARED_KEY", "sk-0123456789abcdefghijklmnopqrstuvwxyz");
    andon.script("scout.sh", r#"printf '{"type": "error", "message": "status 401 %s %s"}\n' "$(seq -s '' 200 | cut -c-370)" "$SHARED_KEY""#);
    let id = andon.create(&["Work", "--to", "scout"]);
    andon.ok(&["dispatch"]);
    let kept = andon.ok(&["log", &id]) + &andon.show(&id).to_string();
    assert!(kept.contains("[secret]") && !kept.contains("sk-0123"), "{kept}");
}

#[test]
fn a_flood_of_output_keeps_only_its_end() {
    let andon = Andon::new(&format!("{SCOUT}[kanban]\nworker_log_rotate_bytes = 50000"));
    andon.script("scout.sh", r"head -c 5000000 /dev/zero | tr '\0' x; printf '\n\377\0\033[2Jthe end\n'; andon finish --done ok >/dev/null");
    let id = andon.create(&["Work", "--to", "scout"]);
    andon.ok(&["dispatch"]);
    let log = andon.ok(&["log", &id]);
    assert!(log.ends_with("x\n���[2Jthe end\n") && log.len() < 50_010, "{} bytes", log.len());
}

#[test]
fn no_lane_starts_a_card_that_has_no_assignee() {
    let andon = Andon::new("agents.scout.command = ['andon', 'complete']");
    let pooled = andon.create(&["Anyone's", "--priority", "9"]);
    let _server = andon.serve();
    andon.wait_for(&andon.create(&["Scout's", "--to", "scout"]), "done");
    assert_eq!(andon.conditions(&pooled), ["unassigned"]);
    andon.ok(&["assign", &pooled, "scout"]);
    andon.wait_for(&pooled, "done");
}

#[test]
fn a_worker_that_is_alive_but_gets_nowhere_is_stopped_with_its_last_output() {
    let andon = Andon::new(
        r#"kanban = { max_idle = '4s', failure_limit = 1, max_in_progress = 5 }
        agents.circling.command = ['sh', '-c', 'while :; do andon heartbeat; echo build failed; sleep 0.2; done']
        agents.prompting.command = ['sh', '-c', 'printf "Overwrite? "; until read -r _ < /dev/tty; do sleep 1; done 2>&-']
        agents.steady.command = ['sh', '-c', 'for step in $(seq 30); do echo step $step; sleep 0.2; done; andon complete']
        agents.checked.command = ['andon', 'complete']"#,
    );
    let project = crate::workspaces::repository(&andon);
    andon.script("../project/.git/hooks/post-checkout", "sleep 600");
    let worktree = format!("worktree:{}", project.display());
    let stalled = [
        (andon.create(&["Work", "--to", "circling"]), "build failed"),
        (andon.create(&["Work", "--to", "prompting"]), "Overwrite?"),
        (
            andon.create(&["Set up for ever", "--to", "steady", "--workspace", &worktree]),
            "no progress for 4s",
        ),
    ];
    let done = [
        andon.create(&["Work", "--to", "steady"]),
        andon.create(&["Work", "--to", "checked", "--check", "sleep 6"]),
    ];
    andon.ok(&["dispatch"]);
    for (id, output) in stalled {
        let shown = andon.show(&id);
        assert_eq!(column(&shown["runs"], "outcome"), ["stalled"]);
        assert_has(shown["card"]["block_reason"].as_str().unwrap(), output);
    }
    assert_eq!(done.map(|id| andon.status(&id)), ["done"; 2]);
}

#[test]
fn a_log_can_be_followed_while_the_worker_runs() {
    let andon = Andon::new(SCOUT);
    andon.script(
        "scout.sh",
        r#"echo one; until [ -e "$OUT/go" ]; do sleep 0.02; done; andon complete >/dev/null; echo two"#,
    );
    let id = andon.create(&["Work", "--to", "scout"]);
    let (follower, _server) = (andon.spawn(&["log", &id, "--follow"]), andon.serve());
    assert_eq!(follower.line(), "one");
    std::fs::write(andon.folder().join("go"), "").unwrap();
    assert_eq!(follower.line(), "two");
    assert_eq!(andon.ok(&["log", &id, "--follow"]), "one\ntwo\n");
}
