//! Whatever fails, no notice is lost and no answer is applied twice.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use super::*;

const NO_PANEL: &str = "telegram.pin_live_panel = false";

on_both_databases!(two_coordinators_send_each_reminder_once_and_one_takes_over_from_the_other);

#[test]
fn an_ask_and_its_answer_get_through_429s_5xx_and_dropped_connections() {
    let scene = Scene::new(Andon::new, NO_PANEL);
    let (Scene { andon, telegram }, id) = (&scene, scene.ask("Bucket"));
    telegram.fail("sendMessage", Fault::dropped());
    telegram.fail("sendMessage", Fault::status(502, "Bad Gateway"));
    telegram.fail("sendMessage", Fault::retry_after(2));
    telegram.fail("getUpdates", Fault::status(500, "Internal Server Error"));
    telegram.fail("editMessageText", Fault::dropped());
    let _server = andon.serve();
    let ask = scene.hears(SPONSOR, "Pick a region.");
    let tries = telegram.calls("sendMessage");
    assert_eq!(Vec::from_iter(tries.iter().map(|call| call.status)), [0, 502, 429, 200]);
    assert!(tries[3].at - tries[2].at >= 2.0, "it must obey retry_after");

    telegram.fail("getUpdates", Fault::dropped().late());
    telegram.tap(SPONSOR, &ask, "Dublin");
    telegram.tap(SPONSOR, &ask, "Frankfurt");
    for part in ["✅ Answered: B — Dublin", "answered, withdrawn or replaced", "NOTHING LEFT TO ANSWER"] {
        scene.hears(SPONSOR, part);
    }
    assert_eq!(scene.comments(&id), ["B — Dublin"]);
}

#[test]
fn a_blocked_bot_is_an_incident_and_the_ask_takes_the_fallback_route() {
    let (scene, slack) = (Scene::new(Andon::new, "waits.escalate_to = 'ana'"), Recorder::start());
    let Scene { andon, telegram } = &scene;
    andon.ok(&[
        "notify-subscribe",
        "--platform",
        "slack",
        "--url",
        &slack.url("/hook"),
        "--fallback-for",
        "sponsor",
    ]);
    telegram.block(SPONSOR);
    let _server = andon.serve();
    let id = scene.ask("Bucket");
    assert_has(
        &slack.wait_for(|post| post.body.contains("Pick a region.")).body,
        &format!("andon answer {id} A"),
    );
    slack.wait_for(|post| post.body.contains("sponsor can't be reached"));
    scene.hears(ANA, "sponsor can't be reached");
    assert_eq!(incidents(andon), ["route sponsor"]);

    telegram.unblock(SPONSOR);
    telegram.say(SPONSOR, "/start");
    until("the incident to end", || incidents(andon).is_empty());
    scene.panel_with(SPONSOR, "1. Bucket");
}

#[test]
fn with_no_fallback_an_ask_waits_for_the_bot_to_be_unblocked_and_nothing_stale_follows() {
    let scene = Scene::new(Andon::new, NO_PANEL);
    let Scene { andon, telegram } = &scene;
    telegram.block(SPONSOR);
    scene.ask("Bucket");
    let _server = andon.serve();
    until("an incident", || incidents(andon) == ["route sponsor"]);
    telegram.unblock(SPONSOR);
    let ask = scene.hears(SPONSOR, "Pick a region.");
    until("the incident to end", || incidents(andon).is_empty());
    assert_eq!(telegram.messages(), [ask]);
}

#[test]
fn a_message_that_telegram_refuses_holds_up_no_other() {
    let scene = Scene::new(Andon::new, NO_PANEL);
    let Scene { andon, telegram } = &scene;
    let long =
        format!("Need: {0}\nWhy: {0}\nHow to reply: {0}\nOptions:\nA — {0}\nB — {0}", "word ".repeat(300));
    for title in ["First", "Second"] {
        andon.ok(&["block", &andon.create(&[title]), &long]);
    }
    telegram.fail("sendMessage", Fault::status(400, "Bad Request: something new"));
    let _server = andon.serve();
    assert!(scene.hears(SPONSOR, "Second").id < scene.hears(SPONSOR, "First").id);
}

#[test]
fn andon_stops_polling_for_a_rival_says_so_and_still_sends() {
    let scene = Scene::new(Andon::new, NO_PANEL);
    let Scene { andon, telegram } = &scene;
    let server = andon.serve();
    eventually("Andon to notice the rival", || {
        let mut rival = TcpStream::connect(telegram.address()).unwrap();
        rival.write_all(b"GET /bot1/getUpdates HTTP/1.0\r\n\r\n").unwrap();
        std::io::copy(&mut rival, &mut std::io::sink()).unwrap();
        scene.messages(SPONSOR, "Another program is polling").pop()
    });
    let theirs = telegram.say(SPONSOR, "/new For the other program");
    scene.ask("Bucket");
    scene.hears(SPONSOR, "Pick a region.");
    assert_eq!((telegram.pending(), incidents(andon)), (vec![theirs], vec!["polling".into()]));

    drop(server);
    let _server = andon.serve();
    telegram.wait_until_confirmed(theirs);
    assert_eq!(incidents(andon), [""; 0]);
}

#[test]
fn kill_9_at_any_moment_loses_no_notice_and_applies_no_reply_twice() {
    let scene = Scene::new(Andon::new, NO_PANEL);
    let Scene { andon, telegram } = &scene;
    let store = rusqlite::Connection::open(andon.home().join("andon.db")).unwrap();
    store.busy_timeout(crate::harness::PATIENCE).unwrap();
    let mut seed = 2027_u64;
    // Kills servers, each after a longer and seeded time, until the step has been made.
    let mut crash_until = |is_made: &dyn Fn() -> bool| {
        for most in (1..100).map(|tries| tries * tries * 8) {
            let mut server = andon.serve();
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            std::thread::sleep(Duration::from_millis((seed >> 33) % most));
            server.process.stop(Signal::KILL);
            // This saves waiting for the lease to lapse.
            store.execute("UPDATE leader SET lease_until = 0", []).unwrap();
            if is_made() {
                return;
            }
        }
        panic!("no server made the step");
    };
    let count = |table: &str| -> i64 {
        store.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    };
    for number in 0..4 {
        let title = format!("Bucket {number}");
        let id = scene.ask(&title);
        crash_until(&|| count("messages") > number);
        // A crash may repeat a message, and the last is the one that was recorded.
        let ask = scene.messages(SPONSOR, &title).pop().unwrap();
        telegram.reply(SPONSOR, &ask, "not yet");
        telegram.tap(SPONSOR, &ask, "Dublin");
        crash_until(&|| telegram.pending().is_empty() && count("notices") == 0);
        assert_eq!(scene.comments(&id), ["not yet", "B — Dublin"]);
        assert!(scene.messages(SPONSOR, "✅ Answered: B").iter().any(|receipt| receipt.id > ask.id));
        assert_has(&scene.messages(SPONSOR, &title).pop().unwrap().text, "Answered by sponsor");
    }
    assert_eq!(scene.messages(SPONSOR, "withdrawn or replaced"), []);
}

fn two_coordinators_send_each_reminder_once_and_one_takes_over_from_the_other(board: fn(&str) -> Andon) {
    let scene =
        Scene::new(board, "waits = { reminders = ['1s'], escalate_after = '2s', escalate_to = 'ana' }");
    let andon = &scene.andon;
    let (leader, _standby) = (andon.serve(), andon.serve());
    let id = scene.ask("Bucket");
    scene.hears(ANA, "ESCALATED");
    let ask = scene.hears(SPONSOR, "Pick a region.");
    // A receipt shows that what was sent to the chat before it has been recorded.
    for person in [SPONSOR, ANA] {
        scene.telegram.say(person, "/new Sync");
        scene.hears(person, "Filed in triage");
    }
    drop(leader);

    scene.reply(&ask, "A", "✅ Answered");
    let sent = scene.telegram.calls("sendMessage");
    let count = |part| sent.iter().filter(|call| call.args["text"].as_str().unwrap().contains(part)).count();
    // A slow machine may merge two rungs.
    assert!((1..=3).contains(&count("WAITING ON YOU")), "{sent:#?}");
    assert_eq!((count("ESCALATED"), count(PANEL)), (1, 2));
    assert_eq!((andon.status(&id), incidents(andon)), ("ready".into(), vec![]));
}
