//! Routines. Each due time is recorded once, as run or skipped.

use andon_core::authority::{Caller, Credential};
use andon_core::board::DEFAULT_BOARD;
use andon_core::request::{
    AddRoutine, ListRoutines, OKAY, Okay, RemoveRoutine, Route, RoutineList, RunPipeline,
};
use andon_core::routine::{Occurrence, Routine};
use andon_core::{Error, Result, Time, limits, say, text};

use super::pipelines;
use crate::attention::outbox;
use crate::auth;
use crate::db::Stored;
use crate::tx::Tx;

/// How many due times each routine remembers.
const HISTORY: i64 = 1_000;
const SHOWN: i64 = 20;

pub(super) fn add(tx: &Tx, caller: &Caller, request: AddRoutine) -> Result<RoutineList> {
    caller.must_be_person("add a routine")?;
    let AddRoutine { name, cron, time_zone, pipeline } = request;
    let (name, owner) = (limits::name("routine", &name)?, caller.name().to_owned());
    let pipeline = RunPipeline { dry_run: false, idempotency_key: None, ..pipeline };
    pipelines::run(tx, caller, RunPipeline { dry_run: true, ..pipeline.clone() })?;
    let mut routine =
        Routine { name, cron, time_zone, pipeline, owner, next_at: None, last_cards: Vec::new(), skips: 0 };
    // If the clock has been set back, the due times already recorded must not come again.
    let last =
        tx.value::<Time>("SELECT max(due_at) FROM occurrences WHERE routine = $1", params![routine.name])?;
    let first = routine.schedule(tx.settings)?.after(last.map_or(tx.now, |last| last.max(tx.now)));
    routine.next_at =
        Some(first.ok_or_else(|| {
            Error::invalid("that schedule never comes due").hint("Check its day and month.")
        })?);
    match tx.load::<Routine>("WHERE name = $1", params![routine.name])? {
        Some(mut old) => {
            own(tx, caller, &old)?;
            *old = Routine { last_cards: old.last_cards.clone(), ..routine.clone() };
            tx.update(&mut old)?;
        }
        None => tx.insert(&routine)?,
    }
    tx.announce();
    Ok(RoutineList { routines: vec![routine], occurrences: Vec::new() })
}

fn own(tx: &Tx, caller: &Caller, routine: &Routine) -> Result<()> {
    if routine.owner == caller.name() {
        Ok(())
    } else {
        caller.must_be_keeper("change another person's routine", tx.settings)
    }
}

pub(super) fn list(tx: &Tx, caller: &Caller, _: ListRoutines) -> Result<RoutineList> {
    caller.must_be_person("manage routines")?;
    let (mut routines, mut occurrences) = (tx.all::<Routine>("ORDER BY name", &[])?, Vec::new());
    routines.retain(|routine| own(tx, caller, routine).is_ok());
    for routine in &routines {
        occurrences.extend(
            tx.all("WHERE routine = $1 ORDER BY due_at DESC LIMIT $2", params![routine.name, SHOWN])?,
        );
    }
    Ok(RoutineList { routines, occurrences })
}

pub(super) fn remove(tx: &Tx, caller: &Caller, request: RemoveRoutine) -> Result<Okay> {
    let names =
        Vec::from_iter(list(tx, caller, ListRoutines {})?.routines.into_iter().map(|routine| routine.name));
    let name = text::fold(request.name.trim());
    if !names.contains(&name) {
        return Err(Error::unknown("routine", &request.name, names));
    }
    tx.execute("DELETE FROM routines WHERE name = $1", params![name]).map(|_| OKAY)
}

pub(crate) fn fire_due(tx: &Tx) -> Result<()> {
    for mut routine in
        tx.all_sound::<Routine>("WHERE next_at <= $1", params![tx.now])?.0.into_iter().map(Stored::new)
    {
        catch_up(tx, &mut routine)?;
        tx.update(&mut routine)?;
        let sql = "DELETE FROM occurrences WHERE routine = $1
                   AND due_at < (SELECT due_at FROM occurrences WHERE routine = $1 ORDER BY due_at DESC LIMIT 1 OFFSET $2)";
        tx.execute(sql, params![routine.name, HISTORY - 1])?;
    }
    Ok(())
}

/// Of the due times that have passed, only the last may run, so downtime ends in no stampede.
fn catch_up(tx: &Tx, routine: &mut Routine) -> Result<()> {
    let (language, schedule, skips_before) =
        (tx.settings.language, routine.schedule(tx.settings).ok(), routine.skips);
    let (mut skips, mut last_reason) = (skips_before, String::new());
    while let Some(due_at) = routine.next_at.filter(|at| *at <= tx.now) {
        routine.next_at = schedule.as_ref().and_then(|schedule| schedule.after(due_at));
        let is_missed = routine.next_at.is_some_and(|next| next <= tx.now);
        let result = if is_missed { Err(say!(language, "routine-missed")) } else { fire(tx, routine)? };
        routine.skips = if result.is_ok() { 0 } else { routine.skips + 1 };
        skips = skips.max(routine.skips);
        result.as_ref().err().inspect(|reason| last_reason.clone_from(reason));
        record(tx, routine, due_at, result)?;
    }
    // At the second skip in a row, and each time that their number has doubled.
    if skips >= 2 && skips.ilog2() > skips_before.max(1).ilog2() {
        outbox::alert(
            tx,
            &routine.owner,
            &say!(language, "routine-skipped", name = &routine.name, count = skips, reason = last_reason),
        )?;
    }
    Ok(())
}

fn record(tx: &Tx, routine: &Routine, due_at: Time, result: Result<String, String>) -> Result<()> {
    tx.insert(&Occurrence {
        routine: routine.name.clone(),
        due_at,
        ran: result.is_ok(),
        detail: result.unwrap_or_else(|reason| reason),
    })
}

/// Files the routine's cards and gives their ids, or else the reason for skipping.
fn fire(tx: &Tx, routine: &mut Routine) -> Result<Result<String, String>> {
    let language = tx.settings.language;
    for id in &routine.last_cards {
        if tx
            .value::<String>(
                "SELECT id FROM cards WHERE id = $1 AND status NOT IN ('done', 'archived')",
                params![id],
            )?
            .is_some()
        {
            return Ok(Err(say!(language, "routine-open", id = id)));
        }
    }
    let filed = tx.attempt(|| {
        let caller =
            auth::identify(tx, &Credential::Local(Some(routine.owner.clone())), Route::RunPipeline)?.caller;
        if !tx.board(&caller, routine.pipeline.board.as_deref().unwrap_or(DEFAULT_BOARD))?.is_active() {
            return Err(Error::conflict(say!(language, "routine-suspended")));
        }
        pipelines::run(tx, &caller, routine.pipeline.clone())
    })?;
    Ok(filed.map_err(|refusal| refusal.message).map(|run| {
        routine.last_cards = run.cards.into_values().collect();
        routine.last_cards.join(" ")
    }))
}
