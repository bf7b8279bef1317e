//! Reading and writing structs as rows.

use std::borrow::Borrow;
use std::fmt::Write;
use std::ops::{Deref, DerefMut};

use andon_core::Result;

use super::{Column, Db, FromRow, Value};

/// A struct whose fields are the columns of one table.
pub(crate) trait Record: FromRow {
    const TABLE: &str;
    const COLUMNS: &[&str];
    /// How many of the first columns make up the key.
    const KEYS: usize;
    /// Every column, as a `SELECT` lists them.
    const SELECTED: &str;

    fn values(&self) -> Vec<Value<'_>>;
}

/// Maps a struct onto a table: `record!(Type in "table" [key columns] other columns)`.
macro_rules! record {
    ($type:ident in $table:literal [$first:ident $(, $key:ident)*] $($field:ident),+ $(,)?) => {
        impl $crate::db::Record for $type {
            const TABLE: &str = $table;
            const COLUMNS: &[&str] = &[stringify!($first), $(stringify!($key),)* $(stringify!($field)),+];
            const KEYS: usize = [stringify!($first) $(, stringify!($key))*].len();
            const SELECTED: &str = concat!(
                $table, ".", stringify!($first),
                $(", ", $table, ".", stringify!($key),)*
                $(", ", $table, ".\"", stringify!($field), "\"",)+
            );

            fn values(&self) -> Vec<$crate::db::Value<'_>> {
                use $crate::db::Column as _;
                vec![self.$first.to_value(), $(self.$key.to_value(),)* $(self.$field.to_value()),+]
            }
        }

        impl $crate::db::FromRow for $type {
            fn from_row(row: &mut $crate::db::Fields) -> andon_core::Result<Self> {
                row.start($table);
                Ok(Self {
                    $first: row.take(stringify!($first))?,
                    $($key: row.take(stringify!($key))?,)*
                    $($field: row.take(stringify!($field))?,)+
                })
            }
        }
    };
}

/// A record that remembers how it is stored, so that saving writes only what has changed.
#[derive(Clone)]
pub(crate) struct Stored<T> {
    stored: T,
    current: T,
}

impl<T: Clone> Stored<T> {
    pub fn new(record: T) -> Self {
        Self { stored: record.clone(), current: record }
    }

    pub fn stored(&self) -> &T {
        &self.stored
    }

    pub fn into_inner(self) -> T {
        self.current
    }
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.current
    }
}

impl<T> DerefMut for Stored<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.current
    }
}

impl Db {
    pub fn query<T: FromRow>(&self, sql: &str, params: &[Value]) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, params, |one| all.push(one)).map(|()| all)
    }

    /// The first column of the first row, unless there is none or it is null.
    pub fn value<T: Column>(&self, sql: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.query::<Option<T>>(sql, params)?.into_iter().next().flatten())
    }

    /// The records that `rest`, the SQL after the table's name, selects.
    pub fn all<T: Record>(&self, rest: &str, params: &[Value]) -> Result<Vec<T>> {
        self.query(&select::<T>("", rest), params)
    }

    /// Like [`Self::all`], but one damaged row does not keep the others from being read.
    pub fn all_sound<T: Record>(&self, rest: &str, params: &[Value]) -> Result<(Vec<T>, Vec<String>)> {
        Ok(sort_out(self.query(&select::<T>("", rest), params)?.into_iter()))
    }

    /// Each record, or why it can't be read, beside some more columns.
    pub fn all_with<T: Record, E: FromRow>(
        &self,
        extra: &str,
        rest: &str,
        params: &[Value],
    ) -> Result<Vec<(E, Result<T>)>> {
        self.query(&select::<T>(&format!("{extra}, "), rest), params)
    }

    pub fn one<T: Record>(&self, rest: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.all(rest, params)?.into_iter().next())
    }

    /// Loads a record in order to change it.
    pub fn load<T: Record + Clone>(&self, rest: &str, params: &[Value]) -> Result<Option<Stored<T>>> {
        Ok(self.one(rest, params)?.map(Stored::new))
    }

    pub fn insert<T: Record>(&self, record: &T) -> Result<()> {
        self.defer(&insert_sql(T::TABLE, T::COLUMNS, 1), &record.values())
    }

    /// Like [`Self::insert_numbered`], for a caller that need not wait to learn the id.
    pub fn insert_next<T: Record>(&self, record: &T) -> Result<()> {
        self.defer(&insert_sql(T::TABLE, &T::COLUMNS[1..], 1), &record.values()[1..])
    }

    /// Inserts a record whose first column is an id that the database picks, and gives that id.
    /// `extra` holds the columns that the struct leaves out.
    pub fn insert_numbered<T: Record>(&self, record: &T, extra: Vec<(&str, Value)>) -> Result<i64> {
        let (columns, values): (Vec<_>, Vec<_>) = fields(record, extra).skip(1).unzip();
        self.insert_for_id(&insert_sql(T::TABLE, &columns, 1), &values)
    }

    /// The same for a record that already has the next id, so that there is none to wait for.
    pub fn insert_counted<T: Record>(&self, record: &T, extra: Vec<(&str, Value)>) -> Result<()> {
        let (columns, values): (Vec<_>, Vec<_>) = fields(record, extra).unzip();
        let id = self.dialect().counted_id.replace("{table}", T::TABLE);
        self.defer(&insert_sql(T::TABLE, &columns, 1).replacen("$1", &id, 1), &values)
    }

    pub fn update<T: Record + Clone>(&self, record: &mut Stored<T>) -> Result<()> {
        let (mut sets, mut keys, mut params) = (Vec::new(), Vec::new(), Vec::new());
        let pairs = record.stored.values().into_iter().zip(record.current.values());
        for (index, (old, new)) in
            pairs.enumerate().filter(|(index, (old, new))| *index < T::KEYS || old != new)
        {
            let (clauses, value) = if index < T::KEYS { (&mut keys, old) } else { (&mut sets, new) };
            params.push(value);
            clauses.push(format!("\"{}\" = ${}", T::COLUMNS[index], params.len()));
        }
        if !sets.is_empty() {
            self.defer(
                &format!("UPDATE {} SET {} WHERE {}", T::TABLE, sets.join(", "), keys.join(" AND ")),
                &params,
            )?;
            record.stored = record.current.clone();
        }
        Ok(())
    }
}

/// The records that could be read, and what is wrong with each of the others.
pub(crate) fn sort_out<T>(records: impl Iterator<Item = Result<T>>) -> (Vec<T>, Vec<String>) {
    let mut damaged = Vec::new();
    (
        records.filter_map(|record| record.map_err(|error| damaged.push(error.to_string())).ok()).collect(),
        damaged,
    )
}

pub(crate) fn select<T: Record>(first: &str, rest: &str) -> String {
    ["SELECT ", first, T::SELECTED, " FROM ", T::TABLE, " ", rest].concat()
}

fn fields<'a, T: Record>(
    record: &'a T,
    extra: Vec<(&'a str, Value<'a>)>,
) -> impl Iterator<Item = (&'a str, Value<'a>)> {
    T::COLUMNS.iter().copied().zip(record.values()).chain(extra)
}

pub(crate) fn insert_sql(table: &str, columns: &[impl Borrow<str>], rows: usize) -> String {
    let mut sql = format!("INSERT INTO {table} (\"{}\") VALUES ($1", columns.join("\", \""));
    for before in 1..rows * columns.len() {
        let _ = write!(sql, "{}${}", if before % columns.len() == 0 { "), (" } else { ", " }, before + 1);
    }
    sql + ")"
}
