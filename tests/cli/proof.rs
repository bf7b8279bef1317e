//! Proof before done, and the files that cards hand on.

use std::fs;

use crate::harness::{Andon, assert_has, column, eventually};

const PEN: &str = "agents.pen.command = ['./pen.sh']\nagents.pen.env = ['SHARED_KEY']\n";

/// `try NAME` finishes, and keeps the refusal in a file of that name.
const TRY: &str = r#"try() { andon finish --done "$1" 2> "$OUT/$1" && exit; }"#;

fn read(andon: &Andon, name: &str) -> String {
    fs::read_to_string(andon.folder().join(name)).unwrap()
}

#[test]
fn a_worker_is_not_done_until_its_outputs_exist_and_its_check_passes() {
    let andon = Andon::new(PEN).with("SHARED_KEY", "shared").with("PRIVATE_KEY", "private");
    andon.script(
        "pen.sh",
        &format!(
            r#"{TRY}
            try nothing
            andon edit --check true 2> "$OUT/edit"
            mkdir site; echo words > site/draft.md; try unsourced
            echo http://source >> site/draft.md; try mended"#
        ),
    );
    let check = "env > env; grep -q http site/draft.md || { echo no source; exit 3; }";
    let id = andon.create(&["Write", "--to", "pen", "--output", "site/draft.md", "--check", check]);
    andon.ok(&["dispatch"]);

    assert_has(&read(&andon, "nothing"), "the output site/draft.md is missing");
    assert_has(&read(&andon, "edit"), "can't");
    assert_has(&read(&andon, "unsourced"), "exited with status 3. Its output:\nno source");
    let shown = andon.show(&id);
    assert_eq!(shown["card"]["result"], "mended");
    assert_eq!(column(&shown["runs"], "outcome"), ["done"]);
    assert_eq!(column(&andon.json(&["attachments", &id]), "filename"), ["draft.md"]);
    let env = read(&andon, &format!("home/workspaces/{id}/env"));
    assert_has(&env, "SHARED_KEY=shared");
    assert!(["PRIVATE_KEY", "ANDON_TOKEN", "ANDON_URL"].iter().all(|name| !env.contains(name)), "{env}");
}

#[test]
fn a_workers_own_word_that_its_check_passed_counts_for_nothing() {
    let andon = Andon::new(PEN);
    andon.script(
        "pen.sh",
        r#"python3 - > "$OUT/reply" <<'END'
import http.client, os, socket
lane = http.client.HTTPConnection("localhost")
lane.sock = socket.socket(socket.AF_UNIX)
lane.sock.connect(os.environ["ANDON_URL"].removeprefix("unix:"))
headers = {"authorization": "Bearer " + os.environ["ANDON_TOKEN"], "content-type": "application/json"}
lane.request("POST", f"/api/board/cards/{os.environ['ANDON_CARD']}/finish", '{"outcome": "done", "checked": true}', headers)
print(lane.getresponse().read())
END"#,
    );
    let id = andon.create(&["Write", "--to", "pen", "--check", "false"]);
    andon.ok(&["dispatch"]);
    assert_has(&read(&andon, "reply"), "its check `false` exited with status 1");
    assert_eq!(column(&andon.show(&id)["runs"], "outcome"), ["no_verdict"]);
}

#[test]
fn a_check_that_cannot_run_or_acts_as_a_person_has_not_passed() {
    let andon = Andon::new(PEN);
    andon.script("pen.sh", &format!("{TRY}\ntry $ANDON_CARD"));
    let as_owner = format!("ANDON_HOME='{}' andon list", andon.home().display());
    let cases = [("./not-there", "status 127"), (as_owner.as_str(), "a process that a run started")];
    let ids = cases.map(|(check, _)| andon.create(&["Write", "--to", "pen", "--check", check]));
    andon.ok(&["dispatch"]);
    for (id, (_, refusal)) in ids.iter().zip(cases) {
        assert_has(&read(&andon, id), refusal);
        assert_eq!(andon.status(id), "ready");
    }
}

#[test]
fn a_check_that_times_out_has_not_passed() {
    let andon = Andon::new(&format!("{PEN}kanban.check_timeout = '3s'"));
    andon.script("pen.sh", &format!("{TRY}\ntry $ANDON_CARD"));
    let check = "trap 'exit 0' TERM; sleep 600 & echo $! > pid; wait";
    let id = andon.create(&["Write", "--to", "pen", "--check", check]);
    andon.ok(&["dispatch"]);
    assert_has(&read(&andon, &id), "kanban.check_timeout is 3s");
    assert_eq!(andon.status(&id), "ready");
    crate::workers::wait_until_gone(&read(&andon, &format!("home/workspaces/{id}/pid")));
}

#[test]
fn an_output_must_be_a_regular_file_of_bounded_size_inside_the_workspace() {
    let andon = Andon::new(PEN);
    andon.script(
        "pen.sh",
        &format!(
            r#"{TRY}
            echo secret > "$OUT/out"
            ln -s "$OUT" dir; try linked-folder; rm dir; mkdir dir
            ln -s "$OUT/home/andon.db" dir/out; try store; rm dir/out
            mkfifo dir/out; try pipe; rm dir/out
            head -c 26214401 /dev/zero > dir/out; try large; rm dir/out
            echo fine > real; ln -s "$PWD/real" dir/out; try inside"#
        ),
    );
    let id = andon.create(&["Write", "--to", "pen", "--output", "dir/out"]);
    andon.ok(&["dispatch"]);
    for (attempt, refusal) in [
        ("linked-folder", "resolves outside the workspace"),
        ("store", "resolves outside the workspace"),
        ("pipe", "not a regular file"),
        ("large", "larger than 25 MiB"),
    ] {
        assert_has(&read(&andon, attempt), refusal);
    }
    assert_eq!(andon.show(&id)["card"]["result"], "inside");
}

#[test]
fn a_workspace_around_the_home_does_not_make_the_store_an_output() {
    let andon = Andon::new(PEN);
    andon.script("pen.sh", &format!("{TRY}\nln -s home/andon.db out; try refusal"));
    let workspace = format!("dir:{}", andon.folder().display());
    andon.create(&["Write", "--to", "pen", "--output", "out", "--workspace", &workspace]);
    andon.ok(&["dispatch"]);
    assert_has(&read(&andon, "refusal"), "resolves outside the workspace");
}

#[test]
fn a_lane_on_another_host_checks_the_work_and_hands_it_on_past_any_link() {
    let andon = Andon::new(&format!("{PEN}kanban.dispatch_in_gateway = false\nkanban.retry_delay = '0s'"));
    andon.script(
        "pen.sh",
        r#"if [ ! -e inputs ]; then
            for name in draft.md "$ANDON_CARD.txt"; do echo "$ANDON_CARD" > $name; done
            andon attach "$ANDON_CARD" "$ANDON_CARD.txt" && andon complete
        elif [ ! -e tried ]; then
            touch tried; mkdir "$OUT/bait"; rm -r inputs; ln -s "$OUT/bait" inputs; exit 1
        else
            andon finish --done "$(grep -r . inputs | sort)"
        fi"#,
    );
    let server = andon.serve();
    let elsewhere = andon.folder().join("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    fs::write(elsewhere.join("andon.toml"), "agents.pen.command = ['../home/pen.sh']").unwrap();
    let _lane = andon.through(&server, &andon.token("sponsor")).spawn(&["lane"]);

    let parents = [(); 2].map(|()| {
        andon.create(&["Write", "--to", "pen", "--output", "draft.md", "--check", "test -s draft.md"])
    });
    let child = andon.create(&["Join", "--to", "pen", "--after", &parents.join(",")]);
    let found = andon.wait_for(&child, "done")["card"]["result"].as_str().unwrap().to_owned();
    for id in parents {
        assert_has(&found, &format!("inputs/{id}/draft.md:{id}"));
        assert_has(&found, &format!("inputs/{id}.txt:{id}"));
    }
    assert_eq!(fs::read_dir(andon.folder().join("bait")).unwrap().count(), 0);
}

#[test]
fn a_check_is_stopped_when_its_card_moves_on() {
    let andon = Andon::new(PEN);
    andon.script("pen.sh", "andon complete");
    let check = format!("echo $$ > '{}/pid'; exec sleep 600", andon.folder().display());
    let id = andon.create(&["Write", "--to", "pen", "--check", &check]);
    let _server = andon.serve();
    let pid = andon.wait_for_file("pid");
    andon.ok(&["archive", &id]);
    crate::workers::wait_until_gone(&pid);
    eventually("the log", || andon.ok(&["log", &id]).contains("[check] was stopped").then_some(()));
}
