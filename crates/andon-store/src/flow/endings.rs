//! Ending a run, and what follows from one that reached no verdict.

use andon_core::card::{BlockKind, Card, Status};
use andon_core::ending::{self, Next};
use andon_core::history::EventKind;
use andon_core::run::{Outcome, Payer, Run};
use andon_core::{Result, Time};
use serde_json::json;

use super::{Stage, budgets, enter, quota};
use crate::attention::incidents;
use crate::db::Stored;
use crate::desk;
use crate::tx::Tx;

pub(super) fn end_open_run(tx: &Tx, card: &mut Card) -> Result<()> {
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
    desk::save_ended_run(tx, run)
}

/// Ends a run that reached no verdict, and retries or parks its card. `reset_at` is when a
/// provider that is out of quota says that it comes back.
pub(crate) fn fail(
    tx: &Tx,
    run: &mut Stored<Run>,
    outcome: Outcome,
    error: String,
    reset_at: Option<Time>,
) -> Result<()> {
    let (tx, mut card) = (&tx.as_board(), tx.any_card(&run.card_id)?);
    // A run's deadline may be the end of a budget's minutes.
    if outcome == Outcome::TimedOut
        && let Some(why) = budgets::reached_by(tx, &card, run)?
    {
        return budgets::stop(tx, &mut card, run, why);
    }
    run.error = Some(error.clone());
    end_run(tx, &mut card, run, outcome)?;
    let kind = outcome.as_str().parse().unwrap_or(EventKind::Reclaimed);
    tx.event(
        &card,
        kind,
        json!({"run": run.id, "outcome": outcome, "exit_code": run.exit_code, "error": error}),
    )?;

    let next = ending::after_failure(&mut card, outcome, host_failures(tx, run)?, tx.now, tx.settings);
    match outcome {
        Outcome::Unauthorized => return quota::ask_for_credentials(tx, &mut card, run, &error),
        Outcome::Quota => quota::pause(tx, run, &error, reset_at)?,
        _ if outcome.payer() == Some(Payer::Host) => incidents::check_host(tx, &error)?,
        _ => {}
    }
    match next {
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

fn host_failures(tx: &Tx, run: &Run) -> Result<i64> {
    let sql = format!(
        "SELECT count(*) FROM runs WHERE card_id = $1 AND {} AND finished_at > $2",
        incidents::BY_HOST
    );
    Ok(tx
        .value(&sql, params![run.card_id, tx.now - tx.settings.infra_failures.undo_budget.window])?
        .unwrap_or(0))
}
