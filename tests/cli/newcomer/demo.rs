//! `andon demo`. The getting-started test plays it through with the suggested answers.

use std::io::{Seek, Write};
use std::path::PathBuf;

use rustix::process::Signal;

use crate::harness::{Andon, Process, assert_has, column, eventually};

/// A user whose own board, server and bot the demo must leave alone. None of them exists.
fn user() -> Andon {
    let andon = Andon::without_home();
    andon
        .with("TMPDIR", andon.folder().to_str().unwrap())
        .with("ANDON_DATABASE_URL", "postgres://[not a URL")
        .with("ANDON_URL", "unix:nowhere")
        .with("ANDON_AGENT", "nobody")
        .with("ANDON_BOARD", "elsewhere")
}

fn left_by(andon: &Andon) -> Vec<PathBuf> {
    andon.folder().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn read_until(demo: &Process, part: &str) -> String {
    let mut said = String::new();
    while !said.contains(part) {
        said += &(demo.line() + "\n");
    }
    said
}

fn is_served(said: &str) -> bool {
    let address = said.split_once("http://").unwrap().1.split(['/', '\n']).next().unwrap();
    std::net::TcpStream::connect(address).is_ok()
}

#[test]
fn with_no_keyboard_it_waits_for_an_answer_by_another_door_and_ctrl_c_leaves_nothing() {
    let andon = user();
    let mut demo = andon.spawn(&["demo"]);
    let said = read_until(&demo, "no keyboard here");
    assert_has(&said, "herald, is paused");
    assert!(is_served(&said) && !said.contains('\x1b'));

    let board = Andon::without_home().with("ANDON_HOME", left_by(&andon)[0].join("home").to_str().unwrap());
    let gate = column(&board.json(&["list", "--status", "blocked"]), "id").remove(0);
    board.ok(&["answer", &gate, "B"]);
    let told = read_until(&demo, "Two claims");
    assert_has(&told, "B — Where it went wrong");
    assert_has(&told, "killed by signal 9");

    assert!(demo.stop(Signal::INT).success());
    assert_eq!((left_by(&andon), is_served(&said)), (vec![], false));
}

#[test]
fn even_a_demo_that_is_killed_leaves_nothing() {
    let andon = user();
    let mut demo = andon.spawn(&["demo"]);
    read_until(&demo, "Write a brief");
    demo.stop(Signal::KILL);
    eventually("its folder to go", || left_by(&andon).is_empty().then_some(()));
}

#[test]
fn piped_answers_can_comment_reject_and_approve() {
    let (andon, mut answers) = (user(), tempfile::tempfile().unwrap());
    answers.write_all(b"B\r\nlooks nice\nreject Add a marmot\napprove\n\n\n").unwrap();
    answers.rewind().unwrap();
    let output = andon.command(&["demo"]).stdin(answers).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{said}");
    assert_eq!(said.matches("◆ Approve the post").count(), 2, "{said}");
    assert_has(&said, "Revised: Add a marmot");
    assert_has(&said, "\nPublished.");
    assert_eq!(left_by(&andon), [] as [PathBuf; 0]);
}
