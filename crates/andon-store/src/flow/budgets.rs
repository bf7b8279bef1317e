//! Counting what runs have used against their budgets. A spent budget becomes an ask.

use andon_core::ask::Question;
use andon_core::budget::{Budget, Scope, Spend};
use andon_core::card::{BlockKind, Card, Status};
use andon_core::history::EventKind;
use andon_core::run::{Outcome, Run};
use andon_core::{Period, Result, Time, say};
use serde_json::json;

use super::{QUEUE, end_run, enter};
use crate::db::{Query, Stored};
use crate::tx::Tx;

/// The words that grant more.
const MORE: [&str; 2] = ["more", "mais"];

/// Sums the runs that `query` selects, in groups named by the expression `key`. A run that a
/// provider turned away is not counted as one.
pub(crate) fn spend(tx: &Tx, key: &str, mut query: Query, rest: &str) -> Result<Vec<(String, Spend)>> {
    let now = query.param(&tx.now);
    let sum = |what: &str| format!("CAST(sum({what}) AS BIGINT)");
    let counted = "CASE WHEN outcome IN ('quota', 'unauthorized') THEN 0 ELSE 1 END";
    // A lapsed run was over when its lease ran out, however much later that was noticed.
    let end = format!("coalesce(finished_at, {now})");
    let millis = format!("CASE WHEN lease_until < {end} THEN lease_until ELSE {end} END - claimed_at");
    let unpriced = format!("CASE WHEN cost_usd IS NULL THEN {counted} ELSE 0 END");
    let sums = [counted, &millis, "turns", "tokens", "cost_usd", &unpriced].map(sum).join(", ");
    // Grouping by an expression, and the order of a cross join, keep SQLite to the index of the filter.
    query.and("cards.id = card_id");
    let sql = format!("SELECT {key} || '', {sums} FROM runs CROSS JOIN cards {query} GROUP BY 1 {rest}");
    let spend = |(key, runs, millis, turns, tokens, cost_usd, runs_of_unknown_cost)| {
        (
            key,
            Spend {
                runs,
                seconds: Period(millis).as_seconds(),
                turns,
                tokens,
                cost_usd,
                runs_of_unknown_cost,
            },
        )
    };
    Ok(tx.query(&sql, &query.params)?.into_iter().map(spend).collect())
}

/// The budget of a scope, and what has been spent of it since a person last allowed it. The
/// `live` run counts whenever it began, or one that was under way at a grant would have no limit.
fn account(tx: &Tx, card: &Card, scope: Scope, live: Option<&Run>) -> Result<Option<(Budget, Spend)>> {
    let (settings, mut query) = (tx.settings, Query::default());
    let budget = match scope {
        Scope::Card(id) => {
            let root = query.param(id);
            query.and(format!("card_id IN (SELECT id FROM cards WHERE root = {root} UNION ALL SELECT id FROM cards WHERE id = {root})"));
            of_root(tx, card, id)?
        }
        Scope::Agent(name) => settings
            .agents
            .get(name)
            .and_then(|agent| agent.budget.clone())
            .inspect(|_| _ = query.filter("agent_name = ?", Some(name))),
        Scope::Board(slug) => settings
            .boards
            .get(slug)
            .and_then(|board| board.budget.clone())
            .inspect(|_| _ = query.filter("board_slug = ?", Some(slug))),
        Scope::Provider(_) => None,
    };
    let Some(budget) = budget else { return Ok(None) };
    let window = (!matches!(scope, Scope::Card(_))).then(|| tx.now - settings.kanban.budget_window);
    if let Some(since) = window {
        // It only lets the databases skip the older runs. PostgreSQL needs both ends for that.
        let earliest = live.map_or(since, |run| run.claimed_at.min(since));
        query.filter("claimed_at >= ?", Some(&earliest)).filter("claimed_at < ?", Some(&i64::MAX));
    }
    let granted: Option<i64> =
        tx.value("SELECT after_run FROM grants WHERE scope = $1", params![scope.key()])?;
    let (since, granted) = (query.param(&window.unwrap_or(Time(0))), query.param(&granted.unwrap_or(0)));
    let live = query.param(&live.map_or(0, |run| run.id));
    query
        .and(format!("(claimed_at > {since} AND runs.id > {granted} OR runs.id = {live})"))
        .and("lease_seconds > 0");
    Ok(Some((
        budget,
        spend(tx, "CAST('' AS TEXT)", query, "")?.pop().map(|(_, spend)| spend).unwrap_or_default(),
    )))
}

/// The cards that runs file share their root's contract, and its allowance of runs too.
fn of_root(tx: &Tx, card: &Card, root: &str) -> Result<Option<Budget>> {
    let own = |card: &Card| card.contract.as_ref().and_then(|contract| contract.budget.clone());
    if card.id == root {
        return Ok(own(card));
    }
    let root: Card = tx.one("WHERE id = $1", params![root])?.unwrap_or_default();
    let (budget, runs) =
        (own(&root).unwrap_or_default(), u32::try_from(root.run_allowance(tx.settings)).ok());
    Ok(Some(Budget { wakes: budget.wakes.into_iter().chain(runs).min(), ..budget }))
}

/// The first budget that a run of `agent` on the card would overdraw: its scope's key, and why.
pub(crate) fn exhausted(
    tx: &Tx,
    card: &Card,
    agent: &str,
    starting: bool,
) -> Result<Option<(String, String)>> {
    first_reached(tx, card, agent, starting, None)
}

/// Why a run that is under way has to stop, if it has reached a budget.
pub(super) fn reached_by(tx: &Tx, card: &Card, run: &Run) -> Result<Option<String>> {
    Ok(first_reached(tx, card, &run.agent_name, false, Some(run))?.map(|(_, why)| why))
}

fn first_reached(
    tx: &Tx,
    card: &Card,
    agent: &str,
    starting: bool,
    live: Option<&Run>,
) -> Result<Option<(String, String)>> {
    for scope in Scope::all(card, agent, tx.settings) {
        let account = account(tx, card, scope, live)?;
        if let Some(why) =
            account.and_then(|(budget, spend)| budget.reached(&spend, starting, scope, tx.settings))
        {
            return Ok(Some((scope.key(), why)));
        }
    }
    Ok(None)
}

/// How long the next run may take.
pub(crate) fn time_for_run(tx: &Tx, card: &Card, agent: &str) -> Result<Period> {
    Scope::all(card, agent, tx.settings).try_fold(card.max_runtime(tx.settings), |least, scope| {
        let left = account(tx, card, scope, None)?.and_then(|(budget, spend)| budget.time_left(&spend));
        Ok(left.map_or(least, |left| left.min(least)))
    })
}

/// The ask of a card that can't have another run. One card asks for a shared budget, and the rest wait for it.
pub(super) fn question(tx: &Tx, card: &mut Card) -> Result<Option<(BlockKind, Question)>> {
    let (settings, language) = (tx.settings, tx.settings.language);
    let ask = |need, why, how| {
        let reply_words = MORE.map(str::to_owned).into();
        Ok(Some((
            BlockKind::Budget,
            Question { need, why: Some(why), how_to_reply: Some(how), reply_words, ..Question::default() },
        )))
    };
    if card.runs_are_spent(settings) {
        let why = say!(language, "runs-spent-why", runs = card.run_allowance(settings));
        return ask(
            say!(language, "runs-spent-need"),
            why,
            say!(language, "runs-spent-reply", more = settings.kanban.max_runs),
        );
    }
    match exhausted(tx, card, card.agent_of_step(settings).unwrap_or_default(), true)? {
        Some((scope, why)) if !is_asked_about(tx, card, &scope)? => {
            card.ask_scope = Some(scope);
            ask(say!(language, "budget-need"), why, say!(language, "budget-reply"))
        }
        _ => Ok(None),
    }
}

pub(super) fn is_asked_about(tx: &Tx, card: &Card, scope: &str) -> Result<bool> {
    let sql = "SELECT id FROM cards WHERE ask_scope = $1 AND id <> $2 AND archived_from IS NULL LIMIT 1";
    Ok(tx.value::<String>(sql, params![scope, card.id])?.is_some())
}

/// A person's word allows as much again.
pub(crate) fn grant(tx: &Tx, card: &mut Card) -> Result<()> {
    let Some(scope) = &card.ask_scope else {
        card.max_runs = Some(card.runs_used + tx.settings.kanban.max_runs);
        return Ok(());
    };
    let last_run = tx.value::<i64>("SELECT max(id) FROM runs", &[])?.unwrap_or(0);
    tx.execute(
        "INSERT INTO grants VALUES ($1, $2) ON CONFLICT (scope) DO UPDATE SET after_run = $2",
        params![scope, last_run],
    )
    .map(drop)
}

/// Ends a live run that has reached a budget. Even one that reports nothing uses minutes, which
/// other runs may share.
pub(crate) fn enforce(tx: &Tx, run: &mut Stored<Run>) -> Result<()> {
    if run.finished_at.is_some() {
        return Ok(());
    }
    let (tx, mut card) = (&tx.as_board(), tx.any_card(&run.card_id)?);
    let why = reached_by(tx, &card, run)?.filter(|_| card.status == Status::Running);
    why.map_or(Ok(()), |why| stop(tx, &mut card, run, why))
}

/// Reaching a budget is no failure, so the breaker does not count it.
pub(super) fn stop(tx: &Tx, card: &mut Stored<Card>, run: &mut Stored<Run>, why: String) -> Result<()> {
    run.error = Some(why);
    end_run(tx, card, run, Outcome::Budget)?;
    tx.event(card, EventKind::Finished, json!({"run": run.id, "outcome": Outcome::Budget}))?;
    enter(tx, card, QUEUE)
}
