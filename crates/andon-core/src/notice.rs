//! A notice is a message owed to a person, kept in the outbox until it is delivered.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::board::DEFAULT_BOARD;
use crate::history::{Attachment, Event, EventKind};
use crate::request::StuckCard;
use crate::{Time, text};

/// Goes up when the layout of asks changes, and each open ask is then sent once more.
pub const LAYOUT: i64 = 1;

/// The events that subscribers hear of.
pub const ANNOUNCED: &[EventKind] =
    &[EventKind::Completed, EventKind::Blocked, EventKind::GaveUp, EventKind::Crashed, EventKind::TimedOut];

/// A subject under its board's name, which is left out until someone has named the default board.
pub fn on_board(board_name: &str, subject: &str) -> String {
    match board_name.eq_ignore_ascii_case(DEFAULT_BOARD) {
        true => subject.to_owned(),
        false => format!("{} · {subject}", text::clip(&text::one_line(board_name).to_uppercase(), 40)),
    }
}

/// The text with a capital at its start.
pub fn sentence(text: &str) -> String {
    let mut rest = text.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

words! {
    #[derive(Default)]
    pub enum Platform as "platform" {
        #[default]
        Telegram = "telegram",
        Slack = "slack",
        Discord = "discord",
        Webhook = "webhook",
    }
}

/// A place that hears of a card or a board, or that stands in when a person can't be reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    pub id: i64,
    pub platform: Platform,
    /// A chat's id, or a URL. Replies show only a URL's host, since its path is a secret.
    pub address: String,
    pub thread_id: Option<i64>,
    pub board: Option<String>,
    pub card_id: Option<String>,
    /// The person whose fallback route this is.
    pub fallback_for: Option<String>,
    /// The key that signs a webhook's deliveries. It is shown once.
    pub secret: Option<String>,
    pub created_by: String,
}

impl Subscription {
    pub fn without_secrets(self) -> Self {
        let address = match self.address.split_once("://") {
            Some((scheme, rest)) => {
                let host =
                    rest.split(['/', '?', '#']).next().and_then(|authority| authority.rsplit('@').next());
                format!("{scheme}://{}/…", host.unwrap_or_default())
            }
            None => self.address,
        };
        Self { address, secret: None, ..self }
    }
}

/// A fault of the fleet rather than of one card. There is one open record for each cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Incident {
    pub id: i64,
    pub cause: String,
    pub message: String,
    pub opened_at: Time,
    pub ends_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Recipient {
    Person(String),
    Subscription(i64),
}

impl fmt::Display for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(name) => f.write_str(name),
            Self::Subscription(id) => write!(f, "#{id}"),
        }
    }
}

impl From<String> for Recipient {
    fn from(stored: String) -> Self {
        stored
            .strip_prefix('#')
            .and_then(|id| id.parse().ok())
            .map_or(Self::Person(stored), Self::Subscription)
    }
}

/// What is owed to one recipient, as things stand now.
pub struct Mail {
    pub now: Time,
    /// A person's Telegram chat.
    pub chat: Option<i64>,
    /// A person's fallback routes, or the subscription itself.
    pub routes: Vec<Subscription>,
    /// How many tries have failed in a row.
    pub failures: i64,
    /// Each with the id of its notice.
    pub letters: Vec<(i64, Letter)>,
    /// Word that this very person can't be reached, which is news only on a fallback route.
    pub outage: Option<(i64, Letter)>,
}

pub enum Letter {
    /// An ask or an alert for the card's owner.
    Wait(StuckCard),
    /// An ask that its owner has had in full, and that a long list may only name.
    Reminder(StuckCard),
    /// An escalation's read-only copy.
    Copy(StuckCard),
    Text {
        text: String,
        reply_to: Option<i64>,
    },
    /// A sent message that has to be edited, because one of its asks has closed.
    Refresh {
        message_id: i64,
        asks: Vec<StuckCard>,
        footnote: String,
    },
    /// A file that a gate shows.
    File(Attachment),
    Event {
        event: Event,
        title: String,
    },
}

/// The ask that a numbered item of a message stood for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskRef {
    pub card_id: String,
    pub revision: i64,
}

impl AskRef {
    pub fn of(wait: &StuckCard) -> Option<Self> {
        Some(Self { card_id: wait.card.id.clone(), revision: wait.ask.as_ref()?.revision })
    }
}

/// A Telegram message that replies can point at.
#[derive(Clone)]
pub struct SentMessage {
    pub chat: i64,
    pub message_id: i64,
    pub asks: Vec<AskRef>,
    /// The text below the asks, which an edit keeps.
    pub footnote: String,
}

/// Something that a Telegram user did.
#[derive(Clone)]
pub struct Incoming {
    /// The same for a repeat of the same update.
    pub key: String,
    pub chat: i64,
    pub from: i64,
    pub act: Act,
}

#[derive(Clone)]
pub enum Act {
    Wrote {
        message_id: i64,
        at: Time,
        text: String,
        reply_to: Option<i64>,
    },
    /// A button, which stands for `text` as a reply to the item, counted from 0.
    Tapped {
        message_id: i64,
        item: usize,
        text: String,
    },
}

/// A person's pinned panel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Panel {
    pub person: String,
    pub chat: i64,
    pub message_id: Option<i64>,
    pub text: String,
    /// The person has asked for a new one.
    pub wanted: bool,
}
