//! Reading and copying whole tables, a page at a time. Which there are is learnt from the schema.

use andon_core::{Error, Result};
use sha2::{Digest, Sha256};

use super::{Progress, Report, Stage};
use crate::db::{Db, Location, Value, Values, insert_sql};
use crate::migrations;

const PAGE: usize = 100;

/// Leaves out the search index, which is rebuilt. A table comes after those that it refers to.
const TABLES: &str = "SELECT own.name FROM sqlite_schema own JOIN pragma_table_list list USING (name)
    WHERE list.type = 'table' AND own.name NOT LIKE 'sqlite%' ORDER BY own.rowid";
/// Leaves out generated columns.
const COLUMNS: &str = "SELECT name, type, pk FROM pragma_table_info($1) ORDER BY pk = 0, pk, cid";

pub(super) struct Table {
    pub name: String,
    /// The key comes first.
    columns: Vec<String>,
    keys: usize,
    /// Whether the database picks the key.
    is_numbered: bool,
    page: usize,
}

/// A table's rows in short. It does not depend on their order, or on the database.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sum {
    pub rows: i64,
    pub checksum: u128,
}

/// The tables of a store that has had these migrations.
pub(super) fn of_format(migrations: &[&str]) -> Result<Vec<Table>> {
    let model = Location::Sqlite(":memory:".into()).connect(true)?;
    migrations::run(&model, migrations, 0)?;
    let describe = |name: String| {
        let columns: Vec<(String, String, i64)> = model.query(COLUMNS, params![name])?;
        Ok(Table {
            keys: columns.iter().filter(|(_, _, key)| *key > 0).count(),
            is_numbered: columns.iter().any(|(_, kind, key)| kind == "INTEGER" && *key > 0),
            // One file can be as large as thousands of other rows.
            page: if columns.iter().any(|(_, kind, _)| kind == "BLOB") { 1 } else { PAGE },
            columns: columns.into_iter().map(|(name, ..)| name).collect(),
            name,
        })
    };
    model.query(TABLES, &[])?.into_iter().map(describe).collect()
}

/// Copies the tables into a database that has just been given their schema.
pub(super) fn copy(tables: &[Table], from: &Db, to: &Db, report: Report) -> Result<Vec<Sum>> {
    // The migrations put a first row in some.
    tables.iter().rev().try_for_each(|table| to.batch(&format!("DELETE FROM \"{}\"", table.name)))?;
    let sums = walk(tables, from, Stage::Copying, report, |table, page| table.insert(to, page))?;
    for table in tables {
        table.count_on_from(to, table.last_id(from)?)?;
    }
    Ok(sums)
}

/// Fails unless each table has its sum.
pub(super) fn compare(tables: &[Table], db: &Db, sums: &[Sum], report: Report) -> Result<()> {
    let found = walk(tables, db, Stage::Verifying, report, |_, _| Ok(()))?;
    match tables.iter().zip(found.iter().zip(sums)).find(|(_, (found, wanted))| found != wanted) {
        Some((table, _)) => Err(Error::damaged(format!("the table {} is not as it was written", table.name))),
        None => Ok(()),
    }
}

fn walk(
    tables: &[Table],
    db: &Db,
    stage: Stage,
    report: Report,
    take: impl Fn(&Table, Vec<Values>) -> Result<()>,
) -> Result<Vec<Sum>> {
    let counts = tables.iter().map(|table| table.count(db)).collect::<Result<Vec<_>>>()?;
    let mut progress = Progress { stage, rows_done: 0, rows: counts.iter().sum() };
    let mut sums = Vec::new();
    for (table, count) in tables.iter().zip(counts) {
        let (mut sum, mut after) = (Sum::default(), Values::new());
        let in_table = |error: Error| error.at(format_args!("table {}", table.name));
        while sum.rows < count {
            let page = table.page_after(db, &after).map_err(in_table)?;
            let lost = || Error::damaged(format!("some rows of the table {} can't be found", table.name));
            after = page.last().ok_or_else(lost)?[..table.keys].to_vec();
            page.iter().for_each(|row| sum.add(row));
            progress.rows_done += page.len() as i64;
            take(table, page).map_err(in_table)?;
            report(progress)?;
        }
        sums.push(sum);
    }
    Ok(sums)
}

impl Table {
    pub fn count(&self, db: &Db) -> Result<i64> {
        Ok(db.value(&format!("SELECT count(*) FROM \"{}\"", self.name), &[])?.unwrap_or(0))
    }

    /// The highest id that was ever given out, even to a row that has since been deleted.
    pub fn last_id(&self, db: &Db) -> Result<i64> {
        if !self.is_numbered {
            return Ok(0);
        }
        Ok(db.value(&self.with_names(db.dialect().last_id), &[])?.unwrap_or(0))
    }

    /// Sees to it that no id up to `last` is given out again.
    pub fn count_on_from(&self, db: &Db, last: i64) -> Result<()> {
        if !self.is_numbered || last <= self.last_id(db)? {
            return Ok(());
        }
        db.batch(&self.with_names(db.dialect().set_last_id).replace("{last}", &last.to_string()))
    }

    fn with_names(&self, sql: &str) -> String {
        sql.replace("{table}", &self.name).replace("{key}", &self.columns[0])
    }

    /// A table with no key has one row, and so one page.
    fn page_after(&self, db: &Db, after: &[Value]) -> Result<Vec<Values>> {
        let (mut sql, key) = (
            format!("SELECT {} FROM \"{}\"", list(&self.columns), self.name),
            list(&self.columns[..self.keys]),
        );
        if !after.is_empty() {
            sql += &format!(" WHERE ({key}) > {}", marks(self.keys));
        }
        if self.keys > 0 {
            sql += &format!(" ORDER BY {key} LIMIT {}", self.page);
        }
        db.query(&sql, after)
    }

    fn insert(&self, db: &Db, page: Vec<Values>) -> Result<()> {
        let sql = insert_sql(&format!("\"{}\"", self.name), &self.columns, page.len());
        db.execute(&sql, &Vec::from_iter(page.into_iter().flatten())).map(drop)
    }
}

impl Sum {
    pub fn add(&mut self, row: &[Value]) {
        let mut hash = Sha256::new();
        for value in row {
            let (kind, number, bytes): (u8, i64, &[u8]) = match value {
                Value::Null => (0, 0, &[]),
                Value::Int(number) => (1, *number, &[]),
                Value::Text(text) => (2, text.len() as i64, text.as_bytes()),
                Value::Bytes(bytes) => (3, bytes.len() as i64, bytes),
            };
            [&[kind][..], &number.to_be_bytes(), bytes].into_iter().for_each(|part| hash.update(part));
        }
        let short = hash.finalize().iter().fold(0, |short: u128, byte| short << 8 | u128::from(*byte));
        (self.rows, self.checksum) = (self.rows + 1, self.checksum.wrapping_add(short));
    }
}

fn list(columns: &[String]) -> String {
    format!("\"{}\"", columns.join("\", \""))
}

fn marks(count: usize) -> String {
    format!("({})", Vec::from_iter((1..=count).map(|number| format!("${number}"))).join(", "))
}
