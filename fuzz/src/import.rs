//! Takes one input through the whole import, as far as a store's rehearsal of it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use andon_client::Client;
use andon_core::ErrorKind;
use andon_core::authority::Credential;
use andon_core::settings::Settings;
use andon_hermes::Options;
use andon_store::{Clock, Location, Store};
use rusqlite::Connection;
use serde_json::{Map, Value};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

struct Bench {
    runtime: Runtime,
    client: Client,
    _home: TempDir,
}

static BENCH: LazyLock<Bench> = LazyLock::new(|| {
    let (runtime, home) =
        (Builder::new_current_thread().enable_all().build().unwrap(), TempDir::new().unwrap());
    let store =
        Store::init(Location::Sqlite(home.path().join("andon.db")), Settings::default(), Clock::Database);
    let client = Client::local(runtime.block_on(store).unwrap(), Credential::Local(None));
    Bench { runtime, client, _home: home }
});

/// The input is a JSON export or, after a `!`, the rows of a database as JSON, by table.
pub fn import(input: &[u8]) -> bool {
    let folder = TempDir::new().unwrap();
    let path = match input.strip_prefix(b"!") {
        Some(tables) => write_database(tables, folder.path()),
        None => Some(folder.path().join("export.json")).inspect(|path| std::fs::write(path, input).unwrap()),
    };
    let Some(Ok(mut boards)) = path.map(|path| andon_hermes::open(&path)) else { return false };
    // A check leaves the store as it was, so no input depends on an earlier one.
    let options = Options { board: Some("default".into()), check: true, ..Options::default() };
    match BENCH.runtime.block_on(andon_hermes::import(&BENCH.client, &mut boards, &options, |_| {})) {
        Ok(summaries) => summaries.iter().all(|summary| !summary.report.added.is_empty()),
        Err(error) if error.kind == ErrorKind::Internal => panic!("{error}"),
        Err(_) => false,
    }
}

fn write_database(json: &[u8], folder: &Path) -> Option<PathBuf> {
    let (tables, path) = (serde_json::from_slice::<Map<String, Value>>(json).ok()?, folder.join("kanban.db"));
    let database = Connection::open(&path).unwrap();
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").unwrap();
    let is_plain = |name: &&String| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    for (table, rows) in tables.iter().filter(|(table, _)| is_plain(table)) {
        let names = rows.get(0)?.as_object()?.keys().filter(is_plain);
        let columns =
            Vec::from_iter(names.map(|name| format!("value ->> '{name}' AS \"{name}\""))).join(", ");
        let sql = format!("CREATE TABLE \"{table}\" AS SELECT {columns} FROM json_each(?1)");
        database.execute(&sql, [rows.to_string()]).ok()?;
    }
    Some(path)
}
