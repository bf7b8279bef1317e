//! Putting a backup in a store's place, in one transaction.

use std::fs::File;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use andon_core::error::Attempt;
use andon_core::{Error, ErrorKind, Result, Time};
use rustix::fs::{FlockOperation, fcntl_lock};

use super::file::{self, Backup};
use super::tables::{self, Table};
use super::{Contents, Report, place};
use crate::db::{Db, Location};
use crate::migrations::{self, MIGRATIONS};
use crate::tx::index_words;

/// What `init` and an idle `serve` write by themselves, beside the one board.
const WRITTEN_UNASKED: &[&str] = &["store", "leader", "members", "lanes", "incidents", "notices"];

#[derive(Debug)]
pub struct Restored {
    pub contents: Contents,
    /// Where the store that was there is kept.
    pub replaced: Option<PathBuf>,
}

/// Restores the backup at `path`. Only with `force` does it replace a store that holds work, and
/// never one that another process has open. This blocks.
pub fn restore(path: &Path, into: &Location, home: &Path, force: bool, report: Report) -> Result<Restored> {
    restore_with(MIGRATIONS, path, into, home, force, report)
}

fn restore_with(
    known: &[&str],
    path: &Path,
    into: &Location,
    home: &Path,
    force: bool,
    report: Report,
) -> Result<Restored> {
    let backup = Backup::open(path, known)?;
    let contents = backup.verify(report)?;
    let (mut target, mut replaced) = (Target::seize(into, known), None);
    if let (Err(error), Location::Sqlite(file)) = (&target, into)
        && error.kind == ErrorKind::Damaged
    {
        if !force {
            return Err(unasked(&error.message));
        }
        replaced = Some(set_aside(file, home)?);
        target = Target::seize(into, known);
    }
    let Target { db, now, format } = target?;
    let mut last_ids = Vec::new();
    if let Some(format) = format {
        let old = tables::of_format(&known[..format])?;
        if !force && holds_work(&db, &old)? {
            return Err(unasked(&format!("{into} holds a board already")));
        }
        let kept = place(home, &format!("replaced-{}.db", stamp(now)))?;
        file::write(&db, &known[..format], now, home, &kept, false, report)?;
        (replaced, last_ids) = (Some(kept), remove(&db, old)?);
    }
    fill(&db, &backup, known, &last_ids, report)?;
    db.commit(false)?;
    Ok(Restored { contents, replaced })
}

/// A write transaction on a database that no other process has open.
struct Target {
    db: Db,
    now: Time,
    /// Nothing if it is empty.
    format: Option<usize>,
}

impl Target {
    fn seize(location: &Location, known: &[&str]) -> Result<Self> {
        location.check_place()?;
        let db = location.connect(true)?;
        if migrations::format(&db, location, known)?.is_none() {
            db.prepare_new()?;
        }
        if !db.shut_others_out()? {
            return Err(in_use(location));
        }
        let now = db.begin(true)?;
        db.take_time()?;
        if let Location::Sqlite(_) = location
            && let Some(fault) = db.value::<String>(db.dialect().check_integrity, &[])?
            && fault != "ok"
        {
            return Err(Error::damaged(format!("the store {location} is damaged")));
        }
        Ok(Self { format: migrations::format(&db, location, known)?, db, now })
    }
}

fn holds_work(db: &Db, tables: &[Table]) -> Result<bool> {
    for table in tables.iter().filter(|table| !WRITTEN_UNASKED.contains(&&*table.name)) {
        if table.count(db)? > i64::from(table.name == "boards") {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Drops the tables, and gives the last id of each.
fn remove(db: &Db, tables: Vec<Table>) -> Result<Vec<(String, i64)>> {
    db.batch("DROP TABLE search")?;
    let remove = |table: Table| {
        let last_id = table.last_id(db)?;
        db.batch(&format!("DROP TABLE \"{}\"", table.name)).map(|()| (table.name, last_id))
    };
    tables.into_iter().rev().map(remove).collect()
}

fn fill(db: &Db, backup: &Backup, known: &[&str], last_ids: &[(String, i64)], report: Report) -> Result<()> {
    migrations::run(db, &known[..backup.format], 0)?;
    tables::copy(&backup.tables, &backup.db, db, report)?;
    tables::compare(&backup.tables, db, &backup.sums, report)?;
    // Agents and stream readers still hold ids from after the backup, which must not get a new meaning.
    for table in &backup.tables {
        let last_id = last_ids.iter().find(|(name, _)| *name == table.name);
        last_id.map_or(Ok(()), |(_, last_id)| table.count_on_from(db, *last_id))?;
    }
    migrations::run(db, known, backup.format)?;
    // Whoever led then does not lead this store.
    db.batch("UPDATE leader SET holder = NULL, lease_until = 0")?;
    index_cards(db)
}

fn index_cards(db: &Db) -> Result<()> {
    let sql = "SELECT seq, id, title, body FROM cards WHERE seq > $1 ORDER BY seq LIMIT 100";
    let mut after = i64::MIN;
    loop {
        let page: Vec<(i64, String, String, Option<String>)> = db.query(sql, params![after])?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.0;
        page.iter().try_for_each(|(_, id, title, body)| index_words(db, id, title, body.as_deref()))?;
    }
}

/// Moves a damaged store, as it is and with its log, to the folder of backups.
fn set_aside(store: &Path, home: &Path) -> Result<PathBuf> {
    // SQLite can't open it, so its locks are asked after directly.
    let file = File::options().write(true).open(store).trying(format_args!("open {}", store.display()))?;
    fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).map_err(|_| in_use(store.display()))?;
    let kept = place(home, &format!("damaged-{}.db", stamp(jiff::Timestamp::now().into())))?;
    // The log goes first, or a crash here would leave it to be played into the next store.
    for ending in ["-wal", "-shm", "-journal", ""] {
        let with_ending = |path: &Path| [path.as_os_str(), ending.as_ref()].join("".as_ref());
        match std::fs::rename(with_ending(store), with_ending(&kept)) {
            Err(error) if error.kind() == NotFound => {}
            moved => moved.trying(format_args!("move {} aside", store.display()))?,
        }
    }
    Ok(kept)
}

fn stamp(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%dT%H%M%S%.3fZ").to_string()
}

fn in_use(store: impl std::fmt::Display) -> Error {
    Error::conflict(format!("{store} is in use")).hint(
        "Stop every `andon serve`, `andon lane` and other program that has it open. Nothing was changed.",
    )
}

fn unasked(why: &str) -> Error {
    Error::conflict(why).hint(
        "Add --force to replace it; it is then kept in the home's folder `backups`. \
         Or restore into a new ANDON_HOME or an empty database.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_is_preceded_by_a_backup_which_the_newer_program_can_restore() {
        let home = tempfile::tempdir().unwrap();
        let [store, other] = ["andon.db", "other.db"].map(|name| Location::Sqlite(home.path().join(name)));
        let newer = [MIGRATIONS, &["ALTER TABLE grants ADD COLUMN colour TEXT DEFAULT 'red'"]].concat();
        let db = store.connect(true).unwrap();
        migrations::apply(&db, &store, MIGRATIONS, Some(home.path()), true).unwrap();
        db.batch("INSERT INTO grants VALUES ('fleet', 7)").unwrap();
        assert!(!home.path().join("backups").exists());

        // With no place for the backup, the store keeps its format.
        std::fs::write(home.path().join("backups"), "").unwrap();
        let attempt = store.connect(false).unwrap();
        migrations::apply(&attempt, &store, &newer, Some(home.path()), false).unwrap_err();
        drop(attempt);
        assert_eq!(migrations::format(&db, &store, &newer).unwrap(), Some(MIGRATIONS.len()));

        std::fs::remove_file(home.path().join("backups")).unwrap();
        migrations::apply(&db, &store, &newer, Some(home.path()), false).unwrap();
        let file = home.path().join(format!("backups/before-format-{}.db", newer.len()));
        assert_eq!(Backup::open(&file, MIGRATIONS).unwrap().format, MIGRATIONS.len());
        restore_with(&newer, &file, &other, home.path(), false, &mut |_| Ok(())).unwrap();
        for db in [db, other.connect(false).unwrap()] {
            let grants: Vec<(i64, String)> = db.query("SELECT after_run, colour FROM grants", &[]).unwrap();
            assert_eq!(grants, [(7, "red".to_owned())]);
            assert_eq!(migrations::format(&db, &store, &newer).unwrap(), Some(newer.len()));
        }
    }
}
