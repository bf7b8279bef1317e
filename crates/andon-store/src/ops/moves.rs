//! Moving a card by hand.

use andon_core::authority::Caller;
use andon_core::card::{BlockKind, Card, Status};
use andon_core::condition::{self, ConditionKind};
use andon_core::history::EventKind;
use andon_core::request::*;
use andon_core::run::{Outcome, Purpose};
use andon_core::{Error, Period, Result, limits, say, text};
use serde_json::json;

use super::{comments, edit, fence, finish, gates, mirror};
use crate::db::Stored;
use crate::deadlines;
use crate::facts::{self, Case};
use crate::flow::{self, QUEUE, Stage};
use crate::tx::Tx;

/// A timed wait is quiet, so an agent could otherwise hide a card for good.
const LONGEST_WAIT_BY_AGENT: Period = Period::days(30);

pub(super) fn move_to(tx: &Tx, caller: &Caller, request: Move) -> Result<CardReply> {
    let Move { id, status, note } = request;
    limits::optional("note", &note, limits::COMMENT)?;
    let status = status
        .ok_or_else(|| Error::invalid("the status is missing").hint("Say where the card should go."))?;
    let stage = match status {
        Status::Triage => Stage::Triage,
        Status::Todo | Status::Ready => QUEUE,
        Status::Review => {
            caller
                .must_be_person("move a card to review")
                .map_err(|error| error.hint("From your run, use `andon request-review`."))?;
            Stage::Review
        }
        Status::Scheduled => return schedule(tx, caller, Schedule { id, at: None, note }),
        Status::Blocked => return block(tx, caller, Block { id, reason: note, ..Block::default() }),
        Status::Archived => return archive(tx, caller, Archive { id }),
        Status::Done => {
            caller
                .must_be_person("move a card to done")
                .map_err(|error| error.hint("To close your own run, use `andon finish`."))?;
            return finish::finish(
                tx,
                caller,
                Finish { id, outcome: Some(Outcome::Done), result: note, ..Finish::default() },
            );
        }
        Status::Running => {
            return Err(Error::invalid(say!(tx.settings.language, "refusal-running")).hint(say!(
                tx.settings.language,
                "refusal-running-hint",
                id = id
            )));
        }
    };
    let mut card = tx.card_to_steer(caller, &id, "move")?;
    refuse_archived(&card)?;
    let from = card.status;
    if from == status && status != Status::Todo {
        return Ok(CardReply::new(card.into_inner()));
    }
    if status == Status::Ready {
        refuse_open_parents(tx, &card)?;
    }
    match stage {
        Stage::Queue { .. } => requeue(tx, caller, &mut card)?,
        stage => flow::enter(tx, &mut card, stage)?,
    }
    tx.event(&card, EventKind::Moved, json!({"from": from, "to": card.status, "note": note}))?;
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn promote(tx: &Tx, caller: &Caller, request: Promote) -> Result<CardReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "promote")?;
    limits::optional("reason", &request.reason, limits::COMMENT)?;
    let from = card.status;
    expect(&card, "promoted", &[Status::Triage, Status::Todo, Status::Scheduled, Status::Blocked])?;
    if request.force {
        caller.must_be_person("waive a card's parents")?;
    } else if from != Status::Triage {
        refuse_open_parents(tx, &card)?;
    }
    if request.dry_run {
        return Ok(CardReply { message: format!("{} would be promoted.", card.id), card: card.into_inner() });
    }
    let waived = if request.force { facts::open_parents(tx, &card)? } else { Vec::new() };
    for parent in &waived {
        gates::before_dropping_link(tx, caller, &card, &*tx.any_card(&parent.id)?)?;
        tx.execute(
            "UPDATE links SET waived = 1 WHERE child = $1 AND parent = $2",
            params![card.id, parent.id],
        )?;
    }
    requeue(tx, caller, &mut card)?;
    let waived = Vec::from_iter(waived.iter().map(|parent| &parent.id));
    tx.event(
        &card,
        EventKind::Promoted,
        json!({"from": from, "to": card.status, "reason": request.reason, "waived": waived}),
    )?;
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn schedule(tx: &Tx, caller: &Caller, request: Schedule) -> Result<CardReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "schedule")?;
    limits::optional("note", &request.note, limits::COMMENT)?;
    expect(&card, "scheduled", &Vec::from_iter(Status::open()))?;
    let (at, note) = (request.at, text::filled(request.note));
    let waiting_since = if card.status == Status::Running { tx.now } else { card.status_since };
    if card.status == Status::Blocked {
        caller.must_be_person("schedule a card that is blocked")?;
    }
    if at.is_some_and(|at| at - waiting_since > LONGEST_WAIT_BY_AGENT) {
        caller.must_be_person(&format!("put a card aside for more than {LONGEST_WAIT_BY_AGENT}"))?;
    }
    let stage = match at {
        Some(at) if at <= tx.now => QUEUE,
        _ => Stage::Scheduled { at, note: note.clone() },
    };
    flow::enter(tx, &mut card, stage)?;
    tx.event(&card, EventKind::Scheduled, json!({"at": at, "note": note}))?;
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn block(tx: &Tx, caller: &Caller, request: Block) -> Result<CardReply> {
    let Block { id, reason, kind, run_id } = request;
    let card = tx.card(caller, &id)?;
    if run_id.is_some()
        || caller.run.is_some()
        || card.status == Status::Running
        || fence::lost_its_run(tx, caller, &card)?
    {
        let (run_id, outcome) = (run_id.map(Reference::Number), Some(Outcome::Blocked));
        return finish::finish(
            tx,
            caller,
            Finish { id, run_id, outcome, result: reason, block_kind: kind, ..Finish::default() },
        );
    }
    let mut card = tx.card_to_steer(caller, &id, "block")?;
    expect(&card, "blocked", &Vec::from_iter(Status::open()))?;
    limits::optional("reason", &reason, limits::REPORT)?;
    finish::block(tx, caller, &mut card, kind, text::filled(reason))?;
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn unblock(tx: &Tx, caller: &Caller, request: Unblock) -> Result<Unblocked> {
    let mut card = tx.card_to_steer(caller, &request.id, "unblock")?;
    if card.mirror.is_some() {
        let message = mirror::actions::unblock(tx, caller, &mut card, request.reason)?;
        return Ok(Unblocked { card: card.into_inner(), message, conditions: Vec::new() });
    }
    if tx.open_ask(&card)?.is_none() && card.retry_at.is_none() || card.status == Status::Archived {
        expect(&card, "unblocked", &[Status::Blocked, Status::Scheduled])?;
    }
    let from = card.status;
    requeue(tx, caller, &mut card)?;
    text::filled(request.reason).map(|reason| comments::post(tx, caller, &card, reason)).transpose()?;
    tx.event(&card, EventKind::Unblocked, json!({"from": from, "to": card.status}))?;

    let (fleet, case) = (facts::fleet(tx)?, Case::load(tx, card.into_inner())?);
    let mut conditions = condition::conditions(&case.facts(tx, &fleet));
    conditions
        .retain(|condition| !matches!(condition.kind, ConditionKind::Queued | ConditionKind::NoCoordinator));
    let CardReply { card, message } = CardReply::new(case.card);
    Ok(Unblocked { card, message, conditions })
}

/// Puts a card back in the queue at someone's word. A person's word also resets the breaker, but
/// nobody's raises the card's allowance of runs.
pub(super) fn requeue(tx: &Tx, caller: &Caller, card: &mut Stored<Card>) -> Result<()> {
    // Only an approved gate can be reopened by hand, which takes the approval back.
    if card.gate {
        return if card.status == Status::Done {
            flow::gates::ask_again(tx, card)
        } else {
            Err(flow::gates::only_by_decision(tx, card))
        };
    }
    if card.status == Status::Triage || (card.status == Status::Review && card.retry_at.is_none()) {
        card.step = Purpose::Work;
    }
    if card.block_kind == Some(BlockKind::Budget) && card.runs_are_spent(tx.settings) {
        let more = card.runs_used + tx.settings.kanban.max_runs;
        return Err(Error::conflict(format!(
            "{} has used all {} of its runs",
            card.id,
            card.run_allowance(tx.settings)
        ))
        .hint(format!("A person can allow more: andon edit {} --max-runs {more}", card.id)));
    }
    if caller.is_person() {
        card.failures = 0;
    }
    let retry_at = card.retry_at.filter(|_| !caller.is_person());
    flow::enter(tx, card, Stage::Queue { retry_at })
}

pub(super) fn release(tx: &Tx, caller: &Caller, request: Release) -> Result<CardReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "release")?;
    caller.must_be_person("release a card")?;
    expect(&card, "released", &[Status::Ready, Status::Blocked])?;
    if tx.open_ask(&card)?.is_some() {
        return Err(Error::conflict(format!(
            "{} waits for an answer, which another agent would need too",
            card.id
        ))
        .hint(format!("Answer it: andon answer {} TEXT", card.id)));
    }
    if card.mirror.is_some() {
        let message = mirror::actions::release(tx, &mut card, &request.to)?;
        return Ok(CardReply { card: card.into_inner(), message });
    }
    let from = card.assignee.clone();
    edit::give(tx, caller, &mut card, Some(tx.member(&request.to)?.name))?;
    if card.assignee == from {
        return Err(already_with(&card, &request.to));
    }
    requeue(tx, caller, &mut card)?;
    tx.event(
        &card,
        EventKind::Assigned,
        json!({"from": from, "assignee": card.assignee, "reason": "released"}),
    )?;
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn already_with(card: &Card, agent: &str) -> Error {
    Error::conflict(format!("{} is already with {agent}", card.id))
        .hint(format!("To let it try again: andon unblock {}", card.id))
}

pub(super) fn reclaim(tx: &Tx, caller: &Caller, request: Reclaim) -> Result<Reclaimed> {
    let Some(id) = request.task_id else {
        caller.must_be_person("reclaim every expired run")?;
        return Ok(Reclaimed { reclaimed: deadlines::sweep(tx)? });
    };
    let mut card = tx.card_to_steer(caller, &id, "reclaim")?;
    limits::optional("reason", &request.reason, limits::COMMENT)?;
    expect(&card, "reclaimed", &[Status::Running])?;
    requeue(tx, caller, &mut card)?;
    tx.event(&card, EventKind::Reclaimed, json!({"reason": request.reason}))?;
    Ok(Reclaimed { reclaimed: 1 })
}

pub(super) fn archive(tx: &Tx, caller: &Caller, request: Archive) -> Result<CardReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "archive")?;
    caller.must_be_person("archive a card")?;
    if card.status != Status::Archived {
        flow::archive(tx, &mut card)?;
        tx.event(&card, EventKind::Archived, json!({"from": card.archived_from}))?;
    }
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn unarchive(tx: &Tx, caller: &Caller, request: Unarchive) -> Result<CardReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "unarchive")?;
    expect(&card, "unarchived", &[Status::Archived])?;
    flow::unarchive(tx, &mut card)?;
    tx.event(&card, EventKind::Unarchived, json!({"to": card.status}))?;
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn expect(card: &Card, action: &str, allowed: &[Status]) -> Result<()> {
    if allowed.contains(&card.status) {
        return Ok(());
    }
    refuse_archived(card)?;
    Err(Error::conflict(format!("{} is {}, so it can't be {action}", card.id, card.status))
        .hint(format!("`andon explain {}` says where it stands.", card.id)))
}

fn refuse_archived(card: &Card) -> Result<()> {
    if card.status != Status::Archived {
        return Ok(());
    }
    Err(Error::conflict(format!("{} is archived", card.id))
        .hint(format!("Bring it back first: andon unarchive {}", card.id)))
}

fn refuse_open_parents(tx: &Tx, card: &Card) -> Result<()> {
    let parents = facts::open_parents(tx, card)?;
    if parents.is_empty() {
        return Ok(());
    }
    let ids = Vec::from_iter(parents.iter().map(|parent| parent.id.as_str())).join(", ");
    Err(Error::conflict(say!(
        tx.settings.language,
        "refusal-parents",
        id = &card.id,
        parents = text::clip(&ids, 200)
    ))
    .hint(say!(tx.settings.language, "refusal-parents-hint", id = &card.id)))
}
