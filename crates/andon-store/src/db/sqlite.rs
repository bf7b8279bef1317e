//! SQLite, in WAL mode with full sync.
//!
//! The database file is only ever opened through SQLite: closing any other handle on it would
//! drop this process's locks. Commits are announced through a small file beside it.

use std::fs::{File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use andon_core::error::Attempt;
use andon_core::{Error, Result, Time};
use notify::Watcher;
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, Null, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use super::value::refuse_nul;
use super::{Backend, Dialect, Row, Value};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// What a statement or a savepoint can undo is kept in memory: a crash undoes the whole transaction.
/// A log of 32 MiB, rather than 4, has each page copied into the store once for many of its changes.
/// A cache of 1 MB, rather than 2, is as fast, and a server keeps one for each connection.
const SESSION: &str = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 8000; PRAGMA cache_size = -1000";

const DIALECT: Dialect = Dialect {
    schema_words: &[
        ("{id}", "INTEGER PRIMARY KEY AUTOINCREMENT"),
        ("{bytes}", "BLOB"),
        (
            "{search}",
            "CREATE VIRTUAL TABLE search USING fts5 (
                 words, content = '', contentless_delete = 1, detail = none, tokenize = ascii);",
        ),
    ],
    list_tables: "SELECT name FROM sqlite_schema WHERE type = 'table'",
    last_id: "SELECT seq FROM sqlite_sequence WHERE name = '{table}'",
    set_last_id: "DELETE FROM sqlite_sequence WHERE name = '{table}';
                  INSERT INTO sqlite_sequence VALUES ('{table}', {last})",
    counted_id: "$1",
    among: "IN (SELECT value FROM json_each($1))",
    check_integrity: "PRAGMA quick_check",
    index_words: "INSERT OR REPLACE INTO search (rowid, words) VALUES ((SELECT seq FROM cards WHERE id = $1), $2)",
    index_new: "INSERT INTO search (rowid, words)
                SELECT (SELECT seq FROM cards WHERE cards.id = given.key), given.value FROM json_each($1) AS given",
    // Random ids touch pages all over each index, and the usual cache holds too few of them.
    make_room: Some("PRAGMA cache_size = -32000"),
    search: "SELECT rowid FROM search WHERE search MATCH ?",
    search_expression: |words| words.iter().map(|word| format!("\"{word}\"*")).collect::<Vec<_>>().join(" "),
};

pub(super) struct Sqlite {
    connection: Connection,
    path: PathBuf,
}

impl Sqlite {
    pub fn open(path: &Path, create: bool) -> Result<Self> {
        if !create && !path.exists() {
            return Err(Error::unavailable(format!("there is no store at {}", path.display()))
                .hint("Run `andon init` to make one, or point ANDON_HOME at the folder that has it."));
        }
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, create);
        let connection = Connection::open_with_flags(path, flags).map_err(|error| explain(path, &error))?;
        connection.set_prepared_statement_cache_capacity(256);
        let sqlite = Self { connection, path: path.to_owned() };
        sqlite.check(sqlite.connection.busy_timeout(BUSY_TIMEOUT))?;
        // Otherwise a statement whose plan looked at a parameter is planned again each time that it runs.
        sqlite.check(sqlite.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true))?;
        sqlite.batch(SESSION)?;
        Ok(sqlite)
    }

    fn check<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|error| explain(&self.path, &error))
    }

    fn statement(&self, sql: &str, params: &[Value]) -> Result<rusqlite::CachedStatement<'_>> {
        refuse_nul(params)?;
        // SQLite would number `$N` by first appearance, and numbers `?N` as written.
        self.check(self.connection.prepare_cached(&sql.replace('$', "?")))
    }
}

impl Backend for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.check(self.connection.execute_batch(sql))
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        self.check(self.statement(sql, params)?.execute(params_from_iter(params))).map(|count| count as u64)
    }

    fn each_row(
        &self,
        sql: &str,
        params: &[Value],
        take: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.statement(sql, params)?;
        let mut rows = self.check(statement.query(params_from_iter(params)))?;
        while let Some(row) = self.check(rows.next())? {
            take(row)?;
        }
        Ok(())
    }

    fn insert_for_id(&self, sql: &str, params: &[Value]) -> Result<i64> {
        // `RETURNING` would cost a temporary table and a journal.
        self.execute(sql, params).map(|_| self.connection.last_insert_rowid())
    }

    fn file(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn prepare_new(&self) -> Result<()> {
        std::fs::set_permissions(&self.path, Permissions::from_mode(0o600))
            .trying("make the store private")?;
        // The switch upgrades a read lock, so SQLite refuses at once, rather than wait, if another process is at it.
        let give_up = Instant::now() + BUSY_TIMEOUT;
        loop {
            match self.connection.execute_batch("PRAGMA journal_mode = WAL") {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && Instant::now() < give_up =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                result => return self.check(result),
            }
        }
    }

    fn shut_others_out(&self) -> Result<bool> {
        // In WAL mode even an idle connection holds a shared lock on the file.
        let sql = "PRAGMA busy_timeout = 2000; PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT";
        match self.connection.execute_batch(sql) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(false),
            result => self.check(result).map(|()| true),
        }
    }

    fn begin(&self, write: bool) -> Result<Time> {
        self.execute(if write { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[])?;
        self.now()
    }

    fn now(&self) -> Result<Time> {
        Ok(jiff::Timestamp::now().into())
    }

    fn commit(&self, announce: bool) -> Result<()> {
        self.execute("COMMIT", &[])?;
        if announce {
            // The file exists once someone has listened. Listeners also poll, so a failure only delays them.
            let _ =
                File::options().write(true).open(bell(&self.path)).and_then(|bell| bell.write_at(b"\n", 0));
        }
        Ok(())
    }
}

fn bell(store: &Path) -> PathBuf {
    store.with_extension("wake")
}

pub(super) fn listen(store: &Path, on_commit: impl Fn() + Send + 'static) -> Result<Box<dyn Send + Sync>> {
    let bell = bell(store);
    File::options()
        .append(true)
        .create(true)
        .open(&bell)
        .trying(format_args!("create {}", bell.display()))?;
    let on_event = move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| event.kind.is_modify()) {
            on_commit();
        }
    };
    let mut watcher = notify::recommended_watcher(on_event).trying("watch for commits")?;
    watcher.watch(&bell, notify::RecursiveMode::NonRecursive).trying("watch for commits")?;
    Ok(Box::new(watcher))
}

impl Row for rusqlite::Row<'_> {
    fn width(&self) -> usize {
        self.as_ref().column_count()
    }

    fn get(&self, index: usize) -> Option<Value<'_>> {
        Some(match self.get_ref(index).ok()? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Int(number),
            ValueRef::Real(number) => Value::Text(number.to_string().into()),
            ValueRef::Text(text) => {
                Value::Text(str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Into::into))
            }
            ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
        })
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => Null.to_sql(parameter),
            Self::Int(number) => number.to_sql(parameter),
            Self::Text(text) => text.as_ref().to_sql(parameter),
            Self::Bytes(bytes) => bytes.as_ref().to_sql(parameter),
        }
    }
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let path = path.display();
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            Error::damaged(format!("the store {path} is damaged: {error}"))
                .hint("Andon has not changed it. `andon restore --force FILE` moves it aside and puts a backup in its place; look in the folder `backups` beside it.")
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed) => {
            Error::unavailable(format!("the store {path} stayed locked by another program"))
                .hint("Try again.")
        }
        Some(
            ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly,
        ) => Error::unavailable(format!("can't use the store {path}: {error}"))
            .hint("Check the folder's permissions and the free space on its disk."),
        _ => Error::internal(format!("the store {path} refused a query: {error}")),
    }
}
