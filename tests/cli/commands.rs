//! The verbs and flags, through both doors.

use serde_json::{Value, json};

use crate::harness::{ASK, Andon, assert_has, column};

const ROSTER: &str = "repos.shop = '/srv/shop'\n[agents.sable]\ncapabilities = ['code', 'deploy']";

/// Plays a day's commands, and gives all that they printed, with ids, times and ages made regular.
fn transcript(owner: &Andon, sable: &Andon) -> String {
    std::fs::write(
        owner.folder().join("contract.json"),
        "\u{feff}{\"objective\": \"Sell\",\r\n\"returns\": [\"a link\"]}",
    )
    .unwrap();
    std::fs::write(owner.folder().join("notes.md"), "notes").unwrap();
    owner.ok(&["boards", "create", "shop", "--name", "Web shop", "--switch"]);
    let flags = [
        "--project",
        "web",
        "--feature",
        "cart",
        "--kind",
        "build",
        "--type",
        "coding",
        "--repo",
        "shop",
        "--ship-now",
    ];
    let one = owner.create(
        &[
            &["Build the cart", "--to", "sable", "--contract", "contract.json", "--body", "- fast"][..],
            &flags,
        ]
        .concat(),
    );
    let two = owner.create(&["Übersicht", "--parent", &one, "--priority", "-1", "--tenant", "acme"]);
    let three = owner.create(&["An idea", "--triage"]);
    let steps: &[(&Andon, &[&str])] = &[
        (owner, &["list"]),
        (owner, &["list", "--q", "ubers"]),
        (owner, &["link", &one, "--after", &two]),
        (owner, &["link", &two, &three]),
        (sable, &["claim", "--task", &one]),
        (sable, &["heartbeat", &one, "--tokens", "1200", "--turns", "8"]),
        (sable, &["comment", &one, "half", "way"]),
        (sable, &["block", &one, "help"]),
        (sable, &["finish", &one, "--blocked", "needs-owner", ASK]),
        (sable, &["unblock", &one]),
        (owner, &["explain", &one]),
        (owner, &["explain", &two]),
        (owner, &["done", &one]),
        (owner, &["answer", &one, "not yet"]),
        (owner, &["answer", &one, "A", "--revision", "1"]),
        (sable, &["claim"]),
        (sable, &["attach", &one, "notes.md"]),
        (sable, &["context", &one]),
        (
            sable,
            &["finish", &one, "--done", "Shipped", "--verify", "smoke", "--fail", "--evidence", "11 of 12"],
        ),
        (owner, &["attach-get", "1", "-o", "-"]),
        (owner, &["verifications", "--feature", "cart"]),
        (owner, &["edit", &one, "--result", "Shipped in #52"]),
        (owner, &["show", &one]),
        (owner, &["schedule", &two, "after", "the", "release", "--ids", &three]),
        (owner, &["unblock", &two, &three, &one]),
        (owner, &["archive", &two]),
        (owner, &["diagnostics"]),
        (owner, &["unarchive", &two]),
        (owner, &["assign", &two, "sable"]),
        (owner, &["promote", &three, "--force"]),
        (owner, &["complete", &two, &three]),
        (owner, &["stats"]),
        (owner, &["board-status", "shop", "Concluído"]),
        (owner, &["boards"]),
    ];
    let mut text = String::new();
    for (who, arguments) in steps {
        let output = who.run(arguments);
        let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let prompt = if std::ptr::eq(*who, owner) { "$" } else { "sable $" };
        text += &format!(
            "{prompt} andon {}\n{out}{error}{}\n",
            arguments.join(" "),
            if output.status.success() { "" } else { "(failed)\n" }
        );
    }
    let text = [(one, "t_000000000001"), (two, "t_000000000002"), (three, "t_000000000003")]
        .iter()
        .fold(text, |text, (id, name)| text.replace(id, name));
    let text = regex::Regex::new(r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z| UTC)").unwrap().replace_all(&text, "[time]");
    let text = regex::Regex::new(r"\b\d+s\b( +)?").unwrap().replace_all(&text, "[age] ");
    regex::Regex::new(r" \(last pass .*ago\)").unwrap().replace_all(&text, "").into_owned()
}

#[test]
fn the_commands_work_the_same_on_the_store_and_through_a_server() {
    let local = Andon::new(ROSTER);
    let _coordinator = local.serve();
    let expected = transcript(&local, &local.as_member("sable"));
    insta::assert_snapshot!("transcript", expected);

    let hosted = Andon::on_postgres(ROSTER);
    let server = hosted.serve();
    let [owner, sable] = ["sponsor", "sable"].map(|name| hosted.through(&server, &hosted.token(name)));
    assert_eq!(transcript(&owner, &sable), expected);
}

#[test]
fn the_board_works_with_no_server_and_says_that_none_is_running() {
    let andon = Andon::new(ROSTER);
    let id = andon.create(&["Work", "--idempotency-key", "nightly"]);
    assert_eq!(andon.create(&["Work again", "--idempotency-key", "nightly"]), id);
    assert_has(&andon.ok(&["status"]), "No coordinator is running");
    assert_eq!(andon.conditions(&id), ["unassigned", "no_coordinator"]);

    let sable = andon.with("ORG_AGENT", "Sable");
    assert_eq!(sable.json(&["claim"])["card"]["assignee"], "sable");
    assert_eq!(sable.json(&["claim"]), Value::Null);
    assert_eq!(sable.with("ANDON_CARD", &id).json(&["finish", "--done", "ok"])["status"], "done");
    assert_eq!(andon.json(&["list"]), json!([]));
    assert_eq!(column(&andon.json(&["list", "--all"]), "id"), [id]);
}

#[test]
fn watch_prints_only_the_chosen_kinds() {
    let andon = Andon::new("");
    let watch = andon.spawn(&["watch", "--kinds", "completed,gave_up,timed_out", "--after", "0"]);
    let ids = [andon.create(&["One"]), andon.create(&["Two"])];
    for id in ids {
        andon.ok(&["complete", &id]);
        let event: Value = serde_json::from_str(&watch.line()).unwrap();
        assert_eq!([&event["kind"], &event["card_id"]], ["completed", &id]);
    }
}

#[test]
fn status_can_be_watched() {
    let andon = Andon::new("");
    let watch = andon.spawn(&["status", "--watch"]);
    while watch.line() != "Nothing needs you." {}
    andon.create(&["An idea", "--triage"]);
    while !watch.line().starts_with("Need you: 1") {}
    assert_has(&[watch.line(), watch.line()].concat(), "An idea");
}

#[test]
fn text_stays_text_in_a_terminal() {
    let andon = Andon::new("");
    let id = andon.create(&["\x1b]0;title\x07Red \x1b[31m\nt_fake", "--body", "\x1b[2J", "--triage"]);
    for command in [&["list"][..], &["show", &id], &["explain", &id], &["status"], &["context", &id]] {
        let text = andon.ok(command);
        assert!(
            text.contains("Red") && !text.contains(['\x1b', '\x07']) && !text.contains("\nt_fake"),
            "{text:?}"
        );
    }
    assert_eq!(andon.show(&id)["card"]["body"], "\x1b[2J");
}
