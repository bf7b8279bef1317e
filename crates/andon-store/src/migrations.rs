//! The store's format. Migrations are numbered, and all that are due run in one transaction.

use std::path::Path;

use andon_core::{Error, Result};

use crate::backup;
use crate::db::{Db, Location};

pub(crate) const MIGRATIONS: &[&str] = &[include_str!("../migrations/001_first.sql")];

/// Brings the store to the last `known` format, first creating it if `create` allows. One that
/// exists is backed up into `home` first.
pub(crate) fn apply(
    db: &Db,
    location: &Location,
    known: &[&str],
    home: Option<&Path>,
    create: bool,
) -> Result<()> {
    match format(db, location, known)? {
        Some(found) if found == known.len() => return Ok(()),
        Some(_) => {}
        None if create => db.prepare_new()?,
        None => return Err(empty(location)),
    }
    let now = db.begin(true)?;
    db.take_time()?;
    // Another process may have got here first.
    let found = format(db, location, known)?.unwrap_or(0);
    if let Some(home) = home.filter(|_| (1..known.len()).contains(&found)) {
        backup::place(home, &format!("before-format-{}.db", known.len()))
            .and_then(|path| backup::write(db, &known[..found], now, home, &path, true, &mut |_| Ok(())))
            .map_err(|error| error.at("the store was not upgraded, since it can't be backed up first"))?;
    }
    run(db, known, found)?;
    db.commit(false)
}

/// Runs the migrations after the first `done`.
pub(crate) fn run(db: &Db, migrations: &[&str], done: usize) -> Result<()> {
    for migration in &migrations[done..] {
        let words = db.dialect().schema_words.iter();
        db.batch(&words.fold(migration.to_string(), |sql, (word, meaning)| sql.replace(word, meaning)))?;
    }
    db.execute("UPDATE store SET format = $1", params![migrations.len() as i64]).map(drop)
}

/// How many migrations the store has had. Nothing if the database is empty.
pub(crate) fn format(db: &Db, location: &Location, known: &[&str]) -> Result<Option<usize>> {
    let tables: Vec<String> = db.query(db.dialect().list_tables, &[])?;
    let has = |name: &str| tables.iter().any(|table| table == name);
    if tables.is_empty() {
        Ok(None)
    } else if !has("store") || !has("leader") {
        Err(foreign(location))
    } else if has(backup::MARK) {
        Err(Error::damaged(format!("{location} is a backup, not a store"))
            .hint("Move it elsewhere, and run `andon restore` on it."))
    } else {
        stated_format(db, location, known).map(Some)
    }
}

pub(crate) fn stated_format(db: &Db, location: &Location, known: &[&str]) -> Result<usize> {
    match db.value::<i64>("SELECT format FROM store", &[])?.and_then(|found| usize::try_from(found).ok()) {
        Some(found) if found <= known.len() => Ok(found),
        Some(found) => Err(Error::unavailable(format!(
            "{location} was written by a newer Andon: its format is {found}, and this one reads up to {}",
            known.len()
        ))
        .hint("Upgrade Andon. Nothing was changed.")),
        None => Err(foreign(location)),
    }
}

pub(crate) fn empty(location: &Location) -> Error {
    Error::unavailable(format!("{location} is empty"))
        .hint("Run `andon init` to start a new store in it, or `andon restore` to put a backup there.")
}

fn foreign(location: &Location) -> Error {
    Error::damaged(format!("{location} is not an Andon store"))
        .hint("Use an empty database for Andon. To take in a Hermes board, run `andon import`.")
}
