//! Which run a report is about. One from a run that has ended changes nothing, and is kept as an event.

use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::history::EventKind;
use andon_core::run::{Outcome, Run};
use andon_core::{Error, Result};
use serde_json::Value as Json;

use crate::db::Stored;
use crate::tx::Tx;

/// The run that a report is about: the token's, the named one, or else the caller's latest.
pub(super) fn reporting_run(
    tx: &Tx,
    caller: &Caller,
    card: &Card,
    named: Option<i64>,
) -> Result<Option<Stored<Run>>> {
    let not_yours = || {
        Error::forbidden(format!("{} can't report on {}: the run is not its own", caller.name(), card.id))
            .hint("Claim the card first, or leave a comment.")
    };
    let id = match &caller.run {
        Some(scope) if scope.card_id != card.id || named.is_some_and(|named| named != scope.id) => {
            return Err(not_yours());
        }
        Some(scope) => Some(scope.id),
        None => named,
    };
    let run: Option<Stored<Run>> = match id {
        Some(id) => match tx.open_run(card)? {
            Some(open) if open.id == id => Some(open),
            _ => tx.load("WHERE id = $1 AND card_id = $2", params![id, card.id])?,
        },
        None if caller.is_person() => tx.open_run(card)?,
        None => latest_run(tx, caller, card)?.map_or_else(|| tx.open_run(card), |run| Ok(Some(run)))?,
    };
    match &run {
        Some(run)
            if run.agent_name != caller.name() && !caller.may_claim_for(&tx.member(&run.agent_name)?) =>
        {
            Err(not_yours())
        }
        Some(run) if run.agent_name != caller.name() && caller.would_review_itself(card) => Err(not_yours()),
        _ => Ok(run),
    }
}

fn latest_run(tx: &Tx, caller: &Caller, card: &Card) -> Result<Option<Stored<Run>>> {
    tx.load(
        "WHERE card_id = $1 AND agent_name = $2 ORDER BY id DESC LIMIT 1",
        params![card.id, caller.name()],
    )
}

/// Whether the caller is an agent that may not know that its run on the card was taken from it.
pub(super) fn lost_its_run(tx: &Tx, caller: &Caller, card: &Card) -> Result<bool> {
    let outcome = latest_run(tx, caller, card)?.and_then(|run| run.outcome);
    Ok(!caller.is_person() && matches!(outcome, Some(Outcome::Lost | Outcome::TimedOut | Outcome::Partial)))
}

/// The run, if it is live. If not, `report` is kept as an event.
pub(super) fn live(
    tx: &Tx,
    card: &Card,
    run: Option<Stored<Run>>,
    report: impl FnOnce() -> Json,
) -> Result<Stored<Run>> {
    let id = &card.id;
    match run {
        Some(run) if run.is_live(tx.now) => Ok(run),
        Some(run) => {
            let mut report = report();
            report["run"] = run.id.into();
            tx.keep_event(card, EventKind::LateReport, report);
            let ending = run.outcome.unwrap_or_else(|| run.lapse());
            Err(Error::not_found(format!(
                "run {} of {id} has ended ({ending}), so there is no live run to report on",
                run.id
            ))
            .hint("The report was kept as an event and changed nothing. Stop working on the card."))
        }
        None => Err(Error::not_found(format!("{id} has no such live run"))
            .hint(format!("Claim it first: andon claim --task {id}"))),
    }
}
