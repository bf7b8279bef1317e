//! What the page is drawn from: sessions, columns, activity and flows.

use andon_core::authority::Credential;
use andon_core::condition::Remedy;
use andon_core::stretch::TimeSpent;

use crate::harness::*;

fn ids(column: &Column) -> Vec<String> {
    column.tiles.iter().map(|tile| tile.card.id.clone()).collect()
}

#[test]
fn a_link_lasts_ten_minutes_and_a_session_thirty_days() {
    on_both(|world| {
        let invite = || world.owner().ok(req!(Invite { name: "Ana" })).code;
        let sign_in = |code: &str| world.wait_for(world.store.sign_in(code.to_owned()));
        let late = invite();
        world.advance("10m");
        assert!(sign_in(&late).is_err());

        let code = invite();
        let session = sign_in(&code).unwrap();
        assert!(sign_in(&code).is_err());
        let browser =
            Actor::new(world, Credential::Session { cookie: session.cookie, key: Some(session.key) });
        browser.file(req!(CreateCard { title: "From a browser" }));
        world.advance("29d");
        assert_eq!(browser.ok(WhoAmI {}).member.name, "ana");
        world.advance("1d");
        browser.refused(Unauthenticated, WhoAmI {});
    });
}

#[test]
fn a_column_comes_in_pages_queues_in_their_order_and_endings_newest_first() {
    on_both(|world| {
        let owner = world.owner();
        let mut ready = Vec::from_iter((0..30).map(|_| world.card_for("scout")));
        let ended = Vec::from_iter(ready.drain(..2));
        for id in &ended {
            world.advance("1s");
            owner.ok(req!(Move { id, status: "done" }));
        }
        ready.insert(0, owner.file(req!(CreateCard { title: "Urgent", priority: 1 })));

        let columns = owner.ok(req!(ListColumns { status: "ready,done" })).columns;
        assert_eq!((ids(&columns[0]), columns[0].total), (ready[..25].to_vec(), Some(29)));
        assert_eq!(columns[0].tiles[0].condition.as_ref().unwrap().remedy, Remedy::Assign(ready[0].clone()));
        assert_eq!(ids(&columns[1]), [&*ended[1], &*ended[0]]);
        let rest = owner.ok(req!(ListColumns { status: "ready", skip: columns[0].next })).columns;
        assert_eq!((ids(&rest[0]), rest[0].next), (ready[25..].to_vec(), None));

        for q in ["urg", &ready[0][..10]] {
            let found = owner.ok(req!(ListColumns { q })).columns;
            assert_eq!(Vec::from_iter(found.iter().flat_map(ids)), ready[..1]);
        }
    });
}

#[test]
fn a_flow_marks_the_card_that_holds_up_the_rest_and_says_where_the_time_went() {
    on_both(|world| {
        let (owner, minutes) = (world.owner(), |count| Period::minutes(count).0);
        let work = world.card_for("scout");
        let gate = world.gate_after(&[&work]);
        let beside = world.card_for("scout");
        let last = world.card_after(&[&gate, &beside]);
        world.card_for("scout");
        world.advance("5m");
        let worker = world.member("scout").claim(&work);
        world.advance("7m");
        worker.ask(ASK);
        world.advance("11m");
        owner.ok(req!(Answer { id: work, text: "A" }));
        world.advance("1m");
        world.member("scout").claim(&work).done("Found");
        world.advance("3m");

        let flow = owner.ok(req!(GetFlow { id: gate }));
        let steps = Vec::from_iter(flow.steps.iter().map(|step| (&step.tile.card.id, step.parents.len())));
        assert_eq!(steps, [(&work, 0), (&gate, 1), (&beside, 0), (&last, 2)]);
        let spent = |working, queued, person| TimeSpent {
            working: minutes(working),
            queued: minutes(queued),
            on_a_person: minutes(person),
        };
        assert_eq!(
            Vec::from_iter(flow.steps.iter().map(|step| step.spent)),
            [spent(7, 6, 11), spent(0, 0, 3), spent(0, 27, 0), spent(0, 0, 0)]
        );
        assert_eq!(flow.holder, Some(gate.clone()));
        let flows = owner.ok(ListFlows::default()).flows;
        assert_eq!(Vec::from_iter(flows.iter().map(|flow| (&flow.head.card.id, flow.open))), [(&gate, 3)]);
    });
}

#[test]
fn a_stuck_card_that_holds_up_more_comes_before_an_ask_if_that_is_asked_for() {
    on_both(|world| {
        let (asking, unassigned) = (world.asking_card(), world.card_for("none"));
        world.card_after(&[&unassigned]);
        let first =
            |by_holds: bool| world.owner().ok(req!(GetStatus { by_holds })).needs_you[0].card.id.clone();
        assert_eq!([first(false), first(true)], [asking, unassigned]);
    });
}

#[test]
fn a_long_chain_is_cut_on_both_sides_of_the_card() {
    on_both(|world| {
        let mut chain = vec![world.card_for("scout")];
        for place in 0..220 {
            chain.push(world.card_after(&[&chain[place]]));
        }
        let flow = world.owner().ok(req!(GetFlow { id: chain[110] }));
        assert!(flow.is_cut);
        assert_eq!(Vec::from_iter(flow.steps.iter().map(|step| step.tile.card.id.clone())), chain[10..210]);
    });
}

#[test]
fn activity_has_the_latest_lines_the_failures_and_what_moved_cards_on() {
    on_both(|world| {
        let (owner, asking) = (world.owner(), world.asking_card());
        owner.ok(req!(Answer { id: asking, text: "A" }));
        world.advance("1s");
        world.member("chief").claim_as_lane().unwrap().exit(Outcome::Crashed);
        let running = world.card_for("scout");
        world.member("scout").claim(&running);
        world.member("scout").ok(req!(AddComment { id: running, body: "Started\nHalf way\n" }));

        let activity = owner.ok(GetActivity::default());
        assert_eq!((activity.failures, &*activity.latest_lines[&running]), (1, "Half way"));
        assert_eq!(Vec::from_iter(activity.timeline.iter().map(|deed| &*deed.kind)), ["crashed", "answered"]);
        world.advance("61m");
        assert_eq!(owner.ok(GetActivity::default()).failures, 0);
        world.member("scout").refused(Forbidden, GetActivity::default());
    });
}
