//! Reaching people, with stand-ins on loopback for Telegram and for webhooks.

mod chat;
mod doctor;
mod faults;
mod mirror;
mod panel;
mod subscriptions;

use andon_testkit::{Fault, Message, Recorder, Telegram};
use rustix::process::Signal;

use crate::harness::{ASK, Andon, assert_has, column, eventually};

const TOKEN: &str = "4242:the-secret-of-the-bot";
const SPONSOR: i64 = 11;
const ANA: i64 = 22;
const STRANGER: i64 = 99;
const CHATS: &str = "telegram.owner_ids = { sponsor = 11, ana = 22 }";
const PANEL: &str = "Live panel";

/// A board whose bot is the mock.
struct Scene {
    andon: Andon,
    telegram: Telegram,
}

impl Scene {
    /// Both people have a chat. `settings` are dotted keys.
    fn new(board: fn(&str) -> Andon, settings: &str) -> Self {
        Self::unpaired(board, &format!("{CHATS}\n{settings}"))
    }

    fn unpaired(board: fn(&str) -> Andon, settings: &str) -> Self {
        let telegram = Telegram::start();
        let route = format!("telegram.api_url = '{}'\ntelegram.discover_ips = false", telegram.url());
        let andon = board(&format!("{route}\n{settings}")).with("TELEGRAM_BOT_TOKEN", TOKEN);
        Self { andon, telegram }
    }

    /// Files a card that asks [`ASK`].
    fn ask(&self, title: &str) -> String {
        let id = self.andon.create(&[title]);
        self.andon.ok(&["block", &id, ASK]);
        id
    }

    /// The messages in a chat that have this text, other than the panel.
    fn messages(&self, chat: i64, part: &str) -> Vec<Message> {
        let all = self.telegram.messages_in(chat).into_iter();
        all.filter(|message| message.text.contains(part) && !message.text.contains(PANEL)).collect()
    }

    #[track_caller]
    fn hears(&self, chat: i64, part: &str) -> Message {
        self.telegram.wait_for(|it| it.chat == chat && it.text.contains(part) && !it.text.contains(PANEL))
    }

    #[track_caller]
    fn panel_with(&self, chat: i64, part: &str) -> Message {
        self.telegram
            .wait_for(|it| it.chat == chat && it.pinned && it.text.contains(PANEL) && it.text.contains(part))
    }

    /// The sponsor replies, and gets this receipt.
    #[track_caller]
    fn reply(&self, to: &Message, text: &str, receipt: &str) -> Message {
        let update = self.telegram.reply(SPONSOR, to, text);
        // The mock numbers messages and updates from one sequence.
        self.telegram.wait_for(|it| it.id > update && it.text.contains(receipt) && !it.text.contains(PANEL))
    }

    fn comments(&self, id: &str) -> Vec<String> {
        column(&self.andon.show(id)["comments"], "body")
    }
}

fn incidents(andon: &Andon) -> Vec<String> {
    column(&andon.json(&["status"])["incidents"], "cause")
}

#[track_caller]
fn until(what: &str, is_so: impl Fn() -> bool) {
    eventually(what, || is_so().then_some(()));
}
