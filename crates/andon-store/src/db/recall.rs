//! What a transaction has already read of the tables that seldom change, such as the roster.
//!
//! No other connection can change what a transaction sees, so a read holds until this one writes to
//! its table or undoes anything. A cascade goes unnoticed: a row that one removes is still recalled.

use std::any::Any;
use std::cell::RefCell;

use andon_core::Result;

use super::{Db, FromRow, Record, Row, Value};

/// Finding one must stay cheaper than reading it again.
const MOST_READS: usize = 64;

#[derive(Default)]
pub(super) struct Reads(RefCell<Vec<Read>>);

struct Read {
    table: &'static str,
    sql: &'static str,
    params: Row,
    found: Box<dyn Any + Send>,
}

impl Reads {
    pub fn forget_all(&self) {
        self.0.borrow_mut().clear();
    }

    /// Forgets whatever the statement may change.
    pub fn before(&self, sql: &str) {
        if ["SELECT", "SAVEPOINT", "RELEASE"].iter().any(|harmless| sql.starts_with(harmless)) {
            return;
        }
        match ["INSERT INTO ", "UPDATE ", "DELETE FROM "].iter().find_map(|write| sql.strip_prefix(write)) {
            Some(rest) => self
                .0
                .borrow_mut()
                .retain(|read| !rest.trim_start().trim_start_matches('"').starts_with(read.table)),
            None => self.forget_all(),
        }
    }

    fn get_or<T: Clone + Send + 'static>(
        &self,
        (table, sql, params): (&'static str, &'static str, &[Value]),
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let is_it = |read: &&Read| read.table == table && read.params == params && read.sql == sql;
        if let Some(found) = self.0.borrow().iter().filter(is_it).find_map(|read| read.found.downcast_ref()) {
            return Ok(T::clone(found));
        }
        let found = read()?;
        if self.0.borrow().len() == MOST_READS {
            self.forget_all();
        }
        self.0.borrow_mut().push(Read {
            table,
            sql,
            params: params.to_vec(),
            found: Box::new(found.clone()),
        });
        Ok(found)
    }
}

impl Db {
    /// Like [`Self::all`], for SQL that reads no other table. The requests of one commit share the result.
    pub fn recall<T: Record + Clone + Send + 'static>(
        &self,
        rest: &'static str,
        params: &[Value],
    ) -> Result<Vec<T>> {
        self.reads.get_or((T::TABLE, rest, params), || self.all(rest, params))
    }

    /// The same for a whole query, which reads only `table`.
    pub fn recall_query<T: FromRow + Clone + Send + 'static>(
        &self,
        table: &'static str,
        sql: &'static str,
    ) -> Result<Vec<T>> {
        self.reads.get_or((table, sql, &[]), || self.query(sql, &[]))
    }
}
