//! What a mirror needs of a Hermes task, beyond what an import does.

use std::path::Path;

use andon_core::card::Status;
use andon_core::mirror::{CardMirror, Guard};
use andon_core::request::ImportedCard;
use andon_core::run::{Outcome, Run};
use andon_core::{Period, Result, Time, text};

use crate::row::{Row, Task};
use crate::{card, standing};

/// Hermes writes these again and again, for as long as nothing happens.
const REPEATED: [&str; 3] = ["heartbeat", "claim_extended", "respawn_guarded"];
const CLAIM: Period = Period::minutes(15);

pub(super) fn read(task: &Task, board: &str, files: Option<&Path>) -> Result<ImportedCard> {
    let mut read = card::read(task, files, &mut Vec::new())?;
    read.card.status = read.source_status;
    let last_move = task.events.iter().rfind(|event| standing::is_move(event));
    let park = last_move.map(|event| event.json("payload")).unwrap_or_default();
    let is_set = |flag: &&str| !(park[*flag].is_null() || park[*flag] == false || park[*flag] == 0);
    let mirror = CardMirror {
        board: board.to_owned(),
        id: read.card.id.clone(),
        last_move: last_move.map(|event| event.number("id")).transpose()?.flatten().unwrap_or(0),
        park_is_final: ["sticky", "terminal_provider", "protocol_violations"].iter().any(is_set),
        guard: guard(&read).filter(|_| read.card.status == Status::Ready),
        run: (read.card.status == Status::Running).then(|| live_run(task, &mut read)).transpose()?,
        pending: Vec::new(),
    };
    read.card.mirror = Some(Box::new(mirror));
    read.events.dedup_by(|next, first| {
        REPEATED.contains(&next.kind.as_str())
            && next.kind == first.kind
            && next.payload["reason"] == first.payload["reason"]
    });
    Ok(read)
}

/// Takes the open run out of the card's history.
fn live_run(task: &Task, read: &mut ImportedCard) -> Result<Run> {
    let card = &read.card;
    let is_open = |run: &Row| run.word("ended_at").is_none();
    let run = read.runs.pop_if(|_| task.runs.last().is_some_and(is_open)).unwrap_or_else(|| Run {
        agent_name: card.assignee.clone().unwrap_or_default(),
        claimed_at: card.status_since,
        ..Run::default()
    });
    let lease_until = task.row.time("claim_expires")?.unwrap_or(run.claimed_at + CLAIM);
    Ok(Run { lease_until, deadline: lease_until, finished_at: None, outcome: None, error: None, ..run })
}

/// The guard of the present streak of refusals, which a move or a new assignee ends.
fn guard(read: &ImportedCard) -> Option<Guard> {
    let since_change = read
        .events
        .iter()
        .rev()
        .take_while(|event| event.kind != "assigned" && !standing::MOVES.contains(&&*event.kind));
    let mut refusals = since_change.filter(|event| event.kind == "respawn_guarded").peekable();
    let reason = refusals.peek()?.payload["reason"].clone();
    let (newest, name) = (refusals.peek()?.at, text::clip(reason.as_str().unwrap_or("unknown"), 80));
    let since = refusals.take_while(|event| event.payload["reason"] == reason).last()?.at;
    // Its length can be set in Hermes, so one that still refuses after its time has no known end.
    Some(Guard { until: end_of(&name, read).filter(|until| *until >= newest), name, since })
}

fn end_of(guard: &str, read: &ImportedCard) -> Option<Time> {
    let last_ended = |outcome| read.runs.iter().rfind(|run| run.outcome == Some(outcome))?.finished_at;
    let has_pull_request = |body: &str| {
        body.to_lowercase()
            .split_whitespace()
            .any(|word| word.contains("github.com/") && word.contains("/pull/"))
    };
    Some(match guard {
        "active_pr" => read.comments.iter().rfind(|said| has_pull_request(&said.body))?.at + Period::days(1),
        "recent_success" => last_ended(Outcome::Done)? + Period::hours(1),
        "rate_limit_cooldown" => last_ended(Outcome::Quota)? + Period::minutes(5),
        _ => return None,
    })
}
