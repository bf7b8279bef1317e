//! A person's answer to an ask. Storing it and unblocking the card are one transaction.

use andon_core::ask::{Ask, Question};
use andon_core::authority::Caller;
use andon_core::card::{BlockKind, Card, Status};
use andon_core::history::EventKind;
use andon_core::reply::{self, Item, Meaning, Reading};
use andon_core::request::{Answer, Answered};
use andon_core::{Error, Result, Time, limits, say, text};
use serde_json::json;

use super::{comments, moves, notify};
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
    reply(tx, caller, card, request.revision, &lines[0].text)
}

/// Applies a reply that has no item number, whichever door it came through.
pub(crate) fn reply(
    tx: &Tx,
    caller: &Caller,
    mut card: Stored<Card>,
    revision: Option<i64>,
    typed: &str,
) -> Result<Answered> {
    let language = tx.settings.language;
    caller.may_decide("answer", &card)?;
    let ask = current_ask(tx, &card, revision)?;
    let still_open =
        |card: Stored<Card>, message| Ok(Answered { card: card.into_inner(), resolved: false, message });
    if let Some(time) = reply::snooze(typed) {
        let until = Time::read(&time, tx.now, tx.settings.zone_of(&card.owner))
            .map_err(|_| Error::invalid(say!(language, "answer-snooze-when")))?;
        let message = notify::snooze_card(tx, &card, until)?;
        return still_open(card, message);
    }

    let question = &ask.question;
    let needs_more_runs = card.block_kind == Some(BlockKind::Budget) && card.runs_are_spent(tx.settings);
    let answer = match reply::meaning(typed, &Item::new(question, card.gate), language) {
        Meaning::Unclear => return Err(unclear(tx, question)),
        Meaning::Confirm if needs_more_runs && says_own_word(question, typed) => Some(typed.to_owned()),
        _ if needs_more_runs => None,
        Meaning::Option(letter) => {
            question.choice(&letter).map(|choice| format!("{letter} — {}", choice.label))
        }
        Meaning::Confirm | Meaning::Answer => Some(typed.to_owned()),
        Meaning::NotYet | Meaning::Reject(_) => None,
    };
    let Some(answer) = answer else {
        comments::post(tx, caller, &card, typed.to_owned())?;
        return still_open(card, say!(language, "answer-noted"));
    };

    if needs_more_runs {
        card.max_runs = Some(card.runs_used + tx.settings.kanban.max_runs);
    }
    close(tx, caller, &card, &answer)?;
    moves::requeue(tx, caller, &mut card)?;
    tx.event(
        &card,
        EventKind::Answered,
        json!({"revision": ask.revision, "answer": answer, "to": card.status}),
    )?;
    let message = say!(language, "answer-applied", answer = text::clip(&text::one_line(&answer), 300));
    Ok(Answered { card: card.into_inner(), resolved: true, message })
}

/// Stores the answer on the open ask, and on the card's thread.
pub(super) fn close(tx: &Tx, caller: &Caller, card: &Card, answer: &str) -> Result<()> {
    flow::close_ask(tx, card, Some(answer))?;
    comments::post(tx, caller, card, text::clip(answer, limits::COMMENT)).map(drop)
}

pub(super) fn current_ask(tx: &Tx, card: &Card, revision: Option<i64>) -> Result<Ask> {
    let id = &card.id;
    let ask = tx.open_ask(card)?.filter(|_| card.status != Status::Archived).ok_or_else(|| {
        Error::conflict(format!("{id} is {}, and has no open ask", card.status))
            .hint(format!("`andon explain {id}` says what it needs."))
    })?;
    match revision {
        Some(seen) if seen != ask.revision => Err(Error::conflict(format!(
            "you answered revision {seen}, but {id} now asks revision {}",
            ask.revision
        ))
        .hint(format!("Read the new question first: andon explain {id}"))),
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
