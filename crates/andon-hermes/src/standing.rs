//! Where a card stands, why, and since when.
//!
//! Hermes keeps the reason for a wait only in its events. The task's own `block_kind` may be left
//! over from a block that was answered long ago, so it is not read.

use andon_core::card::{BlockKind, Status};
use andon_core::request::{ImportedCard, ImportedEvent};
use andon_core::text;

use crate::row::Row;

/// The events with which a card changes its status.
pub(crate) const MOVES: &[&str] = &[
    "archived",
    "block_loop_detected",
    "blocked",
    "changes_requested",
    "claimed",
    "completed",
    "crashed",
    "created",
    "decomposed",
    "dependency_wait",
    "gave_up",
    "promoted",
    "promoted_manual",
    "protocol_violation",
    "rate_limited",
    "reclaimed",
    "review_reopened",
    "review_requested",
    "scheduled",
    "spawn_failed",
    "specified",
    "stale",
    "status",
    "timed_out",
    "unblocked",
];

const NO_REASON: &str = "it was blocked in Hermes, and the source does not say why";

pub(crate) fn is_move(event: &Row) -> bool {
    event.word("kind").is_some_and(|kind| MOVES.contains(&kind.as_str()))
}

pub(crate) fn decide(row: &Row, imported: &mut ImportedCard, notes: &mut Vec<String>) {
    imported.source_status = status(row, notes);
    let ImportedCard { card, events, asks, source_status, .. } = imported;
    let last_move = newest(events, MOVES);
    let last_known = card.completed_at.or(card.started_at).unwrap_or(card.created_at);
    card.status = *source_status;
    card.status_since = last_move.map_or(last_known, |event| event.at);
    card.updated_at = events.iter().map(|event| event.at).fold(last_known, Ord::max);

    match card.status {
        Status::Running => {
            card.status = Status::Ready;
            notes.push("it was running in Hermes, and is ready here".to_owned());
        }
        Status::Ready => notes.extend(guard(events)),
        Status::Blocked => {
            let block =
                newest(events, &["blocked", "gave_up", "unblocked"]).filter(|e| e.kind != "unblocked");
            let (kind, reason) = block.map_or((BlockKind::Other, Some(NO_REASON.to_owned())), cause);
            (card.block_kind, card.block_reason, *asks) = (Some(kind), reason, kind.is_question());
            card.status_since = block.map_or(card.status_since, |event| event.at);
        }
        Status::Triage => {
            if let Some(event) = last_move.filter(|event| event.kind == "block_loop_detected") {
                (card.block_reason, *asks) = (said(event, "reason"), true);
            }
        }
        Status::Scheduled => card.block_reason = last_move.and_then(|event| said(event, "reason")),
        // One that was never finished comes back as an idea, not as work to start.
        Status::Archived => {
            card.archived_from =
                Some(if card.completed_at.is_some() { Status::Done } else { Status::Triage });
        }
        Status::Done => card.status_since = card.completed_at.unwrap_or(card.status_since),
        Status::Todo | Status::Review => {}
    }
}

fn status(row: &Row, notes: &mut Vec<String>) -> Status {
    let written = row.word("status").unwrap_or_default();
    written.parse().unwrap_or_else(|_| {
        notes.push(format!("its status \"{}\" is unknown, so it is in triage", text::clip(&written, 80)));
        Status::Triage
    })
}

fn cause(block: &ImportedEvent) -> (BlockKind, Option<String>) {
    if block.kind == "gave_up" {
        return (BlockKind::Breaker, said(block, "error"));
    }
    let kind =
        said(block, "kind").map_or(BlockKind::NeedsInput, |kind| kind.parse().unwrap_or(BlockKind::Other));
    (kind, said(block, "reason"))
}

/// Hermes writes this event again on every tick for as long as a guard holds the card.
fn guard(events: &[ImportedEvent]) -> Option<String> {
    let mut since_last_move = events.iter().rev().take_while(|event| !MOVES.contains(&event.kind.as_str()));
    let event = since_last_move.find(|event| event.kind == "respawn_guarded")?;
    let name = text::clip(&said(event, "reason").unwrap_or_default(), 80);
    Some(format!("Hermes' respawn guard {name} was dropped, so it can run here"))
}

fn newest<'a>(events: &'a [ImportedEvent], kinds: &[&str]) -> Option<&'a ImportedEvent> {
    events.iter().rfind(|event| kinds.contains(&event.kind.as_str()))
}

fn said(event: &ImportedEvent, field: &str) -> Option<String> {
    text::filled(event.payload[field].as_str().map(|text| text.replace('\0', "\u{fffd}")))
}
