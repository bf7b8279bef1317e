//! Reading the rows of a result as Rust's types.

use andon_core::{Error, Result};

use super::{Column, Value};

/// A row that has been copied out of its result.
pub(crate) type Values = Vec<Value<'static>>;

/// A row, where the driver has it.
pub(crate) trait Row {
    fn width(&self) -> usize;
    /// Nothing if the column has a type that Andon does not store.
    fn get(&self, index: usize) -> Option<Value<'_>>;
}

/// Something that is read from the next columns of a row.
pub(crate) trait FromRow: Sized {
    fn from_row(row: &mut Fields) -> Result<Self>;
}

/// Takes a row apart, and names the record and the column if one can't be read.
pub(crate) struct Fields<'a> {
    row: &'a dyn Row,
    next: usize,
    /// The table of the record that is being read, and where its key is.
    record: (&'static str, usize),
}

impl<'a> Fields<'a> {
    pub fn new(row: &'a dyn Row) -> Self {
        Self { row, next: 0, record: ("in question", 0) }
    }

    pub fn start(&mut self, table: &'static str) {
        self.record = (table, self.next);
    }

    pub fn take<T: Column>(&mut self, column: &str) -> Result<T> {
        self.next += 1;
        self.row.get(self.next - 1).and_then(T::from_value).ok_or_else(|| self.damaged(column))
    }

    #[cold]
    fn damaged(&self, column: &str) -> Error {
        let (table, key) = self.record;
        let key = match self.row.get(key) {
            Some(Value::Text(text)) => text.into_owned(),
            Some(Value::Int(number)) => number.to_string(),
            _ => "a row".to_owned(),
        };
        Error::damaged(format!("the stored {column} of {key} can't be read"))
            .hint(format!("Mend that column of the table {table}, or restore a backup."))
    }
}

impl<T: Column> FromRow for T {
    fn from_row(row: &mut Fields) -> Result<Self> {
        row.take("value")
    }
}

/// Damage is handed on, and does not fail the query. This must come last in its row.
impl<T: FromRow> FromRow for Result<T> {
    fn from_row(row: &mut Fields) -> Result<Self> {
        Ok(T::from_row(row))
    }
}

impl FromRow for Values {
    fn from_row(row: &mut Fields) -> Result<Self> {
        let get = |index| row.row.get(index).ok_or_else(|| row.damaged(&format!("column {}", index + 1)));
        (row.next..row.row.width()).map(|index| get(index).map(Value::into_owned)).collect()
    }
}

impl FromRow for () {
    fn from_row(_: &mut Fields) -> Result<Self> {
        Ok(())
    }
}

macro_rules! tuples {
    ($(($($item:ident),+))+) => {$(
        impl<$($item: FromRow),+> FromRow for ($($item,)+) {
            fn from_row(row: &mut Fields) -> Result<Self> {
                Ok(($($item::from_row(row)?,)+))
            }
        }
    )+};
}

tuples!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E, F)(A, B, C, D, E, F, G));
