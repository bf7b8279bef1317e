//! Subscriptions to a card or a board.

use andon_attention::channels::webhook::Secret;
use andon_testkit::Answer;

use super::*;

const GROUP: i64 = -100;

#[test]
fn a_boards_endings_reach_all_four_platforms_and_can_mention_nobody() {
    let (scene, [slack, discord, webhook]) =
        (Scene::new(Andon::new, ""), [(); 3].map(|()| Recorder::start()));
    let andon = &scene.andon;
    let subscribe =
        |platform, address: &str| andon.json(&["notify-subscribe", "--platform", platform, "--url", address]);
    subscribe("telegram", "-100");
    subscribe("slack", &slack.url("/hidden-path"));
    subscribe("discord", &discord.url("/hidden-path"));
    let written = subscribe("webhook", &webhook.url("/hidden-path"))["secret"].as_str().unwrap().to_owned();
    let key: Secret = written.parse().unwrap();
    let listed = andon.json(&["notify-list"]);
    assert_eq!(column(&listed, "platform"), ["telegram", "slack", "discord", "webhook"]);
    assert!(!listed.to_string().contains("hidden-path") && !listed.to_string().contains(&written));

    webhook.answer(Answer::status(503));
    let _server = andon.serve();
    let id = andon.create(&["Tell @everyone and <!channel> to /stop"]);
    andon.ok(&["complete", &id, "--result", "Told <@U123>"]);

    let texts = [
        scene.hears(GROUP, "✅ Done").text,
        slack.wait_for(|_| true).json()["text"].to_string(),
        discord.wait_for(|_| true).json()["content"].to_string(),
    ];
    for text in &texts {
        assert!(
            text.contains(&id) && !["@everyone", "@U123", "/stop"].iter().any(|ping| text.contains(ping)),
            "{text}"
        );
    }
    assert!(!texts[1].contains('<'));
    assert_eq!(discord.received()[0].json()["allowed_mentions"], serde_json::json!({"parse": []}));

    let post = webhook.wait_for(|post| post.status == 200);
    let (delivery, at) = (&post.headers["webhook-id"], post.headers["webhook-timestamp"].parse().unwrap());
    assert_eq!(post.headers["webhook-signature"], key.sign(delivery, at, &post.body));
    assert_eq!(webhook.received()[0].headers["webhook-id"], *delivery, "a retry keeps its id");
    assert_eq!((&post.json()["type"], &post.json()["data"]["card"]), (&"card.completed".into(), &id.into()));
}

#[test]
fn a_cards_subscription_hears_only_of_it_and_a_dead_one_is_an_incident_until_removed() {
    let (scene, slack) = (Scene::new(Andon::new, ""), Recorder::start());
    let andon = &scene.andon;
    let (other, watched) = (andon.create(&["Other"]), andon.create(&["Watched"]));
    assert_has(&andon.refused(&["notify-subscribe", "--platform", "slack", "--url", "hooks"]), "https://");
    assert_has(
        &andon.refused(&["notify-subscribe", "--platform", "telegram", "--chat-id", "ana"]),
        "a number",
    );
    for _ in 0..2 {
        andon.ok(&["notify-subscribe", &watched, "--platform", "slack", "--url", &slack.url("/hidden-path")]);
    }
    (0..100).for_each(|_| slack.answer(Answer::status(404).body("no_service")));
    let _server = andon.serve();
    andon.ok(&["complete", &other]);
    andon.ok(&["complete", &watched]);

    assert!(!scene.hears(SPONSOR, "Subscription 1 can't be reached").text.contains("hidden-path"));
    assert!(
        slack.received().iter().all(|post| post.body.contains("Watched") && !post.body.contains("Other"))
    );
    assert_eq!(column(&andon.json(&["notify-list"]), "card_id"), [watched]);
    assert_has(&andon.refused(&["notify-unsubscribe"]), "--id");
    andon.ok(&["notify-unsubscribe", "--id", "1"]);
    assert_eq!(incidents(andon), [""; 0]);
}
