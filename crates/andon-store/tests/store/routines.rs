//! Routines. The clock starts at 08:00 UTC on Friday 15 January 2027.

use andon_core::notice::{Letter, Recipient};

use crate::harness::*;

fn routine(cron: &str, time_zone: &str) -> AddRoutine {
    let stages = json!([{"id": "card", "card": {"title": "Digest", "assignee": "scout"}}]);
    req!(AddRoutine {
        name: "digest",
        cron,
        time_zone,
        pipeline: json!({"name": "digest", "stages": stages})
    })
}

fn pass(world: &World, period: &str) {
    world.advance(period);
    world.coordinate();
}

/// Whether each due time ran, oldest first.
fn history(world: &World) -> Vec<bool> {
    world.owner().ok(ListRoutines {}).occurrences.iter().rev().map(|due| due.ran).collect()
}

fn skip_alerts(world: &World) -> usize {
    let term = world.wait_for(world.store.elect("test")).unwrap().unwrap();
    let mail = world.wait_for(world.store.mail(term, Recipient::Person("sponsor".into()))).unwrap();
    world.wait_for(world.store.resign(term)).unwrap();
    let is_about_skips =
        |letter: &Letter| matches!(letter, Letter::Text { text, .. } if text.contains("skipped"));
    mail.letters.iter().filter(|(_, letter)| is_about_skips(letter)).count()
}

#[test]
fn while_its_card_is_open_in_any_column_a_routine_skips_and_tells_its_owner() {
    on_both(|world| {
        world.owner().ok(routine("0 9 * * *", "UTC"));
        pass(world, "1h");
        let id = &world.owner().list(ListCards::default())[0];
        for (status, alerts) in [("triage", 0), ("blocked", 1), ("scheduled", 1), ("review", 2), ("ready", 2)]
        {
            world.owner().ok(req!(Move { id, status }));
            pass(world, "1d");
            assert_eq!(skip_alerts(world), alerts);
        }
        world.member("scout").claim(id).done("Sent");
        pass(world, "1d");
        assert_eq!(history(world), [true, false, false, false, false, false, true]);
        assert_eq!(world.owner().list(ListCards::default()).len(), 2);
    });
}

#[test]
fn after_downtime_each_due_time_is_recorded_once_and_only_the_last_runs() {
    on_both(|world| {
        world.owner().ok(routine("0 9 * * *", "UTC"));
        world.advance("4d");
        at_once(3, |_| world.another_process().member("chief").ok(Claim::default()));
        world.coordinate();
        assert_eq!(history(world), [false, false, false, true]);
        assert_eq!((world.owner().list(ListCards::default()).len(), skip_alerts(world)), (1, 1));
    });
}

#[test]
fn a_routine_comes_due_once_a_day_in_its_zone_through_both_changes_of_the_clocks() {
    on_both(|world| {
        // Lisbon has no 01:30 on 28 March, and two on 31 October.
        world.owner().ok(routine("30 1 27-31 3,10 *", "Europe/Lisbon"));
        pass(world, "300d");
        let due = world.owner().ok(ListRoutines {}).occurrences;
        let due =
            Vec::from_iter(due.iter().rev().map(|due| due.due_at.timestamp().to_string()[5..16].to_owned()));
        assert_eq!(due[..3], ["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
        assert_eq!(due[8..], ["10-30T00:30", "10-31T00:30"]);
    });
}

#[test]
fn a_routine_that_cannot_file_its_card_skips_with_the_reason_and_a_removed_one_stops() {
    on_both(|world| {
        world.owner().ok(routine("0 * * * *", "UTC"));
        world.owner().ok(req!(EditMember { name: "scout", status: "retired" }));
        pass(world, "1h");
        assert_says(&world.owner().ok(ListRoutines {}).occurrences[0].detail, "scout is retired");
        world.owner().ok(req!(EditMember { name: "scout", status: "active" }));
        world.member("ana").refused(NotFound, req!(RemoveRoutine { name: "digest" }));
        world.owner().ok(req!(RemoveRoutine { name: "Digest" }));
        pass(world, "1h");
        assert_eq!(world.owner().list(ListCards::default()).len(), 0);
    });
}

#[test]
fn a_routine_is_checked_when_it_is_added_and_only_a_person_adds_one() {
    on_both(|world| {
        world.member("chief").refused(Forbidden, routine("0 9 * * *", "UTC"));
        for (cron, zone, fault) in [
            ("daily at 9", "UTC", "not a cron schedule"),
            ("0 9 30 2 *", "UTC", "never comes due"),
            ("0 9 * * *", "Lisbon", "unknown time zone"),
        ] {
            assert_says(world.owner().refused(Invalid, routine(cron, zone)), fault);
        }
    });
}
