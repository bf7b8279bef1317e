//! Looking up one card on Hermes' boards, read-only, for a hook that can't wait for the mirror.

use std::path::Path;

use andon_core::Result;
use andon_core::request::ImportedCard;

use crate::database::Database;
use crate::{board, card};

/// The card with this id on each live board that has one, with that board's slug in Hermes.
pub fn find(root: &Path, id: &str) -> Vec<(String, ImportedCard)> {
    let boards = board::live(root).unwrap_or_default();
    // A board that can't be read must not hide the others.
    boards.into_iter().filter_map(|(slug, file)| Some((slug, read(&file, id).ok()??))).collect()
}

fn read(file: &Path, id: &str) -> Result<Option<ImportedCard>> {
    let Some(database) = Database::open(file)? else { return Ok(None) };
    let Some(entry) = database.entries_of([id.to_owned()])?.0.pop() else { return Ok(None) };
    card::read(&database.task(&entry)?, None, &mut Vec::new()).map(Some)
}
