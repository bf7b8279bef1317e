//! A card goes from filed to done, through an agent and a question to a person.

use crate::harness::{ASK, Andon, assert_has, column};

on_both_databases!(a_one_line_answer_lets_a_chain_finish);

fn a_one_line_answer_lets_a_chain_finish(board: fn(&str) -> Andon) {
    let andon = board("[agents.scout]\ncommand = ['./scout.sh']");
    andon.script(
        "scout.sh",
        &format!(
            r#"cat > "$OUT/$ANDON_CARD"
            if grep -q '^# .*: Make the bucket' "$OUT/$ANDON_CARD" && ! grep -q 'Answer from' "$OUT/$ANDON_CARD"; then
                andon block "Stuck, help" && exit 1
                andon block "{ASK}"
            else
                andon finish --done "Did $ANDON_CARD" --metadata '{{"tests": 12}}'
            fi"#
        ),
    );
    let first = andon.create(&["Plan", "--to", "scout"]);
    let second = andon.create(&["Make the bucket", "--to", "scout", "--after", &first, "--body", "Any size"]);
    let third = andon.create(&["Announce", "--to", "scout", "--after", &second]);
    let _server = andon.serve();

    andon.wait_for(&second, "blocked");
    let explained = andon.json(&["explain", &third]);
    let condition = &explained["conditions"][0];
    assert_eq!((&explained["stuck"], &condition["kind"]), (&true.into(), &"dependency".into()));
    assert_eq!((&condition["root"], &condition["waiting_on"]), (&second.clone().into(), &"sponsor".into()));
    assert_eq!(condition["fix"], format!("andon answer {second} A"));
    assert_has(condition["message"].as_str().unwrap(), "Pick a region.");
    let status = andon.json(&["status"]);
    assert_eq!((&status["needs_you"][0]["card"]["id"], &status["held"]), (&second.clone().into(), &1.into()));

    andon.ok(&["answer", &second, "b"]);
    andon.wait_for(&third, "done");
    assert_eq!(column(&andon.show(&second)["runs"], "outcome"), ["blocked", "done"]);
    let context = andon.wait_for_file(&second);
    for part in [
        "> Any size",
        &format!("> Did {first}"),
        r#"> {"tests":12}"#,
        "Answer from sponsor (person):\n> B — Dublin",
    ] {
        assert_has(&context, part);
    }
    assert_has(&andon.ok(&["log", &second]), "Need: <what the person should do or decide>");
}

#[test]
fn serve_alone_makes_a_working_board() {
    let andon = Andon::without_home();
    let server = andon.serve();
    let remote = andon.through(&server, &andon.token("sponsor"));
    let id = remote.create(&["First card"]);
    assert_eq!(andon.status(&id), "ready");
    assert_eq!(remote.json(&["status"])["coordinator"]["present"], true);
}

#[test]
fn a_lane_on_another_machine_needs_only_a_url_a_token_and_its_agents() {
    let andon = Andon::new("[agents.scout]\nruntime = 'external'");
    let server = andon.serve();
    let remote = andon.through(&server, &andon.token("scout"));
    std::fs::create_dir(andon.folder().join("elsewhere")).unwrap();
    let settings = "[agents.scout]\ncommand = ['sh', '-c', 'echo far away; andon complete --result ok']";
    std::fs::write(andon.folder().join("elsewhere/andon.toml"), settings).unwrap();
    let id = andon.create(&["Work", "--to", "scout"]);
    assert_eq!(andon.conditions(&id), ["no_lane"]);

    let _lane = remote.spawn(&["lane"]);
    andon.wait_until(&id, |shown| shown["card"]["status"] == "done" && shown["runs"][0]["exit_code"] == 0);
    assert_has(&andon.ok(&["log", &id]), "far away");
}
