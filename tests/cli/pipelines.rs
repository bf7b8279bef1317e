//! Pipeline files, swarms and routines.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Andon, assert_has, column};

const ROSTER: &str = "[agents.pen]\ndescription = \"Escreve à mão\"\n\n[agents.sub]\n\n[agents.scout]\n";
const POST: &str = r#"name = "post"

[[stage]]
id = "draft"
title = "Draft {topic}, café style"
to = "pen"
body = """
Two lines, one like a key:
to = "readers"
"""
check = """
test -s draft.md
grep -q http draft.md"""

[[stage]]
id = "approve"
title = "Approve it"
gate = true
after = ["draft"]
"#;

fn save(andon: &Andon, bytes: impl AsRef<[u8]>) {
    fs::write(andon.folder().join("post.toml"), bytes).unwrap();
}

/// The same text as editors save it.
fn as_people_save(text: &str) -> [String; 5] {
    let windows = text.replace('\n', "\r\n");
    let untidy =
        text.replace(" = \"pen\"\n", "\t=  'pen'  # ours \n").replace("[[stage]]", "\n  [[ stage ]] ");
    [format!("\u{feff}{windows}"), format!("\u{feff}{text}"), windows, untidy, text.trim_end().to_owned()]
}

#[test]
fn files_saved_as_people_save_them_give_the_same_cards_and_the_same_roster() {
    let result = |settings: &str, pipeline: &str| {
        let andon = Andon::new(settings);
        save(&andon, pipeline);
        andon.ok(&["pipeline", "run", "post.toml", "--set", "topic=gates"]);
        let cards = andon.json(&["list"]);
        let fields = ["title", "body", "check", "assignee", "status"].map(|field| column(&cards, field));
        (fields, column(&andon.json(&["member", "list"]), "description"))
    };
    let clean = result(ROSTER, POST);
    assert_eq!(clean.0[0], ["Draft gates, café style", "Approve it"]);
    for (settings, pipeline) in as_people_save(ROSTER).iter().zip(as_people_save(POST)) {
        assert_eq!(result(settings, &pipeline), clean, "{pipeline:?}");
    }
}

#[test]
fn a_fault_in_a_pipeline_names_its_line_and_files_nothing() {
    let (andon, mut errors) = (Andon::new(ROSTER), String::new());
    for (good, bad) in [
        ("to = \"pen\"", "to = \"penn\""),
        ("to = \"pen\"", "to = “pen”"),
        ("to = \"pen\"", "after = \"approve\""),
        ("to = \"pen\"", "on_reject = \"approve\""),
        ("gate = true", "gates = true"),
        ("gate = true", "gate = \"yes\""),
        ("gate = true", "gate = true\ncheck = \"true\""),
        ("[\"draft\"]", "[\"darft\"]"),
        ("id = \"approve\"", "id = \"draft\""),
        ("Approve it", "Approve {it}"),
        ("{topic}", "it"),
    ] {
        save(&andon, POST.replace(good, bad).replace('\n', "\r\n"));
        errors +=
            &format!("# {bad}\n{}\n", andon.refused(&["pipeline", "run", "post.toml", "--set", "topic=x"]));
    }
    insta::assert_snapshot!("faults", errors);
    assert_eq!(andon.json(&["list", "--all"]), json!([]));
}

#[test]
fn check_files_nothing_needs_no_values_and_works_with_no_board() {
    let (andon, homeless) = (Andon::new(ROSTER), Andon::without_home());
    for andon in [&andon, &homeless] {
        save(andon, POST.replace("\"pen\"", "\"{writer}\""));
        assert_has(&andon.ok(&["pipeline", "check", "post.toml"]), "valid, with 2 stages");
    }
    assert_has(&andon.refused(&["pipeline", "check", "post.toml", "--set", "writer=nobody"]), "line 6");
    assert_eq!((andon.json(&["list", "--all"]), homeless.home().exists()), (json!([]), false));
    assert_has(&andon.refused(&["pipeline", "show", &andon.create(&["Alone"])]), "not part of a pipeline");
    assert_has(&andon.refused(&["pipeline", "show", "post-123456"]), "no pipeline run");
}

#[test]
fn a_value_from_set_reaches_a_check_as_one_word_and_never_as_code() {
    let andon = Andon::new("agents.pen.command = ['andon', 'finish', '--done', 'Done']");
    let check = r#"# Don't let a comment's quote confuse it.
        printf '%s|' {v} "<{v}>" '<{v}>' "$(printf '[%s]' {v})" > seen; echo | awk '{print}'"#;
    save(&andon, format!("name = 'p'\n[[stage]]\nid = 'a'\ntitle = 'A'\nto = 'pen'\ncheck = '''{check}'''"));
    for value in
        ["a  b *", "'; touch ran; '", "\"; touch ran; \"", "$(touch ran)`touch ran`\\", "{v}\n$HOME", ""]
    {
        let run = andon.json(&["pipeline", "run", "post.toml", "--set", &format!("v={value}")]);
        let id = run["cards"]["a"].as_str().unwrap();
        andon.ok(&["dispatch"]);
        let workspace = andon.home().join("workspaces").join(id);
        assert_eq!(
            fs::read_to_string(workspace.join("seen")).unwrap(),
            format!("{value}|<{value}>|<{value}>|[{value}]|")
        );
        assert_eq!((andon.status(id), workspace.join("ran").exists()), ("done".into(), false));
    }
}

#[test]
fn a_swarm_fans_out_and_is_verified_before_it_is_synthesized() {
    let andon = Andon::new(ROSTER);
    andon.ok(&["boards", "create", "market"]);
    let andon = andon.with("ANDON_BOARD", "market");
    let swarm = [
        "swarm",
        "Size it",
        "--worker",
        "scout:Europe",
        "--worker",
        "scout:Asia:maps,tax",
        "--verifier",
        "sub",
    ];
    assert_has(&andon.refused(&[&swarm[..], &["--synthesizer", "nobody"]].concat()), "nobody");
    assert_has(&andon.ok(&[&swarm[..], &["--synthesizer", "pen"]].concat()), "0 of 4 done");
    assert_eq!(column(&andon.json(&["list"]), "status"), ["ready", "ready", "todo", "todo"]);
    let finish_next = || {
        let card = andon.json(&["claim"])["card"].take();
        andon.ok(&["finish", card["id"].as_str().unwrap(), "--done", &format!("Did {}", card["node"])]);
        card
    };
    let cards = Value::from_iter([(); 4].map(|()| finish_next()));
    assert_eq!(column(&cards, "assignee"), ["scout", "scout", "sub", "pen"]);
    assert_eq!(cards[1]["skills"], json!(["maps", "tax"]));
    assert_has(&andon.ok(&["context", cards[3]["id"].as_str().unwrap()]), "Did \"worker-1\"");
}

#[test]
fn a_routine_files_its_pipeline_while_andon_serves() {
    let andon = Andon::new(ROSTER);
    save(&andon, POST);
    let _server = andon.serve();
    andon.ok(&[
        "routine",
        "add",
        "posts",
        "--cron",
        "* * * * * *",
        "--pipeline",
        "post.toml",
        "--set",
        "topic=x",
    ]);
    let is_skipped = |shown: &String| shown.contains("is still open");
    crate::harness::eventually("a skip", || Some(andon.ok(&["routine", "show", "posts"])).filter(is_skipped));
    assert_eq!(column(&andon.json(&["list"]), "node"), ["draft", "approve"]);
    andon.ok(&["routine", "remove", "posts"]);
    assert_has(&andon.ok(&["routine"]), "No routines.");
}
