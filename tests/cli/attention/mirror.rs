//! The cards of an attached Hermes reach people as any others do.

use serde_json::json;

use super::*;
use crate::attach::{Hermes, wait_for_condition, wait_until_written};

#[test]
fn the_first_message_is_the_reminder_and_a_stale_reply_changes_nothing() {
    let (scene, hermes) = (Scene::new(Andon::new, ""), Hermes::empty());
    let fresh = hermes.card("ask(new('Just asked'), 'Which colour?')");
    let id = hermes.card("(ago(31 * 60), ask(new('Rent a bucket')))[1]");
    let andon = hermes.attached_to(&scene.andon);
    let _server = andon.serve();
    let first = scene.hears(SPONSOR, "Pick a region");
    scene.panel_with(SPONSOR, "Which colour?");
    assert!(scene.messages(SPONSOR, "Which colour?").is_empty());
    let condition = wait_for_condition(&andon, &fresh, "ask");
    let time =
        |field: &str| condition[field].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second();
    assert_eq!(time("next_alert_at") - time("since"), 30 * 60);

    // It is answered in Hermes, and asks again in the very same words.
    hermes.eval(&format!("ago(30 * 60), kb.unblock_task(conn, '{id}'), ask('{id}')"));
    let second =
        scene.telegram.wait_for(|it| it.id > first.id && !it.buttons.is_empty() && !it.text.contains(PANEL));
    scene.reply(&first, "A", "Nothing was changed");
    assert_eq!(hermes.state(&id)["comments"], json!([]));

    scene.reply(&second, "1 — B", "B — Dublin");
    andon.wait_for(&id, "ready");
    assert_eq!(hermes.state(&id)["comments"], json!(["sponsor (via Andon): B — Dublin"]));
}

#[test]
fn an_answer_that_hermes_has_outrun_is_not_applied_and_its_author_is_told() {
    let (scene, hermes) = (Scene::new(Andon::new, ""), Hermes::empty());
    let id = hermes.card("ask(new('Rent a bucket'))");
    let andon = hermes.attached_to(&scene.andon);
    // Its status is `blocked` as before, so only the event tells the two blocks apart.
    hermes.eval(&format!(
        "kb.unblock_task(conn, '{id}'), kb.block_task(conn, '{id}', reason='No key', kind='capability')"
    ));
    andon.ok(&["answer", &id, "A"]);
    let _server = andon.serve();
    assert_has(&scene.hears(SPONSOR, "was not applied").text, "Rent a bucket");
    let state = hermes.state(&id);
    assert_eq!([&state["status"], &state["comments"]], [&json!("blocked"), &json!([])]);
    assert_eq!(andon.conditions(&id), ["hold"]);
}

#[test]
fn a_guard_is_reported_and_lifted_where_it_can_be() {
    let (scene, hermes) = (Scene::new(Andon::new, ""), Hermes::empty());
    let pull = "kb.add_comment(conn, pr, 'pen', 'See https://github.com/a/b/pull/1')";
    let made = hermes.eval(&format!(
        "ago(31 * 60), profile('pen'), new('Pay'), new('Post'), (pr := new('Merge')), {pull}, tick('403 forbidden'), tick(), ago(0), tick()"
    ));
    let [refused, mended, timed] = [2, 3, 4].map(|place| made[place].as_str().unwrap());
    let andon = hermes.attached_to(&scene.andon);
    let _server = andon.serve();
    scene.hears(SPONSOR, "blocker_auth");
    assert_eq!(
        wait_for_condition(&andon, refused, "guard")["fix"],
        format!("andon release {refused} --to AGENT")
    );
    assert_has(&scene.hears(SPONSOR, "active_pr").text, "it ends at");

    assert_has(&andon.refused(&["release", refused, "--to", "pne"]), "unknown Hermes profile");
    assert_has(&andon.refused(&["unblock", timed]), "it ends at");
    andon.ok(&["release", refused, "--to", "pen"]);
    andon.ok(&["unblock", mended]);
    assert_has(&andon.ok(&["release", timed, "--to", "pen"]), "it ends at");
    scene.hears(SPONSOR, "still holds “Merge”");
    assert_eq!(wait_until_written(&andon, refused)["card"]["assignee"], "pen");
    wait_until_written(&andon, mended);
    let mut started: Vec<String> = serde_json::from_value(hermes.eval("tick()")["spawned"].clone()).unwrap();
    started.sort_by_key(|id| id == mended);
    assert_eq!(started, [refused, mended]);
}
