//! Andon beside the real gateway, on the gateway's own bot.

use andon_testkit::Telegram;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::site::{
    OWNER, Site, TOKEN, files_with, has_ended, heard, hermes_folder, play, said, wait_to_hear,
};
use crate::harness::{ASK, assert_has, eventually};

offline!(
    a_vague_block_is_sent_back_and_a_reply_to_the_proper_ask_lets_the_worker_finish,
    of_two_gateways_only_the_coordinators_runs_andon_and_the_role_can_move,
);

fn shell(command: &str) -> Value {
    json!({"tool": "terminal", "args": {"command": command}})
}

fn block(reason: &str) -> Value {
    json!({"tool": "kanban_block", "args": {"reason": reason, "kind": "needs_input"}})
}

fn a_vague_block_is_sent_back_and_a_reply_to_the_proper_ask_lets_the_worker_finish() {
    let (site, telegram, andon) = (Site::new(), Telegram::start(), env!("CARGO_BIN_EXE_andon"));
    let (show, home) = (json!({"tool": "kanban_show"}), site.andon.home());
    let as_the_owner = format!("env -i ANDON_HOME={} {andon} done ${{card}}", home.display());
    let answer_for_the_owner =
        format!("{} andon answer ${{card}} B", hermes_folder().join("hermes").display());
    play(json!([
        {"when": "Take your time", "steps": [{"say": "Noted."}, {"say": "Noted."}, {"say": "Noted."},
                                             {"say": "Noted."}, {"say": "At last.", "sleep": 600}]},
        {"when": "via Andon", "steps": [show, {"tool": "kanban_complete", "args": {"summary": "Deployed"}}]},
        {"when": "work kanban task", "steps": [show, shell(&as_the_owner), block("I need input"), block(ASK)]},
        {"steps": [shell("hermes kanban unblock ${card}"), shell(&answer_for_the_owner),
                   {"say": "I may not."}, {"say": "Nothing else."}]},
    ]));
    site.give_bot("default", &telegram, TOKEN);
    site.set("default", json!({"telegram_owner_id": OWNER, "reminders": "1s"}));
    let id = site.card("default", "Deploy the bucket", None);
    let mut gateway = site.gateway("default", &telegram);

    let reminder =
        telegram.wait_for(|message| message.text.contains("B — Dublin") && !message.buttons.is_empty());
    assert_has(&heard(), "a process that a run started can't use a home directly");
    assert_has(&heard(), "a person can't act on this block, because it lacks: need, why, how to reply");

    // Other messages are the agent's, which can't answer for the person.
    telegram.say(OWNER, &format!("Get {id} moving"));
    let refusal = telegram.wait_for(|message| message.text.contains("I may not"));
    assert_has(&heard(), "waits on a person, and only a person can answer it");
    assert_has(&heard(), "hermes-chat can't answer");
    let panel = telegram.wait_for(|message| message.pinned);
    telegram.reply(OWNER, &panel, "What else is on this list?");
    telegram.wait_for(|message| message.text.contains("Nothing else"));
    telegram.reply(OWNER + 1, &reminder, "1 — B");
    telegram.reply(OWNER, &refusal, "1 — B. Take your time");
    wait_to_hear("Take your time");
    assert_eq!(site.status_in_hermes(&id), "blocked");

    // The agent is busy now, and Hermes' own hook would miss this.
    telegram.reply(OWNER, &reminder, "1 — A");
    eventually("the card to be done", || (site.status_in_hermes(&id) == "done").then_some(()));
    let heard = heard();
    let answer = heard.lines().find(|line| line.contains("via Andon")).unwrap();
    assert_has(&answer[answer.find("via Andon").unwrap()..], "Frankfurt");
    assert!(!heard.lines().any(|line| line.ends_with("1 — A\"")), "{heard}");
    site.andon.wait_for(&id, "done");

    let coordinator = site.coordinator().unwrap();
    gateway.stop(Signal::KILL);
    eventually("Andon to stop", || has_ended(coordinator).then_some(()));
    assert_eq!(site.coordinator(), None);

    // Not even a server of the user's own polls the gateway's bot.
    let _server = site.andon.with("TELEGRAM_BOT_TOKEN", TOKEN).serve();
    site.card("default", "Move", Some(&ASK.replace("a region", "a city")));
    telegram.wait_for(|message| message.text.contains("Pick a city") && !message.buttons.is_empty());
    // Hermes' polls are forms, in which every value is text.
    assert!(
        telegram
            .calls("getUpdates")
            .iter()
            .all(|poll| poll.status == 200 && poll.args["timeout"].is_string())
    );
    assert_eq!(files_with(site.andon.folder().into(), TOKEN), [site.folder("default").join(".env")]);
}

fn of_two_gateways_only_the_coordinators_runs_andon_and_the_role_can_move() {
    let (site, first, second) = (Site::new(), Telegram::start(), Telegram::start());
    let settings = |coordinator: &str| json!({"coordinator_profile": coordinator, "telegram": {"owner_ids": {"sponsor": OWNER}}, "reminders": "1s"});
    for (profile, telegram, token) in [("default", &first, TOKEN), ("pen", &second, "4343:another")] {
        site.give_bot(profile, telegram, token);
        site.set(profile, settings("default"));
    }
    let ask = |need: &str| site.card("default", "Deploy", Some(&ASK.replace("Pick a region", need)));
    let reminders = |telegram: &Telegram, need: &str| {
        let sent = telegram.calls("sendMessage").into_iter();
        sent.filter(|call| {
            call.args["reply_markup"].is_object() && call.args["text"].to_string().contains(need)
        })
        .count()
    };
    let id = ask("Pick a city");
    let (mut leading, _other) = (site.gateway("default", &first), site.gateway("pen", &second));
    let reminder =
        first.wait_for(|message| message.text.contains("Pick a city") && !message.buttons.is_empty());

    // Andon is started again when it dies, and a tap that comes meanwhile waits for it.
    // One that dies before it has recorded the reminder rightly sends it again.
    let store = rusqlite::Connection::open(site.andon.home().join("andon.db")).unwrap();
    let recorded = || store.query_row("SELECT 1 FROM messages WHERE panel = 0", [], |_| Ok(())).ok();
    eventually("the reminder to be recorded", recorded);
    let killed = site.coordinator().unwrap();
    let gateways = said(&site.hermes(&["gateway", "status"]));
    assert!(gateways.contains("is running") && !gateways.contains(&format!(" {killed})")), "{gateways}");
    kill_process(Pid::from_raw(killed).unwrap(), Signal::KILL).unwrap();
    first.tap(OWNER, &reminder, "Dublin");
    eventually("the card to be unblocked", || (site.status_in_hermes(&id) == "ready").then_some(()));
    assert_eq!((reminders(&first, "Pick a city"), reminders(&second, "Pick a city")), (1, 0));
    assert_eq!(first.calls("answerCallbackQuery").len(), 1);

    // A mistake in the settings is reported, and the earlier ones go on working.
    site.set("default", json!({"reminders": "soon"}));
    let alert = first.wait_for(|message| !message.pinned && message.text.contains("are not valid"));
    assert_has(&alert.text, "waits.reminders");
    eventually("the gateway to log it", || leading.log().contains("are not valid").then_some(()));

    let deposed = site.coordinator().unwrap();
    ["default", "pen"].iter().for_each(|profile| site.set(profile, settings("pen")));
    eventually("the first Andon to stop", || has_ended(deposed).then_some(()));
    ask("Pick a town");
    second.wait_for(|message| message.text.contains("Pick a town") && !message.buttons.is_empty());
    assert_eq!(reminders(&first, "Pick a town"), 0);
    leading.stop(Signal::TERM);
    assert!(site.coordinator().is_some());
}
