//! The backup file: the store's own tables, and two that describe them.

use std::fs::File;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use andon_core::error::Attempt;
use andon_core::{Error, ErrorKind, Result, Time};
use tempfile::TempPath;

use super::tables::{self, Sum, Table};
use super::{Contents, Report, SETTINGS};
use crate::db::{Db, Location};
use crate::migrations;

/// The table by which a backup is told from a store.
pub(crate) const MARK: &str = "backup";
/// How the name of a file that is still being written ends.
pub(super) const PARTIAL: &str = ".partial";

const MANIFEST: &str =
    "CREATE TABLE backup (taken_at BIGINT NOT NULL, settings TEXT, checksum TEXT NOT NULL);
    CREATE TABLE backup_sums (name TEXT PRIMARY KEY, rows BIGINT NOT NULL, checksum TEXT NOT NULL)";

/// Backs up what the transaction that is open on `from` sees. The store has had these migrations.
pub(crate) fn write(
    from: &Db,
    migrations: &[&str],
    now: Time,
    home: &Path,
    path: &Path,
    replace: bool,
    report: Report,
) -> Result<Contents> {
    from.take_time()?;
    let settings = match std::fs::read_to_string(home.join(SETTINGS)) {
        Err(error) if error.kind() == NotFound => None,
        text => Some(text.trying(format_args!("read {SETTINGS}"))?),
    };
    let (tables, partial) = (tables::of_format(migrations)?, partial_file(path)?);
    let to = Location::Sqlite(partial.to_path_buf()).connect(false)?;
    // A file that is not finished is thrown away, so it needs no journal.
    to.batch("PRAGMA journal_mode = OFF; BEGIN")?;
    migrations::run(&to, migrations, 0)?;
    let sums = tables::copy(&tables, from, &to, report)?;
    to.batch(MANIFEST)?;
    to.execute("INSERT INTO backup VALUES ($1, $2, $3)", params![now, settings, checksum(now, &settings)])?;
    for (table, sum) in tables.iter().zip(sums) {
        let sql = "INSERT INTO backup_sums VALUES ($1, $2, $3)";
        to.execute(sql, params![table.name, sum.rows, sum.checksum.to_string()])?;
    }
    to.commit(false)?;
    drop(to);

    let contents = Backup::open(&partial, migrations)?.verify(report)?;
    let named = if replace { partial.persist(path) } else { partial.persist_noclobber(path) };
    let synced = named.map_err(|error| error.error).and_then(|()| File::open(folder_of(path))?.sync_all());
    synced.trying(format_args!("write {}", path.display())).map(|()| contents)
}

/// An empty file beside `path` that only its owner can read, and that goes when it is dropped.
fn partial_file(path: &Path) -> Result<TempPath> {
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(".");
    let file = tempfile::Builder::new().prefix(&prefix).suffix(PARTIAL).tempfile_in(folder_of(path));
    // The library's own message names the temporary file, which the user has never heard of.
    let file = file.map_err(|error| match error.kind() {
        NotFound => std::io::Error::other("its folder does not exist"),
        kind => kind.into(),
    });
    let file = file.trying(format_args!("write {}", path.display()));
    Ok(file.map_err(|error| error.hint("Name a file in a folder that you can write to."))?.into_temp_path())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn checksum(taken_at: Time, settings: &Option<String>) -> String {
    let mut sum = Sum::default();
    sum.add(params![taken_at, settings]);
    sum.checksum.to_string()
}

pub(super) struct Backup {
    pub db: Db,
    pub format: usize,
    pub tables: Vec<Table>,
    pub sums: Vec<Sum>,
    path: PathBuf,
}

impl Backup {
    pub fn open(path: &Path, known: &[&str]) -> Result<Self> {
        if !path.is_file() {
            return Err(Error::not_found(format!("there is no backup at {}", path.display()))
                .hint("Name a file that `andon backup` wrote, or one in the home's folder `backups`."));
        }
        Self::read_manifest(path, known).map_err(|error| unreadable(path, error))
    }

    fn read_manifest(path: &Path, known: &[&str]) -> Result<Self> {
        // An absolute path can't be taken for one of SQLite's special names.
        let location = Location::Sqlite(std::path::absolute(path).trying("find the backup")?);
        let db = location.connect(false)?;
        db.batch("PRAGMA query_only = ON; BEGIN")?;
        if !db.query::<String>(db.dialect().list_tables, &[])?.iter().any(|table| table == MARK) {
            return Err(Error::invalid(format!("{} is not an Andon backup", path.display()))
                .hint("`andon backup` writes one. To take in a Hermes board, run `andon import`."));
        }
        let format = migrations::stated_format(&db, &location, known)?;
        let tables = tables::of_format(&known[..format])?;
        let sum = |table: &Table| {
            let sql = "SELECT rows, checksum FROM backup_sums WHERE name = $1";
            let found = db.query::<(i64, String)>(sql, params![table.name])?.pop();
            let sum = found.and_then(|(rows, checksum)| Some(Sum { rows, checksum: checksum.parse().ok()? }));
            sum.ok_or_else(|| Error::damaged(format!("the table {} has no checksum", table.name)))
        };
        let sums = tables.iter().map(sum).collect::<Result<_>>()?;
        Ok(Self { db, format, tables, sums, path: path.to_owned() })
    }

    pub fn verify(&self, report: Report) -> Result<Contents> {
        self.read_all(report).map_err(|error| unreadable(&self.path, error))
    }

    fn read_all(&self, report: Report) -> Result<Contents> {
        tables::compare(&self.tables, &self.db, &self.sums, report)?;
        let head = self.db.query("SELECT taken_at, settings, checksum FROM backup", &[])?.pop();
        let (taken_at, settings, _) = head
            .filter(|(at, settings, sum): &(Time, Option<String>, String)| *sum == checksum(*at, settings))
            .ok_or_else(|| Error::damaged("its settings are not as they were written"))?;
        let rows = self.tables.iter().zip(&self.sums).map(|(table, sum)| (table.name.clone(), sum.rows));
        Ok(Contents { taken_at, rows: rows.collect(), settings })
    }
}

/// The adapter's words are about a store, and would send the reader to a backup.
fn unreadable(path: &Path, error: Error) -> Error {
    if !matches!(error.kind, ErrorKind::Damaged | ErrorKind::Internal) {
        return error;
    }
    let cause = error.message.rsplit(": ").next().unwrap_or_default();
    Error::damaged(format!("{} is damaged, or is not a backup: {cause}", path.display()))
        .hint("Nothing was changed. Use another backup; `andon restore --check FILE` tests one.")
}
