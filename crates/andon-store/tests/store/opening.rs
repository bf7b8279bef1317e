//! Opening a store that is missing, damaged, foreign or newer.

use andon_core::Result;
use andon_core::settings::Settings;
use andon_store::{Clock, Location, Store};

use crate::harness::*;

fn open(location: &Location) -> Result<()> {
    runtime().block_on(Store::open(location.clone(), Settings::default())).map(drop)
}

fn init(location: &Location) -> Result<()> {
    runtime().block_on(Store::init(location.clone(), Settings::default(), Clock::Database)).map(drop)
}

#[test]
fn only_init_creates_a_store_and_it_is_safe_to_repeat() {
    on_both_databases(|database| {
        assert_says(open(&database.location).unwrap_err(), "andon init");
        assert_eq!(database.folder.path().read_dir().unwrap().count(), 0);
        init(&database.location).unwrap();
        let record = database.dump();
        init(&database.location).unwrap();
        open(&database.location).unwrap();
        assert_eq!(database.dump(), record);
    });
}

#[test]
fn several_processes_can_init_at_once() {
    for _ in 0..5 {
        on_both_databases(|database| {
            at_once(4, |_| init(&database.location).unwrap());
            assert_eq!(database.sql("SELECT slug FROM boards"), ["default"]);
        });
    }
}

#[test]
fn an_older_program_refuses_a_newer_store() {
    on_both(|world| {
        world.card_for("scout");
        world.database.sql("UPDATE store SET format = 999");
        let record = world.database.dump();
        for attempt in [open, init] {
            assert_says(attempt(&world.database.location).unwrap_err(), "newer Andon");
        }
        assert_eq!(world.database.dump(), record);
        assert_eq!(world.database.sql("SELECT format FROM store"), ["999"]);
    });
}

#[test]
fn a_migration_that_fails_halfway_leaves_nothing_behind() {
    on_both_databases(|database| {
        // A view is no table, so the database counts as empty until the migration needs this name.
        database.sql("CREATE VIEW logs AS SELECT 1 AS one");
        init(&database.location).unwrap_err();
        assert_says(open(&database.location).unwrap_err(), "is empty");
        database.sql("DROP VIEW logs");
        init(&database.location).unwrap();
    });
}

#[test]
fn another_programs_database_is_left_alone() {
    on_both_databases(|database| {
        database.sql("CREATE TABLE tasks (id TEXT); INSERT INTO tasks VALUES ('theirs')");
        for attempt in [init, open] {
            assert_says(attempt(&database.location).unwrap_err(), "not an Andon store");
        }
        assert_eq!(database.sql("SELECT id FROM tasks"), ["theirs"]);
    });
}

#[test]
fn a_damaged_file_is_reported_and_left_as_it_is() {
    let database = Database::new(Engine::Sqlite);
    let Location::Sqlite(path) = &database.location else { unreachable!() };
    init(&database.location).unwrap();
    let whole = std::fs::read(path).unwrap();
    for damaged in [&whole[..whole.len() / 2], &[b'x'; 8192]] {
        std::fs::write(path, damaged).unwrap();
        for attempt in [open, init] {
            let error = attempt(&database.location).unwrap_err();
            assert_eq!(error.kind, Damaged, "{error}");
            assert_says(error, "backup");
        }
        assert_eq!(std::fs::read(path).unwrap(), damaged);
    }
}

#[test]
fn an_error_never_shows_the_password_in_a_url() {
    let database = Database::new(Engine::Postgres);
    let Location::Postgres(url) = &database.location else { unreachable!() };
    for fault in ["dbname=missing", "no_such_option=1"] {
        let error = open(&Location::Postgres(format!("{url}&password=hunter2&{fault}"))).unwrap_err();
        assert_says(&error, "ANDON_DATABASE_URL");
        assert!(!error.to_string().contains("hunter2"));
    }
}

#[test]
fn a_store_goes_on_after_postgres_has_dropped_its_connections() {
    let world = World::new(Database::new(Engine::Postgres), "");
    let id = world.card_for("scout");
    world.show(&id);
    let dropped = world.database.sql(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = current_schema()",
    );
    assert!(!dropped.is_empty());
    world.member("scout").claim(&id).done("Found");
    assert_eq!(world.status(&id), Status::Done);
}
