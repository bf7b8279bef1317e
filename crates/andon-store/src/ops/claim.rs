//! The only way in which a card starts running. Every limit is checked here, by the same
//! evaluation that `explain` shows.

use andon_core::authority::Caller;
use andon_core::card::{Card, Kind, Status};
use andon_core::condition::{self, Cause};
use andon_core::fleet::Fleet;
use andon_core::history::EventKind;
use andon_core::member::Member;
use andon_core::request::{Claim, Claimed, Reference};
use andon_core::run::{LANE_LEASE, Purpose, Run};
use andon_core::{Error, ErrorKind, Period, Result, limits, text};
use serde_json::json;

use super::{comments, context};
use crate::db::{Column, Query, Stored};
use crate::facts::{self, Case};
use crate::flow::{self, Stage};
use crate::tx::Tx;
use crate::{deadlines, secret};

/// That an agent asked for work is written at most this often, so that polling stays cheap.
const NOTE_ASKING_EVERY: Period = Period::minutes(1);

pub(super) fn claim(tx: &Tx, caller: &Caller, request: Claim) -> Result<Option<Claimed>> {
    let lease = lease(tx, &request)?;
    deadlines::sweep(tx)?;
    let fleet = facts::fleet(tx)?;
    let takers = Takers::find(tx, caller, &fleet, &request)?;
    if request.lane.is_none() {
        takers.pool.iter().try_for_each(|agent| note_asking(tx, agent))?;
    }
    let found = match &request.task_id {
        Some(id) => Some(named(tx, &fleet, &takers, tx.card(caller, id)?.into_inner())?),
        None => next(tx, caller, &fleet, &takers, request.board.as_deref())?,
    };
    found.map(|(card, taker)| start(&tx.acting(&taker.name), card, taker, lease, request)).transpose()
}

fn lease(tx: &Tx, request: &Claim) -> Result<Period> {
    let default = if request.lane.is_some() { LANE_LEASE } else { tx.settings.kanban.lease };
    Ok(requested_lease(tx, request.lease_seconds, request.lease_minutes)?.unwrap_or(default))
}

pub(super) fn requested_lease(tx: &Tx, seconds: Option<i64>, minutes: Option<i64>) -> Result<Option<Period>> {
    limits::within("the lease in seconds", seconds, 1, 86_400)?;
    limits::within("the lease in minutes", minutes, 1, 1_440)?;
    let asked = seconds.map(Period::seconds).or(minutes.map(Period::minutes));
    Ok(asked.map(|lease| lease.min(tx.settings.kanban.dispatch_stale_timeout_seconds)))
}

/// The members that a claim is made for.
struct Takers<'a> {
    /// Those whose own cards may be taken.
    agents: Vec<&'a Member>,
    /// Those who may be given a card that has no assignee.
    pool: Vec<&'a Member>,
    /// The caller, if it claims as a lane.
    lane: Option<&'a Caller>,
}

impl<'a> Takers<'a> {
    fn find(tx: &Tx, caller: &'a Caller, fleet: &'a Fleet, request: &Claim) -> Result<Self> {
        let named = request.agent.as_deref().map(|name| tx.member(name)).transpose()?;
        if caller.run.is_some() || named.as_ref().is_some_and(|agent| !caller.may_claim_for(agent)) {
            return Err(Error::forbidden(format!("{} can't make this claim", caller.name()))
                .hint("An agent claims its own cards, with its own token rather than a run's."));
        }
        let lane = request.lane.as_ref().map(|name| {
            let lane = fleet.lanes.iter().find(|lane| lane.name == *name);
            lane.ok_or_else(|| {
                Error::conflict(format!("the lane {} has not announced itself", text::clip(name, 80)))
            })
        });
        let lane = lane.transpose()?;
        let runtime = request.runtime.as_deref().map(|runtime| known_runtime(fleet, runtime)).transpose()?;
        let is_open_ended = named.is_none() && lane.is_none() && runtime.is_none();
        let agents: Vec<&Member> = (fleet.members.iter())
            .filter(|agent| caller.may_claim_for(agent))
            .filter(|agent| named.as_ref().is_none_or(|named| named.name == agent.name))
            .filter(|agent| lane.is_none_or(|lane| lane.agents.contains(&agent.name)))
            .filter(|agent| named.is_some() || runtime.is_none() || agent.runtime == runtime)
            .filter(|agent| {
                !is_open_ended
                    || caller.is_person()
                    || request.task_id.is_some()
                    || agent.name == caller.name()
            })
            .collect();
        let pool = match lane {
            Some(_) => Vec::new(),
            None if is_open_ended => vec![&caller.member],
            None => agents.clone(),
        };
        Ok(Self { agents, pool, lane: lane.map(|_| caller) })
    }

    fn of(&self, tx: &Tx, card: &Card) -> Vec<&'a Member> {
        match card.next_run(tx.settings).map_or(card.assignee.as_deref(), |(_, agent)| agent) {
            Some(name) => self.agents.iter().copied().filter(|agent| agent.name == name).collect(),
            None => self.pool.clone(),
        }
    }
}

fn known_runtime(fleet: &Fleet, typed: &str) -> Result<String> {
    let known = std::collections::BTreeSet::from_iter(
        fleet.members.iter().filter_map(|member| member.runtime.as_ref()),
    );
    let runtime = text::fold(typed.trim());
    if known.contains(&runtime) { Ok(runtime) } else { Err(Error::unknown("runtime", typed, known)) }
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
        && !takers.lane.is_some_and(|lane| lane.vouches_for(taker))
    {
        let error = Error::forbidden(format!("{} has checks, so only a lane can claim it", card.id))
            .hint("Run `andon serve`, or `andon lane` with the token of a person or of a dispatcher.");
        return Ok(Some(Refusal { error, holds_the_agent: false, over_budget: false }));
    }
    let case = Case::load(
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
    if card.gate {
        return Err(flow::gates::only_by_decision(&card));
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

/// The cards that wait for one kind of run by one agent.
#[derive(Clone, Copy)]
enum Line<'a> {
    /// With no agent, the pool.
    Work(Option<&'a str>),
    Review(&'a str),
    Planning,
}

/// A line, and the first card in it that has not been looked at.
struct Head<'a> {
    line: Line<'a>,
    place: i64,
    card_id: String,
}

fn lines<'a>(tx: &Tx, takers: &Takers<'a>) -> Result<Vec<Line<'a>>> {
    let agents = || takers.agents.iter().filter(|agent| !agent.human).map(|agent| agent.name.as_str());
    let any_reviews =
        tx.value::<i64>("SELECT place FROM cards WHERE status = 'review' LIMIT 1", &[])?.is_some();
    let plans = agents().any(|name| tx.settings.kanban.orchestrator_profile.as_deref() == Some(name));
    let work = agents().map(Some).chain(takers.pool.first().map(|_| None)).map(Line::Work);
    Ok(work
        .chain(agents().filter(|_| any_reviews).map(Line::Review))
        .chain(plans.then_some(Line::Planning))
        .collect())
}

fn next<'a>(
    tx: &Tx,
    caller: &Caller,
    fleet: &Fleet,
    takers: &Takers<'a>,
    board: Option<&str>,
) -> Result<Option<(Card, &'a Member)>> {
    let boards = Vec::from_iter(
        tx.scope(caller, board)?.into_iter().filter(|board| board.is_active()).map(|board| board.slug),
    );
    let mut heads = Vec::new();
    for line in lines(tx, takers)? {
        heads.extend(head(tx, &boards, line, i64::MIN)?);
    }
    while let Some(first) = (0..heads.len()).min_by_key(|index| heads[*index].place) {
        let Head { line, place, card_id } = heads.swap_remove(first);
        let card = match tx.any_card(&card_id) {
            Err(error) if error.kind == ErrorKind::Damaged => None,
            card => Some(card?.into_inner()),
        };
        let mut worth_going_on = card.is_none();
        for (card, taker) in
            card.iter().flat_map(|card| takers.of(tx, card).into_iter().map(move |taker| (card, taker)))
        {
            match refusal(tx, fleet, takers, card, taker)? {
                Some(Refusal { over_budget: true, .. }) => {
                    // It asks for more now, and holds whatever else draws on that budget.
                    flow::enter(tx, &mut Stored::new(card.clone()), flow::QUEUE)?;
                    worth_going_on = true;
                    break;
                }
                Some(refusal) => worth_going_on |= !refusal.holds_the_agent,
                None => return Ok(Some((card.clone(), taker))),
            }
        }
        if worth_going_on {
            heads.extend(head(tx, &boards, line, place)?);
        }
    }
    Ok(None)
}

/// The filters only spare the evaluation cards that it would refuse anyway.
fn head<'a>(tx: &Tx, boards: &[String], line: Line<'a>, after: i64) -> Result<Option<Head<'a>>> {
    let mut query = Query::default();
    match line {
        Line::Work(None) => query.and("status = 'ready' AND assignee IS NULL"),
        Line::Work(agent) => query.filter("status = 'ready' AND assignee = ?", agent),
        Line::Review(agent) => {
            query.filter("status = 'review' AND step = 'review' AND reviewer = ?", Some(agent))
        }
        Line::Planning if tx.settings.kanban.auto_decompose => query.and("status = 'triage' AND draft = 0"),
        Line::Planning => query.and("status = 'triage' AND draft = 0 AND step <> 'work'"),
    };
    query.filter("place > ?", Some(&after)).one_of("board_slug", boards).and("retry_at IS NULL");
    let first = tx
        .query(&format!("SELECT place, id FROM cards {query} ORDER BY place LIMIT 1"), &query.params)?
        .pop();
    Ok(first.map(|(place, card_id)| Head { line, place, card_id }))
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
    flow::enter(tx, &mut card, Stage::Running)?;
    let secret = secret::new()?;
    run.id = tx.insert_numbered(&run, vec![("token_hash", secret::hash(&secret).to_value())])?;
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
