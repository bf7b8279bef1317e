//! Notices stay until they are delivered, and cost little while they wait.

use super::*;

fn sponsor() -> Recipient {
    Recipient::Person("sponsor".into())
}

#[test]
fn a_notice_is_kept_through_failures_and_a_crash_and_one_bad_route_holds_up_no_other() {
    on_both(|world| {
        let (mut desk, id, other) = (Desk::open(world), world.asking_card(), world.asking_card());
        world.owner().ok(req!(EditCard { id: other, owner: "ana" }));
        desk.pass();
        let first_try = desk.mail("sponsor").letters[0].0;
        world.wait_for(world.store.postpone(desk.term, sponsor(), Period::hours(1), true)).unwrap();
        desk.run_for("59m");
        assert_eq!((desk.told("sponsor", &id), desk.told("ana", &other)), (vec![], vec![0.0, 0.5]));

        let deposed = desk.term;
        desk.restart_after("1m");
        assert!(world.wait_for(world.store.mail(deposed, sponsor())).is_err());
        assert!(world.wait_for(world.store.delivered(deposed, sponsor(), vec![first_try], None)).is_err());
        assert_eq!(desk.mail("sponsor").letters[0].0, first_try, "its id is stable");
        desk.run_for("1m");
        assert_eq!(desk.told("sponsor", &id), [1.0]);
    });
}

#[test]
fn an_ask_that_opens_while_the_one_before_is_being_sent_is_not_taken_as_sent() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        desk.pass();
        let on_its_way = desk.mail("sponsor");
        world.owner().ok(req!(Answer { id, text: "A" }));
        world.member("scout").claim(&id).ask(ASK);
        desk.pass();
        desk.delivered("sponsor", on_its_way);
        desk.run_for("1m");
        assert_eq!(desk.last_about(&id).ask.as_ref().unwrap().revision, 2);
    });
}

#[test]
fn a_late_copy_of_an_answered_ask_does_not_escalate_the_next_one() {
    on_both_with("waits.escalate_to = 'ana'", |world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        world.advance("8h");
        desk.pass();
        world.owner().ok(req!(Answer { id, text: "A" }));
        world.member("scout").claim(&id).ask(ASK);
        desk.run_for("1h");
        assert_eq!(desk.copied("ana"), NEVER);
    });
}

#[test]
fn a_dead_route_is_one_incident_that_others_hear_of_and_that_ends_with_the_fault() {
    on_both_with("waits.escalate_to = 'ana'", |world| {
        let mut desk = Desk::open(world);
        for _ in 0..2 {
            world.wait_for(world.store.unreachable(desk.term, sponsor(), "blocked".into())).unwrap();
        }
        assert_eq!(incidents(world), ["route sponsor"]);
        desk.delivered("ana", desk.mail("ana"));
        assert_eq!(desk.texts("ana").len(), 1);
        let own = desk.mail("sponsor");
        assert!(own.letters.is_empty() && own.outage.is_some(), "it is no news on the route itself");

        world.wait_for(world.store.reached(desk.term, sponsor())).unwrap();
        assert_eq!((incidents(world), desk.due()), (vec![], vec![]));
    });
}

#[test]
fn the_incident_of_a_subscription_ends_when_its_card_is_deleted() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.card_for("scout"));
        let added = world.owner().ok(req!(Subscribe { card: id, platform: "telegram", address: "-5" }));
        let route = Recipient::Subscription(added.subscriptions[0].id);
        world.wait_for(world.store.unreachable(desk.term, route, "kicked".into())).unwrap();
        desk.pass();
        assert_eq!(incidents(world).len(), 1);
        world.owner().ok(req!(Archive { id }));
        world.owner().ok(req!(DeleteCard { id }));
        desk.pass();
        assert_eq!(incidents(world), [""; 0]);
    });
}

#[test]
fn five_thousand_reminders_at_once_are_one_bundle_and_with_no_route_cost_nothing_more() {
    on_both(|world| {
        let template = world.card(&world.owner().file(req!(CreateCard { title: "Anyone?" })));
        for batch in 0..25 {
            let card = |number: u32| {
                let card = Card { id: format!("t_{:012x}", batch * 200 + number), ..template.clone() };
                let none = json!([]);
                json!({
                    "card": card, "source_status": "ready", "asks": false,
                    "comments": none, "events": none, "runs": none, "attachments": none,
                })
            };
            let cards = Vec::from_iter((0..200).map(card));
            world.owner().ok(req!(Import { board: json!({"slug": "default"}), cards }));
        }
        let mut desk = Desk::open(world);
        world.advance("30m");
        desk.pass();
        assert_eq!(desk.mail("sponsor").letters.len(), 5001);

        // What the courier does with someone who has no route.
        world.wait_for(world.store.postpone(desk.term, sponsor(), Period::days(1), true)).unwrap();
        world.asking_card();
        desk.pass();
        assert_eq!(desk.due(), [], "a new notice waits with the rest");
        let rest = world.wait_for(world.store.until_next_deadline(desk.last_pass)).unwrap();
        assert_eq!(rest, Some(Period::minutes(30)));

        world.owner().ok(req!(Subscribe { fallback_for: "sponsor", platform: "telegram", address: "-5" }));
        desk.run_for("1s");
        assert_eq!((desk.heard.len(), desk.due()), (5002, vec![]));
    });
}

#[test]
fn a_route_that_is_added_or_removed_during_a_delivery_is_taken_as_it_now_stands() {
    on_both(|world| {
        let (mut desk, _, store) = (Desk::open(world), world.asking_card(), &world.store);
        desk.pass();
        let await_route =
            || world.wait_for(store.await_route(desk.term, "sponsor".into(), None, Period::days(1)));
        await_route().unwrap();
        assert_eq!(desk.mail("sponsor").letters.len(), 0);
        world.owner().ok(req!(Subscribe {
            fallback_for: "sponsor",
            platform: "slack",
            address: "https://example.com/a"
        }));
        await_route().unwrap();
        assert_eq!(desk.mail("sponsor").letters.len(), 1);

        world.wait_for(store.unreachable(desk.term, Recipient::Subscription(99), "gone".into())).unwrap();
        assert_eq!(world.database.sql("SELECT cause FROM incidents WHERE cause LIKE 'route%'"), [""; 0]);
    });
}
