//! Runs the commands of docs/getting-started.md, with the real Claude Code.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use andon_testkit::Telegram;
use serde_json::json;

use crate::harness::{Andon, assert_has, eventually};

const PAGE: &str = include_str!("../../../docs/getting-started.md");
const EXAMPLE_ID: &str = "t_3fa9c2d41b07";
const INSIDE: &str = "ANDON_TEST_IS_OFFLINE";
const CHAT: i64 = 11;

/// The test runs itself again in a network that has only loopback, where port 7700 is free too.
#[test]
fn the_page_works_as_it_is_written() {
    if std::env::var_os(INSIDE).is_some() {
        return follow_the_page();
    }
    let folder = tempfile::tempdir().unwrap();
    let ask = "Need: Name a topic.\nWhy: The haiku needs one.\nHow to reply: a word or two";
    let script = json!([
        {"tool": "kanban_block", "args": {"reason": ask, "kind": "needs_input"}},
        {"say": "Waiting."},
        {"tool": "kanban_complete", "args": {"summary": "Whistles on the scree"}},
    ]);
    fs::write(folder.path().join("model.json"), script.to_string()).unwrap();
    let inner = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/serve-offline"))
        .args([folder.path(), &std::env::current_exe().unwrap()])
        .args(["--exact", "newcomer::getting_started::the_page_works_as_it_is_written"])
        .env(INSIDE, "1")
        .stderr(Stdio::inherit())
        .output();
    assert_has(&String::from_utf8_lossy(&inner.unwrap().stdout), "1 passed; 0 failed");
}

fn newcomer() -> Andon {
    let binary = Path::new(env!("CARGO_BIN_EXE_andon")).parent().unwrap().display();
    let [agents, path] = ["ANDON_TEST_AGENTS", "PATH"].map(|name| std::env::var(name).unwrap());
    Andon::without_home()
        .with("PATH", &format!("{binary}:{agents}:{path}"))
        .with("ANTHROPIC_BASE_URL", "http://127.0.0.1:8099")
        .with("ANTHROPIC_API_KEY", "sk-made-up-0123456789")
}

fn shell(andon: &Andon, line: &str) -> Command {
    let (model, mut shell) = (andon.command(&[]), Command::new("sh"));
    shell.env_clear().envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.args(["-c", line]).current_dir(andon.folder()).stdin(Stdio::null());
    shell
}

fn follow_the_page() {
    let (andon, telegram) = (newcomer(), Telegram::start());
    let blocks = PAGE.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let (mut card, mut server, mut count) = (EXAMPLE_ID.to_owned(), None, 0);
    // Cargo has built the binary already.
    for line in blocks.flat_map(str::lines).filter(|line| !line.starts_with("cargo install")) {
        let verb = line.split_once("andon ").unwrap().1.split(' ').next().unwrap();
        count += usize::from(verb != "demo");
        let line = match verb {
            "demo" => format!("yes '' | {line}"),
            "serve" => {
                let serve = crate::harness::Process::start(&mut shell(&andon, &format!("exec env {line}")));
                server.insert(serve).line();
                eventually("the bot to be read", || telegram.calls("getUpdates").pop());
                continue;
            }
            _ => line.replace(EXAMPLE_ID, &card),
        };
        let output = shell(&andon, &line).stderr(Stdio::inherit()).output().unwrap();
        let said = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{line} failed:\n{said}");
        match verb {
            "demo" => assert_has(&said, "\nPublished."),
            "init" => use_the_mock(&andon, &telegram),
            "pair" => {
                let code = said.split_once("start=").unwrap().1.lines().next().unwrap();
                telegram.wait_until_confirmed(telegram.say(CHAT, &format!("/start {code}")));
            }
            "create" if line.contains("--gate") => {
                drop(telegram.wait_for(|it| it.text.contains("fit to print")))
            }
            "create" => {
                card = said.split(' ').next().unwrap().to_owned();
                telegram.wait_for(|it| it.chat == CHAT && it.text.contains("Name a topic."));
                assert!(count <= 5, "it took {count} commands to be asked");
            }
            "status" | "explain" => assert_has(&said, "Name a topic."),
            "answer" => drop(andon.wait_for(&card, "done")),
            "show" => assert_has(&said, "Whistles on the scree"),
            "log" => assert_has(&said, "kanban_block"),
            _ => {}
        }
    }
    assert_eq!(andon.status(&card), "done");
}

/// The one step that is not on the page.
fn use_the_mock(andon: &Andon, telegram: &Telegram) {
    let file = andon.home().join("andon.toml");
    let route = format!("\n[telegram]\napi_url = '{}'\ndiscover_ips = false\n", telegram.url());
    fs::write(&file, fs::read_to_string(&file).unwrap() + &route).unwrap();
}
