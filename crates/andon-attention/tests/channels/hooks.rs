use andon_attention::channels::webhook::{self, Delivery, Secret};
use andon_attention::channels::{Failure, check_url, discord, slack};
use andon_core::time::Time;
use andon_testkit::{Answer, Recorder};
use serde_json::json;

use crate::{SECRET, closed_port, verdict};

fn start() -> (Recorder, String) {
    let recorder = Recorder::start();
    let url = recorder.url(&format!("/hooks/{SECRET}"));
    (recorder, url)
}

#[tokio::test]
async fn slack_text_mentions_nobody_and_is_cut_between_entities() {
    let (recorder, url) = start();
    slack::post(&url, "<!channel> & <@U1>").await.unwrap();
    slack::post(&url, &"&".repeat(900)).await.unwrap();
    let received = recorder.received();
    assert_eq!(received[0].json()["text"], "&lt;!channel&gt; &amp; &lt;@U1&gt;");
    assert_eq!(received[1].json()["text"], "&amp;".repeat(799) + "…");
}

#[tokio::test]
async fn discord_is_asked_to_confirm_and_to_ping_nobody() {
    let (recorder, url) = start();
    discord::post(&format!("{url}?wait=false&thread_id=7"), &"😀".repeat(1001)).await.unwrap();
    let received = recorder.wait_for(|request| request.target.ends_with("?thread_id=7&wait=true"));
    assert_eq!(received.json()["allowed_mentions"], json!({"parse": []}));
    assert_eq!(received.json()["content"], "😀".repeat(999) + "…");
}

fn key() -> Secret {
    concat!("whsec_", "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").parse().unwrap()
}

#[test]
fn signatures_match_the_standard_webhooks_test_vector() {
    let secret = key();
    let signature = secret.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", 1_614_265_330, r#"{"test": 2432232314}"#);
    assert_eq!(signature, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    assert_eq!(format!("{secret:?}"), "Secret(..)");
    assert!("whsec_c2hvcnQ=".parse::<Secret>().is_err());
}

#[tokio::test]
async fn a_second_try_keeps_its_id_and_body_and_is_signed_afresh() {
    let (recorder, url) = start();
    let secret = key();
    let data = json!({"card": "t_1"});
    let delivery = Delivery { id: "msg_7", kind: "card.finished", at: Time(0), data: &data };
    recorder.answer(Answer::status(500));
    assert_eq!(verdict(webhook::post(&url, &secret, &delivery, Time(5_000)).await), "unsure");
    webhook::post(&url, &secret, &delivery, Time(65_000)).await.unwrap();
    let dotted = Delivery { id: "msg.7", ..delivery };
    assert_eq!(verdict(webhook::post(&url, &secret, &dotted, Time(0)).await), "refused");

    let body = json!({"type": "card.finished", "timestamp": "1970-01-01T00:00:00.000Z", "data": data});
    assert_eq!(recorder.received().len(), 2);
    for (request, seconds) in recorder.received().iter().zip([5, 65]) {
        assert_eq!(request.json(), body);
        assert_eq!(request.headers["webhook-id"], "msg_7");
        assert_eq!(request.headers["webhook-timestamp"], seconds.to_string());
        assert_eq!(request.headers["webhook-signature"], secret.sign("msg_7", seconds, &request.body));
    }
}

#[tokio::test]
async fn each_status_says_what_to_do_and_no_redirect_is_followed() {
    let (recorder, url) = start();
    let cases = [
        (Answer::status(429).header("retry-after", "12"), "wait 12s"),
        (Answer::status(429).body(json!({"retry_after": 2.4})), "wait 3s"),
        (Answer::status(429).header("retry-after", "NaN"), "wait 1s"),
        (Answer::status(429), "wait 30s"),
        (Answer::status(503).header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), "wait 1d"),
        (Answer::status(503).body("x".repeat(1 << 20)), "unsure"),
        (Answer::status(404).body(format!("Cannot POST /hooks/{SECRET}")), "dead"),
        (Answer::status(410), "dead"),
        (Answer::status(307).header("location", &url), "dead"),
        (Answer::status(400).body(json!({"message": "no hook s3cret"})), "refused"),
    ];
    for (count, (answer, expected)) in cases.into_iter().enumerate() {
        recorder.answer(answer);
        assert_eq!(verdict(slack::post(&url, "Ship?").await), expected);
        assert_eq!(recorder.received().len(), count + 1);
    }
    recorder.answer(Answer::status(410).body("channel_is_archived"));
    let cause = format!("{} answered 410 Gone: channel_is_archived", recorder.url(""));
    assert_eq!(slack::post(&url, "Ship?").await, Err(Failure::Dead(cause)));
}

#[tokio::test]
async fn a_bad_or_unreachable_address_keeps_its_secret() {
    let (_socket, base) = closed_port();
    let url = format!("{base}/hooks/{SECRET}");
    assert_eq!(check_url(&url).unwrap(), base);
    assert_eq!(verdict(discord::post(&url, "Ship?").await), "unsent");
    assert_eq!(verdict(discord::post(&format!("hooks/{SECRET}"), "Ship?").await), "dead");
}
