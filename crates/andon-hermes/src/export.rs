//! The JSON that `hermes kanban list --archived --json` and `hermes kanban show --json` print.

use std::path::Path;

use andon_core::error::Attempt;
use andon_core::{Error, Result};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::order::Entry;
use crate::row::{Row, Task};

const HOW_TO_EXPORT: &str =
    "Make the file with `hermes kanban list --archived --json`, or name a Hermes home.";
const LIST_LACKS: &str = "links, comments, runs, events, attachments, or the reasons of blocks, so a card that was \
     todo or blocked is held until a person releases it";
const SHOW_LACKS: &str = "attachments, failure counts, runtime limits or idempotency keys";

/// Each card is kept as text until it is wanted, which takes a tenth of the memory.
pub(crate) struct Export {
    cards: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Envelope {
    tasks: Option<Vec<Box<RawValue>>>,
    task: Option<IgnoredAny>,
}

impl Export {
    pub fn open(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let cards = match text.trim_start().chars().next() {
            None => return Err(Error::invalid("it is empty").hint(HOW_TO_EXPORT)),
            Some('{') => match parse(&text)? {
                Envelope { tasks: Some(cards), .. } => cards,
                Envelope { task: Some(_), .. } => vec![parse(&text)?],
                _ => return Err(Error::invalid("it has neither `tasks` nor `task`").hint(HOW_TO_EXPORT)),
            },
            Some(_) => parse(&text)?,
        };
        Ok(Self { cards })
    }

    pub fn entries(&self) -> Vec<Entry> {
        let entry = |place| {
            let Task { row, parents, .. } = self.task(place).unwrap_or_default();
            Entry {
                id: row.text("id").unwrap_or_default(),
                created_at: row.time("created_at").ok().flatten(),
                parents: parents.unwrap_or_default(),
            }
        };
        (0..self.cards.len()).map(entry).collect()
    }

    /// What this form of export does not hold.
    pub fn lacks(&self) -> &'static str {
        if self.task(0).is_ok_and(|task| task.parents.is_some()) { SHOW_LACKS } else { LIST_LACKS }
    }

    pub fn task(&self, place: usize) -> Result<Task> {
        let card = self.cards.get(place).and_then(|card| serde_json::from_str::<Row>(card.get()).ok());
        let mut card = card.ok_or_else(|| Error::invalid("it is not a JSON object"))?;
        Ok(Task {
            parents: take(&mut card, "parents")?,
            comments: take(&mut card, "comments")?.unwrap_or_default(),
            events: take(&mut card, "events")?.unwrap_or_default(),
            runs: take(&mut card, "runs")?.unwrap_or_default(),
            row: take(&mut card, "task")?.unwrap_or(card),
            ..Task::default()
        })
    }
}

fn take<T: DeserializeOwned>(card: &mut Row, field: &str) -> Result<Option<T>> {
    let value = card.0.get_mut(field).map(Value::take).unwrap_or_default();
    serde_json::from_value(value)
        .map_err(|error| Error::invalid(format!("its {field} can't be read: {error}")))
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        Error::invalid(format!("it is neither a Hermes database nor a JSON export: {error}"))
            .hint(HOW_TO_EXPORT)
    })
}

/// UTF-8, or whatever a byte order mark names.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&std::fs::read(path).trying("read it")?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => {
            Err(Error::invalid("it is not UTF-8 text").hint("Save it as UTF-8, and import again."))
        }
    }
}
