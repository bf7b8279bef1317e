//! Hermes' account of one pass of its dispatcher, told from the events of Andon's.

use andon_core::Result;
use andon_core::card::Card;
use andon_core::history::{Event, EventKind};
use andon_core::request::{ListCards, ListEvents};
use serde_json::{Value, json};

use super::card;
use crate::session::Session;

/// `pass` is what `andon dispatch` printed, and `after` the last event before it.
pub async fn shape(session: &Session, pass: Value, after: i64) -> Result<Value> {
    let mut spawned = Vec::new();
    for id in pass["spawned"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let card = card(session, id).await?;
        spawned.push(json!({"task_id": card.id, "assignee": card.assignee, "workspace": card.workdir}));
    }
    let events = events_after(session, after).await?;
    let cards_with = |kind: EventKind| {
        let alike = events.iter().filter(|event| event.kind == kind.as_str());
        Vec::from_iter(alike.filter_map(|event| event.card_id.as_deref()))
    };

    let settings = session.home.settings()?;
    let (ready, running) = (cards(session, "ready").await?, cards(session, "running").await?);
    let (mut unassigned, mut without_lane, mut capped) = (Vec::new(), Vec::new(), Vec::new());
    for Card { id, assignee, .. } in &ready {
        let current = running.iter().filter(|card| card.assignee == *assignee).count() as i64;
        match assignee.as_deref() {
            None => unassigned.push(id),
            Some(name) if !settings.agents.get(name).is_some_and(andon_lanes::can_run) => {
                without_lane.push(id)
            }
            Some(name) if settings.slots_of(name).is_some_and(|slots| current >= slots) => {
                capped.push(json!({"task_id": id, "assignee": name, "current": current}))
            }
            Some(_) => {}
        }
    }
    Ok(json!({
        "reclaimed": cards_with(EventKind::Reclaimed).len(),
        "crashed": cards_with(EventKind::Crashed),
        "timed_out": cards_with(EventKind::TimedOut),
        "stale": cards_with(EventKind::Stalled),
        "auto_blocked": cards_with(EventKind::GaveUp),
        "promoted": cards_with(EventKind::Promoted).len(),
        "spawned": spawned,
        "skipped_unassigned": unassigned,
        "skipped_nonspawnable": without_lane,
        "skipped_per_profile_capped": capped,
        // A card gets `kanban.default_assignee` when it is filed, so no pass has any to give.
        "auto_assigned_default": [],
    }))
}

async fn events_after(session: &Session, mut after: i64) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    loop {
        let board = session.named_board.clone();
        let page = session.call(ListEvents { after: Some(after), board, ..Default::default() }).await?;
        if page.events.is_empty() {
            return Ok(events);
        }
        events.extend(page.events);
        after = page.next;
    }
}

async fn cards(session: &Session, status: &str) -> Result<Vec<Card>> {
    let (board, limit) = (session.named_board.clone(), Some(andon_core::limits::PAGE));
    Ok(session
        .call(ListCards { status: Some(status.into()), board, limit, ..Default::default() })
        .await?
        .cards)
}
