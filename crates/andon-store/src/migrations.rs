//! The store's format. Migrations are numbered, and all that are due run in one transaction.

use andon_core::{Error, Result};

use crate::db::{Db, Location};

const MIGRATIONS: &[&str] = &[include_str!("../migrations/001_first.sql")];

/// Brings the store to the present format, first creating it if `create` allows.
pub(crate) fn apply(db: &Db, location: &Location, create: bool) -> Result<()> {
    match format(db, location)? {
        Some(found) if found == MIGRATIONS.len() => return Ok(()),
        Some(_) => {}
        None if create => db.prepare_new()?,
        None => {
            return Err(Error::unavailable(format!("{location} is empty"))
                .hint("Run `andon init` to start a new store in it, or put a backup in its place."));
        }
    }
    db.begin(true)?;
    // Another process may have got here first.
    let found = format(db, location)?.unwrap_or(0);
    for migration in &MIGRATIONS[found..] {
        let words = db.dialect().schema_words.iter();
        db.batch(&words.fold(migration.to_string(), |sql, (word, meaning)| sql.replace(word, meaning)))?;
    }
    db.execute("UPDATE store SET format = $1", params![MIGRATIONS.len() as i64])?;
    db.commit(false)
}

/// How many migrations the store has had. Nothing if the database is empty.
fn format(db: &Db, location: &Location) -> Result<Option<usize>> {
    let tables: Vec<String> = db.column(db.dialect().list_tables, &[])?;
    if tables.is_empty() {
        return Ok(None);
    }
    let is_ours = ["store", "leader"].iter().all(|ours| tables.iter().any(|table| table == ours));
    let found = if is_ours { db.value::<i64>("SELECT format FROM store", &[])? } else { None };
    match found.and_then(|found| usize::try_from(found).ok()) {
        Some(found) if found <= MIGRATIONS.len() => Ok(Some(found)),
        Some(found) => Err(Error::unavailable(format!(
            "{location} was written by a newer Andon: its format is {found}, and this one reads up to {}",
            MIGRATIONS.len()
        ))
        .hint("Upgrade Andon. Nothing was changed.")),
        None => Err(Error::damaged(format!("{location} is not an Andon store"))
            .hint("Use an empty database for Andon. To take in a Hermes board, run `andon import`.")),
    }
}
