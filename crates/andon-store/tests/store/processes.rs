//! Several processes on one store, and the election of the coordinator among them.

use std::collections::BTreeSet;
use std::time::Duration;

use andon_core::authority::Credential;
use futures_util::FutureExt;

use crate::harness::*;

#[test]
fn racing_claims_take_each_card_once_and_stop_at_the_cap() {
    on_both_with("kanban.max_in_progress = 30", |world| {
        (0..40).for_each(|_| drop(world.card_for("scout")));
        let claimed = at_once(4, |_| {
            let process = world.another_process();
            let claim = || process.member("scout").try_claim(Claim::default()).map(|worker| worker.id);
            Vec::from_iter(std::iter::from_fn(claim))
        })
        .concat();
        assert_eq!((claimed.len(), BTreeSet::from_iter(&claimed).len()), (30, 30));
    });
}

#[test]
fn every_acknowledged_write_is_kept_and_a_reader_of_events_misses_none() {
    on_both(|world| {
        let id = world.card_for("scout");
        let parents = [(); 4].map(|()| world.card_for("scout"));
        let child = world.card_after(&parents.each_ref().map(String::as_str));
        let seen = at_once(4, |number| {
            let (process, mut after, mut seen) = (world.another_process(), 0, Vec::new());
            for line in 0..10 {
                process.owner().ok(req!(AddComment { id, body: format!("{number}.{line}") }));
                process.owner().ok(req!(CreateCard { title: "Keyed", idempotency_key: line.to_string() }));
                let page = process.owner().ok(req!(ListEvents { after }));
                seen.extend(page.events);
                after = page.next;
            }
            process.member("scout").claim(&parents[number]).done("Found");
            seen
        });
        assert_eq!(
            BTreeSet::from_iter(world.show(&id).comments.into_iter().map(|comment| comment.body)).len(),
            40
        );
        assert_eq!(world.owner().list(req!(ListCards { q: "keyed" })).len(), 10);
        assert_eq!(world.event_kinds(&child), ["created", "promoted"]);
        let log = world.owner().ok(req!(ListEvents { after: 0 })).events;
        assert!(seen.iter().all(|seen| log.starts_with(seen)));
    });
}

#[test]
fn a_refusal_does_not_undo_the_writes_that_are_committed_with_it() {
    on_both(|world| {
        world.owner().ok(req!(CreateBoard { slug: "other" }));
        let parent = world.card_for("scout");
        // The link to a card of another board is refused after the new card's row is written.
        let start = |board| {
            let (store, request) =
                (world.store.clone(), req!(CreateCard { title: "Batch", board, deps: [&parent] }));
            tokio::spawn(async move { store.call(&Credential::Local(None), request).await })
        };
        let acknowledged = world.wait_for(async {
            let mut ids = Vec::new();
            for task in Vec::from_iter(["default", "other"].repeat(20).into_iter().map(start)) {
                ids.extend(task.await.unwrap().map(|reply| reply.card.id));
            }
            ids
        });
        assert_eq!(acknowledged.len(), 20);
        assert_eq!(world.owner().list(req!(ListCards { q: "batch" })), acknowledged);
    });
}

#[test]
fn reads_that_were_begun_and_are_not_waited_for_hold_up_no_other() {
    on_both(|world| {
        let mut set_aside = Vec::from_iter((0..20).map(|_| Box::pin(world.store.now())));
        let later = async {
            set_aside.iter_mut().for_each(|read| drop(read.now_or_never()));
            tokio::time::timeout(Duration::from_secs(60), world.store.now()).await
        };
        assert_eq!(world.wait_for(later), Ok(Ok(world.now())));
    });
}

/// Sends the requests in order without waiting between them, so that they share commits.
fn in_a_burst(world: &World, requests: Vec<(Credential, Request)>) -> Vec<Option<ErrorKind>> {
    let send = async |(credential, request)| world.store.send(&credential, request).await.err();
    let errors = world.wait_for(futures_util::future::join_all(requests.into_iter().map(send)));
    errors.into_iter().map(|error| error.map(|error| error.kind)).collect()
}

#[test]
fn a_write_that_the_database_refuses_fails_only_its_own_request() {
    on_both(|world| {
        world.database.sql("CREATE UNIQUE INDEX one_title ON cards (title)");
        let file = |title| (Credential::Local(None), req!(CreateCard { title }).into_request());
        let errors = in_a_burst(world, ["A", "A", "B", "A", "B", "C"].map(file).into());
        let taken = Some(ErrorKind::Internal);
        assert_eq!(errors, [None, taken, None, taken, taken, None]);
        assert_eq!(world.database.sql("SELECT title FROM cards ORDER BY seq"), ["A", "B", "C"]);
    });
}

#[test]
fn no_event_is_left_of_a_transaction_that_sqlite_rolls_back_by_itself() {
    let world = World::new(Database::new(Engine::Sqlite), "");
    // As a full disk does, after the card's first event.
    world
        .database
        .sql("DROP TABLE watches; CREATE TABLE watches (card_id PRIMARY KEY, check_at, room NOT NULL ON CONFLICT ROLLBACK)");
    world.owner().refused(ErrorKind::Internal, req!(CreateCard { title: "Lost" }));
    assert_eq!(world.database.sql("SELECT kind FROM events WHERE card_id IS NOT NULL"), [""; 0]);
}

#[test]
fn a_request_sees_what_those_before_it_in_the_same_commit_changed() {
    on_both(|world| {
        let (id, owner) = (world.card_for("scout"), Credential::Local(None));
        let NewToken { id: token_id, token } = world.owner().ok(req!(CreateToken { name: "scout" }));
        let comment = || req!(AddComment { id, body: "Here" }).into_request();
        let (scout, newcomer) = (Credential::Token(token), Credential::Local(Some("newcomer".into())));
        let mut requests = vec![(owner.clone(), comment()); 10];
        requests.extend([
            (scout.clone(), comment()),
            (newcomer.clone(), comment()),
            (owner.clone(), req!(RevokeToken { token_id }).into_request()),
            (owner, req!(AddMember { name: "newcomer" }).into_request()),
            (scout, comment()),
            (newcomer, comment()),
        ]);
        assert_eq!(
            in_a_burst(world, requests)[10..],
            [None, Some(NotFound), None, None, Some(Unauthenticated), None]
        );
    });
}

#[test]
fn a_waiting_claim_gets_the_card_that_another_process_files() {
    on_both(|world| {
        let ids = at_once(2, |number| {
            let process = world.another_process();
            if number == 0 {
                return process.member("scout").try_claim(req!(Claim { wait: 60 })).unwrap().id;
            }
            let has_asked = || !world.database.sql("SELECT name FROM members WHERE asked_at > 0").is_empty();
            assert!((0..100_000).any(|_| has_asked()));
            process.card_for("scout")
        });
        assert_eq!(ids[0], ids[1]);
    });
}

#[test]
fn a_standby_takes_over_and_the_deposed_leader_is_refused() {
    on_both(|world| {
        let standby = world.another_process();
        let id = world.card_for("scout");
        world.owner().ok(req!(Schedule { id, at: world.now() + Period::minutes(1) }));
        let old = world.wait_for(world.store.elect("first")).unwrap().unwrap();
        for _ in 0..3 {
            world.advance("9s");
            world.wait_for(world.store.pass(old)).unwrap();
            assert_eq!(standby.wait_for(standby.store.elect("second")), Ok(None));
        }
        assert!(world.explain(&id).coordinator.present);

        world.advance("1m");
        assert!(!world.explain(&id).coordinator.present);
        let new = standby.wait_for(standby.store.elect("second")).unwrap().unwrap();
        assert_eq!(world.wait_for(world.store.pass(old)).unwrap_err().kind, Conflict);
        assert_eq!(world.wait_for(world.store.resign(old)).unwrap_err().kind, Conflict);
        assert_eq!(world.status(&id), Status::Scheduled);
        standby.wait_for(standby.store.pass(new)).unwrap();
        assert_eq!(world.status(&id), Status::Ready);
        assert_eq!(world.explain(&id).coordinator.holder.as_deref(), Some("second"));
    });
}

#[test]
fn one_of_several_candidates_is_elected() {
    on_both(|world| {
        let terms = at_once(4, |number| {
            let process = world.another_process();
            process.wait_for(process.store.elect(&number.to_string())).unwrap()
        });
        assert_eq!(terms.iter().flatten().count(), 1);
    });
}
