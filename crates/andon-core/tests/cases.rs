//! The model-labelled tables of asks and replies in `cases/`.

use andon_core::ask::Question;
use andon_core::reply::{self, Item, Line, Meaning, Reading};
use proptest::prelude::*;
use serde_json::{Value, json};

fn table(source: &str) -> Vec<Value> {
    serde_json::from_str(source).unwrap()
}

#[test]
fn every_ask_is_read_as_labelled() {
    for case in table(include_str!("cases/asks.json")) {
        let read = match Question::parse(case["reason"].as_str().unwrap()) {
            Ok(question) => json!({"missing": [], "fields": question}),
            Err(missing) => json!({"missing": missing, "fields": null}),
        };
        assert_eq!(read, json!({"missing": case["missing"], "fields": case["fields"]}), "{}", case["name"]);
    }
}

fn labelled(line: &Line) -> Value {
    let (outcome, option) = match &line.meaning {
        Meaning::Option(letter) => ("option", Some(letter)),
        Meaning::Confirm => ("confirm", None),
        Meaning::Answer => ("answer", None),
        Meaning::NotYet => ("not_yet", None),
        Meaning::Reject(_) => ("reject", None),
        Meaning::Unclear => ("ask_option", None),
    };
    json!({"item": line.item + 1, "outcome": outcome, "option": option})
}

#[test]
fn every_reply_is_read_as_labelled() {
    for case in table(include_str!("cases/replies.json")) {
        let strings = |value: &Value| serde_json::from_value(value.clone()).unwrap();
        let items: Vec<Item> = (case["items"].as_array().unwrap().iter())
            .map(|item| Item {
                options: strings(&item["options"]),
                reply_words: strings(&item["reply_words"]),
                gate: item["gate"] == true,
            })
            .collect();
        let language = case["lang"].as_str().unwrap().parse().unwrap();
        let read = match reply::read(case["text"].as_str().unwrap(), &items, case["panel"] == true, language)
        {
            Reading::Ignore => json!({"item": null, "outcome": "ignore", "option": null}),
            Reading::WhichItem => json!({"item": null, "outcome": "ask_item", "option": null}),
            Reading::Lines(lines) if lines.len() == 1 => labelled(&lines[0]),
            Reading::Lines(lines) => {
                json!({"item": null, "outcome": "several", "option": null, "each": Vec::from_iter(lines.iter().map(labelled))})
            }
        };
        assert_eq!(read, case["expect"], "{}", case["text"]);
    }
}

#[test]
fn a_refusal_never_approves() {
    let approval = Item { reply_words: vec!["approve".into(), "no".into()], ..Item::default() };
    for text in ["approved ❌", "no", "not approved", "approve?"] {
        assert_eq!(reply::meaning(text, &approval, Default::default()), Meaning::NotYet, "{text}");
    }
    assert_eq!(
        reply::meaning("Reject: too long", &approval, Default::default()),
        Meaning::Reject("too long".into())
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn any_text_is_read_or_refused(text in "(Need:|Why:|Reply:|Options:|[AB1-3]|[-—:.*\"<> \n]|\\PC){0,40}") {
        if let Ok(question) = Question::parse(&text) {
            prop_assert!(!question.need.is_empty() && question.why.is_some() && question.how_to_reply.is_some());
        }
        let gates = [Item { gate: true, ..Item::default() }, Item { gate: true, ..Item::default() }];
        if let Reading::Lines(lines) = reply::read(&text, &gates, false, Default::default()) {
            prop_assert!(lines.iter().all(|line| line.item < 2 && line.meaning != Meaning::Answer));
        }
    }
}
