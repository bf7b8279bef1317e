//! A person's answer to an ask. Storing it and unblocking the card are one transaction.

use andon_core::ask::{Ask, Question};
use andon_core::authority::Caller;
use andon_core::card::{BlockKind, Card, Status};
use andon_core::history::EventKind;
use andon_core::reply::{self, Item, Line, Meaning, Reading};
use andon_core::request::{Answer, Answered};
use andon_core::{Error, Result, limits, text};
use serde_json::json;

use super::{comments, moves};
use crate::db::Stored;
use crate::tx::Tx;

pub(super) fn answer(tx: &Tx, caller: &Caller, request: Answer) -> Result<Answered> {
    let mut card = tx.card(caller, &request.id)?;
    caller.may_decide("answer", &card)?;
    limits::required("answer", &request.text, limits::COMMENT)?;
    let mut ask = current_ask(tx, &card, request.revision)?;
    let line = read(tx, &ask.question, &request.text)?;

    let needs_more_runs = card.block_kind == Some(BlockKind::Budget) && card.runs_are_spent(tx.settings);
    let answer = match line.meaning {
        Meaning::Unclear => return Err(unclear(&ask.question)),
        _ if needs_more_runs => says_own_word(&ask.question, &line).then_some(line.text),
        Meaning::Option(letter) => {
            ask.question.choice(&letter).map(|choice| format!("{letter} — {}", choice.label))
        }
        Meaning::Confirm => Some(line.text),
        // "1 hour is enough" reads as item 1, but the agent needs the number too.
        Meaning::Answer => Some(request.text.trim().to_owned()),
        Meaning::NotYet | Meaning::Reject(_) => None,
    };
    let Some(answer) = answer else {
        comments::post(tx, caller, &card, request.text)?;
        let how = ask
            .question
            .how_to_reply
            .as_deref()
            .map(|how| format!(" To end the wait: {how}"))
            .unwrap_or_default();
        let message = format!("Noted as a comment. {} keeps waiting.{how}", card.id);
        return Ok(Answered { card: card.into_inner(), resolved: false, message });
    };

    (ask.closed_at, ask.answer, ask.answered_by) =
        (Some(tx.now), Some(answer.clone()), Some(caller.name().to_owned()));
    tx.update(&mut ask)?;
    comments::post(tx, caller, &card, text::clip(&answer, limits::COMMENT))?;
    if needs_more_runs {
        card.max_runs = Some(card.runs_used + tx.settings.kanban.max_runs);
    }
    moves::requeue(tx, caller, &mut card)?;
    tx.event(
        &card,
        EventKind::Answered,
        json!({"revision": ask.revision, "answer": answer, "to": card.status}),
    )?;
    let message =
        format!("Answered “{}”. {} is {}.", text::clip(&text::one_line(&answer), 120), card.id, card.status);
    Ok(Answered { card: card.into_inner(), resolved: true, message })
}

fn current_ask(tx: &Tx, card: &Card, revision: Option<i64>) -> Result<Stored<Ask>> {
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
        _ => Ok(ask),
    }
}

fn read(tx: &Tx, question: &Question, text: &str) -> Result<Line> {
    match reply::read(text, &[Item::from(question)], false, tx.settings.language) {
        Reading::Lines(mut lines) => Ok(lines.remove(0)),
        Reading::WhichItem | Reading::Ignore => Err(Error::invalid(
            "the answer starts like the number of an item in a list, and this card has one question",
        )
        .hint("Send it without the number, or start with a word.")),
    }
}

fn says_own_word(question: &Question, line: &Line) -> bool {
    line.meaning == Meaning::Confirm
        && question.reply_words.iter().any(|word| text::fold(&line.text).starts_with(word))
}

fn unclear(question: &Question) -> Error {
    let options =
        Vec::from_iter(question.options.iter().map(|choice| format!("{} — {}", choice.letter, choice.label)));
    match options.is_empty() {
        true => {
            Error::invalid("that does not answer the question").hint("Write the answer in a word or more.")
        }
        false => Error::invalid("that picks none of the options")
            .hint(format!("Send one letter, or your answer in words:\n{}", options.join("\n"))),
    }
}
