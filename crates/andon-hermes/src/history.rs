//! A card's comments, events and runs. One with no time is dated with its card, so that a repeat
//! finds it again.

use andon_core::Result;
use andon_core::card::Card;
use andon_core::request::{ImportedComment, ImportedEvent};
use andon_core::run::{Metadata, Outcome, Run};
use serde_json::Value;

use crate::card::valid_name;
use crate::row::Row;

const UNKNOWN: &str = "unknown";

pub(crate) fn comments(rows: &[Row], card: &Card) -> Result<Vec<ImportedComment>> {
    let comment = |row: &Row| {
        Ok(ImportedComment {
            author: row.word("author").unwrap_or_else(|| UNKNOWN.to_owned()),
            body: row.text("body").unwrap_or_default(),
            at: row.time("created_at").map_err(|error| error.at("a comment"))?.unwrap_or(card.created_at),
        })
    };
    rows.iter().map(comment).collect()
}

pub(crate) fn events(rows: &[Row], card: &Card) -> Result<Vec<ImportedEvent>> {
    let event = |row: &Row| {
        Ok(ImportedEvent {
            kind: row.word("kind").unwrap_or_else(|| UNKNOWN.to_owned()),
            payload: Value::Object(object(row.json("payload")).unwrap_or_default()),
            at: row.time("created_at").map_err(|error| error.at("an event"))?.unwrap_or(card.created_at),
        })
    };
    rows.iter().map(event).collect()
}

pub(crate) fn runs(rows: &[Row], card: &Card) -> Result<Vec<Run>> {
    rows.iter().map(|row| run(row, card).map_err(|error| error.at("a run"))).collect()
}

fn run(row: &Row, card: &Card) -> Result<Run> {
    let claimed_at = row.time("started_at")?.unwrap_or(card.created_at);
    let (heartbeat_at, ended_at) = (row.time("last_heartbeat_at")?, row.time("ended_at")?);
    let finished_at = ended_at.or(heartbeat_at).unwrap_or(claimed_at);
    let (outcome, error) = match row.word("outcome") {
        None if ended_at.is_none() => (Outcome::Lost, Some("it was still running in Hermes".to_owned())),
        word => (outcome(&word.unwrap_or_default()), row.text("error")),
    };
    Ok(Run {
        agent_name: valid_name(&row.word("profile").unwrap_or_else(|| UNKNOWN.to_owned())),
        runtime: Some("hermes".to_owned()),
        run_id: row.word("id"),
        claimed_at,
        lease_until: finished_at,
        deadline: finished_at,
        heartbeat_at,
        finished_at: Some(finished_at),
        outcome: Some(outcome),
        summary: row.text("summary"),
        metadata: object(row.json("metadata")),
        error,
        ..Run::default()
    })
}

fn outcome(word: &str) -> Outcome {
    match word {
        // A crash or a time-out keeps its own outcome, even when it trips the breaker.
        "gave_up" => Outcome::SpawnFailed,
        "rate_limited" => Outcome::Quota,
        "reclaimed" | "stale" => Outcome::Lost,
        other => other.parse().unwrap_or(Outcome::Partial),
    }
}

fn object(value: Value) -> Option<Metadata> {
    match value {
        Value::Null => None,
        Value::Object(fields) => Some(fields),
        other => Some(Metadata::from_iter([("value".to_owned(), other)])),
    }
}
