//! Changing what a card says, and whom it is with.

use andon_core::authority::Caller;
use andon_core::budget::Scope;
use andon_core::card::{Card, Kind, Status};
use andon_core::history::EventKind;
use andon_core::request::{Assign, CardReply, EditCard};
use andon_core::review::ReviewRule;
use andon_core::run::{Metadata, Purpose};
use andon_core::{Error, Result, limits, text};
use serde_json::json;

use super::{cards, context, finish, gates, review, set, set_name};
use crate::db::{Record, Stored};
use crate::flow::{self, QUEUE};
use crate::tx::Tx;

pub(super) fn edit(tx: &Tx, caller: &Caller, mut request: EditCard) -> Result<CardReply> {
    let mut card = tx.card(caller, &request.id)?;
    if request.if_version.is_some_and(|version| version != card.version) {
        return Err(Error::conflict(format!(
            "{} has changed, and is now at version {}",
            card.id, card.version
        ))
        .hint("Read it again, and repeat your edit if it still applies."));
    }
    caller.may_edit(&card)?;
    let is_hand_off = request.result.is_some() || request.summary.is_some() || request.metadata.is_some();
    mend_hand_off(
        tx,
        caller,
        &mut card,
        request.result.take(),
        request.summary.take(),
        request.metadata.take(),
    )?;
    apply(tx, caller, &mut card, request)?;
    let stored = card.stored();
    if (card.capability(), card.is_coding(), &card.repo)
        != (stored.capability(), stored.is_coding(), &stored.repo)
    {
        check_fit(tx, caller, &card)?;
    }
    let stored = card.stored().clone();
    record(tx, &mut card)?;
    if is_hand_off || (&card.title, &card.body) != (&stored.title, &stored.body) {
        flow::gates::subject_changed(tx, &mut card)?;
    }
    if (stored.max_runs, &stored.contract) != (card.max_runs, &card.contract) {
        // A card that its runs filed may be the one that asks about its budget.
        let rest = "WHERE ask_scope = $1 AND root = $2 AND archived_from IS NULL";
        if let Some(mut asking) = tx.load::<Card>(rest, params![Scope::Card(&card.id).key(), card.id])? {
            flow::enter(tx, &mut asking, QUEUE)?;
            tx.event(&asking, EventKind::Unblocked, json!({"to": asking.status}))?;
        }
    }
    if ends_its_ask(tx, &stored, &card)? {
        flow::enter(tx, &mut card, QUEUE)?;
        tx.event(&card, EventKind::Unblocked, json!({"to": card.status}))?;
    }
    Ok(CardReply::new(card.into_inner()))
}

/// Whether an edit gives a card what the board had asked its owner for: more to spend, or a reviewer.
fn ends_its_ask(tx: &Tx, before: &Card, after: &Card) -> Result<bool> {
    let has_more = before.asks_for_more(tx.settings)
        && (before.max_runs, &before.contract) != (after.max_runs, &after.contract)
        && !after.runs_are_spent(tx.settings);
    let has_reviewer = after.step == Purpose::Review
        && (before.review, &before.reviewer) != (after.review, &after.reviewer)
        && tx.open_ask(after)?.is_none_or(|ask| ask.asked_by.is_none());
    Ok((has_more && after.status == Status::Blocked)
        || (has_reviewer && matches!(after.status, Status::Blocked | Status::Review)))
}

/// Naming a reviewer requires a review. Only a person weakens that, or replaces the reviewer.
pub(super) fn set_review(
    tx: &Tx,
    caller: &Caller,
    card: &mut Card,
    rule: Option<ReviewRule>,
    reviewer: Option<String>,
) -> Result<()> {
    if rule.is_some_and(|rule| rule < card.review) || (reviewer.is_some() && card.reviewer.is_some()) {
        caller.may_decide("weaken the review of", card)?;
    }
    if let Some(weaker) = rule.filter(|rule| *rule < card.review) {
        tx.event(card, EventKind::Waived, json!({"review": card.review, "now": weaker}))?;
    }
    card.review = rule.unwrap_or(card.review);
    if let Some(name) = reviewer {
        card.reviewer =
            text::filled(Some(name)).map(|name| review::able_reviewer(tx, card, &name)).transpose()?;
        card.review = card.review.max(if card.reviewer.is_some() {
            ReviewRule::Required
        } else {
            ReviewRule::Optional
        });
    }
    Ok(())
}

pub(super) fn set_resources(tx: &Tx, card: &mut Card, names: Vec<String>) -> Result<()> {
    let known = &tx.settings.resources;
    card.resources =
        names.iter().map(|name| text::fold(name.trim())).filter(|name| !name.is_empty()).collect();
    card.resources.sort();
    card.resources.dedup();
    match card.resources.iter().find(|name| !known.contains_key(name.as_str())) {
        Some(name) => Err(Error::unknown("resource", name, known.keys().map(|name| &name.0))
            .hint("They are listed under [resources] in andon.toml.")),
        None => Ok(()),
    }
}

fn apply(tx: &Tx, caller: &Caller, card: &mut Stored<Card>, request: EditCard) -> Result<()> {
    if let Some(title) = request.title {
        card.title = title.trim().to_owned();
    }
    if let Some(body) = request.body {
        card.body = Some(body).filter(|body| !body.trim().is_empty());
    }
    if let Some(name) = request.owner {
        caller.may_decide("give away", card)?;
        card.owner = cards::named_owner(tx, caller, &tx.board_of(card)?, &name)?;
        if card.gate {
            gates::give_to(tx, card, &name)?;
        }
    }
    if request.contract.is_some() {
        caller.must_be_person("change a card's contract")?;
        card.contract = request.contract;
    }
    set(&mut card.tenant, request.tenant);
    set(&mut card.project_slug, request.project);
    set(&mut card.feature_slug, request.feature);
    set(&mut card.repo, request.repo);
    set(&mut card.model, request.model);
    set(&mut card.check, request.check);
    set_review(tx, caller, card, request.review, request.reviewer)?;
    if let Some(resources) = request.resources {
        caller.must_be_person("change a card's resources")?;
        set_resources(tx, card, resources)?;
    }
    if card.kind == Kind::Review && request.kind.is_some_and(|kind| kind != Kind::Review) {
        caller.must_be_person("turn a review into other work")?;
    }
    if let Some(outputs) = request.outputs {
        card.outputs = outputs.into_iter().filter(|output| !output.is_empty()).collect();
    }
    set_name(&mut card.needs, "capability", request.needs)?;
    card.priority = request.priority.unwrap_or(card.priority);
    card.kind = request.kind.unwrap_or(card.kind);
    if request.kind.is_some() {
        flow::reviews::bar_builders_of_parents(tx, card)?;
    }
    card.work_type = request.work.or(card.work_type);
    card.ship_now = request.ship_now.unwrap_or(card.ship_now);
    card.failure_limit = request.failure_limit.or(card.failure_limit);
    card.max_runs = request.max_runs.or(card.max_runs);
    card.max_runtime_seconds = request.max_runtime_seconds.or(card.max_runtime_seconds);
    check_powers(tx, caller, card.stored(), card)?;
    // An imported card may have come with more text than can be typed here.
    card.check_limits()
        .or_else(|error| if card.stored().check_limits() == Err(error.clone()) { Ok(()) } else { Err(error) })
}

/// Saves an edit, with an event that names the fields that it changed.
fn record(tx: &Tx, card: &mut Stored<Card>) -> Result<()> {
    let pairs = Card::COLUMNS.iter().zip(card.values().into_iter().zip(card.stored().values()));
    let fields: Vec<&str> = pairs.filter(|(_, (new, old))| new != old).map(|(field, _)| *field).collect();
    if fields.is_empty() {
        return Ok(());
    }
    tx.save(card)?;
    match fields.iter().all(|field| matches!(*field, "ship_now" | "needs")) {
        true => tx.event(card, EventKind::Flagged, json!({"ship_now": card.ship_now, "needs": card.needs})),
        false => tx.event(card, EventKind::Edited, json!({"fields": fields})),
    }
}

/// Only a person sets ship-now or a check, or raises a limit.
pub(super) fn check_powers(tx: &Tx, caller: &Caller, before: &Card, after: &Card) -> Result<()> {
    if after.ship_now != before.ship_now {
        caller.must_be_person("set ship-now")?;
    }
    if (&after.check, &after.outputs) != (&before.check, &before.outputs) {
        caller.must_be_person("set or change a card's checks")?;
    }
    let limits = |card: &Card| {
        let failures = card.failure_limit.unwrap_or(tx.settings.kanban.failure_limit);
        [failures, card.run_allowance(tx.settings), card.max_runtime(tx.settings).as_seconds()]
    };
    if limits(after).into_iter().zip(limits(before)).any(|(new, old)| new > old) {
        caller.must_be_person("raise a card's limits")?;
    }
    Ok(())
}

fn mend_hand_off(
    tx: &Tx,
    caller: &Caller,
    card: &mut Card,
    result: Option<String>,
    summary: Option<String>,
    metadata: Option<Metadata>,
) -> Result<()> {
    if result.is_none() && summary.is_none() && metadata.is_none() {
        return Ok(());
    }
    caller.must_be_person("rewrite a result")?;
    if card.gate {
        return Err(flow::gates::only_by_decision(tx, card));
    }
    if !card.releases_children() {
        return Err(Error::conflict(format!("{} is not done, so it has no result to edit", card.id))
            .hint(format!("Close it with one: andon complete {} --result TEXT", card.id)));
    }
    finish::check_report(&result, &summary, &metadata)?;
    if let Some(mut run) = context::delivery(tx, card)?.map(Stored::new) {
        set(&mut run.summary, summary.or(result.clone()));
        run.metadata = metadata.or(run.metadata.take());
        tx.update(&mut run)?;
        tx.event(card, EventKind::Edited, json!({"run": run.id, "fields": ["summary", "metadata"]}))?;
    }
    set(&mut card.result, result);
    Ok(())
}

pub(super) fn assign(tx: &Tx, caller: &Caller, request: Assign) -> Result<CardReply> {
    let Assign { id, assignee, project, feature, work, needs, repo, ship_now, reclaim, reason } = request;
    limits::optional("reason", &reason, limits::COMMENT)?;
    let mut card = tx.card(caller, &id)?;
    // Anyone may take a card from the pool, just as anyone may claim it.
    if card.assignee.is_some()
        || card.step != Purpose::Work
        || !matches!(card.status, Status::Ready | Status::Todo)
    {
        card = tx.card_to_steer(caller, &id, "reassign")?;
    }
    if card.status == Status::Running && reclaim {
        flow::enter(tx, &mut card, QUEUE)?;
    } else if card.status == Status::Running || !card.status.is_open() {
        return Err(Error::conflict(format!("{} is {}, so it can't be reassigned", card.id, card.status))
            .hint("Add --reclaim to end a running card's run, or move a closed card back to ready first."));
    }
    let unchanged = card.clone().into_inner();
    apply(
        tx,
        caller,
        &mut card,
        EditCard { project, feature, work, needs, repo, ship_now, ..EditCard::default() },
    )?;
    if *card != unchanged {
        caller.may_edit(&unchanged)?;
    }
    give(tx, caller, &mut card, assignee)?;
    if card.assignee != unchanged.assignee && caller.is_person() {
        (card.failures, card.retry_at) = (0, None);
    }
    if *card != unchanged {
        tx.save(&mut card)?;
        tx.event(
            &card,
            EventKind::Assigned,
            json!({"from": unchanged.assignee, "assignee": card.assignee, "reason": reason}),
        )?;
    }
    Ok(CardReply::new(card.into_inner()))
}

/// Sets the assignee, if the caller may give it cards and it can do this one.
pub(super) fn give(tx: &Tx, caller: &Caller, card: &mut Card, assignee: Option<String>) -> Result<()> {
    let assignee = text::filled(assignee).filter(|name| !name.eq_ignore_ascii_case("none"));
    if card.gate {
        caller.may_decide("hand over the gate", card)?;
        return gates::give_to(tx, card, assignee.as_deref().unwrap_or("none"));
    }
    let agent = assignee.map(|name| tx.member(&name)).transpose()?;
    agent.iter().try_for_each(|agent| caller.may_give_to(agent))?;
    card.assignee = agent.map(|agent| agent.name);
    check_fit(tx, caller, card)
}

fn check_fit(tx: &Tx, caller: &Caller, card: &Card) -> Result<()> {
    let Some(name) = card.assignee.as_ref().filter(|_| !card.gate) else { return Ok(()) };
    caller.check_fit(card, &tx.member(name)?, &tx.board_of(card)?, &tx.roster()?, tx.settings)
}
