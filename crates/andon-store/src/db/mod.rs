//! The one adapter that knows there are two databases.
//!
//! Every query is written once, with `$1` parameters. Writers take turns on both databases: SQLite
//! has one write lock, and on PostgreSQL each write transaction takes an advisory lock. So rules
//! that span cards need no locks of their own, and event ids commit in order.

#[macro_use]
mod record;
#[macro_use]
mod value;

mod backlog;
mod connect;
mod pipeline;
mod place;
mod postgres;
mod query;
mod reach;
mod recall;
mod row;
mod sqlite;

use std::cell::Cell;
use std::path::PathBuf;

use andon_core::{Result, Time};
pub(crate) use query::Query;
use reach::Reach;
pub(crate) use recall::{Lookup, Memo};
pub(crate) use record::{Record, Stored, insert_sql, select, sort_out};
pub(crate) use row::{Fields, FromRow, Row, Values};
pub(crate) use value::{Column, Value};

/// Where a store is.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    /// A `postgres://` URL.
    Postgres(String),
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "{}", path.display()),
            // The URL may hold a password.
            Self::Postgres(_) => f.write_str("the PostgreSQL database in ANDON_DATABASE_URL"),
        }
    }
}

impl Location {
    pub(crate) fn connect(&self, create: bool) -> Result<Db> {
        let backend: Box<dyn Backend> = match self {
            Self::Sqlite(path) => Box::new(sqlite::Sqlite::open(path, create)?),
            Self::Postgres(url) => Box::new(postgres::Postgres::open(url)?),
        };
        Ok(Db { backend, memos: Default::default(), backlog: Default::default(), is_dirty: Cell::new(false) })
    }

    /// Calls `on_commit` whenever any process announces a commit, until the result is dropped.
    pub(crate) fn listen(&self, on_commit: impl Fn() + Send + 'static) -> Result<Box<dyn Send + Sync>> {
        match self {
            Self::Sqlite(path) => sqlite::listen(path, on_commit),
            Self::Postgres(url) => Ok(postgres::listen(url, on_commit)),
        }
    }
}

/// The SQL that can't be shared.
pub(crate) struct Dialect {
    /// What the words in braces in a migration stand for.
    pub schema_words: &'static [(&'static str, &'static str)],
    pub list_tables: &'static str,
    /// Read and set the last id that `{table}` gave out in its column `{key}`. The new one is `{last}`.
    pub last_id: &'static str,
    pub set_last_id: &'static str,
    /// Stands for the id in `$1`, and sees to it that `{table}` counts on from there.
    pub counted_id: &'static str,
    /// Follows a column, and keeps the rows in which it has one of the texts in the JSON array `$1`.
    pub among: &'static str,
    /// Gives a line for each fault, or "ok".
    pub check_integrity: &'static str,
    /// Indexes the card with the id `$1` under the space-separated words in `$2`.
    pub index_words: &'static str,
    /// The same for new cards, from the JSON object in `$1` that gives the words of each id.
    pub index_new: &'static str,
    /// Readies the connection for a long run of inserts.
    pub make_room: Option<&'static str>,
    /// Selects the `seq` of each card that matches the expression in `?`.
    pub search: &'static str,
    /// An expression for cards with a word that starts with each of the given ones.
    pub search_expression: fn(&[String]) -> String,
}

pub(crate) trait Backend: Send {
    fn dialect(&self) -> &'static Dialect;
    fn batch(&self, sql: &str) -> Result<()>;
    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64>;
    fn each_row(
        &self,
        sql: &str,
        params: &[Value],
        take: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()>;
    /// Runs an `INSERT`, and gives the `id` that the database picked.
    fn insert_for_id(&self, sql: &str, params: &[Value]) -> Result<i64>;
    /// Like `execute`, but it need not wait for its reply. A later statement then gives its error.
    fn defer(&self, sql: &str, params: &[Value]) -> Result<()> {
        self.execute(sql, params).map(drop)
    }
    /// Runs whatever is still deferred.
    fn flush(&self) -> Result<()> {
        Ok(())
    }
    /// Where the data is, if it is on this machine.
    fn file(&self) -> Option<&std::path::Path> {
        None
    }
    /// Lets the open transaction last as long as it needs to.
    fn take_time(&self) -> Result<()> {
        Ok(())
    }
    /// Readies a database that has no tables yet.
    fn prepare_new(&self) -> Result<()>;
    /// Keeps every other connection out until this one closes. False if one is open.
    fn shut_others_out(&self) -> Result<bool>;
    /// Starts a transaction, and gives the database's time.
    fn begin(&self, write: bool) -> Result<Time>;
    /// The database's time, later in a transaction.
    fn now(&self) -> Result<Time>;
    /// Commits and, if `announce`, wakes those who listen.
    fn commit(&self, announce: bool) -> Result<()>;
}

/// One connection.
pub(crate) struct Db {
    backend: Box<dyn Backend>,
    memos: recall::Memos,
    backlog: backlog::Backlog,
    is_dirty: Cell<bool>,
}

/// Every statement comes through here, so nothing that it changes is recalled afterwards.
impl Db {
    pub fn begin(&self, write: bool) -> Result<Time> {
        self.memos.forget_all();
        self.backlog.clear();
        self.backend.begin(write)
    }

    pub fn commit(&self, announce: bool) -> Result<()> {
        self.insert_backlog()?;
        self.backend.commit(announce)
    }

    /// Runs whatever is still held back or deferred.
    pub fn flush(&self) -> Result<()> {
        self.insert_backlog()?;
        self.backend.flush()
    }

    pub fn batch(&self, sql: &str) -> Result<()> {
        self.insert_backlog()?;
        self.memos.forget_all();
        self.is_dirty.set(true);
        self.backend.batch(sql)
    }

    pub fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        self.run(sql, || self.backend.execute(sql, params))
    }

    pub fn defer(&self, sql: &str, params: &[Value]) -> Result<()> {
        self.run(sql, || self.backend.defer(sql, params))
    }

    /// Hands over each row as it comes, so that a long result is not held twice.
    pub fn each<T: FromRow>(&self, sql: &str, params: &[Value], mut take: impl FnMut(T)) -> Result<()> {
        let mut read = |row: &dyn Row| T::from_row(&mut Fields::new(row)).map(&mut take);
        self.run(sql, || self.backend.each_row(sql, params, &mut read))
    }

    pub fn insert_for_id(&self, sql: &str, params: &[Value]) -> Result<i64> {
        self.run(sql, || self.backend.insert_for_id(sql, params))
    }

    /// Runs a `ROLLBACK`. The failure of a deferred write that it undoes anyway is no failure of its own.
    pub fn undo(&self, sql: &str) -> Result<()> {
        // SQLite may have rolled back by itself, and would then commit these rows on their own.
        self.backlog.clear();
        let _ = self.backend.flush();
        self.execute(sql, &[]).map(drop)
    }

    /// Whether a statement has written, or has failed, since the last call. Only a rollback undoes either.
    pub fn take_is_dirty(&self) -> bool {
        self.is_dirty.take()
    }

    fn run<T>(&self, sql: &str, statement: impl FnOnce() -> Result<T>) -> Result<T> {
        let reach = Reach::of(sql);
        if self.backlog.must_precede(sql, reach) {
            self.insert_backlog()?;
        }
        self.memos.forget(reach);
        let result = statement();
        if reach != Reach::Nothing || result.is_err() {
            self.is_dirty.set(true);
        }
        result
    }
}

impl std::ops::Deref for Db {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.backend
    }
}
