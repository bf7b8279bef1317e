//! The only way in which a card starts running. Every limit is checked here, by the same
//! evaluation that `explain` shows.

mod next;
mod takers;

use andon_core::authority::{self, Caller, Lack};
use andon_core::card::{Card, Kind, Status};
use andon_core::condition::{self, Cause};
use andon_core::fleet::Fleet;
use andon_core::history::EventKind;
use andon_core::member::Member;
use andon_core::request::{Claim, Claimed, Reference};
use andon_core::run::{Purpose, Run};
use andon_core::{Error, Period, Result, limits};
use serde_json::json;

use self::takers::Takers;
use super::{comments, context};
use crate::db::{Column, Stored};
use crate::facts::{self, Case};
use crate::flow::{self, Stage};
use crate::tx::Tx;
use crate::{deadlines, desk, secret};

/// That an agent asked for work is written at most this often, so that polling stays cheap.
const NOTE_ASKING_EVERY: Period = Period::minutes(1);

pub(super) fn claim(tx: &Tx, caller: &Caller, request: Claim) -> Result<Option<Claimed>> {
    let lease = lease(tx, &request)?;
    deadlines::sweep_once(tx)?;
    let fleet = facts::fleet(tx)?;
    let takers = Takers::find(tx, caller, &fleet, &request)?;
    if request.lane.is_none() {
        takers.pool.iter().try_for_each(|agent| note_asking(tx, agent))?;
    }
    let found = match &request.task_id {
        Some(id) => Some(named(tx, &fleet, &takers, tx.card(caller, id)?.into_inner())?),
        None => next::next(tx, caller, &fleet, &takers, request.board.as_deref())?,
    };
    found.map(|(card, taker)| start(&tx.acting(&taker.name), card, taker, lease, request)).transpose()
}

fn lease(tx: &Tx, request: &Claim) -> Result<Period> {
    let kanban = &tx.settings.kanban;
    let default = if request.lane.is_some() { kanban.lane_lease } else { kanban.lease };
    Ok(requested_lease(tx, request.lease_seconds, request.lease_minutes)?.unwrap_or(default))
}

pub(super) fn requested_lease(tx: &Tx, seconds: Option<i64>, minutes: Option<i64>) -> Result<Option<Period>> {
    limits::within("the lease in seconds", seconds, 1, 86_400)?;
    limits::within("the lease in minutes", minutes, 1, 1_440)?;
    let asked = seconds.map(Period::seconds).or(minutes.map(Period::minutes));
    Ok(asked.map(|lease| lease.min(tx.settings.kanban.dispatch_stale_timeout_seconds)))
}

fn note_asking(tx: &Tx, agent: &Member) -> Result<()> {
    if !agent.human && agent.asked_at.is_none_or(|at| tx.now - at >= NOTE_ASKING_EVERY) {
        tx.execute("UPDATE members SET asked_at = $1 WHERE name = $2", params![tx.now, agent.name])?;
    }
    Ok(())
}

/// Why one taker can't start one card.
struct Refusal {
    error: Error,
    holds_the_agent: bool,
    over_budget: bool,
}

/// Evaluates the card as if it were the taker's.
fn refusal(tx: &Tx, fleet: &Fleet, takers: &Takers, card: &Card, taker: &Member) -> Result<Option<Refusal>> {
    if card.status == Status::Ready
        && card.is_checked()
        && !(takers.is_lane && takers.caller.vouches_for(taker))
    {
        let error = Error::forbidden(format!("{} has checks, so only a lane can claim it", card.id))
            .hint("Run `andon serve`, or `andon lane` with the token of a person or of a dispatcher.");
        return Ok(Some(Refusal { error, holds_the_agent: false, over_budget: false }));
    }
    if takers.caller.would_review_itself(card) && takers.caller.name() != taker.name {
        let error = Error::forbidden(format!("{} {}", takers.caller.name(), Lack::Distance))
            .hint("Leave the claim to its reviewer.");
        return Ok(Some(Refusal { error, holds_the_agent: false, over_budget: false }));
    }
    if card.next_run(tx.settings) == Some((Purpose::Work, None))
        && !taker.human
        && let Err(error) = authority::check_pooled_repo(card, &fleet.members, tx.settings)
    {
        return Ok(Some(Refusal { error, holds_the_agent: false, over_budget: false }));
    }
    let case = Case::without_watch(
        tx,
        Card { assignee: card.assignee.clone().or(Some(taker.name.clone())), ..card.clone() },
    )?;
    let facts = case.facts(tx, fleet);
    let causes = condition::causes(&facts);
    let refused = Error::conflict(format!("{} is {}, and can't be claimed", card.id, card.status));
    let error = match causes.iter().find(|cause| cause.refuses_claim()).map(|cause| cause.condition(&facts)) {
        Some(condition) => refused.hint(format!("{} Next: {}", condition.message, condition.fix)),
        None if card.next_run(tx.settings).is_some() => {
            let over = flow::budgets::exhausted(tx, card, &taker.name, true)?;
            return Ok(over.map(|(_, why)| Refusal {
                error: refused.hint(why),
                holds_the_agent: false,
                over_budget: true,
            }));
        }
        None => refused.hint(format!("`andon show {}` has its runs.", card.id)),
    };
    Ok(Some(Refusal {
        error,
        holds_the_agent: causes.iter().any(Cause::holds_the_agent),
        over_budget: false,
    }))
}

fn named<'a>(tx: &Tx, fleet: &Fleet, takers: &Takers<'a>, card: Card) -> Result<(Card, &'a Member)> {
    super::mirror::refuse_change(&card, EventKind::Claimed, &json!({}))?;
    if card.gate {
        return Err(flow::gates::only_by_decision(tx, &card));
    }
    let assignee = card.agent_of_step(tx.settings).unwrap_or("nobody");
    let mut error =
        Error::forbidden(format!("{} is assigned to {assignee}, and this claim is not for it", card.id))
            .hint(format!("Claim it as {assignee}, or have it reassigned."));
    for taker in takers.of(tx, &card) {
        match refusal(tx, fleet, takers, &card, taker)? {
            Some(refusal) => error = refusal.error,
            None => return Ok((card, taker)),
        }
    }
    Err(error)
}

fn start(tx: &Tx, card: Card, taker: &Member, lease: Period, request: Claim) -> Result<Claimed> {
    let mut card = Stored::new(card);
    card.step = card.next_run(tx.settings).map_or(Purpose::Work, |(purpose, _)| purpose);
    let mut run = Run {
        purpose: card.step,
        card_id: card.id.clone(),
        agent_name: taker.name.clone(),
        runtime: taker.runtime.clone(),
        lane: request.lane,
        wakeup_id: request.wakeup.map(Reference::into_text),
        pooled: card.step == Purpose::Work && card.assignee.is_none(),
        claimed_at: tx.now,
        lease_seconds: lease.as_seconds(),
        deadline: tx.now + flow::budgets::time_for_run(tx, &card, &taker.name)?,
        read_to: comments::newest(tx, &card)?,
        ..Run::default()
    };
    limits::optional("wakeup", &run.wakeup_id, limits::LABEL)?;
    run.renew(tx.now);

    if card.step == Purpose::Work {
        card.assignee = Some(taker.name.clone()).filter(|_| !taker.human);
    }
    if card.step == Purpose::Work && card.kind != Kind::Review && !card.builders.contains(&taker.name) {
        card.builders.push(taker.name.clone());
    }
    card.started_at.get_or_insert(tx.now);
    card.runs_used += 1;
    let waited = (tx.now - card.status_since).0;
    flow::enter(tx, &mut card, Stage::Running)?;
    let secret = secret::new()?;
    let hash = secret::hash(&secret);
    desk::add_run(tx, &card, &mut run, vec![("token_hash", hash.to_value()), ("waited", waited.to_value())])?;
    tx.event(&card, EventKind::Claimed, json!({"run": run.id, "runtime": run.runtime, "lane": run.lane}))?;
    let context = run.lane.as_ref().map(|_| context::render(tx, &card)).transpose()?;
    let sql = "SELECT session FROM runs WHERE card_id = $1 AND agent_name = $2 AND purpose = $3 AND session IS NOT NULL ORDER BY id DESC LIMIT 1";
    let (inputs, resume) = match run.lane {
        Some(_) => (
            context::inputs(tx, &card, run.purpose)?,
            tx.value(sql, params![card.id, run.agent_name, run.purpose])?,
        ),
        None => Default::default(),
    };
    Ok(Claimed {
        token: secret::run_token(run.id, &secret),
        card: card.into_inner(),
        run,
        context,
        inputs,
        resume,
    })
}
