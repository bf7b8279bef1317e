//! What happens when a time comes. Each deadline has an index, so the cost follows what is due.
//!
//! The coordinator sweeps when one is due. So does every claim, which lets a board work without it.

use andon_core::card::{Card, Status};
use andon_core::history::EventKind;
use andon_core::run::{Outcome, Run};
use andon_core::{Period, Result, Time};
use serde_json::json;

use crate::attention::incidents;
use crate::db::{Memo, Stored};
use crate::flow::{self, QUEUE};
use crate::ops::routines;
use crate::tx::Tx;

/// Every timer that the store keeps.
const TIMERS: &str = "
    SELECT min(lease_until) AS at FROM runs WHERE finished_at IS NULL AND lease_until > $1
    UNION ALL SELECT min(slot_until) FROM runs WHERE slot_until > $1
    UNION ALL SELECT min(next_at) FROM routines WHERE next_at > $1
    UNION ALL SELECT min(retry_at) FROM cards WHERE retry_at > $1
    UNION ALL SELECT min(scheduled_for) FROM cards WHERE scheduled_for > $1 AND archived_from IS NULL";

/// The first deadline later than `after`, which may itself be in the past.
pub(crate) fn next(tx: &Tx, after: Time) -> Result<Option<Time>> {
    tx.value(&format!("SELECT min(at) FROM ({TIMERS}) AS timers"), params![after])
}

/// Like [`sweep`], but the requests of one commit share a look at the timers. A deadline that one of
/// them sets is for the next commit to see.
pub(crate) fn sweep_once(tx: &Tx) -> Result<()> {
    // It names no table, so that no write makes the commit look again.
    const FIRST: Memo<Option<Time>> = Memo::new("first deadline", &[]);
    let mut first = tx.recalled(&FIRST, "").map_or_else(|| first_deadline(tx), Ok)?;
    if first.is_some_and(|at| at <= tx.now) {
        act_on_due(tx)?;
        first = first_deadline(tx)?;
    }
    tx.remember(&FIRST, "", first);
    Ok(())
}

/// Acts on every deadline that has passed, and gives the number of runs that it ended.
pub(crate) fn sweep(tx: &Tx) -> Result<i64> {
    if first_deadline(tx)?.is_some_and(|at| at <= tx.now) { act_on_due(tx) } else { Ok(0) }
}

fn first_deadline(tx: &Tx) -> Result<Option<Time>> {
    next(tx, Time(i64::MIN))
}

fn act_on_due(tx: &Tx) -> Result<i64> {
    let tx = &tx.as_board();
    let expired = expire_leases(tx)?;
    wake_scheduled(tx)?;
    routines::fire_due(tx)?;
    let freed = tx.execute("UPDATE runs SET slot_until = NULL WHERE slot_until <= $1", params![tx.now])?;
    let retried = tx.execute(
        "UPDATE cards SET status_since = retry_at, retry_at = NULL WHERE retry_at <= $1",
        params![tx.now],
    )?;
    if freed + retried > 0 {
        tx.announce();
    }
    Ok(expired)
}

fn expire_leases(tx: &Tx) -> Result<i64> {
    let (runs, _) =
        tx.all_sound::<Run>("WHERE finished_at IS NULL AND lease_until <= $1", params![tx.now])?;
    act_on_each(tx, &runs, |run| expire(tx, run))
}

/// Counts those that it could act on. One that fails is an incident, and holds up no other.
fn act_on_each<T: Clone>(
    tx: &Tx,
    due: &[T],
    act: impl Fn(&mut Stored<T>) -> Result<()> + Copy,
) -> Result<i64> {
    if due.is_empty() {
        return Ok(0);
    }
    // All at once first, since a savepoint for each would double the time.
    match tx.attempt(|| due.iter().try_for_each(|one| act(&mut Stored::new(one.clone()))))? {
        Ok(()) => Ok(due.len() as i64),
        Err(fault) if due.len() == 1 => incidents::damaged(tx, &fault).map(|()| 0),
        Err(_) => due.chunks(due.len().div_ceil(2)).map(|half| act_on_each(tx, half, act)).sum(),
    }
}

pub(crate) fn expire(tx: &Tx, run: &mut Stored<Run>) -> Result<()> {
    let outcome = run.lapse();
    let error = match outcome {
        Outcome::TimedOut => format!("The run passed its limit of {}.", run.deadline - run.claimed_at),
        _ => format!("The lease of {} ran out with no heartbeat.", Period::seconds(run.lease_seconds)),
    };
    flow::fail(tx, run, outcome, error, None)
}

fn wake_scheduled(tx: &Tx) -> Result<()> {
    let (due, _) =
        tx.all_sound::<Card>("WHERE scheduled_for <= $1 AND archived_from IS NULL", params![tx.now])?;
    let wake = |card: &mut Stored<Card>| {
        flow::enter(tx, card, QUEUE)?;
        tx.event(card, EventKind::Promoted, json!({"from": Status::Scheduled, "to": card.status}))
    };
    act_on_each(tx, &due, wake).map(drop)
}
