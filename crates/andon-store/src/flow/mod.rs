//! The one place where a card's status changes.
//!
//! Whatever the cause, [`enter`] ends the card's run, withdraws its ask and settles its children
//! in the same transaction. So no operation can leave a lock behind or a chain asleep.

pub(crate) mod budgets;
mod endings;
pub(crate) mod gates;
pub(crate) mod quota;
pub(crate) mod reviews;

use andon_core::ask::{Ask, Question};
use andon_core::card::{BlockKind, Card, Status};
use andon_core::history::EventKind;
use andon_core::run::Purpose;
use andon_core::stretch::TimeSpent;
use andon_core::{Error, Result, Time, authority};
use serde_json::json;

use self::endings::end_open_run;
pub(crate) use self::endings::{end_run, fail};
use crate::attention::{messages, watches};
use crate::db::Stored;
use crate::desk::Ties;
use crate::tx::Tx;
use crate::{facts, owners};

pub(crate) enum Stage {
    Triage,
    /// The queue of its next run, or `todo` behind a parent. A gate, or a card with nothing left to spend, asks instead.
    Queue {
        retry_at: Option<Time>,
    },
    Scheduled {
        at: Option<Time>,
        note: Option<String>,
    },
    Running,
    Blocked {
        kind: BlockKind,
        reason: Option<String>,
        question: Option<Question>,
    },
    Review,
    Done,
    /// Done, for a gate.
    Approved,
}

pub(crate) const QUEUE: Stage = Stage::Queue { retry_at: None };

pub(crate) fn enter(tx: &Tx, card: &mut Stored<Card>, stage: Stage) -> Result<()> {
    refuse_side_doors(tx, card, &stage)?;
    end_open_run(tx, card)?;
    if matches!(card.status, Status::Blocked | Status::Triage) {
        withdraw_ask(tx, card)?;
    }
    (card.scheduled_for, card.retry_at, card.completed_at) = Default::default();
    (card.block_kind, card.block_reason, card.ask_scope) = Default::default();
    let is_hold = matches!(stage, Stage::Triage | Stage::Scheduled { .. } | Stage::Blocked { .. });
    card.held_by = if is_hold && tx.by_person()? == Some(true) { tx.actor.map(str::to_owned) } else { None };
    let status = match stage {
        Stage::Triage => {
            card.step = Purpose::Work;
            Status::Triage
        }
        Stage::Queue { .. } if !card.step.is_planning() && facts::has_open_parent(tx, card)? => Status::Todo,
        Stage::Queue { retry_at } => queue(tx, card, retry_at)?,
        Stage::Scheduled { at, note } => {
            (card.scheduled_for, card.block_reason) = (at, note);
            Status::Scheduled
        }
        Stage::Running => Status::Running,
        Stage::Blocked { kind, reason, question } => block(tx, card, kind, reason, question)?,
        Stage::Review => Status::Review,
        Stage::Done | Stage::Approved => {
            (card.completed_at, card.failures, card.step) = (Some(tx.now), 0, Purpose::Work);
            Status::Done
        }
    };
    set_status(tx, card, status)
}

/// Every operation comes through here, so none can take a gate or a draft round its rule.
fn refuse_side_doors(tx: &Tx, card: &Card, stage: &Stage) -> Result<()> {
    let id = &card.id;
    match stage {
        Stage::Queue { .. } | Stage::Approved if card.gate => Ok(()),
        _ if card.gate => Err(gates::only_by_decision(tx, card)),
        Stage::Triage => Ok(()),
        _ if card.draft => {
            Err(Error::conflict(format!("{id} is a draft"))
                .hint(format!("Submit it first: andon submit {id}")))
        }
        _ => Ok(()),
    }
}

/// Where a card that no parent holds goes: to its queue, unless it first has to ask its owner.
fn queue(tx: &Tx, card: &mut Card, retry_at: Option<Time>) -> Result<Status> {
    if card.step == Purpose::Work && card.assignee.is_none() && !card.gate {
        card.assignee = default_assignee(tx, card)?;
    }
    reviews::bar_builders_of_parents(tx, card)?;
    let stop = match card.step {
        _ if card.gate => Some((BlockKind::NeedsOwner, gates::question(tx, card)?)),
        Purpose::Review => {
            reviews::find_reviewer(tx, card)?.map(|question| (BlockKind::NeedsOwner, question))
        }
        _ => None,
    };
    if let Some((kind, question)) = stop.map_or_else(|| budgets::question(tx, card), |stop| Ok(Some(stop)))? {
        let (tx, reason) =
            (&tx.as_board(), if card.gate { Some(question.need.clone()) } else { question.why.clone() });
        tx.event(card, EventKind::Blocked, json!({"kind": kind, "reason": reason}))?;
        return block(tx, card, kind, reason, Some(question));
    }
    card.retry_at = retry_at;
    Ok(match card.step {
        Purpose::Work => Status::Ready,
        Purpose::Review => Status::Review,
        Purpose::Specify | Purpose::Decompose => Status::Triage,
    })
}

fn default_assignee(tx: &Tx, card: &Card) -> Result<Option<String>> {
    let Some(name) = &tx.settings.kanban.default_assignee else { return Ok(None) };
    if authority::check_pooled_repo(card, &tx.roster()?, tx.settings).is_err() {
        return Ok(None);
    }
    tx.value("SELECT name FROM members WHERE name = $1 AND human = 0", params![name.0])
}

fn block(
    tx: &Tx,
    card: &mut Card,
    kind: BlockKind,
    reason: Option<String>,
    question: Option<Question>,
) -> Result<Status> {
    (card.block_kind, card.block_reason) = (Some(kind), reason);
    question.map(|question| open_ask(tx, card, question, tx.now)).transpose()?;
    Ok(Status::Blocked)
}

/// Archiving keeps the card's block, date and ask, so that it can be undone.
pub(crate) fn archive(tx: &Tx, card: &mut Stored<Card>) -> Result<()> {
    end_open_run(tx, card)?;
    card.archived_from = Some(if card.status == Status::Running { Status::Ready } else { card.status });
    card.retry_at = None;
    messages::refresh(tx, card)?;
    set_status(tx, card, Status::Archived)?;
    if card.releases_children() { Ok(()) } else { alert_children(tx, card) }
}

/// The children of a card that ended unfinished now wait on their owners.
fn alert_children(tx: &Tx, card: &Card) -> Result<()> {
    for mut child in children(tx, card)? {
        if child.status == Status::Todo {
            child.status_since = tx.now;
            tx.save(&mut child)?;
        }
        watches::arm(tx, &child)?;
    }
    Ok(())
}

pub(crate) fn unarchive(tx: &Tx, card: &mut Stored<Card>) -> Result<()> {
    match card.archived_from.take().unwrap_or(Status::Triage) {
        Status::Todo | Status::Ready => enter(tx, card, QUEUE),
        // What it shows may have changed meanwhile.
        Status::Blocked if card.gate => withdraw_ask(tx, card).and_then(|()| enter(tx, card, QUEUE)),
        status => set_status(tx, card, status),
    }
}

fn set_status(tx: &Tx, card: &mut Stored<Card>, status: Status) -> Result<()> {
    let released = card.stored().releases_children();
    if status.is_open() && !card.stored().status.is_open() {
        owners::adopt_if_orphaned(tx, card)?;
    }
    // An agent that shuffles a waiting card does not restart the clock by which its owner is told.
    let waits = |status: Status| status.is_open() && status != Status::Running;
    if !(waits(card.stored().status) && waits(status) && tx.by_person()? == Some(false)) {
        let spent = TimeSpent::waiting(card.stored(), tx.now, tx.settings);
        (card.queued_ms, card.on_a_person_ms, card.status_since) = (spent.queued, spent.on_a_person, tx.now);
    }
    // Neither status has a watch, so there is none to make or to delete.
    let needs_no_watch =
        card.stored().status == Status::Running && status == Status::Done && card.mirror.is_none();
    card.status = status;
    tx.save(card)?;
    if !needs_no_watch {
        watches::arm(tx, card)?;
    }
    if card.releases_children() == released { Ok(()) } else { settle_children(tx, card) }
}

pub(crate) fn children(tx: &Tx, card: &Card) -> Result<Vec<Stored<Card>>> {
    if Ties::known(tx, card)?.is_some_and(|ties| !ties.has_children) {
        return Ok(Vec::new());
    }
    let (children, _) =
        tx.all_sound("JOIN links ON links.child = cards.id WHERE links.parent = $1", params![card.id])?;
    Ok(children.into_iter().map(Stored::new).collect())
}

pub(crate) fn settle_children(tx: &Tx, card: &Card) -> Result<()> {
    // Settling one child can move another, so each is read afresh.
    for child in children(tx, card)? {
        settle(tx, &mut tx.any_card(&child.id)?)?;
    }
    Ok(())
}

/// Moves a card between `todo` and `ready` to match its parents.
pub(crate) fn settle(tx: &Tx, card: &mut Stored<Card>) -> Result<()> {
    let from = card.status;
    if card.gate && from != Status::Todo {
        return if facts::has_open_parent(tx, card)? { gates::ask_again(tx, card) } else { Ok(()) };
    }
    let follows_parents = matches!(from, Status::Todo | Status::Ready)
        || (from == Status::Review && card.step == Purpose::Review)
        || (from == Status::Blocked && card.block_kind == Some(BlockKind::Dependency));
    if !follows_parents || facts::has_open_parent(tx, card)? == (from == Status::Todo) {
        return Ok(());
    }
    let kind = if from == Status::Todo { EventKind::Promoted } else { EventKind::Moved };
    let tx = &tx.as_board();
    enter(tx, card, QUEUE)?;
    tx.event(card, kind, json!({"from": from, "to": card.status}))
}

pub(crate) fn open_ask(tx: &Tx, card: &Card, question: Question, opened_at: Time) -> Result<()> {
    let last = tx.value::<i64>("SELECT max(revision) FROM asks WHERE card_id = $1", params![card.id])?;
    let (card_id, asked_by) = (card.id.clone(), tx.actor.map(str::to_owned));
    tx.insert(&Ask {
        card_id,
        revision: last.unwrap_or(0) + 1,
        question,
        asked_by,
        opened_at,
        ..Ask::default()
    })
}

pub(crate) fn withdraw_ask(tx: &Tx, card: &Card) -> Result<()> {
    close_ask(tx, card, None)
}

/// Closes the card's open ask, if it has one, and has the messages that show it edited.
pub(crate) fn close_ask(tx: &Tx, card: &Card, answer: Option<&str>) -> Result<()> {
    messages::refresh(tx, card)?;
    let sql = "UPDATE asks SET closed_at = $1, answer = $2, answered_by = $3 WHERE card_id = $4 AND closed_at IS NULL";
    tx.execute(sql, params![tx.now, answer, answer.and(tx.actor), card.id]).map(drop)
}
