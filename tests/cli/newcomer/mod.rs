//! A newcomer's first ten minutes.

mod demo;
#[cfg(target_os = "linux")]
mod getting_started;

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{Andon, assert_has, column};

#[test]
fn init_finds_the_agent_programs_and_hermes_and_never_rewrites_the_settings() {
    let andon = Andon::without_home();
    let (bin, hermes) = (andon.folder().join("bin"), andon.folder().join(".hermes"));
    for folder in [&bin, &hermes.join("profiles/pen"), &hermes.join("kanban/boards")] {
        fs::create_dir_all(folder).unwrap();
    }
    symlink("/bin/sh", bin.join("hermes")).unwrap();
    fs::write(bin.join("claude"), "not executable").unwrap();
    let andon = andon.with("PATH", bin.to_str().unwrap());

    let said = andon.ok(&["init"]);
    for part in
        ["it is the agent hermes", "(profiles: pen)", "hermes install '/", "hermes attach '/", "--to hermes"]
    {
        assert_has(&said, part);
    }
    assert_eq!(column(&andon.json(&["member", "list"]), "name"), ["hermes", "sponsor"]);

    // Every line that the file offers works once its mark is taken off.
    let file = andon.home().join("andon.toml");
    let offered = regex::Regex::new(r"(?m)^# (\[|\w+ = )").unwrap();
    let settings = offered.replace_all(&fs::read_to_string(&file).unwrap(), "$1").into_owned();
    fs::write(&file, &settings).unwrap();
    symlink("/bin/sh", bin.join("codex")).unwrap();
    assert_has(&andon.ok(&["init"]), "add an agent with runtime = \"codex\"");
    assert_eq!(column(&andon.json(&["member", "list"]), "name"), ["hermes", "pen", "scout", "sponsor"]);
    assert_eq!(fs::read_to_string(file).unwrap(), settings);
}

#[test]
fn the_first_page_of_help_is_grouped_plain_in_a_pipe_and_as_narrow_as_asked() {
    let andon = Andon::without_home();
    let help = andon.with("COLUMNS", "60").ok(&["--help"]);
    assert_has(&help, "\nWhat needs you:\n  status ");
    assert!(!help.contains('\x1b') && help.lines().all(|line| line.chars().count() <= 60), "{help}");
    assert_has(&andon.refused(&[]), "andon demo");
    assert_has(&andon.refused(&["craete"]), "'create'");
}

#[test]
fn completions_complete_and_man_pages_are_written() {
    let andon = Andon::without_home();
    let script = andon.ok(&["completions", "bash"]);
    fs::write(andon.folder().join("completions"), script).unwrap();
    let ask =
        ". ./completions; COMP_WORDS=(andon expl) COMP_CWORD=1; _andon andon expl andon; echo $COMPREPLY";
    let bash = std::process::Command::new("bash").args(["-c", ask]).current_dir(andon.folder()).output();
    assert_eq!(bash.unwrap().stdout, b"explain\n");

    assert_has(&andon.ok(&["man"]), ".TH andon 1");
    andon.ok(&["man", "man1"]);
    assert_has(&fs::read_to_string(andon.folder().join("man1/andon-pipeline-run.1")).unwrap(), "Example");
    assert!(!andon.home().exists());
}

#[test]
fn a_list_from_cli_board_keeps_its_order_and_its_fields() {
    let andon = Andon::new("repos.shop = '/srv/shop'\nagents.sable.capabilities = ['deploy']");
    let card = |id: &str, priority: i64| {
        serde_json::json!({
            "id": id, "board_slug": "exo", "title": "Ship", "status": "ready", "priority": priority,
            "assignee": "sable", "project_slug": "web", "feature_slug": "cart", "kind": "build",
            "work_type": "ops", "needs": "deploy", "repo": "shop", "ship_now": true,
            "contract": {"objective": "Sell"}, "created_at": "2026-05-01T09:00:00.000Z",
        })
    };
    let list = serde_json::json!([card("t_aaa111", 5), card("t_bbb222", 1), card("t_ccc333", 3)]);
    fs::write(andon.folder().join("exo.json"), list.to_string()).unwrap();
    andon.ok(&["boards", "create", "exo"]);
    for _ in 0..2 {
        andon.ok(&["import", "exo.json", "--board", "exo"]);
    }
    let cards = andon.json(&["list", "--board", "exo"]);
    assert_eq!(column(&cards, "id"), ["t_bbb222", "t_ccc333", "t_aaa111"]);
    for field in ["project_slug", "feature_slug", "kind", "work_type", "needs", "repo"] {
        assert_eq!(cards[0][field], list[1][field]);
    }
    assert!(cards[0]["contract"]["objective"] == "Sell" && cards[0]["ship_now"] == false);
}
