//! Reading and writing structs as rows.

use std::fmt::Write;
use std::ops::{Deref, DerefMut};

use andon_core::{Error, Result};

use super::{Column, Db, Value};

pub(crate) type Row = Vec<Value>;

pub(crate) trait FromRow: Sized {
    fn from_row(row: Row) -> Result<Self>;
}

/// A struct whose fields are the columns of one table.
pub(crate) trait Record: FromRow {
    const TABLE: &str;
    const COLUMNS: &[&str];
    /// How many of the first columns make up the key.
    const KEYS: usize;
    /// `SELECT` with every column, up to and including `FROM` and the table.
    const SELECT: &str;

    fn values(&self) -> Row;
}

/// Maps a struct onto a table: `record!(Type in "table" [key columns] other columns)`.
macro_rules! record {
    ($type:ident in $table:literal [$first:ident $(, $key:ident)*] $($field:ident),+ $(,)?) => {
        impl $crate::db::Record for $type {
            const TABLE: &str = $table;
            const COLUMNS: &[&str] = &[stringify!($first), $(stringify!($key),)* $(stringify!($field)),+];
            const KEYS: usize = [stringify!($first) $(, stringify!($key))*].len();
            const SELECT: &str = concat!(
                "SELECT ", $table, ".", stringify!($first),
                $(", ", $table, ".", stringify!($key),)*
                $(", ", $table, ".\"", stringify!($field), "\"",)+
                " FROM ", $table
            );

            fn values(&self) -> $crate::db::Row {
                use $crate::db::Column as _;
                vec![self.$first.to_value(), $(self.$key.to_value(),)* $(self.$field.to_value()),+]
            }
        }

        impl $crate::db::FromRow for $type {
            fn from_row(row: $crate::db::Row) -> andon_core::Result<Self> {
                let mut row = $crate::db::Fields::new($table, row);
                Ok(Self {
                    $first: row.take(stringify!($first))?,
                    $($key: row.take(stringify!($key))?,)*
                    $($field: row.take(stringify!($field))?,)+
                })
            }
        }
    };
}

/// Takes a row apart, and names the row and the column if one can't be read.
pub(crate) struct Fields {
    table: &'static str,
    key: Value,
    values: std::vec::IntoIter<Value>,
}

impl Fields {
    pub fn new(table: &'static str, row: Row) -> Self {
        Self { table, key: row.first().cloned().unwrap_or(Value::Null), values: row.into_iter() }
    }

    pub fn take<T: Column>(&mut self, column: &str) -> Result<T> {
        self.values.next().and_then(T::from_value).ok_or_else(|| {
            let key = match &self.key {
                Value::Text(text) => text.clone(),
                Value::Int(number) => number.to_string(),
                _ => "a row".to_owned(),
            };
            Error::damaged(format!("the stored {column} of {key} can't be read"))
                .hint(format!("Mend that column of the table {}, or restore a backup.", self.table))
        })
    }
}

macro_rules! tuples {
    ($(($($item:ident),+))+) => {$(
        impl<$($item: Column),+> FromRow for ($($item,)+) {
            fn from_row(row: Row) -> Result<Self> {
                let mut row = Fields::new("in question", row);
                Ok(($(row.take::<$item>("value")?,)+))
            }
        }
    )+};
}

tuples!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E, F)(A, B, C, D, E, F, G));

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
        self.map_rows(sql, params, T::from_row)
    }

    /// The first column of every row.
    pub fn column<T: Column>(&self, sql: &str, params: &[Value]) -> Result<Vec<T>> {
        self.map_rows(sql, params, |row| Fields::new("in question", row).take("value"))
    }

    /// The first column of the first row, unless there is none or it is null.
    pub fn value<T: Column>(&self, sql: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.column::<Option<T>>(sql, params)?.into_iter().next().flatten())
    }

    /// The records that `rest`, the SQL after the table's name, selects.
    pub fn all<T: Record>(&self, rest: &str, params: &[Value]) -> Result<Vec<T>> {
        self.query(&format!("{} {rest}", T::SELECT), params)
    }

    /// Like [`Self::all`], but one damaged row does not keep the others from being read.
    pub fn all_sound<T: Record>(&self, rest: &str, params: &[Value]) -> Result<(Vec<T>, Vec<String>)> {
        Ok(sort_out(
            self.map_rows(&format!("{} {rest}", T::SELECT), params, |row| Ok(T::from_row(row)))?.into_iter(),
        ))
    }

    /// Each record, or why it can't be read, beside one more column.
    pub fn all_with<T: Record, E: Column>(
        &self,
        extra: &str,
        rest: &str,
        params: &[Value],
    ) -> Result<Vec<(E, Result<T>)>> {
        let sql = format!("{} {rest}", T::SELECT.replacen(" FROM ", &format!(", {extra} FROM "), 1));
        let split = |mut row: Row| {
            Ok((Fields::new(T::TABLE, row.split_off(T::COLUMNS.len())).take(extra)?, T::from_row(row)))
        };
        self.map_rows(&sql, params, split)
    }

    pub fn one<T: Record>(&self, rest: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.all(rest, params)?.into_iter().next())
    }

    /// Loads a record in order to change it.
    pub fn load<T: Record + Clone>(&self, rest: &str, params: &[Value]) -> Result<Option<Stored<T>>> {
        Ok(self.one(rest, params)?.map(Stored::new))
    }

    pub fn insert<T: Record>(&self, record: &T) -> Result<()> {
        self.defer(&insert_sql(T::TABLE, T::COLUMNS), &record.values())
    }

    /// Like [`Self::insert_numbered`], for a caller that need not wait to learn the id.
    pub fn insert_next<T: Record>(&self, record: &T) -> Result<()> {
        self.defer(&insert_sql(T::TABLE, &T::COLUMNS[1..]), &record.values()[1..])
    }

    /// Inserts a record whose first column is an id that the database picks, and gives that id.
    /// `extra` holds the columns that the struct leaves out.
    pub fn insert_numbered<T: Record>(&self, record: &T, extra: Vec<(&str, Value)>) -> Result<i64> {
        let (columns, values): (Vec<&str>, Row) =
            T::COLUMNS.iter().copied().zip(record.values()).skip(1).chain(extra).unzip();
        self.insert_for_id(&insert_sql(T::TABLE, &columns), &values)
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

fn insert_sql(table: &str, columns: &[&str]) -> String {
    let mut sql = format!("INSERT INTO {table} (\"{}\") VALUES ($1", columns.join("\", \""));
    (2..=columns.len()).for_each(|number| _ = write!(sql, ", ${number}"));
    sql + ")"
}
