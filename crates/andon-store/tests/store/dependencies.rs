//! Cards that wait for cards, or for a time.

use crate::harness::*;

#[test]
fn the_last_parent_to_finish_releases_the_child_and_hands_its_work_on() {
    on_both(|world| {
        let (scout, [first, second]) = (world.member("scout"), [(); 2].map(|()| world.card_for("scout")));
        let child = world.card_after(&[&first, &second]);
        scout.claim(&first).done("Three rivals");
        assert_says(scout.refused(Conflict, req!(Claim { task_id: child })), &second);
        let metadata = json!({"sources": 4});
        scout.claim(&second).ok(req!(Finish { id: second, outcome: "done", summary: "Prices", metadata }));

        let briefing = world.owner().claim_as_lane().unwrap().briefing;
        ["Three rivals", "Prices", "\"sources\":4"].iter().for_each(|part| assert_says(&briefing, part));
    });
}

#[test]
fn a_parent_releases_its_child_each_time_that_it_is_done() {
    on_both(|world| {
        let parent = world.card_for("scout");
        let child = world.card_after(&[&parent]);
        for _ in 0..2 {
            world.member("scout").claim(&parent).done("Found");
            assert_eq!(world.another_process().status(&child), Status::Ready);
            world.owner().ok(req!(Move { id: parent, status: "ready" }));
            assert_eq!(world.status(&child), Status::Todo);
        }
        world.owner().ok(req!(Move { id: parent, status: "done" }));
        world.owner().ok(req!(Archive { id: parent }));
        assert_eq!(world.status(&child), Status::Ready);
    });
}

#[test]
fn a_parent_that_ends_unfinished_leaves_the_childs_owner_a_choice() {
    on_both_with("kanban.failure_limit = 1", |world| {
        let (owner, parent) = (world.owner(), world.card_for("scout"));
        let [waived, replaced] = [(); 2].map(|()| world.card_after(&[&parent]));
        owner.claim_as_lane().unwrap().exit(Outcome::Crashed);
        let failed = world.explain(&waived);
        assert!(failed.stuck);
        assert_eq!(failed.conditions[0].fix, format!("andon unblock {parent}"));

        owner.ok(req!(Archive { id: parent }));
        assert_eq!(world.reasons(&waived), [ConditionKind::ParentCancelled]);
        assert_eq!(owner.ok(GetStatus::default()).stuck, 2);
        world.member("scout").refused(Forbidden, req!(Promote { id: waived, force: true }));
        world.member("scout").refused(Forbidden, req!(Unlink { id: waived, depends_on: parent }));
        assert_eq!(owner.ok(req!(Promote { id: waived, force: true })).card.status, Status::Ready);
        owner.ok(req!(Link { id: replaced, depends_on: waived }));
        owner.ok(req!(Unlink { id: replaced, depends_on: parent }));
        assert_eq!(world.reasons(&replaced), [ConditionKind::Dependency]);
    });
}

#[test]
fn a_link_that_closes_a_cycle_or_crosses_boards_is_refused() {
    on_both(|world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        let last = world.card_after(&[&world.card_after(&[&id])]);
        for depends_on in [&id, &last] {
            assert_says(owner.refused(Invalid, req!(Link { id, depends_on })), "cycle");
        }
        owner.ok(req!(CreateBoard { slug: "other" }));
        owner.refused(Invalid, req!(CreateCard { title: "Far", board: "other", deps: [id] }));
    });
}

#[test]
fn a_worker_that_blocks_on_a_new_parent_goes_on_when_that_is_done() {
    on_both(|world| {
        let (scout, id) = (world.member("scout"), world.card_for("scout"));
        let worker = scout.claim(&id);
        let depends_on = worker.file(req!(CreateCard { title: "First this", assignee: "scout" }));
        worker.ok(req!(Link { id, depends_on }));
        worker.ok(req!(Block { id, kind: "dependency", reason: "Needs the list" }));
        assert_eq!(world.status(&id), Status::Todo);
        scout.claim(&depends_on).done("Listed");
        assert_eq!(world.status(&id), Status::Ready);
    });
}

#[test]
fn a_timed_wait_is_quiet_and_wakes_on_time() {
    on_both(|world| {
        let (id, at) = (world.card_for("scout"), world.now() + Period::hours(2));
        world.owner().ok(req!(Schedule { id, at }));
        let waiting = world.explain(&id);
        assert!(!waiting.stuck && waiting.conditions[0].next_alert_at > Some(at));
        // A new coordinator looks at every wait once, and then has nothing to do until the time comes.
        world.coordinate();
        let next = world.wait_for(world.store.until_next_deadline(world.now())).unwrap();
        assert_eq!(next, Some(Period::hours(2)));

        world.advance("119m");
        world.coordinate();
        assert_eq!(world.status(&id), Status::Scheduled);
        world.advance("1m");
        assert!(world.explain(&id).stuck, "it is overdue, and no coordinator is there to wake it");
        world.coordinate();
        assert_eq!(world.status(&id), Status::Ready);
    });
}
