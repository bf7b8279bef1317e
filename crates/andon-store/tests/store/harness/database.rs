//! A throw-away database, and a way into it behind the store's back.

use std::sync::Mutex;

use andon_store::Location;
use postgres::{Client, NoTls, SimpleQueryMessage};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Sqlite,
    Postgres,
}

/// A folder for a SQLite file, or a PostgreSQL schema named after that folder.
pub struct Database {
    pub location: Location,
    pub folder: TempDir,
    postgres: Option<(String, Mutex<Client>)>,
}

impl Database {
    pub fn new(engine: Engine) -> Self {
        let folder = tempfile::Builder::new().prefix("andon_").rand_bytes(12).tempdir().unwrap();
        if engine == Engine::Sqlite {
            return Self {
                location: Location::Sqlite(folder.path().join("andon.db")),
                folder,
                postgres: None,
            };
        }
        let server = std::env::var("ANDON_TEST_POSTGRES")
            .expect("ANDON_TEST_POSTGRES should be set: run the tests with scripts/test");
        let schema = folder.path().file_name().unwrap().to_string_lossy().to_lowercase();
        let separator = if server.contains('?') { '&' } else { '?' };
        let url = format!("{server}{separator}options=-csearch_path%3D{schema}");
        let mut client = Client::connect(&url, NoTls).unwrap();
        client.batch_execute(&format!("CREATE SCHEMA {schema}")).unwrap();
        let location = Location::Postgres(format!("{url}&application_name={schema}"));
        Self { location, folder, postgres: Some((schema, Mutex::new(client))) }
    }

    /// Runs statements, and gives each row as one line of text.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        match (&self.location, &self.postgres) {
            (Location::Sqlite(path), _) => sqlite_rows(&rusqlite::Connection::open(path).unwrap(), sql),
            (_, postgres) => postgres_rows(&mut postgres.as_ref().unwrap().1.lock().unwrap(), sql),
        }
    }

    /// Runs statements that give no rows, and may have semicolons inside them.
    pub fn script(&self, sql: &str) {
        match &self.location {
            Location::Sqlite(path) => rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap(),
            Location::Postgres(_) => drop(self.sql(sql)),
        }
    }

    pub fn engine(&self) -> Engine {
        if self.postgres.is_some() { Engine::Postgres } else { Engine::Sqlite }
    }

    /// The whole record, but for what even a refused request may write: a late report, and when a
    /// token was last seen.
    pub fn dump(&self) -> Vec<String> {
        let tables = "members lanes boards cards links comments runs asks verifications attachments logs";
        let whole: String = tables.split(' ').map(|table| format!("SELECT * FROM {table};")).collect();
        let mut rows = self.sql(&format!(
            "{whole} SELECT rowid FROM search; SELECT * FROM events WHERE kind <> 'late_report';
             SELECT id, agent_name, label, hash, revoked_at FROM tokens"
        ));
        rows.sort();
        rows
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some((schema, client)) = &mut self.postgres
            && let Ok(client) = client.get_mut()
        {
            let _ = client.batch_execute(&format!("DROP SCHEMA {schema} CASCADE"));
        }
    }
}

fn sqlite_rows(connection: &rusqlite::Connection, sql: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for statement in sql.split(';') {
        let mut statement = connection.prepare(statement).unwrap();
        let (width, mut rows) = (statement.column_count(), statement.raw_query());
        while let Some(row) = rows.next().unwrap() {
            let values = (0..width).map(|index| match row.get_ref_unwrap(index) {
                rusqlite::types::ValueRef::Null => String::new(),
                rusqlite::types::ValueRef::Integer(number) => number.to_string(),
                other => String::from_utf8_lossy(other.as_bytes().unwrap()).into_owned(),
            });
            lines.push(values.collect::<Vec<_>>().join("|"));
        }
    }
    lines
}

fn postgres_rows(client: &mut Client, sql: &str) -> Vec<String> {
    let line = |message| match message {
        SimpleQueryMessage::Row(row) => {
            Some(Vec::from_iter((0..row.len()).map(|index| row.get(index).unwrap_or_default())).join("|"))
        }
        _ => None,
    };
    client.simple_query(sql).unwrap().into_iter().filter_map(line).collect()
}
