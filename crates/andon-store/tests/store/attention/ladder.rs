//! The ladder of an ask.

use super::*;

const WITH_CONTACT: &str = "waits.escalate_to = 'ana'";

#[test]
fn an_ask_is_sent_at_once_then_reminded_escalated_and_repeated() {
    on_both_with(WITH_CONTACT, |world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        let child = world.card_after(&[&id]);
        desk.run_for("3d");
        assert_eq!(desk.told("sponsor", &id), [0.0, 0.5, 2.0, 8.0, 32.0, 56.0]);
        assert_eq!(desk.copied("ana"), [8.0]);
        assert_eq!((desk.told("sponsor", &child), desk.last_about(&id).holds), (vec![], 1));
        assert_eq!(world.explain(&id).conditions[0].next_alert_at, Some(desk.opened + Period::hours(80)));
    });
}

#[test]
fn each_ask_has_a_ladder_of_its_own_that_comments_do_not_reset() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        desk.run_for("1h");
        world.owner().ok(req!(Answer { id, text: "A" }));
        world.member("scout").claim(&id).ask(ASK);
        for _ in 0..3 {
            desk.run_for("12h");
            world.member("scout").ok(req!(AddComment { id, body: "Still here" }));
        }
        assert_eq!(desk.told("sponsor", &id), [0.0, 0.5, 1.0, 1.5, 3.0, 9.0, 33.0]);
    });
}

#[test]
fn an_ask_outlasts_a_comment_its_worker_and_a_week() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.card_for("scout"));
        let worker = world.owner().claim_as_lane().unwrap();
        worker.ask(ASK);
        worker.exit(Outcome::Crashed);
        world.owner().ok(req!(AddComment { id, body: "By the way, the logo is new" }));
        desk.run_for("8d");
        assert_eq!(world.reasons(&id), [ConditionKind::Ask]);
        assert!(world.owner().ok(req!(Answer { id, text: "B", revision: 1 })).resolved);
        assert_eq!(world.status(&id), Status::Ready);
    });
}

#[test]
fn a_boards_owner_hears_of_its_cards_and_of_the_cards_that_they_file() {
    on_both_with("boards.shop.waits.default_owner = 'ana'", |world| {
        let mut desk = Desk::open(world);
        world.owner().ok(req!(CreateBoard { slug: "shop" }));
        let first = world.owner().file(req!(CreateCard { title: "Plan", board: "shop", assignee: "chief" }));
        let chief = world.member("chief").claim(&first);
        let second = chief.file(req!(CreateCard { title: "Build", board: "shop", assignee: "scout" }));
        chief.done("Planned");
        world.member("scout").claim(&second).ask(ASK);
        let listed = world.owner().ok(req!(GetStatus { owner: "ana" }));
        assert_eq!(listed.needs_you[0].card.id, second, "it is listed though no route works");
        assert!(listed.unreachable.contains(&"ana".to_owned()));

        desk.run_for("1h");
        assert_eq!((desk.told("ana", &second), desk.told("sponsor", &second)), (vec![0.0, 0.5], vec![]));
        world.owner().ok(req!(EditCard { id: second, owner: "sponsor" }));
        desk.run_for("1m");
        assert_eq!(desk.told("sponsor", &second), [1.0], "a new owner hears at once");
    });
}

#[test]
fn a_wait_that_holds_other_cards_has_a_digest_period_of_its_own() {
    on_both_with("waits.blocking_digest_every = '6h'", |world| {
        let (mut desk, blocking, alone) = (Desk::open(world), world.asking_card(), world.asking_card());
        world.card_after(&[&blocking]);
        desk.run_for("32h");
        assert_eq!(desk.told("sponsor", &blocking)[3..], [8.0, 14.0, 20.0, 26.0, 32.0]);
        assert_eq!(desk.told("sponsor", &alone)[3..], [8.0, 32.0]);
    });
}

#[test]
fn after_downtime_a_person_gets_one_bundle_of_what_is_still_open() {
    on_both_with(WITH_CONTACT, |world| {
        let mut desk = Desk::open(world);
        let ids = Vec::from_iter((0..30).map(|_| world.asking_card()));
        desk.pass();
        for id in &ids[2..] {
            world.owner().ok(req!(Archive { id }));
        }
        desk.restart_after("31h");
        desk.pass();
        assert_eq!(desk.mail("sponsor").letters.len(), 2);
        desk.run_for("30h");
        assert_eq!(desk.told("sponsor", &ids[0]), [31.0, 55.0], "the digest counts from the message");
        assert_eq!(desk.copied("ana"), [31.0, 31.0], "the copies were still owed");
    });
}

#[test]
fn a_reminder_that_arrives_just_after_the_time_to_escalate_does_not_cancel_the_escalation() {
    on_both_with(WITH_CONTACT, |world| {
        let (mut desk, _) = (Desk::open(world), world.asking_card());
        world.advance("28799s");
        desk.pass();
        let mail = desk.mail("sponsor");
        world.advance("1s");
        desk.delivered("sponsor", mail);
        desk.run_for("1h");
        assert_eq!(desk.copied("ana"), [8.0]);
    });
}

#[test]
fn a_suspended_board_is_silent_and_starts_its_ladders_afresh() {
    on_both_with(WITH_CONTACT, |world| {
        let (mut desk, asking, ready) = (Desk::open(world), world.asking_card(), world.card_for("scout"));
        let set = |status| world.owner().ok(req!(EditBoard { slug: "default", status }));
        desk.run_for("1h");
        set("active");
        desk.run_for("1h");
        set("suspended");
        assert!(world.owner().claim_as_lane().is_none());
        desk.run_for("98h");
        set("active");
        desk.run_for("9h");
        assert_eq!(desk.told("sponsor", &asking), [0.0, 0.5, 2.0, 100.5, 102.0, 108.0]);
        assert_eq!(desk.told("sponsor", &ready), [0.5, 100.5]);
        assert_eq!(desk.copied("ana"), [108.0]);
        assert_eq!(desk.last_about(&asking).condition.since, desk.opened, "it shows its true age");
    });
}

#[test]
fn a_new_layout_sends_each_open_ask_once_more_and_leaves_its_ladder_alone() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        desk.run_for("10h");
        world.database.sql("UPDATE watches SET layout = layout + 100");
        for _ in 0..2 {
            desk.restart_after("1h");
            desk.run_for("11h");
        }
        assert_eq!(desk.told("sponsor", &id)[3..], [8.0, 11.0, 32.0]);
    });
}

#[test]
fn an_owner_is_told_once_that_there_is_nobody_to_escalate_to() {
    on_both(|world| {
        let (mut desk, _) = (Desk::open(world), [world.asking_card(), world.asking_card()]);
        desk.run_for("7h");
        assert_eq!(desk.texts("sponsor"), [""; 0]);
        world.asking_card();
        desk.run_for("2d");
        let [advice] = desk.texts("sponsor")[..] else { panic!("{:?}", desk.texts("sponsor")) };
        assert_says(advice, "waits.escalate_to");
        assert_eq!(incidents(world), [""; 0]);
    });
}

#[test]
fn quiet_hours_hold_a_persons_reminders_and_not_the_copy_to_someone_who_is_awake() {
    // The clock starts at 08:00 UTC, which is 17:00 in Tokyo.
    let settings = "people.sponsor = { time_zone = 'Asia/Tokyo', quiet_hours = '18:00-07:00' }";
    on_both_with(&format!("{WITH_CONTACT}\n{settings}"), |world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        desk.run_for("1h");
        assert_eq!(world.explain(&id).conditions[0].next_alert_at, Some(desk.opened + Period::hours(14)));
        desk.run_for("40h");
        assert_eq!(desk.told("sponsor", &id), [0.0, 0.5, 14.0, 38.0]);
        assert_eq!(desk.copied("ana"), [8.0]);
    });
}

#[test]
fn only_the_owner_can_snooze_a_wait_and_it_comes_back_on_time() {
    on_both(|world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        let until = world.now() + Period::hours(50);
        desk.run_for("1m");
        world.member("scout").refused(Forbidden, req!(Snooze { id, until }));
        world.owner().refused(Invalid, req!(Snooze { id, until: desk.opened }));
        world.owner().refused(Conflict, req!(Snooze { id: world.card_after(&[&id]), until }));
        world.owner().ok(req!(Snooze { id, until }));
        desk.restart_after("1h");
        desk.run_for("80h");
        assert_eq!(desk.told("sponsor", &id), [0.0, 50.0, 74.0]);
    });
}
