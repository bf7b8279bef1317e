//! The one adapter that knows there are two databases.
//!
//! Every query is written once, with `$1` parameters. Writers take turns on both databases: SQLite
//! has one write lock, and on PostgreSQL each write transaction takes an advisory lock. So rules
//! that span cards need no locks of their own, and event ids commit in order.

#[macro_use]
mod record;
#[macro_use]
mod value;

mod place;
mod postgres;
mod query;
mod sqlite;

use std::path::PathBuf;

use andon_core::{Result, Time};
pub(crate) use query::Query;
pub(crate) use record::{Fields, FromRow, Record, Row, Stored, sort_out};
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
        Ok(Db(match self {
            Self::Sqlite(path) => Box::new(sqlite::Sqlite::open(path, create)?),
            Self::Postgres(url) => Box::new(postgres::Postgres::open(url)?),
        }))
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
    /// Lets the open transaction last as long as it needs to.
    pub take_time: &'static str,
    /// Gives a line for each fault, or "ok".
    pub check_integrity: &'static str,
    /// Indexes the card with the id `$1` under the space-separated words in `$2`.
    pub index_words: &'static str,
    /// Selects the `seq` of each card that matches the expression in `?`.
    pub search: &'static str,
    /// An expression for cards with a word that starts with each of the given ones.
    pub search_expression: fn(&[String]) -> String,
}

pub(crate) trait Backend: Send {
    fn dialect(&self) -> &'static Dialect;
    fn batch(&self, sql: &str) -> Result<()>;
    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64>;
    fn rows(&self, sql: &str, params: &[Value]) -> Result<Vec<Row>>;
    /// Readies a database that has no tables yet.
    fn prepare_new(&self) -> Result<()>;
    /// Keeps every other connection out until this one closes. False if one is open.
    fn shut_others_out(&self) -> Result<bool>;
    /// Starts a transaction, and gives the database's time.
    fn begin(&self, write: bool) -> Result<Time>;
    /// Commits and, if `announce`, wakes those who listen.
    fn commit(&self, announce: bool) -> Result<()>;
}

/// One connection.
pub(crate) struct Db(Box<dyn Backend>);

impl std::ops::Deref for Db {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}
