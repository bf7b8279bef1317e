//! Backups, restores in every direction, and the daily ones.

use std::path::{Path, PathBuf};

use andon_core::Result;
use andon_core::settings::Settings;
use andon_store::backup::{self, Contents, Restored, Stage};
use andon_store::{Clock, Location, Store};

use crate::harness::*;

fn back_up(database: &Database, file: &Path) -> Result<Contents> {
    backup::take(&database.location, database.folder.path(), file, false, &mut |_| Ok(()))
}

fn restore(file: &Path, database: &Database, force: bool) -> Result<Restored> {
    backup::restore(file, &database.location, database.folder.path(), force, &mut |_| Ok(()))
}

fn file_in(database: &Database, name: &str) -> PathBuf {
    database.folder.path().join(name)
}

/// Stops the store, and keeps its database.
fn close(world: World) -> Database {
    let database = world.database.clone();
    drop(world);
    std::sync::Arc::into_inner(database).unwrap()
}

/// Every row, read behind the store's back. Who leads is not restored, and files are compared apart.
fn rows(database: &Database, contents: &Contents) -> Vec<String> {
    let tables = contents.rows.iter().filter(|(table, _)| !["leader", "attachments"].contains(&&**table));
    let of_table = |table| database.sql(&format!("SELECT '{table}', * FROM {table}"));
    let mut rows = Vec::from_iter(tables.flat_map(|(table, _)| of_table(table)));
    rows.sort();
    rows
}

#[test]
fn d04_a_backup_of_either_database_restores_equal_into_either() {
    on_both(|world| {
        let (owner, asking, bytes) = (world.owner(), world.asking_card(), Vec::from_iter(0..=255));
        let gate = world.gate_after(&[&asking]);
        // More than a page, under a key of two columns.
        let wide = Vec::from_iter((0..105).map(|_| world.card_for("coder")));
        world.card_after(&Vec::from_iter(wide.iter().map(String::as_str)));
        owner.ok(req!(AddComment { id: gate, body: "Olá, 世界 '$1' \\" }));
        let attach = req!(Attach { id: gate, filename: "a.bin", content_base64: Content(bytes.clone()) });
        let [kept, removed] = [(); 2].map(|()| owner.ok(attach.clone()).attachment.id);
        owner.ok(req!(RemoveAttachment { attachment_id: removed }));
        let running = world.member("coder").claim(&wide[0]).run_id;
        world.coordinate();
        assert!(!world.database.sql("SELECT id FROM notices").is_empty());

        let file = file_in(&world.database, "board.backup");
        let contents = back_up(&world.database, &file).unwrap();
        assert_eq!(backup::verify(&file, &mut |_| Ok(())).unwrap(), contents);
        on_both_databases(|database| {
            assert_eq!(restore(&file, &database, false).unwrap().replaced, None);
            assert_eq!(rows(&database, &contents), rows(&world.database, &contents));

            let restored = World::new(database, "");
            let owner = restored.owner();
            assert_eq!(owner.ok(req!(GetAttachment { attachment_id: kept })).content_base64.0, bytes);
            assert_eq!(owner.list(req!(ListCards { q: "ahead" })), [&*gate]);
            assert!(owner.ok(attach.clone()).attachment.id > removed);
            restored.member("coder").ok(req!(Finish { id: wide[0], run_id: running, outcome: "done" }));
            owner.ok(req!(Answer { id: asking, text: "A" }));
            restored.member("scout").claim(&asking).done("Red");
            assert_eq!(restored.status(&gate), Status::Blocked);
        });
    });
}

#[test]
fn d04_a_backup_is_of_one_moment_and_holds_up_no_writer() {
    on_both(|world| {
        let (file, id) = (file_in(&world.database, "board.backup"), world.card_for("scout"));
        let mut write_meanwhile = |_| {
            world.owner().ok(req!(AddComment { id, body: "Later" }));
            world.card_after(&[&id]);
            Ok(())
        };
        let home = world.database.folder.path();
        let before = back_up(&world.database, &file_in(&world.database, "before")).unwrap();
        let during =
            backup::take(&world.database.location, home, &file, false, &mut write_meanwhile).unwrap();
        assert_eq!(during.rows, before.rows);
        assert!(world.show(&id).comments.len() > 5);
    });
}

#[test]
fn a_restore_replaces_a_board_only_when_told_and_keeps_it() {
    on_both_databases(|database| {
        let world = World::new(database, "");
        let (file, old) = (file_in(&world.database, "board.backup"), world.card_for("scout"));
        back_up(&world.database, &file).unwrap();
        let later = world.card_for("scout");
        let last_event = world.show(&later).events.last().unwrap().id;
        assert_says(restore(&file, &world.database, true).unwrap_err(), "is in use");

        let database = close(world);
        let record = database.dump();
        assert_says(restore(&file, &database, false).unwrap_err(), "--force");
        assert_eq!(database.dump(), record);

        let kept = restore(&file, &database, true).unwrap().replaced.unwrap();
        let world = World::new(database, "");
        assert_eq!(world.owner().list(ListCards::default()), [old]);
        assert!(world.show(&world.card_for("scout")).events[0].id > last_event);

        let database = close(world);
        restore(&kept, &database, true).unwrap();
        assert_eq!(database.dump(), record);
    });
}

#[test]
fn a_restore_that_fails_halfway_changes_nothing() {
    on_both_databases(|database| {
        let world = World::new(database, "");
        let file = file_in(&world.database, "board.backup");
        back_up(&world.database, &file).unwrap();
        world.card_for("scout");
        let database = close(world);
        let record = database.dump();
        // The first copy is that of the store that is replaced, and the second the restore itself.
        let mut copies = 0;
        let mut fail_late = |progress: backup::Progress| {
            copies += i32::from(progress.stage == Stage::Copying && progress.rows_done == progress.rows);
            if copies < 2 { Ok(()) } else { Err(andon_core::Error::unavailable("the power went")) }
        };
        let failed = backup::restore(&file, &database.location, database.folder.path(), true, &mut fail_late);
        assert_says(failed.unwrap_err(), "the power went");
        assert_eq!(database.dump(), record);
    });
}

#[test]
fn d04_a_backup_that_has_changed_is_refused() {
    let world = World::new(Database::new(Engine::Sqlite), "");
    world.card_for("scout");
    std::fs::write(file_in(&world.database, "andon.toml"), "# Our settings").unwrap();
    let file = file_in(&world.database, "board.backup");
    back_up(&world.database, &file).unwrap();
    let whole = std::fs::read(&file).unwrap();
    let flipped = |text: &[u8]| {
        let mut bytes = whole.clone();
        bytes[whole.windows(text.len()).position(|found| found == text).unwrap()] ^= 1;
        bytes
    };
    let cut = whole[..whole.len() / 2].to_vec();
    for bytes in [flipped(b"Survey the field"), flipped(b"Our settings"), cut, vec![b'x'; 8192], Vec::new()] {
        std::fs::write(&file, bytes).unwrap();
        let empty = Database::new(Engine::Sqlite);
        assert_says(restore(&file, &empty, false).unwrap_err(), "board.backup is ");
        assert_eq!(empty.folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn t01_a_damaged_store_is_moved_aside_as_it_is() {
    let world = World::new(Database::new(Engine::Sqlite), "");
    let (file, id) = (file_in(&world.database, "board.backup"), world.card_for("scout"));
    back_up(&world.database, &file).unwrap();
    let database = close(world);
    let store = file_in(&database, "andon.db");
    let whole = std::fs::read(&store).unwrap();
    let mut last_page_lost = whole.clone();
    last_page_lost[whole.len() - 4096..].fill(0xff);
    for damaged in [&whole[..whole.len() / 2], &[b'x'; 8192], &last_page_lost] {
        std::fs::write(&store, damaged).unwrap();
        assert_says(restore(&file, &database, false).unwrap_err(), "is damaged");
        let kept = restore(&file, &database, true).unwrap().replaced.unwrap();
        assert!(std::fs::read(kept).unwrap() == damaged);
        assert_eq!(database.sql("SELECT id FROM cards; PRAGMA integrity_check"), [&id, "ok"]);
    }
}

#[test]
fn a_column_whose_type_was_changed_fails_the_backup_and_is_named() {
    let world = World::new(Database::new(Engine::Postgres), "");
    world.owner().ok(req!(AddComment { id: world.card_for("scout"), body: "Here" }));
    world.database.sql("ALTER TABLE comments ALTER created_at TYPE numeric");
    let file = file_in(&world.database, "board.backup");
    let error = back_up(&world.database, &file).unwrap_err();
    assert_says(error, "table comments: the stored column 6 of 1 can't be read");
    assert!(!file.exists());
}

#[test]
fn a_backup_is_not_opened_as_a_store() {
    let world = World::new(Database::new(Engine::Sqlite), "");
    let file = file_in(&world.database, "board.backup");
    back_up(&world.database, &file).unwrap();
    let opened = world.wait_for(Store::open(Location::Sqlite(file), Settings::default()));
    assert_says(opened.err().unwrap(), "andon restore");
}

#[test]
fn t05_daily_backups_are_bounded_and_a_lasting_fault_is_one_incident() {
    let (database, mut settings) = (Database::new(Engine::Sqlite), Settings::default());
    settings.backups.home = Some(database.folder.path().to_owned());
    let (clock, runtime) = (std::sync::Arc::new(std::sync::atomic::AtomicI64::new(0)), runtime());
    let store = Store::init(database.location.clone(), settings, Clock::Simulated(clock.clone()));
    let store = runtime.block_on(store).unwrap();
    let live_through = |days| {
        for _ in 0..days {
            clock.fetch_add(Period::days(1).0, std::sync::atomic::Ordering::SeqCst);
            let term = runtime.block_on(store.elect("test")).unwrap().unwrap();
            (0..2).for_each(|_| runtime.block_on(store.back_up_daily(term)).unwrap());
        }
        let entries = file_in(&database, "backups").read_dir().unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names.join(" ")
    };
    live_through(1);
    for name in ["daily-1970-01-02.db.x.partial", "daily-mine.db"] {
        std::fs::write(file_in(&database, "backups").join(name), "").unwrap();
    }
    let kept = "daily-1970-01-04.db daily-1970-01-05.db daily-1970-01-06.db daily-mine.db";
    assert_eq!(live_through(4), kept);

    let open_incidents = || database.sql("SELECT cause FROM incidents WHERE ends_at IS NULL");
    database.sql("ALTER TABLE grants RENAME TO lost");
    assert_eq!(live_through(30), kept);
    assert_eq!(open_incidents(), ["backup"]);
    assert_eq!(database.sql("SELECT count(*) FROM notices WHERE subject = 'backup'"), ["1"]);

    database.sql("ALTER TABLE lost RENAME TO grants");
    assert_eq!(live_through(1), "daily-1970-01-05.db daily-1970-01-06.db daily-1970-02-06.db daily-mine.db");
    assert!(open_incidents().is_empty());
}
