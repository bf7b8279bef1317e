use andon_attention::channels::telegram::{Bot, Button, FileKind, Options, Target, Update};
use andon_core::time::Period;
use andon_testkit::{Answer, Fault, Recorder, Telegram};
use serde_json::json;

use crate::{TOKEN, closed_port, verdict};

const ANA: i64 = 1001;

fn bot_at(url: String) -> Bot {
    Bot::new(TOKEN, Options { api_url: Some(url), ..Options::default() }).unwrap()
}

fn start() -> (Telegram, Bot) {
    let mock = Telegram::start();
    let bot = bot_at(mock.url());
    (mock, bot)
}

fn yes() -> Vec<Vec<Button>> {
    vec![vec![Button { label: "Yes".into(), data: "a:1".into() }]]
}

#[tokio::test]
async fn a_message_is_sent_edited_and_pinned_until_it_is_deleted() {
    let (mock, bot) = start();
    assert_eq!(bot.get_me().await.unwrap().username, "mock_bot");
    let id = bot.send(ANA, "<b>Ship?", &yes()).await.unwrap().message_id;
    let message = mock.wait_for(|message| message.id == id);
    assert_eq!((message.text.as_str(), message.buttons[0].data.as_str()), ("<b>Ship?", "a:1"));
    assert_eq!(mock.calls("sendMessage")[0].args["link_preview_options"]["is_disabled"], true);

    bot.edit(ANA, id, "Shipped", &[]).await.unwrap();
    bot.edit(ANA, id, "Shipped", &[]).await.unwrap();
    assert_eq!(mock.edits(), mock.messages_in(ANA));
    assert!(mock.edits()[0].buttons.is_empty());
    bot.pin(ANA, id).await.unwrap();
    assert_eq!(mock.pins()[0].text, "Shipped");
    assert_eq!(mock.calls("pinChatMessage")[0].args["disable_notification"], true);

    mock.delete(&message);
    assert_eq!(verdict(bot.edit(ANA, id, "Again", &[]).await), "gone");
    assert_eq!(verdict(bot.pin(ANA, id).await), "gone");
}

#[tokio::test]
async fn updates_come_back_until_they_are_confirmed() {
    let (mock, bot) = start();
    bot.send(ANA, "Ship?", &yes()).await.unwrap();
    let ask = mock.messages().remove(0);
    mock.reply(ANA, &ask, "sim 👍");
    mock.push("message", json!({"sticker": {}, "chat": "odd"}));
    mock.tap(ANA, &ask, "Yes");
    let last = mock.say_in(-5, 7, "hello");

    let updates = bot.updates(0, Period::seconds(30)).await.unwrap();
    let [Update::Text(reply), Update::Other { .. }, Update::Tap(tap), Update::Text(aside)] = &updates[..]
    else {
        panic!("{updates:#?}");
    };
    assert_eq!((reply.chat, reply.from, reply.is_private, reply.from_is_bot), (ANA, ANA, true, false));
    assert_eq!((reply.text.as_str(), reply.reply_to), ("sim 👍", Some(ask.id)));
    assert_eq!((tap.from, tap.chat, tap.message_id, tap.data.as_str()), (ANA, ANA, ask.id, "a:1"));
    assert_eq!((aside.chat, aside.from, aside.is_private, aside.reply_to), (-5, 7, false, None));

    bot.answer_callback(&tap.callback_id, "Done").await.unwrap();
    mock.fail("answerCallbackQuery", Fault::status(400, "Bad Request: query is too old"));
    bot.answer_callback(&tap.callback_id, "").await.unwrap();

    assert_eq!(bot.updates(0, Period(0)).await.unwrap(), updates);
    assert_eq!(bot.updates(updates[3].id() + 1, Period(0)).await.unwrap(), []);
    mock.wait_until_confirmed(last);
}

#[tokio::test]
async fn a_long_poll_outlasts_the_limit_of_an_attempt() {
    let (_mock, bot) = start();
    assert_eq!(bot.updates(0, Period::seconds(11)).await.unwrap(), []);
}

#[tokio::test]
async fn a_second_poller_is_a_rival() {
    let (_mock, bot) = start();
    let poll = || {
        let bot = bot.clone();
        tokio::spawn(async move { bot.updates(0, Period::seconds(50)).await })
    };
    let first = tokio::select! { ended = poll() => ended, ended = poll() => ended };
    assert_eq!(verdict(first.unwrap()), "rival");
}

#[tokio::test]
async fn each_refusal_says_what_to_do_and_is_not_repeated() {
    let (mock, bot) = start();
    let cases = [
        (Fault::retry_after(7), "wait 7s"),
        (Fault::retry_after(u32::MAX), "wait 1d"),
        (Fault::status(502, "Bad Gateway"), "unsure"),
        (Fault::dropped(), "unsure"),
        (Fault::status(401, &format!("Unauthorized: {TOKEN}")), "dead"),
        (Fault::status(400, "Bad Request: Chat not found"), "dead"),
        (Fault::status(409, "Conflict: webhook is active"), "rival"),
        (Fault::status(400, "Bad Request: message thread not found"), "refused"),
    ];
    for (count, (fault, expected)) in cases.into_iter().enumerate() {
        mock.fail("sendMessage", fault);
        assert_eq!(verdict(bot.send(ANA, "Ship?", &[]).await), expected);
        assert_eq!(mock.calls("sendMessage").len(), count + 1);
    }
    assert_eq!(verdict(bot.send(ANA, &"😀".repeat(2049), &[]).await), "refused");
    assert_eq!(mock.messages(), []);
}

#[tokio::test]
async fn a_block_or_a_fault_in_one_chat_spares_the_others() {
    let (mock, bot) = start();
    mock.block(ANA);
    mock.fail("sendMessage", Fault::status(500, "Internal").in_chat(2).times(9));
    assert_eq!(verdict(bot.send(ANA, "Ship?", &[]).await), "dead");
    assert_eq!(verdict(bot.send(2, "Ship?", &[]).await), "unsure");
    bot.send(3, "Ship?", &[]).await.unwrap();
    mock.unblock(ANA);
    mock.heal();
    bot.send(ANA, "Ship?", &[]).await.unwrap();
    bot.send(2, "Ship?", &[]).await.unwrap();
}

#[tokio::test]
async fn a_lost_reply_or_thread_is_left_out_and_a_moved_group_is_followed() {
    let (mock, bot) = start();
    mock.fail("sendMessage", Fault::status(400, "Bad Request: message to be replied not found"));
    mock.fail("sendMessage", Fault::status(400, "Bad Request: message thread not found"));
    mock.fail("sendMessage", Fault::migrated_to(-1_001_234_567_890));
    let target = Target { chat: -5, thread: Some(8), reply_to: Some(9) };
    let sent = bot.send(target, "Ship?", &[]).await.unwrap();
    assert_eq!(sent.target, Target::from(-1_001_234_567_890));
    let tries = mock.calls("sendMessage").into_iter().map(|call| call.args);
    let tries: Vec<_> = tries
        .map(|args| json!([args["message_thread_id"], args["reply_parameters"]["message_id"]]))
        .collect();
    assert_eq!(json!(tries), json!([[8, 9], [8, null], [null, null], [null, null]]));
    assert_eq!(mock.messages_in(sent.target.chat).len(), 1);

    mock.fail("editMessageText", Fault::migrated_to(-6));
    assert_eq!(verdict(bot.edit(-5, 1, "Shipped", &[]).await), "gone");
    mock.fail("sendMessage", Fault::migrated_to(-6).times(99));
    assert_eq!(verdict(bot.send(-5, "Ship?", &[]).await), "refused");
}

#[tokio::test]
async fn files_go_with_their_captions() {
    let (mock, bot) = start();
    bot.send_file(ANA, FileKind::Photo, "shot.png", vec![0xff; 300], "Antes e após").await.unwrap();
    let reply = Target { reply_to: Some(9), ..ANA.into() };
    bot.send_file(reply, FileKind::Document, "a\"\r\n.pdf", vec![0; 70_000], &"x".repeat(2000))
        .await
        .unwrap();
    assert_eq!(mock.calls("sendPhoto")[0].args["photo"], json!({"file_name": "shot.png", "file_size": 300}));
    let args = &mock.calls("sendDocument")[0].args;
    assert_eq!(args["document"], json!({"file_name": "a___.pdf", "file_size": 70_000}));
    assert_eq!(args["reply_parameters"]["message_id"], 9);
    assert_eq!(mock.messages()[0].text, "Antes e após");
    assert!(mock.messages()[1].text.ends_with("x…"));
}

#[tokio::test]
async fn a_filter_on_the_way_does_not_kill_the_route() {
    let filter = Recorder::start();
    filter.answer(Answer::status(403).body(format!("<h1>/bot{TOKEN}/getMe is blocked</h1>")));
    let bot = bot_at(filter.url(""));
    assert_eq!(verdict(bot.get_me().await), "unsent");
    assert_eq!(verdict(bot.send(ANA, "Ship?", &[]).await), "unsure");
    assert_eq!(bot.path(), None);
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let bot = bot_at(format!("http://{}", silent.local_addr().unwrap()));
    assert_eq!(verdict(bot.send(ANA, "Ship?", &[]).await), "unsure");
}

#[tokio::test]
async fn the_token_is_never_shown() {
    let (_socket, url) = closed_port();
    let bot = bot_at(url.clone());
    assert_eq!(verdict(bot.get_me().await), "unsent");
    let error =
        Bot::new(&format!("{TOKEN}/x"), Options { api_url: Some(url), ..Options::default() }).unwrap_err();
    assert!(!format!("{bot:?} {error:?}").contains("s3cret"));
}
