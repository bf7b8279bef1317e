//! The database may fail at any write, as a full disk does. The request then says so, and changes nothing.

use andon_core::Error;

use crate::harness::*;

const FAULT: &str = "no room for this write";
const TABLES: &str = "members cards links comments events runs asks watches notices";

/// Makes a transaction fail at one of its writes. The count is a row, so a rollback winds it back.
struct Fuse<'a>(&'a World);

impl<'a> Fuse<'a> {
    fn fit(world: &'a World) -> Self {
        let burn = "UPDATE fuse SET writes_left = writes_left - 1";
        let is_out = "(SELECT writes_left FROM fuse) = 0";
        let database = &world.database;
        database.script("CREATE TABLE fuse (writes_left BIGINT); INSERT INTO fuse VALUES (0)");
        let action = match database.engine() {
            Engine::Sqlite => format!("BEGIN {burn}; SELECT RAISE(ABORT, '{FAULT}') WHERE {is_out}; END"),
            Engine::Postgres => {
                database.script(&format!(
                    "CREATE FUNCTION burn() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {burn};
                     IF {is_out} THEN RAISE disk_full USING MESSAGE = '{FAULT}'; END IF; RETURN NULL; END $$"
                ));
                "EXECUTE FUNCTION burn()".to_owned()
            }
        };
        for table in TABLES.split(' ') {
            for verb in ["INSERT", "UPDATE", "DELETE"] {
                database.script(&format!(
                    "CREATE TRIGGER {verb}_{table} AFTER {verb} ON {table} FOR EACH ROW {action}"
                ));
            }
        }
        Self(world)
    }

    /// Has the request fail at its first write, then at its second, and so on until it has none left.
    #[track_caller]
    fn send<O: Operation + Clone>(&self, actor: &Actor, operation: O) -> O::Reply {
        let (database, mut write) = (&self.0.database, 0);
        let before = database.dump();
        loop {
            write += 1;
            database.sql(&format!("UPDATE fuse SET writes_left = {write}"));
            match actor.call(operation.clone()) {
                Ok(reply) => {
                    assert!(write > 1, "the request has no write to fail at");
                    assert_ne!(database.dump(), before, "the request succeeded, and changed nothing");
                    database.sql("UPDATE fuse SET writes_left = 0");
                    return reply;
                }
                Err(Error { message, .. }) => assert_says(message, FAULT),
            }
            assert_eq!(database.dump(), before, "after a failure at write {write}");
        }
    }
}

#[test]
fn a_card_can_fail_at_every_write_on_its_way_to_done() {
    on_both(|world| {
        let (fuse, owner, scout) = (Fuse::fit(world), world.owner(), world.member("scout"));
        let id = &fuse.send(&owner, req!(CreateCard { title: "Survey", assignee: "scout" })).card.id;
        let gate = &fuse.send(&owner, req!(CreateCard { title: "Go?", gate: true, deps: [id] })).card.id;
        let last = &world.card_for("scout");
        fuse.send(&owner, req!(Link { id: last, depends_on: gate }));
        fuse.send(&owner, req!(AddComment { id, body: "Start in the north" }));

        let run = world.bearer(&fuse.send(&scout, Claim::default()).unwrap().token);
        world.advance("1m");
        fuse.send(&run, req!(Heartbeat { id }));
        fuse.send(&run, req!(Block { id, reason: ASK }));
        fuse.send(&owner, req!(Answer { id, text: "A" }));
        fuse.send(&scout, req!(Claim { task_id: id }));
        fuse.send(&scout, req!(Finish { id, outcome: "done", result: "Found" }));
        fuse.send(&owner, req!(Approve { id: gate }));

        fuse.send(&scout, Claim::default());
        fuse.send(&scout, req!(Finish { id: last, outcome: "done", result: "Found" }));
        assert_eq!([id, gate, last].map(|id| world.status(id)), [Status::Done; 3]);
    });
}
