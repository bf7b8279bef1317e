//! What a reply on Telegram counts for.

use andon_core::notice::{Act, AskRef, Incoming, Panel, SentMessage};

use super::*;

const CHATS: &str = "telegram.owner_ids = { sponsor = 1, ana = 2 }";

fn first_asks(ids: &[&str]) -> Vec<AskRef> {
    ids.iter().map(|id| AskRef { card_id: (*id).to_owned(), revision: 1 }).collect()
}

impl Desk<'_> {
    /// Sends `sponsor` a message that lists these cards.
    fn send(&mut self, message_id: i64, ids: &[&str]) {
        self.pass();
        let notices = self.mail("sponsor").letters.iter().map(|(id, _)| *id).collect();
        let sent = SentMessage { chat: 1, message_id, asks: first_asks(ids), footnote: String::new() };
        let to = Recipient::Person("sponsor".into());
        self.world.wait_for(self.world.store.delivered(self.term, to, notices, Some(sent))).unwrap();
    }

    /// The receipt of a reply. The same text to the same message at the same time is the same update.
    fn reply(&mut self, from: i64, to: i64, text: &str) -> Option<String> {
        self.pass();
        let (at, text) = (self.world.now(), text.to_owned());
        let key = format!("{from} {to} {at} {text}");
        let act = Act::Wrote { message_id: at.0, at, text, reply_to: Some(to) };
        self.world
            .wait_for(self.world.store.receive(self.term, Incoming { key, chat: from, from, act }))
            .unwrap()
    }
}

#[test]
fn an_answer_counts_once_and_only_for_the_ask_and_revision_that_were_shown() {
    on_both_with(CHATS, |world| {
        let (mut desk, first, second) = (Desk::open(world), world.asking_card(), world.asking_card());
        desk.send(10, &[&first, &second]);
        assert_eq!(desk.reply(3, 10, "2 — A"), None, "a stranger gets no response");
        assert_says(desk.reply(2, 10, "2 — A").unwrap(), "nothing was changed");
        assert_says(desk.reply(1, 10, "A").unwrap(), "Which one?");
        assert_says(desk.reply(1, 10, "2 — B").unwrap(), "B — Blue");
        assert_eq!([world.status(&first), world.status(&second)], [Status::Blocked, Status::Ready]);

        world.member("scout").claim(&second).ask(ASK);
        assert_eq!(desk.reply(1, 10, "2 — B"), None, "a replay gets no response");
        assert_says(desk.reply(1, 10, "2 — A").unwrap(), "answered, withdrawn or replaced");
        assert_eq!((world.status(&second), world.show(&second).comments.len()), (Status::Blocked, 1));

        world.owner().ok(req!(EditCard { id: first, owner: "ana" }));
        assert_says(desk.reply(1, 10, "1 — A").unwrap(), "Nothing was changed");
        assert_eq!(world.status(&first), Status::Blocked);
    });
}

#[test]
fn a_number_that_has_just_changed_its_meaning_on_the_panel_is_refused() {
    on_both_with(CHATS, |world| {
        let (mut desk, first, second) = (Desk::open(world), world.asking_card(), world.asking_card());
        let (term, panel) = (
            desk.term,
            Panel { person: "sponsor".into(), chat: 1, message_id: Some(10), ..Panel::default() },
        );
        let list = |ids| world.wait_for(world.store.list_on_panel(term, panel.clone(), ids)).unwrap();
        list(first_asks(&[&first, &second]));
        desk.run_for("30d");
        list(first_asks(&[&second, &first]));
        desk.run_for("29s");
        assert_says(desk.reply(1, 10, "1 — A").unwrap(), "could mean two things");
        desk.run_for("1s");
        assert_says(desk.reply(1, 10, "1 — A").unwrap(), "A — Red");
        assert_eq!([world.status(&first), world.status(&second)], [Status::Blocked, Status::Ready]);
    });
}

#[test]
fn a_receipt_goes_out_in_quiet_hours_even_behind_reminders_that_have_failed() {
    on_both_with(&format!("{CHATS}\nwaits.quiet_hours = '9:00-20:00'"), |world| {
        let (mut desk, id) = (Desk::open(world), world.asking_card());
        desk.send(10, &[&id]);
        world.advance("2h");
        desk.pass();
        let to = Recipient::Person("sponsor".into());
        world.wait_for(world.store.postpone(desk.term, to, Period::seconds(1), true)).unwrap();
        desk.run_for("1m");
        desk.reply(1, 10, "not yet");
        desk.run_for("1m");
        assert_says(desk.texts("sponsor").concat(), "Kept as a comment");
        assert_eq!(desk.told("sponsor", &id), NEVER);
    });
}

#[test]
fn a_reply_about_a_damaged_card_is_refused_and_blocks_no_other() {
    on_both_with(CHATS, |world| {
        let (mut desk, damaged, sound) = (Desk::open(world), world.asking_card(), world.asking_card());
        desk.send(10, &[&damaged]);
        desk.send(11, &[&sound]);
        world.database.sql(&format!("UPDATE asks SET question = 'x' WHERE card_id = '{damaged}'"));
        assert_says(desk.reply(1, 10, "A").unwrap(), "Nothing was changed");
        assert_says(desk.reply(1, 11, "A").unwrap(), "A — Red");
    });
}
