//! Rows for the end of a log, held back so that one statement inserts many.

use std::cell::RefCell;

use andon_core::Result;

use super::reach::Reach;
use super::record::insert_sql;
use super::{Db, Record, Value, Values};

const MOST_ROWS: usize = 64;

#[derive(Default)]
pub(super) struct Backlog(RefCell<Option<Rows>>);

struct Rows {
    table: &'static str,
    columns: &'static [&'static str],
    values: Values,
}

impl Backlog {
    pub fn clear(&self) {
        self.0.take();
    }

    /// Whether the statement may see the rows, or may undo what comes after them.
    pub fn must_precede(&self, sql: &str, reach: Reach) -> bool {
        self.0.borrow().as_ref().is_some_and(|rows| reach == Reach::Unknown || sql.contains(rows.table))
    }
}

impl Db {
    /// Inserts a record whose id the database picks, before anything that could tell the difference.
    /// Its table must have no foreign key.
    pub fn append_later<T: Record>(&self, record: &T) -> Result<()> {
        if self
            .backlog
            .0
            .borrow()
            .as_ref()
            .is_some_and(|rows| rows.table != T::TABLE || rows.values.len() == MOST_ROWS * rows.columns.len())
        {
            self.insert_backlog()?;
        }
        self.is_dirty.set(true);
        let mut rows = self.backlog.0.borrow_mut();
        let rows =
            rows.get_or_insert(Rows { table: T::TABLE, columns: &T::COLUMNS[1..], values: Vec::new() });
        rows.values.extend(record.values().into_iter().skip(1).map(Value::into_owned));
        Ok(())
    }

    pub(super) fn insert_backlog(&self) -> Result<()> {
        let Some(Rows { table, columns, values }) = self.backlog.0.take() else { return Ok(()) };
        let mut left = &values[..];
        while !left.is_empty() {
            // In powers of two, so that there are few statements to prepare.
            let count = 1 << (left.len() / columns.len()).ilog2();
            let (rows, rest) = left.split_at(count * columns.len());
            self.defer(&insert_sql(table, columns, count), rows)?;
            left = rest;
        }
        Ok(())
    }
}
