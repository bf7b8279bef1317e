//! A person's decision on a gate.

use std::collections::HashSet;

use andon_core::ask::{Choice, Question};
use andon_core::authority::Caller;
use andon_core::card::{Card, Status};
use andon_core::history::EventKind;
use andon_core::reply::Meaning;
use andon_core::request::{Answered, Approve, CardReply, CreateCard, Reject, Waive};
use andon_core::run::Purpose;
use andon_core::{Error, Result, limits, say, text};
use serde_json::json;

use super::{answer, cards, comments, moves};
use crate::db::Stored;
use crate::facts;
use crate::flow::{self, QUEUE, Stage, gates};
use crate::tx::Tx;

/// Makes a new card the gate that the request describes.
pub(super) fn set_up(tx: &Tx, caller: &Caller, gate: &mut Card, request: &CreateCard) -> Result<()> {
    if gate.is_checked()
        || request.draft
        || request.status.is_some()
        || request.review.is_some()
        || request.reviewer.is_some()
    {
        return Err(Error::invalid("a gate is never run, so it has no checks, review or starting status")
            .hint("Put those on the card before it."));
    }
    limits::within(
        "the number of cards to reopen",
        Some(request.on_reject.len() as i64),
        0,
        limits::PARENTS as i64,
    )?;
    limits::within("the number of options", Some(request.options.len() as i64), 0, 26)?;
    if !request.options.is_empty() && request.options.iter().all(|option| !option.approves) {
        return Err(
            Error::invalid("none of the gate's options approves").hint("Mark at least one as approving.")
        );
    }
    let lettered = ('A'..='Z').zip(&request.options);
    gate.options = lettered
        .map(|(letter, option)| Choice {
            letter: letter.into(),
            label: option.label.clone(),
            approves: Some(option.approves),
        })
        .collect();
    gate.on_reject =
        request.on_reject.iter().map(|id| Ok(tx.card(caller, id)?.into_inner().id)).collect::<Result<_>>()?;
    gate.gate = true;
    let person = text::filled(request.assignee.clone()).unwrap_or(gate.owner.clone());
    give_to(tx, gate, &person)
}

/// A gate's person is both its owner and its assignee.
pub(super) fn give_to(tx: &Tx, gate: &mut Card, person: &str) -> Result<()> {
    gate.owner = cards::able_owner(tx, &tx.board_of(gate)?, person)?;
    gate.assignee = Some(gate.owner.clone());
    Ok(())
}

pub(super) fn check_on_reject(tx: &Tx, gate: &Card) -> Result<()> {
    for id in &gate.on_reject {
        if between(tx, id, gate)?.is_empty() {
            return Err(Error::invalid(format!(
                "the gate does not wait for {id}, so its rejection can't reopen that"
            ))
            .hint("Add it to --after."));
        }
    }
    Ok(())
}

pub(super) fn approve(tx: &Tx, caller: &Caller, request: Approve) -> Result<Answered> {
    let card = tx.card(caller, &request.id)?;
    caller.may_decide("approve", &card)?;
    limits::optional("note", &request.note, limits::COMMENT)?;
    let question = answer::current_ask(tx, &card, request.revision)?.question;
    let meaning = match request.option.map(|letter| letter.trim().to_uppercase()) {
        Some(letter) if question.choice(&letter).is_some_and(|choice| choice.approves != Some(false)) => {
            Meaning::Option(letter)
        }
        None if question.options.is_empty() => Meaning::Confirm,
        _ => return Err(pick_one(&card, &question)),
    };
    text::filled(request.note).map(|note| comments::post(tx, caller, &card, note)).transpose()?;
    answer::decide(tx, caller, card, request.revision, meaning, "approved")
}

fn pick_one(card: &Card, question: &Question) -> Error {
    let approving = question.options.iter().filter(|choice| choice.approves != Some(false));
    let lines = Vec::from_iter(approving.map(|choice| {
        format!("andon approve {} --option {}   # {}", card.id, choice.letter, text::one_line(&choice.label))
    }));
    let hint = if lines.is_empty() {
        "Leave out --option.".to_owned()
    } else {
        format!("Run one of:\n{}", lines.join("\n"))
    };
    Error::invalid(format!("that is not one of the options that approve {}", card.id)).hint(hint)
}

pub(super) fn reject(tx: &Tx, caller: &Caller, request: Reject) -> Result<Answered> {
    let card = tx.card(caller, &request.id)?;
    caller.may_decide("reject", &card)?;
    limits::required("reason", &request.reason, limits::COMMENT)?;
    answer::decide(
        tx,
        caller,
        card,
        request.revision,
        Meaning::Reject(request.reason.clone()),
        &request.reason,
    )
}

/// Applies an explicit decision, and says what it did.
pub(super) fn decide(
    tx: &Tx,
    caller: &Caller,
    gate: &mut Stored<Card>,
    revision: i64,
    approves: bool,
    words: &str,
) -> Result<String> {
    let language = tx.settings.language;
    if caller.name() != gate.owner {
        return Err(Error::forbidden(format!("{} is {}'s to decide", gate.id, gate.owner)).hint(format!(
            "Take it over with `andon assign {0} {1}`, or waive it with `andon waive {0} REASON`.",
            gate.id,
            caller.name()
        )));
    }
    let detail = if words.is_empty() { String::new() } else { format!(": {words}") };
    let decision = format!("{} by {}{detail}", if approves { "Approved" } else { "Rejected" }, caller.name());
    answer::close(tx, caller, gate, &decision)?;
    tx.event(
        gate,
        if approves { EventKind::Approved } else { EventKind::Rejected },
        json!({"revision": revision, "reason": words}),
    )?;
    if approves {
        pass(tx, gate, decision)?;
        return Ok(say!(language, "gate-approved", detail = detail));
    }
    match send_back(tx, caller, gate, &format!("“{}” was rejected{detail}", gate.title))? {
        true => Ok(say!(language, "gate-rejected")),
        false => flow::archive(tx, gate).map(|()| say!(language, "gate-closed")),
    }
}

fn pass(tx: &Tx, gate: &mut Stored<Card>, result: String) -> Result<()> {
    tx.event(gate, EventKind::Completed, json!({"summary": result}))?;
    gate.result = Some(result);
    flow::enter(tx, gate, Stage::Approved)
}

/// Reopens the rejected work and everything between it and the gate. Says whether there was any.
fn send_back(tx: &Tx, caller: &Caller, gate: &mut Stored<Card>, reason: &str) -> Result<bool> {
    let parents = tx.query("SELECT parent FROM links WHERE child = $1 AND waived = 0", params![gate.id])?;
    let mut reopened = Vec::new();
    for target in &gate.on_reject {
        reopened.extend(between(tx, target, gate)?);
    }
    let (targets, mut reopened) =
        if reopened.is_empty() { (&parents, parents.clone()) } else { (&gate.on_reject, reopened) };
    let mut seen = HashSet::new();
    reopened.retain(|id| seen.insert(id.clone()));
    for id in &reopened {
        let mut card = tx.any_card(id)?;
        if targets.contains(id) {
            comments::post(tx, caller, &card, text::clip(reason, limits::COMMENT))?;
        }
        if card.gate {
            gates::ask_again(tx, &mut card)?;
        } else if card.releases_children() {
            (card.archived_from, card.rounds, card.step) = (None, 0, Purpose::Work);
            flow::enter(tx, &mut card, QUEUE)?;
            tx.event(&card, EventKind::Reopened, json!({"gate": gate.id, "reason": reason}))?;
        }
    }
    *gate = tx.any_card(&gate.id)?;
    Ok(gate.status == Status::Todo)
}

/// The cards on any path from `from` down to the gate, `from` included, newest first. None if there is no path.
fn between(tx: &Tx, from: &str, gate: &Card) -> Result<Vec<String>> {
    let sql = "WITH RECURSIVE
                   above (id) AS (SELECT parent FROM links WHERE child = $2 UNION SELECT parent FROM above JOIN links ON child = above.id),
                   path (id) AS (SELECT id FROM above WHERE id = $1
                                 UNION SELECT child FROM path JOIN links ON parent = path.id WHERE child IN (SELECT id FROM above))
               SELECT cards.id FROM path CROSS JOIN cards WHERE cards.id = path.id ORDER BY seq DESC";
    tx.query(sql, params![from, gate.id])
}

pub(super) fn waive(tx: &Tx, caller: &Caller, request: Waive) -> Result<CardReply> {
    let mut gate = tx.card(caller, &request.id)?;
    caller.may_decide("waive", &gate)?;
    limits::required("reason", &request.reason, limits::COMMENT)?;
    if !gate.gate {
        return Err(Error::conflict(format!("{} is not a gate", gate.id))
            .hint("To close it by hand, use `andon complete`."));
    }
    moves::expect(&gate, "waived", &[Status::Blocked, Status::Todo])?;
    tx.event(&gate, EventKind::Waived, json!({"reason": request.reason}))?;
    // Only the approval is waived. What comes after must still wait for the work before.
    let sql = "INSERT INTO links SELECT below.child, above.parent, 0 FROM links AS above, links AS below
               WHERE above.child = $1 AND below.parent = $1 AND above.waived = 0 AND below.waived = 0 ON CONFLICT DO NOTHING";
    if gate.status == Status::Todo {
        tx.execute(sql, params![gate.id])?;
        tx.execute("UPDATE links SET waived = 1 WHERE child = $1", params![gate.id])?;
    }
    pass(tx, &mut gate, format!("Waived by {}: {}", caller.name(), request.reason))?;
    Ok(CardReply::new(gate.into_inner()))
}

/// Letting a card go on without a parent may let it past a gate. Only that gate's person, or the
/// default owner, may do so, and it is recorded as a waiver.
pub(super) fn before_dropping_link(tx: &Tx, caller: &Caller, child: &Card, parent: &Card) -> Result<()> {
    let own = (parent.gate && !parent.releases_children()).then(|| parent.id.clone());
    let Some(id) = own.map_or_else(|| facts::gate_above(tx, parent), |id| Ok(Some(id)))? else {
        return Ok(());
    };
    let gate = tx.any_card(&id)?;
    caller.may_decide("take a card from behind the gate", &gate)?;
    tx.event(child, EventKind::Waived, json!({"gate": gate.id, "parent": parent.id}))
}

/// Closing a card by hand lets the cards after it past any gate that it waits behind.
pub(super) fn before_closing(tx: &Tx, caller: &Caller, card: &Card) -> Result<()> {
    let Some(gate) = facts::gate_above(tx, card)? else { return Ok(()) };
    if !caller.is_person() {
        return Err(Error::forbidden(format!("{} now waits behind the gate {gate}", card.id))
            .hint("Block it with the kind \"dependency\"."));
    }
    before_dropping_link(tx, caller, card, &*tx.any_card(&gate)?)
}
