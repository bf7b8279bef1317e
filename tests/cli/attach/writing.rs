//! What is done to a mirrored card goes back through Hermes, or is refused.

use serde_json::json;

use super::{Hermes, incidents, wait_for_condition, wait_until_written};
use crate::harness::{Andon, assert_has, column, eventually};

on_both_databases!(
    a_second_question_on_one_card_is_answered_out_of_triage,
    a_hosts_park_is_undone_within_budget_and_no_further
);

fn a_second_question_on_one_card_is_answered_out_of_triage(board: fn(&str) -> Andon) {
    let hermes = Hermes::empty();
    let id = hermes.card("ask(new('Rent a bucket'))");
    let andon = hermes.attached_to(&board(""));

    // With no coordinator, the answer is kept and shown.
    assert_has(&andon.ok(&["answer", &id, "B"]), "has yet to reach Hermes");
    assert_eq!(andon.conditions(&id)[0], "pending");
    assert_has(&andon.ok(&["status"]), "Pending for Hermes: Rent a bucket");
    assert_has(&andon.ok(&["show", &id]), "pending    answer");
    assert_has(&andon.refused(&["unblock", &id]), "has not reached Hermes yet");
    assert_has(&andon.refused(&["hermes", "detach", &hermes.home]), "--force");
    assert_eq!(hermes.state(&id)["status"], "blocked");

    let _server = andon.serve();
    andon.wait_for(&id, "ready");
    let state = hermes.state(&id);
    assert_eq!(state["comments"], json!(["sponsor (via Andon): B — Dublin"]));
    assert_eq!(state["events"].as_array().unwrap().last_chunk::<2>().unwrap(), &["commented", "unblocked"]);

    hermes.eval(&format!("ask('{id}', 'Which size?')"));
    assert_eq!(andon.wait_for(&id, "triage")["asks"][1]["question"]["need"], "Which size?");
    assert_has(&andon.refused(&["answer", &id, "A", "--revision", "1"]), "now asks revision 2");
    andon.ok(&["answer", &id, "The large one"]);
    andon.wait_for(&id, "ready");
    assert_eq!(hermes.state(&id)["comments"][1], "sponsor (via Andon): The large one");
    assert_eq!(column(&wait_until_written(&andon, &id)["comments"], "body"), ["B — Dublin", "The large one"]);
}

fn a_hosts_park_is_undone_within_budget_and_no_further(board: fn(&str) -> Andon) {
    let hermes = Hermes::empty();
    let own_fault = hermes.card("(new('Own fault'), tick('no such skill'), tick(HOST_FAULT))[0]");
    let id = hermes.card("new('Unlucky', max_retries=1)");
    let andon = hermes.attached_to(&board(""));
    let _server = andon.serve();
    let count = |shown: &serde_json::Value, kind: &str| {
        column(&shown["events"], "kind").iter().filter(|it| *it == kind).count()
    };
    for undone in 1..=2 {
        hermes.eval("tick(HOST_FAULT)");
        let shown = andon.wait_until(&id, |shown| count(shown, "written_back") == undone);
        assert_eq!(shown["card"]["status"], "ready");
    }
    hermes.eval("tick(HOST_FAULT)");
    let told =
        eventually("the alert", || Some(incidents(&andon).join("\n")).filter(|all| all.contains("Unlucky")));
    assert_has(&told, "undone 2 times");
    assert_has(&told, "The host ended");
    assert_eq!(count(&andon.show(&id), "write_queued"), 2);
    assert_eq!(hermes.state(&id)["status"], "blocked");
    assert_has(hermes.state(&id)["comments"][1].as_str().unwrap(), "(2 of 2)");
    assert_eq!(
        (andon.conditions(&own_fault), count(&andon.show(&own_fault), "write_queued")),
        (vec!["breaker".into()], 0)
    );

    // A person is not bound by the budget.
    andon.ok(&["unblock", &id]);
    andon.wait_for(&id, "ready");
    assert!(!incidents(&andon).join("\n").contains("Unlucky"));
}

#[test]
fn a_failing_write_is_retried_shown_and_raised_until_it_lands() {
    let hermes = Hermes::empty();
    let id = hermes.card("ask(new('Rent a bucket'))");
    let andon = hermes.attached_to(&Andon::new(""));
    // The comment gets through and the unblock does not, so each retry could repeat the comment.
    hermes.sql("CREATE TRIGGER jam BEFORE UPDATE ON tasks BEGIN SELECT RAISE(ABORT, 'jammed'); END");
    let _server = andon.serve();
    andon.ok(&["answer", &id, "A"]);
    assert_has(&eventually("the incident", || incidents(&andon).pop()), "jammed");
    let condition = wait_for_condition(&andon, &id, "pending");
    assert_eq!(condition["stuck"], true);
    assert_has(condition["message"].as_str().unwrap(), "jammed");

    hermes.eval("conn.execute('DROP TRIGGER jam').rowcount");
    assert_eq!(wait_until_written(&andon, &id)["card"]["status"], "ready");
    assert_eq!(hermes.state(&id)["comments"], json!(["sponsor (via Andon): A — Frankfurt"]));
    assert_eq!(incidents(&andon), [""; 0]);
}

#[test]
fn a_retry_does_not_take_an_earlier_answer_in_the_same_words_for_its_own() {
    let hermes = Hermes::empty();
    let id = hermes.card("ask(new('Rent a bucket'))");
    let andon = hermes.attached_to(&Andon::new(""));
    let _server = andon.serve();
    andon.ok(&["answer", &id, "The nearest"]);
    wait_until_written(&andon, &id);
    hermes.eval(&format!("ask('{id}', 'And for the backups?')"));
    andon.wait_for(&id, "triage");

    hermes.sql("CREATE TRIGGER jam BEFORE INSERT ON task_comments BEGIN SELECT RAISE(ABORT, 'jammed'); END");
    andon.ok(&["answer", &id, "The nearest"]);
    andon.wait_until(&id, |shown| shown["card"]["mirror"]["pending"][0]["error"].is_string());
    hermes.eval("conn.execute('DROP TRIGGER jam').rowcount");
    wait_until_written(&andon, &id);
    assert_eq!(hermes.state(&id)["comments"], json!((["sponsor (via Andon): The nearest"; 2])));
}

#[test]
fn lifting_a_guard_goes_on_from_where_it_failed() {
    let hermes = Hermes::empty();
    let id = hermes.card("(new('Locked out'), tick('permission denied'), tick())[0]");
    let andon = hermes.attached_to(&Andon::new(""));
    // The card is put aside first, and that gets through.
    hermes.sql("CREATE TRIGGER jam BEFORE UPDATE ON tasks WHEN old.status = 'scheduled' BEGIN SELECT RAISE(ABORT, 'jammed'); END");
    let _server = andon.serve();
    andon.ok(&["unblock", &id]);
    andon.wait_for(&id, "scheduled");
    assert_has(&eventually("the incident", || incidents(&andon).pop()), "jammed");
    hermes.eval("conn.execute('DROP TRIGGER jam').rowcount");
    assert_eq!(wait_until_written(&andon, &id)["card"]["status"], "ready");
}

#[test]
fn a_python_without_hermes_is_named_at_once() {
    let (hermes, andon) = (Hermes::empty(), Andon::new("hermes.python = '/no/such/python'"));
    let warning = andon.json(&["hermes", "attach", &hermes.home])["warnings"][0].to_string();
    assert_has(&warning, "/no/such/python");
    assert_has(&warning, "hermes.python");
}

#[test]
fn every_other_write_is_refused_with_hermes_own_command() {
    let hermes = Hermes::new();
    let andon = hermes.attached_to(&Andon::new("[people.ana]\n[agents.scout]\ncommand = ['true']"));
    let [ready, running, held, behind, asking, dropped] =
        ["guarded", "running", "held", "behind", "asking", "dropped"].map(|name| hermes.id(name));
    let everything = || andon.ok(&["list", "--all", "--board", "hermes-default", "--json"]);
    let before = everything();
    for (command, theirs) in [
        (&["assign", &ready, "scout"][..], "assign"),
        (&["edit", &ready, "--priority", "3"], "edit"),
        (&["block", &ready, "Stop"], "block"),
        (&["block", &running, "Stop"], "block"),
        (&["complete", &ready], "complete"),
        (&["complete", &running], "complete"),
        (&["schedule", &ready], "schedule"),
        (&["promote", &held], "promote"),
        (&["reclaim", &running], "reclaim"),
        (&["link", &ready, "--after", &held], "link"),
        (&["unlink", &behind, "--after", &asking], "unlink"),
        (&["attach", &ready, "home/andon.toml"], "attach"),
        (&["archive", &asking], "archive"),
        (&["unarchive", &dropped], "promote"),
        (&["claim", "--agent", "default", "--task", &ready], "show"),
        (&["create", "One more", "--board", "hermes-default"], "create"),
        (&["create", "One more", "--after", &ready], "create"),
    ] {
        assert_has(&andon.refused(command), &format!("hermes kanban --board default {theirs} "));
    }
    andon.run(&["claim", "--agent", "default"]);
    assert_eq!(everything(), before);

    // The owner is Andon's own, and so outlasts the next reading.
    andon.ok(&["edit", &asking, "--owner", "ana"]);
    hermes.eval(&format!("kb.add_comment(conn, '{asking}', 'pen', 'Well?')"));
    let shown = hermes.attached_to(&andon).show(&asking);
    assert_eq!([&shown["card"]["owner"], &shown["comments"][1]["body"]], ["ana", "Well?"]);
}
