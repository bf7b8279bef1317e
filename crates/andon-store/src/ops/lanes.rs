//! What a lane tells the board: that it is there, that a worker is alive, and how it ended.

use andon_core::authority::Caller;
use andon_core::card::BlockKind;
use andon_core::request::{LaneBeat, OKAY, Okay, RenewRun, ReportExit, RunReply, ShowRun, Usage};
use andon_core::run::{Outcome, Run};
use andon_core::{Error, Period, Result, limits, text};

use super::{finish, logs};
use crate::db::Stored;
use crate::tx::Tx;
use crate::{deadlines, disk, flow};

/// A probe that lasts this long was not turned away, even if its runtime reports no tokens.
const PROBE_PASSES_AFTER: Period = Period::minutes(5);
const MOST_AGENTS: i64 = 10_000;

pub(super) fn beat(tx: &Tx, caller: &Caller, request: LaneBeat) -> Result<Okay> {
    limits::required("lane's name", &request.name, limits::LABEL)?;
    limits::within("the number of a lane's agents", Some(request.agents.len() as i64), 0, MOST_AGENTS)?;
    let agents = request.agents.iter().map(|name| tx.member(name)).collect::<Result<Vec<_>>>()?;
    if let Some(agent) = agents.iter().find(|agent| !caller.may_claim_for(agent)) {
        return Err(Error::forbidden(format!("{} can't run cards for {}", caller.name(), agent.name))
            .hint("Give the lane that agent's token, or one with the dispatch capability."));
    }
    let agents = Vec::from_iter(agents.into_iter().map(|agent| agent.name));
    let sql = "SELECT agents FROM lanes WHERE name = $1 AND member = $2";
    if tx.value::<Vec<String>>(sql, params![request.name, caller.name()])?.unwrap_or_default() != agents {
        tx.announce();
    }
    // A lane that was killed stays in view for an hour.
    let sql = "DELETE FROM lanes WHERE (name = $1 AND member = $2) OR seen_at < $3";
    tx.execute(sql, params![request.name, caller.name(), tx.now - Period::hours(1)])?;
    if agents.is_empty() {
        return Ok(OKAY);
    }
    tx.execute(
        "INSERT INTO lanes VALUES ($1, $2, $3, $4, $5)",
        params![request.name, caller.name(), agents, tx.now, request.low_disk],
    )?;
    if request.low_disk {
        disk::tell_of_lane(tx, caller.name(), &request.name)?;
    }
    Ok(OKAY)
}

pub(super) fn show_run(tx: &Tx, caller: &Caller, request: ShowRun) -> Result<RunReply> {
    Ok(RunReply { run: visible_run(tx, caller, request.run_id)?.into_inner() })
}

pub(super) fn renew(tx: &Tx, caller: &Caller, request: RenewRun) -> Result<RunReply> {
    let mut run = supervised_run(tx, caller, request.run_id)?;
    logs::append(tx, &run.card_id, &request.output)?;
    record(&mut run, request.usage)?;
    if run.slot_until.is_some() {
        run.renew(tx.now);
    }
    tx.update(&mut run)?;
    if run.finished_at.is_none() && tx.now - run.claimed_at >= PROBE_PASSES_AFTER {
        flow::quota::got_through(tx, &run)?;
    }
    finish::took_usage(tx, &mut run)?;
    Ok(RunReply { run: run.into_inner() })
}

pub(super) fn report_exit(tx: &Tx, caller: &Caller, request: ReportExit) -> Result<RunReply> {
    let mut run = supervised_run(tx, caller, request.run_id)?;
    if run.slot_until.is_none() && run.finished_at.is_some() && run.exit_code == request.exit_code {
        return Ok(RunReply { run: run.into_inner() });
    }
    logs::append(tx, &run.card_id, &request.output)?;
    record(&mut run, request.usage)?;
    (run.slot_until, run.exit_code) = (None, request.exit_code);
    let last_output = text::tail(request.last_output.trim(), limits::OUTPUT_TAIL);
    if run.finished_at.is_none() {
        let outcome = request.outcome.filter(|outcome| outcome.payer().is_some()).unwrap_or(Outcome::Crashed);
        let crashed = matches!(outcome, Outcome::Crashed | Outcome::SpawnFailed);
        let outcome = if crashed && tx.settings.infra_failures.blames_the_host(last_output) {
            Outcome::HostFailed
        } else {
            outcome
        };
        let cause = text::clip(request.error.as_deref().unwrap_or(outcome.as_str()), limits::COMMENT);
        flow::fail(tx, &mut run, outcome, with_output(&cause, last_output), request.reset_at)?;
    } else if run.outcome == Some(Outcome::TimedOut) {
        add_output(tx, &mut run, last_output)?;
    }
    tx.update(&mut run)?;
    tx.announce();
    Ok(RunReply { run: run.into_inner() })
}

fn record(run: &mut Run, usage: Usage) -> Result<()> {
    limits::optional("session", &usage.session, limits::LABEL)?;
    // A subscription reports a cost of zero, which says nothing of what was used.
    run.cost_usd = usage.cost_usd.filter(|cost| cost.0 > 0).max(run.cost_usd);
    run.session = usage.session.or(run.session.take());
    finish::count(run, usage.tokens, usage.turns)
}

fn with_output(cause: &str, output: &str) -> String {
    let label = if output.is_empty() { "" } else { " Its last output:\n" };
    logs::storable(&format!("{cause}{label}{output}"))
}

/// A run that timed out was ended by the board, before its last output was known.
fn add_output(tx: &Tx, run: &mut Run, output: &str) -> Result<()> {
    let mut card = tx.any_card(&run.card_id)?;
    let is_parked_by_it = card.block_kind == Some(BlockKind::Breaker) && card.block_reason == run.error;
    run.error = run.error.as_deref().map(|cause| with_output(cause, output));
    if is_parked_by_it {
        card.block_reason = run.error.clone();
    }
    tx.save(&mut card)
}

fn visible_run(tx: &Tx, caller: &Caller, id: i64) -> Result<Stored<Run>> {
    let no_run = || Error::not_found(format!("there is no run {id}"));
    let run: Stored<Run> = tx.load("WHERE id = $1", params![id])?.ok_or_else(no_run)?;
    tx.must_see_card(caller, &run.card_id, no_run)?;
    Ok(run)
}

/// A lane's run, ended first if its lease has lapsed: not even the lane can bring that back.
fn supervised_run(tx: &Tx, caller: &Caller, id: i64) -> Result<Stored<Run>> {
    let mut run = visible_run(tx, caller, id)?;
    if run.lane.is_none() || !caller.may_claim_for(&tx.member(&run.agent_name)?) {
        return Err(Error::forbidden(format!("{} is not the lane of run {id}", caller.name()))
            .hint("A worker reports with `andon heartbeat` and `andon finish`."));
    }
    if run.finished_at.is_none() && !run.is_live(tx.now) {
        deadlines::expire(tx, &mut run)?;
    }
    Ok(run)
}
