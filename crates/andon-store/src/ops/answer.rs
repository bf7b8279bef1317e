//! A person's answer to an ask. Storing it and unblocking the card are one transaction.

use andon_core::ask::{Ask, Question};
use andon_core::authority::Caller;
use andon_core::card::{Card, Status};
use andon_core::history::{EventKind, Verdict};
use andon_core::reply::{self, Item, Meaning, Reading};
use andon_core::request::{Answer, Answered, Confirm};
use andon_core::run::Purpose;
use andon_core::{Error, Result, Time, limits, say, text};
use serde_json::json;

use super::{comments, gates, mirror, moves, notify, review};
use crate::db::Stored;
use crate::flow;
use crate::tx::Tx;

pub(super) fn answer(tx: &Tx, caller: &Caller, request: Answer) -> Result<Answered> {
    let card = tx.card(caller, &request.id)?;
    caller.may_decide("answer", &card)?;
    limits::required("answer", &request.text, limits::COMMENT)?;
    let item = Item::new(&current_ask(tx, &card, request.revision)?.question, card.gate);
    let Reading::Lines(lines) = reply::read(&request.text, &[item], false, tx.settings.language) else {
        return Err(Error::invalid(
            "the answer starts like the number of an item in a list, and this card has one question",
        )
        .hint("Send it without the number, or start with a word."));
    };
    text::filled(request.note).map(|note| comments::post(tx, caller, &card, note)).transpose()?;
    reply(tx, caller, card, request.revision, &lines[0].text)
}

pub(super) fn confirm(tx: &Tx, caller: &Caller, request: Confirm) -> Result<Answered> {
    let card = tx.card(caller, &request.id)?;
    caller.may_decide("answer", &card)?;
    if card.gate {
        Err(flow::gates::only_by_decision(tx, &card))
    } else {
        reply(tx, caller, card, request.revision, "done")
    }
}

/// Applies a reply that has no item number, whichever door it came through.
pub(crate) fn reply(
    tx: &Tx,
    caller: &Caller,
    card: Stored<Card>,
    revision: Option<i64>,
    typed: &str,
) -> Result<Answered> {
    let language = tx.settings.language;
    caller.may_decide("answer", &card)?;
    let ask = current_ask(tx, &card, revision)?;
    if let Some(time) = reply::snooze(typed) {
        let until = Time::read(&time, tx.now, tx.settings.zone_of(&card.owner))
            .map_err(|_| Error::invalid(say!(language, "answer-snooze-when")))?;
        return Ok(Answered {
            message: notify::snooze_card(tx, &card, until)?,
            card: card.into_inner(),
            resolved: false,
        });
    }
    let meaning = reply::meaning(typed, &Item::new(&ask.question, card.gate), language);
    decide(tx, caller, card, revision, meaning, typed)
}

/// Acts on what the owner's words mean for the card's open ask.
pub(super) fn decide(
    tx: &Tx,
    caller: &Caller,
    mut card: Stored<Card>,
    revision: Option<i64>,
    meaning: Meaning,
    typed: &str,
) -> Result<Answered> {
    let (language, ask) = (tx.settings.language, current_ask(tx, &card, revision)?);
    let (question, for_more) = (&ask.question, card.asks_for_more(tx.settings));
    // Whether it goes ahead, and in which words.
    let decision = match meaning {
        Meaning::Unclear => return Err(unclear(tx, question)),
        Meaning::Confirm if for_more && says_own_word(question, typed) => Some((true, typed.to_owned())),
        _ if for_more => None,
        Meaning::Option(letter) => question
            .choice(&letter)
            .map(|choice| (choice.approves != Some(false), format!("{letter} — {}", choice.label))),
        Meaning::Confirm if card.gate => Some((true, String::new())),
        Meaning::Confirm | Meaning::Answer => Some((true, typed.to_owned())),
        Meaning::Reject(reason) => Some((false, reason)),
        Meaning::NotYet => None,
    };
    let Some((agrees, words)) = decision else {
        comments::post(tx, caller, &card, typed.to_owned())?;
        return Ok(Answered {
            card: card.into_inner(),
            resolved: false,
            message: say!(language, "answer-noted"),
        });
    };
    let is_verdict =
        card.step == Purpose::Review && ask.asked_by.is_none() && card.ask_scope.is_none() && !for_more;
    let message = match (card.gate, is_verdict) {
        (true, _) => gates::decide(tx, caller, &mut card, ask.revision, agrees, &words)?,
        (_, true) => judge(tx, caller, &mut card, agrees, words)?,
        _ => resume(tx, caller, &mut card, &ask, if agrees { words } else { rejection(&words) })?,
    };
    Ok(Answered { card: card.into_inner(), resolved: true, message })
}

fn rejection(reason: &str) -> String {
    if reason.is_empty() { "Rejected.".to_owned() } else { format!("Rejected: {reason}") }
}

/// The board asked the owner to stand in for a reviewer.
fn judge(tx: &Tx, caller: &Caller, card: &mut Stored<Card>, passes: bool, words: String) -> Result<String> {
    let (language, words) = (tx.settings.language, if passes { words } else { rejection(&words) });
    review::may_judge(tx, caller, card)?;
    flow::close_ask(tx, card, Some(&words))?;
    review::apply(tx, caller, card, if passes { Verdict::Pass } else { Verdict::Fail }, Some(words))?;
    Ok(if passes { say!(language, "gate-approved", detail = "") } else { say!(language, "review-sent-back") })
}

fn resume(tx: &Tx, caller: &Caller, card: &mut Stored<Card>, ask: &Ask, answer: String) -> Result<String> {
    if card.asks_for_more(tx.settings) {
        flow::budgets::grant(tx, card)?;
    }
    if card.mirror.is_some() {
        mirror::actions::answer(tx, caller, card, &answer)?;
    } else {
        close(tx, caller, card, &answer)?;
        moves::requeue(tx, caller, card)?;
    }
    tx.event(
        card,
        EventKind::Answered,
        json!({"revision": ask.revision, "answer": answer, "to": card.status}),
    )?;
    let language = tx.settings.language;
    let applied = say!(language, "answer-applied", answer = text::clip(&text::one_line(&answer), 300));
    if card.mirror.is_some() && !crate::leader::coordinator(tx)?.present {
        return Ok(format!("{applied}\n{} → andon serve", say!(language, "why-pending", deed = "answer")));
    }
    Ok(applied)
}

/// Stores the answer on the open ask, and on the card's thread.
pub(super) fn close(tx: &Tx, caller: &Caller, card: &Card, answer: &str) -> Result<()> {
    flow::close_ask(tx, card, Some(answer))?;
    comments::post(tx, caller, card, text::clip(answer, limits::COMMENT)).map(drop)
}

pub(super) fn current_ask(tx: &Tx, card: &Card, revision: Option<i64>) -> Result<Ask> {
    let (id, language) = (&card.id, tx.settings.language);
    let ask =
        tx.open_ask(card)?.filter(|_| card.status != Status::Archived).ok_or_else(|| {
            Error::conflict(say!(language, "refusal-no-ask", id = id, status = card.status.as_str()))
                .hint(say!(language, "refusal-no-ask-hint", id = id))
        })?;
    match revision {
        Some(seen) if seen != ask.revision => {
            Err(Error::conflict(say!(language, "refusal-stale", id = id, seen = seen, now = ask.revision))
                .hint(say!(language, "refusal-stale-hint", id = id)))
        }
        _ => Ok(ask.into_inner()),
    }
}

fn says_own_word(question: &Question, typed: &str) -> bool {
    question.reply_words.iter().any(|word| text::search_words(typed).contains(word))
}

pub(super) fn unclear(tx: &Tx, question: &Question) -> Error {
    let language = tx.settings.language;
    let options =
        Vec::from_iter(question.options.iter().map(|choice| format!("{} — {}", choice.letter, choice.label)));
    match options.is_empty() {
        true => Error::invalid(say!(language, "answer-unclear")).hint(say!(language, "answer-in-words")),
        false => Error::invalid(say!(language, "answer-no-option")).hint(format!(
            "{}\n{}",
            say!(language, "answer-one-letter"),
            options.join("\n")
        )),
    }
}
