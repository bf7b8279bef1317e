//! Hermes' lines for `specify` and `decompose`.

use andon_core::Result;
use andon_core::card::{Card, Status};
use andon_core::history::EventKind;
use andon_core::request::{CardDetail, ShowCard};
use serde_json::{Value, json};

use super::read;
use crate::render;
use crate::session::Session;

/// A line for each card in Andon's own output.
pub async fn print(session: &Session, verb: &str, json: &[u8]) -> Result<()> {
    let cards: Vec<Card> = read(json).or_else(|_| read(json).map(|one| vec![one]))?;
    let mut lines = Vec::new();
    for Card { id, .. } in cards {
        lines.push(outcome(&session.call(ShowCard { id }).await?));
    }
    if lines.is_empty() {
        lines.push(json!({(if verb == "specify" { "specified" } else { "decomposed" }): 0, "total": 0}));
    }
    lines.iter().try_for_each(|line| render::write_out(format!("{line}\n").as_bytes()))
}

fn outcome(CardDetail { card, events, .. }: &CardDetail) -> Value {
    let of_planning = [EventKind::PlanRequested, EventKind::Specified, EventKind::Decomposed];
    let last = events.iter().rfind(|event| of_planning.iter().any(|kind| event.kind == kind.as_str()));
    let plan = last.filter(|event| event.kind != EventKind::PlanRequested.as_str());
    let children = plan.and_then(|plan| plan.payload["cards"].as_array().cloned()).unwrap_or_default();
    let (ok, reason) = match plan {
        Some(plan) => (true, plan.kind.as_str()),
        None if card.status == Status::Blocked => (false, card.block_reason.as_deref().unwrap_or("blocked")),
        None => (true, "queued"),
    };
    let new_title = plan.filter(|plan| plan.payload["was"]["title"] != *card.title).map(|_| &card.title);
    json!({
        "task_id": card.id, "ok": ok, "reason": reason, "fanout": !children.is_empty(), "child_ids": children,
        "new_title": new_title,
    })
}
