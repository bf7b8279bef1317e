//! One `kanban.db`: as it stood at one moment, for an import, or live, for a mirror.
//!
//! Hermes can lose a committed write when another process opens its database for writing, so it
//! is opened read-only. It is opened only through SQLite, because a plain copy of the file lacks
//! whatever is still in the write-ahead log.

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use andon_core::{Error, Result, Time};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params};
use serde_json::{Map, Value};

use crate::checkpoints::{Checkpoints, Pause};
use crate::order::Entry;
use crate::row::{Row, Task};

const READ_ONLY: OpenFlags = OpenFlags::SQLITE_OPEN_READ_ONLY.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);

/// For as long as this is open, no other program takes itself for the last and deletes the log.
pub(crate) struct Database {
    connection: Connection,
    tables: HashSet<String>,
    checkpoints: Checkpoints,
    /// Held for as long as the database is frozen.
    pause: Pause,
}

impl Database {
    /// Nothing if the file is not an SQLite database at all.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let (connection, tables) = match connect(path) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => return Ok(None),
            other => other.map_err(explain)?,
        };
        if tables.contains("tasks") {
            return Ok(Some(Self { connection, tables, checkpoints: Checkpoints::of(path)?, pause: None }));
        }
        Err(Error::invalid("it is not a Hermes board: it has no table called tasks")
            .hint("Name a Hermes home, such as ~/.hermes, or the kanban.db in one."))
    }

    pub fn live(path: &Path) -> Result<Self> {
        let database = Self::open(path)?.ok_or_else(|| Error::damaged("it is not an SQLite database"))?;
        match database.tables.contains("kanban_notify_subs") {
            true => Ok(database),
            false => Err(Error::unavailable("Hermes has not finished making its tables")),
        }
    }

    /// Makes every query from now on see the same snapshot.
    pub fn freeze(&mut self) -> Result<()> {
        self.pause = self.checkpoints.pause()?;
        self.connection.execute_batch("BEGIN").map_err(explain)
    }

    pub fn thaw(&mut self) -> Result<()> {
        self.connection.execute_batch("COMMIT").map_err(explain)?;
        self.pause = None;
        Ok(())
    }

    /// Every read goes through here.
    pub fn snapshot<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return read(self);
        }
        let _pause = self.checkpoints.pause()?;
        let _transaction = self.connection.unchecked_transaction().map_err(explain)?;
        read(self)
    }

    /// Changes with each commit.
    pub fn version(&self) -> Result<i64> {
        self.number("PRAGMA data_version", ())
    }

    /// Whether the file at `path`, apart from its log, is shorter than its header says.
    ///
    /// An immutable connection sees only the file, and calls such a one corrupt. Closing it keeps
    /// the locks of the lasting connection, which closing a plain `File` would drop.
    pub fn is_cut_short(&self, path: &Path) -> Result<bool> {
        let escaped =
            String::from_iter(path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")));
        // The snapshot keeps a checkpoint from being seen half way.
        self.snapshot(|_| {
            let file = Connection::open_with_flags(
                format!("file:{escaped}?immutable=1"),
                READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
            );
            match file.and_then(|file| file.query_row("PRAGMA schema_version", (), |_| Ok(()))) {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) => Ok(true),
                read => read.map(|()| false).map_err(explain),
            }
        })
    }

    /// The highest id ever given to an event, which deleting a card does not lower.
    pub fn newest_event(&self) -> Result<i64> {
        self.number("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'task_events'", ())
    }

    pub fn has_dispatched_since(&self, at: Time) -> Result<bool> {
        let sql = "SELECT count(*) FROM (SELECT kind, created_at FROM task_events ORDER BY id DESC LIMIT 100)
                   WHERE created_at > ? AND kind IN ('spawned', 'respawn_guarded')";
        Ok(self.number(sql, [at.0 / 1000])? > 0)
    }

    pub fn changed_between(&self, after: i64, until: i64) -> Result<Vec<String>> {
        let sql = "SELECT task_id FROM task_events WHERE id > ? AND id <= ?";
        self.query(sql, [after, until], |row| row.text("task_id").unwrap_or_default())
    }

    pub fn any_with_status(&self, status: &str) -> Result<Option<String>> {
        Ok(self
            .query("SELECT id FROM tasks WHERE status = ? LIMIT 1", [status], |row| row.text("id"))?
            .pop()
            .flatten())
    }

    pub fn each_status(&self, mut take: impl FnMut(&str, &str)) -> Result<()> {
        let read = |row: &rusqlite::Row| {
            take(row.get_ref(0)?.as_str().unwrap_or_default(), row.get_ref(1)?.as_str().unwrap_or_default());
            Ok(())
        };
        self.rows("SELECT id, status FROM tasks", (), read).map(drop)
    }

    /// The entries of these cards, and the ids of those that are gone.
    pub fn entries_of(&self, ids: impl IntoIterator<Item = String>) -> Result<(Vec<Entry>, Vec<String>)> {
        let (mut entries, mut gone) = (Vec::new(), Vec::new());
        let sql =
            "SELECT created_at, parent_id FROM tasks LEFT JOIN task_links ON child_id = id WHERE id = ?";
        for id in ids {
            let rows = self.query(sql, [&id], |row| row)?;
            let parents = rows.iter().filter_map(|row| row.text("parent_id")).collect();
            match rows.first() {
                Some(row) => {
                    entries.push(Entry { id, created_at: row.time("created_at").ok().flatten(), parents })
                }
                None => gone.push(id),
            }
        }
        Ok((entries, gone))
    }

    fn number(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.rows(sql, params, |row| row.get(0))?.pop().unwrap_or(0))
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut parents: HashMap<String, Vec<String>> = HashMap::new();
        if self.tables.contains("task_links") {
            // Hermes takes no notice of a link to a card that is gone.
            let sql = "SELECT child_id, parent_id FROM task_links
                       WHERE parent_id IN (SELECT id FROM tasks) ORDER BY rowid";
            for (child, parent) in self.query(sql, (), |row| (row.text("child_id"), row.text("parent_id")))? {
                parents.entry(child.unwrap_or_default()).or_default().extend(parent);
            }
        }
        self.query("SELECT id, created_at FROM tasks ORDER BY rowid", (), |row| {
            let id = row.text("id").unwrap_or_default();
            let created_at = row.time("created_at").ok().flatten();
            Entry { parents: parents.remove(&id).unwrap_or_default(), created_at, id }
        })
    }

    pub fn task(&self, entry: &Entry) -> Result<Task> {
        let beside = |table: &str| match self.tables.contains(table) {
            true => {
                let sql = format!("SELECT * FROM {table} WHERE task_id = ? ORDER BY rowid");
                self.query(&sql, [&entry.id], |row| row)
            }
            false => Ok(Vec::new()),
        };
        Ok(Task {
            row: self
                .query("SELECT * FROM tasks WHERE id = ?", [&entry.id], |row| row)?
                .pop()
                .unwrap_or_default(),
            parents: Some(entry.parents.clone()),
            comments: beside("task_comments")?,
            events: beside("task_events")?,
            runs: beside("task_runs")?,
            attachments: beside("task_attachments")?,
            is_followed: !beside("kanban_notify_subs")?.is_empty(),
        })
    }

    fn query<T>(&self, sql: &str, params: impl Params, mut take: impl FnMut(Row) -> T) -> Result<Vec<T>> {
        self.rows(sql, params, |row| by_name(row).map(&mut take))
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.snapshot(|_| {
            let mut statement = self.connection.prepare_cached(sql).map_err(explain)?;
            statement.query_map(params, read).and_then(Iterator::collect).map_err(explain)
        })
    }
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, HashSet<String>)> {
    let connection = Connection::open_with_flags(path, READ_ONLY)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    connection.set_prepared_statement_cache_capacity(32);
    let tables = connection
        .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?
        .query_map((), |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    Ok((connection, tables))
}

fn by_name(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    let statement = row.as_ref();
    let mut named = Row(Map::with_capacity(statement.column_count()));
    for index in 0..statement.column_count() {
        let value: Value = match row.get_ref(index)? {
            ValueRef::Null => continue,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
        };
        named.0.insert(statement.column_name(index)?.to_owned(), value);
    }
    Ok(named)
}

fn explain(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            Error::unavailable("it stayed locked by another program").hint("Try again.")
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            Error::unavailable(format!("can't open it: {error}")).hint(
                "SQLite needs to write in a folder even to read from it. Import a copy of the whole folder.",
            )
        }
        _ => Error::damaged(format!("it can't be read as a Hermes board: {error}"))
            .hint("Import a backup of it, or the output of `hermes kanban list --archived --json`."),
    }
}
