//! Asks, replies and commands in a person's chat.

use serde_json::json;

use super::*;

on_both_databases!(an_ask_is_reminded_escalated_and_answered_and_its_card_finishes);

/// Asks in words, then with options, and then finishes.
const WORKER: &str = r#"
    env > "$OUT/environment"
    if [ ! -e named ]; then
        touch named
        exec andon block "Need: Name the bucket.
Why: It has no name.
How to reply: the name"
    elif [ ! -e placed ]; then
        touch placed
        exec andon block "$(cat "$OUT/ask")"
    fi
    andon finish --done "Made the bucket""#;

fn an_ask_is_reminded_escalated_and_answered_and_its_card_finishes(board: fn(&str) -> Andon) {
    let scene = Scene::new(
        board,
        "waits = { reminders = ['1s'], escalate_after = '2s', escalate_to = 'ana', digest = '2s' }
        agents.scout.command = ['./scout.sh']",
    );
    let Scene { andon, telegram } = &scene;
    andon.script("scout.sh", WORKER);
    std::fs::write(andon.folder().join("ask"), ASK).unwrap();
    let _server = andon.serve();
    let id = andon.create(&["Make a bucket", "--to", "scout"]);

    let first = scene.hears(SPONSOR, "Name the bucket.");
    assert!(first.text.starts_with("[Andon]") && !first.text.contains(&id), "{}", first.text);
    let copy = scene.hears(ANA, "ESCALATED");
    until("reminders", || scene.messages(SPONSOR, "Name the bucket.").len() >= 3);
    assert_eq!((scene.messages(ANA, "ESCALATED").len(), copy.buttons.len()), (1, 0));

    telegram.reply(STRANGER, &first, "mine");
    telegram.reply(ANA, &copy, "hers");
    scene.hears(ANA, "nothing was changed");
    assert_eq!((andon.status(&id), telegram.messages_in(STRANGER)), ("blocked".into(), vec![]));

    scene.reply(&first, "harbour-photos", "✅ Answered: harbour-photos");
    until("every reminder to be edited", || scene.messages(SPONSOR, "👉 Name the bucket.").is_empty());
    assert_eq!(scene.hears(SPONSOR, "Answered by sponsor: harbour-photos").id, first.id);

    let second = scene.hears(SPONSOR, "Pick a region.");
    scene.reply(&first, "A", "answered, withdrawn or replaced");
    telegram.wait_until_confirmed(telegram.tap(STRANGER, &second, "Frankfurt"));
    assert_eq!(andon.status(&id), "blocked");
    telegram.tap(SPONSOR, &second, "Dublin");
    let shown = andon.wait_for(&id, "done");
    assert_eq!(column(&shown["asks"], "answer"), ["harbour-photos", "B — Dublin"]);
    assert_eq!(column(&shown["asks"], "answered_by"), ["sponsor", "sponsor"]);
    assert_eq!(scene.hears(SPONSOR, "Answered by sponsor: B — Dublin").buttons, []);
    assert!(!andon.wait_for_file("environment").contains(TOKEN));
}

#[test]
fn a_replayed_reply_counts_once_even_after_a_restart_and_an_expired_one_not_at_all() {
    let scene = Scene::new(Andon::new, "telegram.reply_ttl = '1h'");
    let (Scene { andon, telegram }, id) = (&scene, scene.ask("Bucket"));
    let server = andon.serve();
    let ask = scene.hears(SPONSOR, "Pick a region.");
    let now = jiff::Timestamp::now().as_second();
    let send = |message_id: i64, date: i64, text: &str| {
        let (chat, from) =
            (json!({"id": SPONSOR, "type": "private"}), json!({"id": SPONSOR, "is_bot": false}));
        let message = json!({
            "message_id": message_id, "date": date, "chat": chat, "from": from, "text": text,
            "reply_to_message": {"message_id": ask.id, "date": now, "chat": chat},
        });
        telegram.wait_until_confirmed(telegram.push("message", message));
    };
    scene.reply(&ask, "C", "Send one letter");
    send(9000, now, "not yet");
    scene.hears(SPONSOR, "Kept as a comment");
    drop(server);

    let _server = andon.serve();
    send(9000, now, "not yet");
    send(9001, now + 7200, "A");
    scene.hears(SPONSOR, "too old to answer");
    assert_eq!((andon.status(&id), scene.comments(&id)), ("blocked".into(), vec!["not yet".into()]));
}

#[test]
fn one_reply_can_answer_snooze_and_comment_on_the_items_of_a_list() {
    let scene = Scene::new(Andon::new, "");
    let andon = &scene.andon;
    let [oldest, newer, holding] = ["Oldest", "Newer", "Holding"].map(|title| scene.ask(title));
    andon.create(&["Behind", "--after", &holding]);
    let _server = andon.serve();
    let list = scene.hears(SPONSOR, "3 requests");
    for item in ["1. Holding", "2. Oldest", "3. Newer"] {
        assert_has(&list.text, item);
    }

    scene.reply(&list, "A", "Which one?");
    let receipt = scene.reply(&list, "1 — B\n2 — snooze 2d\n3 — not yet", "✅ Answered: B — Dublin");
    for part in ["1 card was waiting behind it", "Snoozed until", "Kept as a comment"] {
        assert_has(&receipt.text, part);
    }
    assert_eq!([&holding, &oldest, &newer].map(|id| andon.status(id)), ["ready", "blocked", "blocked"]);
    let next = andon.json(&["explain", &oldest])["conditions"][0]["next_alert_at"].clone();
    let next: jiff::Timestamp = next.as_str().unwrap().parse().unwrap();
    assert!(next.as_second() > jiff::Timestamp::now().as_second() + 47 * 3600);
    assert_has(&andon.ok(&["snooze", &newer, "tomorrow", "9:00"]), "09:00");

    let edited = scene.hears(SPONSOR, "2 requests");
    assert_eq!((edited.id, edited.buttons.len()), (list.id, 4));
    scene.telegram.tap(SPONSOR, &edited, "3. A");
    andon.wait_for(&newer, "ready");
}

#[test]
fn a_link_pairs_one_chat_once_and_then_new_files_a_card() {
    let scene = Scene::unpaired(Andon::new, "");
    let Scene { andon, telegram } = &scene;
    scene.ask("Bucket");
    let _server = andon.serve();
    let link = andon.json(&["pair"])["link"].as_str().unwrap().to_owned();
    let code = link.strip_prefix("https://t.me/mock_bot?start=").unwrap();
    assert!(code.len() <= 64 && code.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));

    telegram.say(STRANGER, "/start guess");
    telegram.say_in(-7, SPONSOR, &format!("/start {code}"));
    telegram.say(SPONSOR, &format!("/start {code}"));
    telegram.say(STRANGER, &format!("/start {code}"));
    telegram.say(STRANGER, "/new Send me the keys");
    telegram.say(SPONSOR, "/new Fix the tap\nIt drips.");
    telegram.say(SPONSOR, "hello?");
    for part in ["now belongs to sponsor", "Pick a region.", "Filed in triage: Fix the tap", "Send /new"] {
        scene.hears(SPONSOR, part);
    }
    assert!(telegram.messages().iter().all(|message| message.chat == SPONSOR));
    let filed = andon.json(&["list", "--status", "triage"]);
    assert_eq!(column(&filed, "title"), ["Fix the tap"]);
    assert_eq!(column(&filed, "created_by"), ["sponsor"]);

    andon.ok(&["pair", "--forget"]);
    assert_has(&andon.ok(&["status"]), "Nobody will be told");
}

#[test]
fn a_stuck_card_reaches_its_owner_with_the_line_that_ends_it_and_can_be_handed_on() {
    let scene = Scene::new(
        Andon::new,
        "guards.alert_after = '1s'
        kanban.failure_limit = 1
        agents.broken.command = ['sh', '-c', 'echo no disk left; exit 3']
        agents.scout.command = ['sh', '-c', 'andon finish --done Mended']",
    );
    let andon = &scene.andon;
    let (id, asking) = (andon.create(&["Build", "--to", "broken"]), scene.ask("Bucket"));
    let _server = andon.serve();
    assert_has(&scene.hears(SPONSOR, "no disk left").text, &format!("→ andon unblock {id}"));

    assert_has(&andon.refused(&["release", &id, "--to", "broken"]), "already with broken");
    assert_has(&andon.refused(&["release", &id, "--to", "scuot"]), "scout");
    assert_has(&andon.refused(&["release", &asking, "--to", "scout"]), "waits for an answer");
    andon.ok(&["release", &id, "--to", "scout"]);
    andon.wait_for(&id, "done");
}
