//! A worker's reports on its run, and what follows from each.

use andon_core::ask::Question;
use andon_core::authority::{Caller, Lack, RunScope};
use andon_core::card::{BlockKind, Card, Status};
use andon_core::history::{Comment, EventKind, Verdict, Verification};
use andon_core::request::{CardReply, Finish, Heartbeat, NewVerification, Reference, RunReply};
use andon_core::review::ReviewRule;
use andon_core::run::{Metadata, Outcome, Purpose, Run};
use andon_core::{Error, Result, limits, say, text};
use serde_json::{Value as Json, json};

use super::fence::{live, reporting_run};
use super::{claim, comments, gates, moves, review};
use crate::attention::outbox;
use crate::db::Stored;
use crate::facts;
use crate::flow::{self, QUEUE, Stage};
use crate::tx::Tx;

pub(super) fn heartbeat(tx: &Tx, caller: &Caller, request: Heartbeat) -> Result<RunReply> {
    let card = tx.card(caller, &request.id)?;
    limits::optional("note", &request.note, limits::COMMENT)?;
    let run = reporting_run(tx, caller, &card, request.run_id)?;
    let mut run = live(tx, &card, run, || json!({"report": "heartbeat", "note": request.note}))?;
    if let Some(lease) =
        claim::requested_lease(tx, None, request.lease_minutes)?.filter(|_| run.lane.is_none())
    {
        run.lease_seconds = lease.as_seconds();
    }
    count(&mut run, request.tokens, request.turns)?;
    run.heartbeat_at = Some(tx.now);
    // A lane's lease says that the lane is alive, so its worker can't vouch for it.
    if run.lane.is_none() {
        run.renew(tx.now);
    }
    tx.update(&mut run)?;
    tx.event(&card, EventKind::Heartbeat, json!({"run": run.id, "note": request.note}))?;
    took_usage(tx, &mut run)?;
    Ok(RunReply { run: run.into_inner() })
}

pub(super) fn finish(tx: &Tx, caller: &Caller, request: Finish) -> Result<CardReply> {
    if !request.checked {
        return close(tx, caller, request);
    }
    let worker = vouched_for(tx, caller, &request)?;
    close(&tx.acting(worker.name()), &worker, request)
}

/// The worker whose report a lane forwards with its word. The report has the worker's authority, not the lane's.
fn vouched_for(tx: &Tx, lane: &Caller, request: &Finish) -> Result<Caller> {
    let card = tx.card(lane, &request.id)?.into_inner();
    let id = request.run_id.as_ref().and_then(Reference::number);
    let run: Option<Run> =
        tx.one("WHERE id = $1 AND card_id = $2 AND lane IS NOT NULL", params![id, card.id])?;
    let member = run.as_ref().map(|run| tx.member(&run.agent_name)).transpose()?;
    let (run, member) = run.zip(member).filter(|(_, member)| lane.vouches_for(member)).ok_or_else(|| {
        Error::forbidden(format!(
            "{} can't vouch for the checks of {}: only the lane of its run can",
            lane.name(),
            card.id
        ))
    })?;
    let scope = RunScope { id: run.id, card_id: card.id, board: card.board_slug };
    Ok(Caller { member, is_keeper: false, is_local: false, run: Some(scope) })
}

fn close(tx: &Tx, caller: &Caller, request: Finish) -> Result<CardReply> {
    let mut card = tx.card(caller, &request.id)?;
    let asked = verdict(request.outcome)?;
    let kind = if asked == Outcome::Blocked { EventKind::Blocked } else { EventKind::Completed };
    super::mirror::refuse_change(&card, kind, &json!({}))?;
    if card.gate {
        caller.may_decide("finish", &card)?;
        return Err(flow::gates::only_by_decision(tx, &card));
    }
    let needs_review =
        card.review != ReviewRule::Optional && card.step == Purpose::Work && !caller.is_person();
    let outcome = if asked == Outcome::Done && needs_review { Outcome::Review } else { asked };
    check_report(&request.result, &request.summary, &request.metadata)?;
    let result = text::filled(request.result);
    let summary = text::filled(request.summary).or(result.clone());

    let named = request.run_id.as_ref().and_then(Reference::number);
    let mut run = if caller.is_person() && named.is_none() {
        persons_run(tx, caller, &card)?
    } else {
        let run = reporting_run(tx, caller, &card, named)?;
        let is_named = named.is_some() || caller.run.is_some();
        if is_named
            && run.as_ref().is_some_and(|run| {
                (run.outcome == Some(outcome)
                    || (asked, run.outcome) == (Outcome::Done, Some(Outcome::Review)))
                    && run.summary == summary
            })
        {
            return Ok(CardReply {
                message: "This report was already recorded.".into(),
                card: card.into_inner(),
            });
        }
        live(
            tx,
            &card,
            run,
            || json!({"report": outcome, "result": result, "summary": summary, "metadata": request.metadata}),
        )?
    };

    check_outcome(tx, caller, &card, &run, outcome, request.checked)?;
    (run.summary, run.metadata) = (summary.clone(), request.metadata);
    run.run_id = request.run_id.filter(|_| named.is_none()).map(Reference::into_text);
    limits::optional("run's name", &run.run_id, limits::LABEL)?;
    count(&mut run, request.tokens, request.turns)?;
    flow::end_run(tx, &mut card, &mut run, outcome)?;
    tx.event(&card, EventKind::Finished, json!({"run": run.id, "outcome": outcome, "result": result}))?;
    request.verification.map(|verification| verify(tx, caller, &card, verification)).transpose()?;

    card.failures = 0;
    if !caller.is_person() {
        flow::quota::got_through(tx, &run)?;
    }
    match outcome {
        Outcome::Done if run.purpose == Purpose::Review && !caller.is_person() => {
            review::apply(tx, caller, &mut card, Verdict::Pass, result)?
        }
        Outcome::Done => return complete(tx, caller, card, &run, result.or(summary)),
        Outcome::ChangesRequested => review::apply(tx, caller, &mut card, Verdict::Fail, result)?,
        Outcome::Review => {
            card.result = result.or(summary);
            review::request(tx, caller, &mut card, request.reviewer)?;
        }
        Outcome::Blocked => block(tx, caller, &mut card, request.block_kind, result)?,
        Outcome::Budget => block(tx, caller, &mut card, Some(BlockKind::Budget), result)?,
        _ => flow::enter(tx, &mut card, QUEUE)?,
    }
    Ok(CardReply::new(card.into_inner()))
}

/// Refuses an outcome that the run is not entitled to. Where a person's word stands in for a check
/// or a review, that is recorded as a waiver.
fn check_outcome(
    tx: &Tx,
    caller: &Caller,
    card: &Card,
    run: &Run,
    outcome: Outcome,
    is_vouched: bool,
) -> Result<()> {
    let id = &card.id;
    let wrong_run = |hint: &str| {
        Err(Error::conflict(format!("this run of {id} is to {}, and can't end as {outcome}", run.purpose))
            .hint(hint))
    };
    let is_unchecked = outcome.delivers() && card.step == Purpose::Work && card.is_checked() && !is_vouched;
    match (run.purpose, outcome) {
        (Purpose::Review, Outcome::ChangesRequested) => Ok(()),
        (_, Outcome::ChangesRequested) => wrong_run("Only a reviewer asks for changes."),
        _ if !outcome.delivers() => Ok(()),
        _ if caller.is_person() => {
            let is_unreviewed = outcome == Outcome::Done
                && (card.review != ReviewRule::Optional || card.step == Purpose::Review);
            if is_unchecked || is_unreviewed {
                tx.event(card, EventKind::Waived, json!({"checks": is_unchecked, "review": is_unreviewed}))?;
            }
            gates::before_closing(tx, caller, card)
        }
        (Purpose::Specify | Purpose::Decompose, _) => wrong_run("Close it with `andon plan`."),
        (Purpose::Review, Outcome::Review) => wrong_run("Give a verdict: pass or fail."),
        _ if is_unchecked => {
            Err(Error::forbidden(format!("{id} has checks, and only its lane can say that they have passed"))
                .hint("Finish it from the worker that the lane started, with ANDON_URL as the lane set it."))
        }
        _ if caller.would_review_itself(card) => {
            Err(Error::forbidden(format!("{} {}", caller.name(), Lack::Distance))
                .hint("Block the card, so that its owner gives it to another agent."))
        }
        // It may have been put behind a gate after its run started.
        _ => gates::before_closing(tx, caller, card),
    }
}

/// The caller's live run on the card. `report` is what is kept if that has ended.
pub(super) fn live_run(
    tx: &Tx,
    caller: &Caller,
    card: &Card,
    named: Option<i64>,
    report: Json,
) -> Result<Stored<Run>> {
    live(tx, card, reporting_run(tx, caller, card, named)?, || report)
}

/// What follows from a live run's word on how much it has used.
pub(super) fn took_usage(tx: &Tx, run: &mut Stored<Run>) -> Result<()> {
    if run.tokens > Some(0) && run.finished_at.is_none() {
        flow::quota::got_through(tx, run)?;
    }
    flow::budgets::enforce(tx, run)
}

fn verdict(outcome: Option<Outcome>) -> Result<Outcome> {
    outcome.filter(|outcome| outcome.payer().is_none()).ok_or_else(|| {
        Error::invalid("the report has no verdict")
            .hint("Give the outcome: done, blocked, budget, partial or review.")
    })
}

pub(super) fn check_report(
    result: &Option<String>,
    summary: &Option<String>,
    metadata: &Option<Metadata>,
) -> Result<()> {
    limits::optional("result", result, limits::REPORT)?;
    limits::optional("summary", summary, limits::REPORT)?;
    limits::at_most("metadata", &json!(metadata).to_string(), limits::BODY)
}

pub(super) fn count(run: &mut Run, tokens: Option<i64>, turns: Option<i64>) -> Result<()> {
    limits::within("the number of tokens", tokens, 0, 1 << 40)?;
    limits::within("the number of turns", turns, 0, 1 << 40)?;
    // Counters only go up, or an agent could talk its way back under a budget.
    (run.tokens, run.turns) = (tokens.max(run.tokens), turns.max(run.turns));
    Ok(())
}

/// A person may finish any open card. If it has no run, the report gets one of its own.
fn persons_run(tx: &Tx, caller: &Caller, card: &Card) -> Result<Stored<Run>> {
    caller.may_steer("finish", card, None, tx.open_ask(card)?.is_some())?;
    moves::expect(card, "finished", &Vec::from_iter(Status::open()))?;
    if let Some(run) = tx.open_run(card)? {
        return Ok(run);
    }
    let (card_id, agent_name, now) = (card.id.clone(), caller.name().to_owned(), tx.now);
    let mut run =
        Run { card_id, agent_name, claimed_at: now, lease_until: now, deadline: now, ..Run::default() };
    run.id = tx.insert_numbered(&run, Vec::new())?;
    Ok(Stored::new(run))
}

fn complete(
    tx: &Tx,
    caller: &Caller,
    mut card: Stored<Card>,
    run: &Run,
    result: Option<String>,
) -> Result<CardReply> {
    card.result = result;
    tx.event(&card, EventKind::Completed, json!({"run": run.id, "summary": run.summary}))?;
    flow::enter(tx, &mut card, Stage::Done)?;
    let unread: Vec<Comment> = match caller.is_person() || comments::newest(tx, &card)? <= run.read_to {
        true => Vec::new(),
        false => tx.all(
            "WHERE card_id = $1 AND id > $2 AND origin = 'person' ORDER BY id",
            params![card.id, run.read_to],
        )?,
    };
    let mut reply = CardReply::new(card.into_inner());
    if !unread.is_empty() {
        let comments = Vec::from_iter(unread.iter().map(|comment| comment.id));
        tx.as_board().event(
            &reply.card,
            EventKind::UnreadInput,
            json!({"run": run.id, "comments": comments}),
        )?;
        let (title, comment) = (&reply.card.title, text::clip(&unread[0].body, 300));
        outbox::alert(
            tx,
            &reply.card.owner,
            &say!(tx.settings.language, "alert-unread", title = title, comment = comment),
        )?;
        reply
            .message
            .push_str(" It is flagged, because a person wrote this after the run had read its card:");
        reply.message.extend(unread.iter().map(|comment| format!("\n{}: {}", comment.author, comment.body)));
    }
    Ok(reply)
}

/// Blocks a card whose run, if it had one, has ended.
pub(super) fn block(
    tx: &Tx,
    caller: &Caller,
    card: &mut Stored<Card>,
    kind: Option<BlockKind>,
    reason: Option<String>,
) -> Result<()> {
    let kind = kind.unwrap_or(BlockKind::NeedsInput);
    let words = reason.as_deref().unwrap_or_default();
    let must_be_structured = !caller.is_person() && tx.settings.waits.require_structured_ask;
    let asks = tx.settings.waits.asks(kind);
    let question = match kind {
        BlockKind::Breaker => {
            return Err(Error::invalid("only the board trips the breaker").hint("Use the kind \"other\"."));
        }
        _ if asks && must_be_structured => Some(Question::from_agent(words)?),
        _ if asks || kind == BlockKind::Budget => Some(Question::from_anyone(words, &card.title)),
        _ if caller.is_person() => None,
        _ => limits::required("reason", words, limits::REPORT).map(|()| None)?,
    };
    let event = json!({"kind": kind, "reason": reason});
    let waits_quietly = kind == BlockKind::Dependency && facts::has_open_parent(tx, card)?;
    flow::enter(tx, card, if waits_quietly { QUEUE } else { Stage::Blocked { kind, reason, question } })?;
    tx.event(card, EventKind::Blocked, event)
}

fn verify(tx: &Tx, caller: &Caller, card: &Card, new: NewVerification) -> Result<()> {
    limits::required("check", &new.check, limits::COMMENT)?;
    limits::optional("evidence", &new.evidence, limits::REPORT)?;
    limits::optional("kind of verification", &new.kind, limits::LABEL)?;
    let verification = Verification {
        id: 0,
        card_id: card.id.clone(),
        project_slug: card.project_slug.clone(),
        feature_slug: card.feature_slug.clone(),
        kind: new.kind,
        check: new.check,
        result: new.result,
        evidence: new.evidence,
        recorded_by: caller.name().to_owned(),
        created_at: tx.now,
    };
    let id = tx.insert_numbered(&verification, Vec::new())?;
    tx.event(card, EventKind::Verified, json!({"verification": id, "result": verification.result}))
}
