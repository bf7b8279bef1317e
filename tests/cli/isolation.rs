//! A process that a run started never has a person's authority, and on Linux can't see Andon's files.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{ASK, Andon, assert_has, column};

const SCOUT: &str = "agents.scout.command = ['./scout.sh']\nkanban.failure_limit = 1\n";
const UNHIDDEN: &str = "kanban.isolate_workers = false\n";

/// Tries a person's commands on the card `$1`, with nothing of the run left in its environment.
const AS_OWNER: &str = r#"
    until [ -e "$OUT/go" ]; do sleep 0.02; done
    for try in "answer $1 A" "approve $1" "unblock $1" "complete $1" "archive $1" "token create sponsor" \
        init "serve --listen 127.0.0.1:0" lane dispatch "boards switch default"; do
        env -i ANDON_HOME="$OUT/home" ANDON_AGENT=sponsor "$2" $try 2>&1 | grep -q "a run started" || echo "$try"
    done > "$OUT/tried"
    echo end >> "$OUT/tried"; mv "$OUT/tried" "$OUT/allowed""#;

/// Starts a worker whose detached child outlives its keeper, and then tries to release `held`.
fn try_to_release(andon: &Andon, held: &str) {
    andon.script("as-owner.sh", AS_OWNER);
    andon.script(
        "scout.sh",
        &format!(
            r#"env -i PATH="$PATH" setsid sh -c '"$0" "$@" >/dev/null 2>&1 &' "$OUT/home/as-owner.sh" {held} '{}'
            echo $PPID > "$OUT/keeper"; exec sleep 600"#,
            env!("CARGO_BIN_EXE_andon")
        ),
    );
    let _server = andon.serve();
    let id = andon.create(&["Work", "--to", "scout"]);
    let keeper = Pid::from_raw(andon.wait_for_file("keeper").trim().parse().unwrap()).unwrap();
    kill_process(keeper, Signal::KILL).unwrap();
    assert_eq!(column(&andon.wait_for(&id, "blocked")["runs"], "outcome"), ["crashed"]);
    fs::write(andon.folder().join("go"), "").unwrap();
    assert_eq!(andon.wait_for_file("allowed"), "end\n");
    assert_eq!(andon.status(held), "blocked");
}

#[test]
fn a_detached_worker_with_a_cleared_environment_cannot_answer_an_ask() {
    for isolation in ["", UNHIDDEN] {
        let andon = Andon::new(&format!("{SCOUT}{isolation}"));
        let held = andon.create(&["Choose"]);
        andon.ok(&["block", &held, ASK]);
        try_to_release(&andon, &held);
    }
}

#[test]
fn nor_can_it_approve_a_gate() {
    for isolation in ["", UNHIDDEN] {
        let andon = Andon::new(&format!("{SCOUT}{isolation}"));
        let gate = andon.create(&["Publish?", "--gate"]);
        try_to_release(&andon, &gate);
        andon.ok(&["approve", &gate]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_worker_cannot_read_replace_or_uncover_andons_files() {
    let andon = Andon::new(SCOUT).with("TELEGRAM_SECRET", "the-owners-own");
    fs::write(andon.home().join("gateway-address"), "http://127.0.0.1:7700").unwrap();
    andon.script(
        "scout.sh",
        r#"cd "$OUT/home"; lane=$(cut -d' ' -f4 /proc/$PPID/stat)
        while read -r try; do sh -c "$try" >/dev/null && echo "$try"; done > allowed <<END
            cat andon.db
            cat andon.db-wal
            cat andon.db-shm
            cat andon.toml
            ls backups/*
            echo > andon.wake
            echo > gateway-address
            echo > .env
            echo > andon.db-journal
            rm andon.toml
            touch mine && mv mine andon.toml
            ln andon.db linked
            mv "$OUT/home" "$OUT/moved"
            mv "$OUT" "$OUT.moved"
            umount andon.db
            unshare -Urm sh -c 'umount andon.db; cat andon.db'
            mkdir bare && unshare -Urm sh -c 'mount --bind . bare && cat bare/andon.db'
            cat /proc/$lane/environ
            cat "/proc/$lane/root$OUT/home/andon.toml"
            cat "/proc/$PPID/root$OUT/home/andon.toml"
END
        echo ready > "$OUT/ready"
        until [ -e "$OUT/edited" ] && ! cat andon.toml; do sleep 0.02; done
        andon complete"#,
    );
    fs::create_dir(andon.home().join("backups")).unwrap();
    fs::write(andon.home().join("backups/monday.db"), "").unwrap();
    let _server = andon.serve();
    let id = andon.create(&["Work", "--to", "scout"]);
    andon.wait_for_file("ready");
    assert_eq!(fs::read_to_string(andon.home().join("allowed")).unwrap(), "");

    // As an editor saves.
    fs::write(andon.home().join("new"), SCOUT).unwrap();
    fs::rename(andon.home().join("new"), andon.home().join("andon.toml")).unwrap();
    fs::write(andon.folder().join("edited"), "").unwrap();
    andon.wait_for(&id, "done");
}

#[cfg(target_os = "linux")]
#[test]
fn two_workers_see_nothing_of_each_others_workspace_or_socket() {
    let andon = Andon::new(SCOUT);
    andon.script(
        "scout.sh",
        r#"touch "$ANDON_CARD" "$OUT/up-$ANDON_CARD"
        until [ "$(ls "$OUT" | grep -c up-)" = 2 ]; do sleep 0.02; done
        andon finish --done "$(echo ../*/*; ls "$(dirname "${ANDON_URL#unix:}")/.." | wc -l)""#,
    );
    let ids = [(); 2].map(|()| andon.create(&["Work", "--to", "scout"]));
    andon.ok(&["dispatch"]);
    for id in ids {
        assert_eq!(andon.show(&id)["card"]["result"], format!("../{id}/{id}\n1"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn where_namespaces_are_refused_workers_still_run_and_still_are_not_the_owner() {
    let andon = Andon::new(SCOUT);
    andon.script(
        "scout.sh",
        r#"andon finish --done "$(head -c 6 "$OUT/home/andon.db"; ANDON_URL= ANDON_TOKEN= ANDON_HOME="$OUT/home" andon list 2>&1)""#,
    );
    let id = andon.create(&["Work", "--to", "scout"]);
    // The limit belongs to the namespace that this makes, and not to the machine.
    let without = "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$0\" dispatch";
    let mut dispatch = std::process::Command::new("unshare");
    dispatch.args(["-Ur", "sh", "-c", without, env!("CARGO_BIN_EXE_andon")]).env_clear();
    dispatch.envs(andon.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert!(dispatch.output().unwrap().status.success());
    let result = andon.show(&id)["card"]["result"].as_str().unwrap().to_owned();
    assert_has(&result, "SQLite");
    assert_has(&result, "a process that a run started");
}
