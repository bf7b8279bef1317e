//! Operations on who is told what, and when.

use crate::Time;
use crate::notice::{Platform, Subscription};

requests! {
    /// Hear nothing more about a card's present wait until a time.
    pub struct Snooze {
        pub id: String,
        pub until: Time,
    }

    /// Hand a card that is held for a technical reason to another agent, and put it in the queue.
    pub struct Release {
        pub id: String,
        pub to: String,
    }

    /// Send a card's or a board's endings to a chat or a URL, or make that a person's fallback route.
    pub struct Subscribe {
        pub card: Option<String>,
        pub board: Option<String>,
        pub fallback_for: Option<String>,
        pub platform: Platform,
        /// A Telegram chat's id, or the URL of a Slack, Discord or other webhook.
        pub address: String,
        pub thread_id: Option<i64>,
    }

    /// List subscriptions, without their secrets.
    pub struct ListSubscriptions {
        pub card: Option<String>,
        pub board: Option<String>,
    }

    /// Remove the subscriptions that match all that is given.
    pub struct Unsubscribe {
        pub subscription: Option<i64>,
        pub card: Option<String>,
        pub board: Option<String>,
        pub fallback_for: Option<String>,
        pub platform: Option<Platform>,
        pub address: Option<String>,
        pub thread_id: Option<i64>,
    }

    /// Make the one-time code with which a person pairs their Telegram chat.
    pub struct Pair {
        /// The default is the caller.
        pub name: Option<String>,
        /// Forget the person's chat instead.
        pub forget: bool,
    }

    /// Check the store, the coordinator and each person's route, and audit the promise on the live data.
    pub struct Audit {}
}

replies! {
    pub struct SubscriptionList {
        pub subscriptions: Vec<Subscription>,
    }

    pub struct Pairing {
        pub person: String,
        pub code: Option<String>,
        /// The bot's user name, if a coordinator has learnt it.
        pub bot: Option<String>,
    }

    pub struct Findings {
        pub findings: Vec<Finding>,
    }

    pub struct Finding {
        pub subject: String,
        pub ok: bool,
        pub message: String,
    }
}

impl Finding {
    /// What is well if it is, and otherwise the fault with its next step.
    pub fn new(subject: impl Into<String>, result: Result<String, String>) -> Self {
        Self { subject: subject.into(), ok: result.is_ok(), message: result.unwrap_or_else(|fault| fault) }
    }
}
