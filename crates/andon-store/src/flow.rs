//! The one place where a card's status changes.
//!
//! Whatever the cause, [`enter`] ends the card's run, withdraws its ask and settles its children
//! in the same transaction. So no operation can leave a lock behind or a chain asleep.

use andon_core::ask::{Ask, Question};
use andon_core::card::{BlockKind, Card, Status};
use andon_core::ending::{self, Next};
use andon_core::history::EventKind;
use andon_core::run::{Outcome, Payer, Run};
use andon_core::{Result, Time, say};
use serde_json::json;

use crate::attention::{incidents, messages, watches};
use crate::db::Stored;
use crate::tx::Tx;
use crate::{facts, owners};

/// The words that answer the ask of a card that has used its runs.
const MORE_RUNS: [&str; 2] = ["more", "mais"];

pub(crate) enum Stage {
    Triage,
    /// `ready`, or `todo` behind a parent. A card with no runs left asks for more instead.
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
}

pub(crate) const QUEUE: Stage = Stage::Queue { retry_at: None };

pub(crate) fn enter(tx: &Tx, card: &mut Stored<Card>, stage: Stage) -> Result<()> {
    end_open_run(tx, card)?;
    if matches!(card.status, Status::Blocked | Status::Triage) {
        withdraw_ask(tx, card)?;
    }
    (card.scheduled_for, card.retry_at, card.block_kind, card.block_reason, card.completed_at) =
        Default::default();
    let status = match stage {
        Stage::Triage => Status::Triage,
        Stage::Queue { .. } if facts::has_open_parent(tx, card)? => Status::Todo,
        Stage::Queue { .. } if card.runs_are_spent(tx.settings) => return ask_for_runs(tx, card),
        Stage::Queue { retry_at } => {
            card.retry_at = retry_at;
            Status::Ready
        }
        Stage::Scheduled { at, note } => {
            (card.scheduled_for, card.block_reason) = (at, note);
            Status::Scheduled
        }
        Stage::Running => Status::Running,
        Stage::Blocked { kind, reason, question } => {
            (card.block_kind, card.block_reason) = (Some(kind), reason);
            question.map(|question| open_ask(tx, card, question, tx.now)).transpose()?;
            Status::Blocked
        }
        Stage::Review => Status::Review,
        Stage::Done => {
            (card.completed_at, card.failures) = (Some(tx.now), 0);
            Status::Done
        }
    };
    set_status(tx, card, status)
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
        status => set_status(tx, card, status),
    }
}

fn set_status(tx: &Tx, card: &mut Stored<Card>, status: Status) -> Result<()> {
    let released = card.stored().releases_children();
    if status.is_open() && !card.stored().status.is_open() {
        owners::adopt_if_orphaned(tx, card)?;
    }
    (card.status, card.status_since) = (status, tx.now);
    tx.save(card)?;
    watches::arm(tx, card)?;
    if card.releases_children() == released { Ok(()) } else { settle_children(tx, card) }
}

pub(crate) fn children(tx: &Tx, card: &Card) -> Result<Vec<Stored<Card>>> {
    let (children, _) =
        tx.all_sound("JOIN links ON links.child = cards.id WHERE links.parent = $1", params![card.id])?;
    Ok(children.into_iter().map(Stored::new).collect())
}

pub(crate) fn settle_children(tx: &Tx, card: &Card) -> Result<()> {
    children(tx, card)?.iter_mut().try_for_each(|child| settle(tx, child))
}

/// Moves a card between `todo` and `ready` to match its parents.
pub(crate) fn settle(tx: &Tx, card: &mut Stored<Card>) -> Result<()> {
    let from = card.status;
    let follows_parents = matches!(from, Status::Todo | Status::Ready)
        || (from == Status::Blocked && card.block_kind == Some(BlockKind::Dependency));
    if !follows_parents || facts::has_open_parent(tx, card)? == (from == Status::Todo) {
        return Ok(());
    }
    let kind = if from == Status::Todo { EventKind::Promoted } else { EventKind::Moved };
    enter(tx, card, QUEUE)?;
    tx.as_board().event(card, kind, json!({"from": from, "to": card.status}))
}

fn end_open_run(tx: &Tx, card: &mut Card) -> Result<()> {
    if card.status == Status::Running
        && let Some(mut run) = tx.open_run(card)?
    {
        end_run(tx, card, &mut run, Outcome::Partial)?;
        tx.event(card, EventKind::Finished, json!({"run": run.id, "outcome": Outcome::Partial}))?;
    }
    Ok(())
}

pub(crate) fn end_run(tx: &Tx, card: &mut Card, run: &mut Stored<Run>, outcome: Outcome) -> Result<()> {
    (run.finished_at, run.outcome) = (Some(tx.now), Some(outcome));
    if run.lane.is_none() {
        run.slot_until = None;
    }
    if run.pooled && matches!(outcome, Outcome::Partial | Outcome::Lost | Outcome::TimedOut) {
        card.assignee = None;
    }
    tx.update(run)
}

/// Ends a run that reached no verdict, and retries or parks its card.
pub(crate) fn fail(tx: &Tx, run: &mut Stored<Run>, outcome: Outcome, error: String) -> Result<()> {
    let (tx, mut card) = (&tx.as_board(), tx.any_card(&run.card_id)?);
    run.error = Some(error.clone());
    end_run(tx, &mut card, run, outcome)?;
    let kind = outcome.as_str().parse().unwrap_or(EventKind::Reclaimed);
    tx.event(
        &card,
        kind,
        json!({"run": run.id, "outcome": outcome, "exit_code": run.exit_code, "error": error}),
    )?;

    if outcome.payer() == Some(Payer::Host) {
        incidents::check_host(tx, &error)?;
    }
    let host_failures = tx.value(
        &format!(
            "SELECT count(*) FROM runs WHERE card_id = $1 AND {} AND finished_at > $2",
            incidents::BY_HOST
        ),
        params![card.id, tx.now - tx.settings.infra_failures.undo_budget.window],
    )?;
    match ending::after_failure(&mut card, outcome, host_failures.unwrap_or(0), tx.now, tx.settings) {
        Next::Retry(retry_at) => enter(tx, &mut card, Stage::Queue { retry_at }),
        Next::Park => {
            enter(
                tx,
                &mut card,
                Stage::Blocked { kind: BlockKind::Breaker, reason: Some(error), question: None },
            )?;
            tx.event(
                &card,
                EventKind::GaveUp,
                json!({"run": run.id, "outcome": outcome, "failures": card.failures}),
            )
        }
    }
}

fn ask_for_runs(tx: &Tx, card: &mut Stored<Card>) -> Result<()> {
    let (tx, language) = (&tx.as_board(), tx.settings.language);
    let why = say!(language, "runs-spent-why", runs = card.run_allowance(tx.settings));
    let question = Question {
        need: say!(language, "runs-spent-need"),
        why: Some(why.clone()),
        how_to_reply: Some(say!(language, "runs-spent-reply", more = tx.settings.kanban.max_runs)),
        reply_words: MORE_RUNS.map(str::to_owned).into(),
        ..Question::default()
    };
    enter(
        tx,
        card,
        Stage::Blocked { kind: BlockKind::Budget, reason: Some(why.clone()), question: Some(question) },
    )?;
    tx.event(card, EventKind::Blocked, json!({"kind": BlockKind::Budget, "reason": why}))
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
