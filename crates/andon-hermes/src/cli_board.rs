//! What a card from `cli-board list --json` says in other words than one of Hermes'.

use std::str::FromStr;

use andon_core::card::Card;
use andon_core::{Error, Result, limits};

use crate::row::Row;

/// There, priorities run from 1, which goes first, to 5.
const USUAL_PRIORITY: i64 = 3;

/// Ship-now stays behind: that is for a person to grant here.
pub(crate) fn add_fields(row: &Row, card: &mut Card) -> Result<()> {
    if row.word("board_slug").is_none() {
        return Ok(());
    }
    // Andon's own list has the same fields, and an owner too.
    if row.word("owner").is_none() {
        card.priority = row.number("priority")?.map_or(0, |priority| USUAL_PRIORITY - priority.clamp(1, 5));
    }
    (card.project_slug, card.feature_slug) = (row.word("project_slug"), row.word("feature_slug"));
    (card.graph, card.node, card.repo) = (row.word("graph"), row.word("node"), row.word("repo"));
    card.needs = row.word("needs").map(|name| limits::name("capability", &name)).transpose()?;
    card.kind = word(row, "kind")?.unwrap_or(card.kind);
    card.work_type = word(row, "work_type")?;
    card.contract = serde_json::from_value(row.json("contract"))
        .map_err(|error| Error::invalid(format!("its contract can't be read: {error}")))?;
    Ok(())
}

fn word<T: FromStr<Err = Error>>(row: &Row, column: &str) -> Result<Option<T>> {
    row.word(column).map(|word| word.parse()).transpose()
}
