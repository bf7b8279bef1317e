//! The pinned panel.

use super::*;

on_both_databases!(each_person_has_a_panel_that_follows_the_board_and_takes_replies);

fn each_person_has_a_panel_that_follows_the_board_and_takes_replies(board: fn(&str) -> Andon) {
    let scene = Scene::new(board, "");
    let Scene { andon, telegram } = &scene;
    let _server = andon.serve();
    let (first, anas) =
        (scene.panel_with(SPONSOR, "Nothing needs you"), scene.panel_with(ANA, "Nothing needs you"));

    let id = scene.ask("Bucket");
    let panel = scene.panel_with(SPONSOR, "1. Bucket");
    assert_eq!(panel.id, first.id);
    assert_has(&andon.spawn(&["status", "--watch"]).line(), panel.text.lines().next().unwrap());
    scene.reply(&panel, "A", "Which one?");
    scene.reply(&panel, "1 — A", "✅ Answered: A — Frankfurt");
    assert_eq!(andon.status(&id), "ready");
    let panel = scene.panel_with(SPONSOR, "Answered by you today: 1");

    telegram.delete(&panel);
    scene.ask("Cover");
    let remade = scene.panel_with(SPONSOR, "1. Cover");
    assert_ne!(remade.id, panel.id);

    telegram.say(SPONSOR, "/status");
    assert_eq!(scene.hears(SPONSOR, "newer panel below").id, remade.id);
    assert!(scene.panel_with(SPONSOR, "1. Cover").id > remade.id);

    for edit in telegram.calls("editMessageText") {
        assert_ne!(edit.args["message_id"], anas.id, "nothing of Ana's has changed");
        assert!(edit.status == 200 || edit.args["message_id"] == panel.id, "a needless edit: {edit:?}");
    }
}

#[test]
fn with_no_pinned_panel_status_still_shows_one() {
    let scene = Scene::new(Andon::new, "telegram.pin_live_panel = false");
    let _server = scene.andon.serve();
    scene.telegram.say(ANA, "/status@mock_bot");
    scene.telegram.wait_for(|message| message.chat == ANA && message.text.contains(PANEL));
    assert_eq!((scene.telegram.messages().len(), scene.telegram.pins()), (1, vec![]));
}
