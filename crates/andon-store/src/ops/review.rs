//! Asking for a review, and giving a verdict.

use andon_core::ask::Question;
use andon_core::authority::Caller;
use andon_core::card::{BlockKind, Card, Status};
use andon_core::history::{EventKind, Verdict};
use andon_core::request::{CardReply, Finish, GiveVerdict, Redo, Redone, Reference};
use andon_core::review::{self, ROUNDS, ReviewRule};
use andon_core::run::{Outcome, Purpose, Run};
use andon_core::{Error, Result, limits, say, text};
use serde_json::json;

use super::{cards, comments, context, finish, gates, links};
use crate::db::Stored;
use crate::flow::{self, QUEUE, Stage, reviews};
use crate::owners;
use crate::tx::Tx;

/// Sends finished work to its reviewer. Its worker may name one, unless the card already has.
pub(super) fn request(
    tx: &Tx,
    caller: &Caller,
    card: &mut Stored<Card>,
    named: Option<String>,
) -> Result<()> {
    review::refuse_review_card(card)?;
    if let Some(name) =
        text::filled(named).map(|name| text::fold(&name)).filter(|name| card.reviewer.as_ref() != Some(name))
    {
        if card.reviewer.is_some() {
            caller.must_be_person("replace a card's reviewer")?;
        }
        card.reviewer = Some(able_reviewer(tx, card, &name)?);
    }
    card.step = Purpose::Review;
    flow::enter(tx, card, QUEUE)?;
    tx.event(card, EventKind::ReviewRequested, json!({"reviewer": card.reviewer}))
}

pub(super) fn able_reviewer(tx: &Tx, card: &Card, name: &str) -> Result<String> {
    let member = tx.member(name)?;
    let builders = card.builders.iter().chain(&card.assignee).cloned().collect();
    let lack = review::lack(&Card { builders, ..card.clone() }, &member, &tx.board_of(card)?, tx.settings);
    match lack {
        Some(lack) => {
            Err(Error::forbidden(format!("{} {lack}", member.name)).hint("Name another reviewer, or none."))
        }
        None => Ok(member.name),
    }
}

pub(super) fn verdict(tx: &Tx, caller: &Caller, request: GiveVerdict) -> Result<CardReply> {
    let GiveVerdict { id, verdict, reason, run_id } = request;
    let verdict =
        verdict.ok_or_else(|| Error::invalid("the verdict is missing").hint("Give pass or fail."))?;
    let mut card = tx.card(caller, &id)?;
    if card.step != Purpose::Review && card.status != Status::Review {
        return Err(Error::conflict(format!("{} is {}, and is not under review", card.id, card.status))
            .hint("From a separate review card, use `andon finish` or `andon redo`."));
    }
    if !caller.is_person() && (card.status == Status::Running || caller.run.is_some() || run_id.is_some()) {
        let outcome = Some(if verdict == Verdict::Pass { Outcome::Done } else { Outcome::ChangesRequested });
        return finish::finish(
            tx,
            caller,
            Finish {
                id,
                outcome,
                result: reason,
                run_id: run_id.map(Reference::Number),
                ..Finish::default()
            },
        );
    }
    may_judge(tx, caller, &card)?;
    apply(tx, caller, &mut card, verdict, text::filled(reason))?;
    Ok(CardReply::new(card.into_inner()))
}

/// A verdict with no run comes from a person, or from the card's own reviewer while it waits for that.
pub(super) fn may_judge(tx: &Tx, caller: &Caller, card: &Card) -> Result<()> {
    if let Some(lack) = review::lack(card, &caller.member, &tx.board_of(card)?, tx.settings) {
        return Err(
            Error::forbidden(format!("{} {lack}", caller.name())).hint("Leave the verdict to its reviewer.")
        );
    }
    match card.status == Status::Review && card.reviewer.as_deref() == Some(caller.name()) {
        true => Ok(()),
        false => caller.may_steer("review", card, None, !caller.is_person() || tx.open_ask(card)?.is_some()),
    }
}

pub(super) fn apply(
    tx: &Tx,
    caller: &Caller,
    card: &mut Stored<Card>,
    verdict: Verdict,
    reason: Option<String>,
) -> Result<()> {
    limits::optional("reason", &reason, limits::COMMENT)?;
    if verdict == Verdict::Pass {
        gates::before_closing(tx, caller, card)?;
        let summary = context::delivery(tx, card)?.and_then(|run| run.summary);
        tx.event(card, EventKind::ReviewPassed, json!({"reason": reason}))?;
        tx.event(card, EventKind::Completed, json!({"summary": summary}))?;
        card.result = card.result.take().or(summary);
        return flow::enter(tx, card, Stage::Done);
    }
    let reason = reason
        .ok_or_else(|| Error::invalid("a failed review needs its reason").hint("Say what must change."))?;
    comments::post(tx, caller, card, text::clip(&format!("Changes requested: {reason}"), limits::COMMENT))?;
    card.rounds += 1;
    // Once a review has failed, only a review can pass the work.
    card.review = card.review.max(ReviewRule::Required);
    tx.event(card, EventKind::ChangesRequested, json!({"reason": reason, "round": card.rounds}))?;
    if card.rounds < ROUNDS || caller.is_person() {
        card.step = Purpose::Work;
        return flow::enter(tx, card, QUEUE);
    }
    let (tx, why) =
        (&tx.as_board(), say!(tx.settings.language, "review-rounds", rounds = card.rounds, reason = reason));
    block_on(tx, card, reviews::question(tx, why))
}

fn block_on(tx: &Tx, card: &mut Stored<Card>, question: Question) -> Result<()> {
    let (kind, reason) = (BlockKind::ReviewChanges, question.why.clone());
    tx.event(card, EventKind::Blocked, json!({"kind": kind, "reason": reason}))?;
    flow::enter(tx, card, Stage::Blocked { kind, reason, question: Some(question) })
}

pub(super) fn redo(tx: &Tx, caller: &Caller, request: Redo) -> Result<Redone> {
    let Redo { id, changes, run_id } = request;
    limits::required("list of changes", &changes, limits::COMMENT)?;
    let (card, run_id) = (tx.card(caller, &id)?, run_id.as_ref().and_then(Reference::number));
    if card.step == Purpose::Review || card.status == Status::Review {
        let card = verdict(
            tx,
            caller,
            GiveVerdict { id, verdict: Some(Verdict::Fail), reason: Some(changes), run_id },
        )?
        .card;
        let escalated = card.step == Purpose::Review;
        return Ok(Redone {
            escalated,
            task_id: Some(card.id.clone()).filter(|_| !escalated),
            rounds: card.rounds,
            card,
        });
    }
    let mut card = tx.card_to_steer(caller, &id, "redo")?;
    super::moves::expect(&card, "redone", &[Status::Ready, Status::Running, Status::Blocked])?;
    let built = last_built(tx, &card)?;
    if card.status == Status::Running && !caller.is_person() {
        let mut run: Stored<Run> =
            finish::live_run(tx, caller, &card, run_id, json!({"report": "redo", "changes": changes}))?;
        run.summary = Some(changes.clone());
        flow::end_run(tx, &mut card, &mut run, Outcome::ChangesRequested)?;
    }
    comments::post(tx, caller, &card, changes.clone())?;
    let escalated = card.rounds >= ROUNDS && !caller.is_person();
    let task_id = if escalated {
        escalate(tx, &mut card, &changes).map(|()| None)?
    } else {
        Some(another_round(tx, caller, &mut card, built, changes)?)
    };
    Ok(Redone { escalated, task_id, rounds: card.rounds, card: card.into_inner() })
}

fn last_built(tx: &Tx, review: &Card) -> Result<Card> {
    let rest = "JOIN links ON parent = cards.id WHERE child = $1 AND gate = 0 AND assignee IS NOT NULL
                AND coalesce(archived_from, status) = 'done' ORDER BY seq DESC LIMIT 1";
    tx.one(rest, params![review.id])?.ok_or_else(|| {
        Error::conflict(format!(
            "{} comes after no card that an agent has done, so there is nothing to redo",
            review.id
        ))
        .hint("Link the review card after the work that it reviews.")
    })
}

fn escalate(tx: &Tx, card: &mut Stored<Card>, changes: &str) -> Result<()> {
    let language = tx.settings.language;
    let question = Question {
        need: say!(language, "redo-need"),
        why: Some(say!(language, "review-rounds", rounds = card.rounds + 1, reason = changes)),
        how_to_reply: Some(say!(language, "redo-reply")),
        ..Question::default()
    };
    block_on(&tx.as_board(), card, question)
}

/// The new card keeps the checks, the workspace and the gates of the work that it mends.
fn another_round(
    tx: &Tx,
    caller: &Caller,
    review: &mut Stored<Card>,
    built: Card,
    changes: String,
) -> Result<String> {
    review.rounds += 1;
    let title = built
        .title
        .rsplit_once(" (round ")
        .filter(|_| review.rounds > 1)
        .map_or(built.title.as_str(), |(title, _)| title);
    let mut redo = Card {
        id: crate::secret::card_id()?,
        title: format!("{} (round {})", text::clip(title, limits::TITLE - 12), review.rounds + 1),
        body: Some(changes.clone()),
        created_by: Some(caller.name().to_owned()),
        root: built.root.clone().or(Some(built.id.clone())),
        node: built.node.as_ref().map(|node| format!("{node}+")),
        status: Status::Todo,
        // A person allowed the card as it was written, and not a reviewer's changes.
        ship_now: built.ship_now && caller.is_person(),
        idempotency_key: None,
        archived_from: None,
        result: None,
        started_at: None,
        runs_used: 0,
        rounds: 0,
        version: 0,
        status_since: tx.now,
        queued_ms: 0,
        on_a_person_ms: 0,
        created_at: tx.now,
        ..built.clone()
    };
    owners::adopt_if_orphaned(tx, &mut redo)?;
    let rest = "JOIN links ON parent = cards.id WHERE child = $1 AND gate = 1 AND waived = 0 ORDER BY seq";
    let mut parents: Vec<Card> = tx.all(rest, params![built.id])?;
    let built_id = built.id.clone();
    parents.push(built);
    let redo = cards::file(tx, redo, &parents, QUEUE)?;
    links::add(tx, review, &redo)?;
    // A gate on the work must now wait for the changes, and show them.
    for mut gate in flow::children(tx, &*tx.any_card(&built_id)?)?.into_iter().filter(|child| child.gate) {
        links::add(tx, &gate, &redo)?;
        flow::gates::ask_again(tx, &mut gate)?;
    }
    tx.event(
        review,
        EventKind::ChangesRequested,
        json!({"reason": changes, "round": review.rounds, "card": redo.id}),
    )?;
    flow::enter(tx, review, QUEUE)?;
    Ok(redo.id)
}
