//! Drafts, and planning. Planning is a run of the orchestrator agent: Andon calls no model itself.

use andon_core::authority::{self, Caller, RunScope};
use andon_core::card::{Card, Status};
use andon_core::history::EventKind;
use andon_core::member::DISPATCH;
use andon_core::request::{
    self, CardReply, CreateCard, PlannedCard, RequestPlan, RunPipeline, Submit, SubmitPlan,
};
use andon_core::run::{Outcome, Purpose, Run};
use andon_core::{Error, ErrorKind, Result, text};
use serde_json::json;

use super::{edit, finish, links, moves, pipelines};
use crate::db::Stored;
use crate::flow::{self, QUEUE, Stage};
use crate::tx::Tx;

pub(super) fn submit(tx: &Tx, caller: &Caller, request: Submit) -> Result<CardReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "submit")?;
    moves::expect(&card, "submitted", &[Status::Triage])?;
    if !std::mem::take(&mut card.draft) {
        return Err(Error::conflict(format!("{} is not a draft", card.id))
            .hint(format!("To start it: andon promote {}", card.id)));
    }
    let is_planned = card.next_run(tx.settings).is_some();
    flow::enter(tx, &mut card, if is_planned { Stage::Triage } else { QUEUE })?;
    tx.event(&card, EventKind::Submitted, json!({"to": card.status}))?;
    Ok(CardReply::new(card.into_inner()))
}

pub(super) fn request_plan(tx: &Tx, caller: &Caller, request: RequestPlan) -> Result<CardReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "plan")?;
    moves::expect(&card, "planned", &[Status::Triage])?;
    if tx.open_ask(&card)?.is_some() {
        return Err(Error::conflict(format!("{} waits for an answer", card.id))
            .hint(format!("Answer it: andon answer {} TEXT", card.id)));
    }
    let planner = tx.settings.kanban.orchestrator_profile.as_ref().ok_or_else(|| {
        Error::conflict("no agent is set to do the planning")
            .hint("Name one as kanban.orchestrator_profile in andon.toml.")
    })?;
    card.step = if request.decompose { Purpose::Decompose } else { Purpose::Specify };
    flow::enter(tx, &mut card, QUEUE)?;
    tx.event(&card, EventKind::PlanRequested, json!({"step": card.step}))?;
    Ok(CardReply {
        message: format!("{} is with {} to {}.", card.id, tx.member(planner)?.name, card.step),
        card: card.into_inner(),
    })
}

pub(super) fn submit_plan(tx: &Tx, caller: &Caller, plan: SubmitPlan) -> Result<CardReply> {
    let mut card = tx.card(caller, &plan.id)?;
    let mut run = finish::live_run(tx, caller, &card, plan.run_id, json!({"report": "plan"}))?;
    let SubmitPlan { title, body, assignee, cards, .. } = plan;
    let (title, body) = (text::filled(title), text::filled(body));
    match run.purpose {
        Purpose::Work | Purpose::Review => {
            return Err(Error::conflict(format!("this run of {} is not for planning", card.id))
                .hint("Close it with `andon finish`."));
        }
        Purpose::Specify if !cards.is_empty() => {
            return Err(Error::invalid("this run is to specify, not to split").hint("Leave out `cards`."));
        }
        _ if cards.is_empty() && body.is_none() => {
            return Err(Error::invalid("the plan is empty").hint("Give a body, or cards."));
        }
        _ => {}
    }
    let planner = planner(tx, &card, &run)?;
    // A person allowed the card as it was written, and has not seen the plan.
    card.ship_now = false;
    let was = json!({"title": card.title, "body": card.body});
    let children = if cards.is_empty() { Vec::new() } else { split(tx, &planner, &mut card, cards)? };
    card.title = title.unwrap_or(card.title.clone());
    card.body = body.or(card.body.take());
    card.check_limits()?;
    if card.assignee.is_none() {
        let fits = authority::lack(&card, &planner.member, &tx.board_of(&card)?, tx.settings).is_none();
        let sums_up = (fits && !children.is_empty()).then(|| run.agent_name.clone());
        edit::give(tx, &planner, &mut card, routed(tx, assignee)?.or(sums_up))?;
    }

    let kind = if children.is_empty() { EventKind::Specified } else { EventKind::Decomposed };
    run.summary = Some(if children.is_empty() {
        "Specified.".into()
    } else {
        format!("Split into {}.", children.join(", "))
    });
    flow::end_run(tx, &mut card, &mut run, Outcome::Done)?;
    flow::quota::got_through(tx, &run)?;
    (card.step, card.failures) = (Purpose::Work, 0);
    flow::enter(tx, &mut card, QUEUE)?;
    tx.event(&card, kind, json!({"run": run.id, "cards": children, "was": was}))?;
    Ok(CardReply::new(card.into_inner()))
}

/// A plan has the authority of its run, whoever sends it, so its parts descend from that run's card.
/// For this one plan, the orchestrator may give cards to any agent.
fn planner(tx: &Tx, card: &Card, run: &Run) -> Result<Caller> {
    let mut member = tx.member(&run.agent_name)?;
    member.capabilities.push(DISPATCH.to_owned());
    let scope = RunScope { id: run.id, card_id: card.id.clone(), board: card.board_slug.clone() };
    Ok(Caller { member, is_keeper: false, is_local: false, run: Some(scope) })
}

/// With a `default_assignee`, a name that is not on the roster goes to that agent.
fn routed(tx: &Tx, name: Option<String>) -> Result<Option<String>> {
    let Some(name) = text::filled(name) else { return Ok(None) };
    Ok(Some(match (tx.member(&name), &tx.settings.kanban.default_assignee) {
        (Err(error), _) if error.kind != ErrorKind::NotFound => return Err(error),
        (Err(_), Some(default)) => default.0.clone(),
        _ => name,
    }))
}

/// The parts wait for whatever the card waits for, and the card for all of them.
fn split(tx: &Tx, planner: &Caller, card: &mut Stored<Card>, parts: Vec<PlannedCard>) -> Result<Vec<String>> {
    let deps: Vec<String> =
        tx.query("SELECT parent FROM links WHERE child = $1 AND waived = 0", params![card.id])?;
    let stage = |(index, part): (usize, PlannedCard)| {
        Ok(request::Stage {
            id: part.id.unwrap_or_else(|| (index + 1).to_string()),
            after: part.after,
            card: CreateCard {
                title: part.title,
                body: part.body,
                assignee: routed(tx, part.assignee)?,
                deps: deps.clone(),
                priority: card.priority,
                repo: card.repo.clone(),
                tenant: card.tenant.clone(),
                project: card.project_slug.clone(),
                feature: card.feature_slug.clone(),
                ..CreateCard::default()
            },
            ..Default::default()
        })
    };
    let stages = parts.into_iter().enumerate().map(stage).collect::<Result<_>>()?;
    let pipeline = RunPipeline {
        name: "plan".into(),
        board: Some(card.board_slug.clone()),
        stages,
        ..RunPipeline::default()
    };
    let filed = pipelines::run(tx, planner, pipeline)?;
    for id in filed.cards.values() {
        links::add(tx, card, &*tx.any_card(id)?)?;
    }
    card.graph.get_or_insert(filed.run);
    Ok(filed.cards.into_values().collect())
}
