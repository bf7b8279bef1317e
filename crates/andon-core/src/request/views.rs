//! Operations that look across cards.

use std::collections::BTreeMap;

use crate::Time;
use crate::ask::Ask;
use crate::card::{Card, LinkedCard, Status};
use crate::catalog::Language;
use crate::condition::{Cause, Condition, Facts};
use crate::fleet::{Coordinator, Lane};
use crate::history::{Event, Verification};
use crate::notice::Incident;
use crate::run::Run;

requests! {
    /// Name every reason why a card is not moving, following chains to their roots.
    pub struct Explain {
        pub id: String,
    }

    /// Show the fleet, with what needs a person first.
    pub struct GetStatus {
        pub board: Option<String>,
        /// Only what waits on this person.
        pub owner: Option<String>,
        /// List the cards that hold up most first, whether they ask or not.
        pub by_holds: bool,
        /// How many stuck cards to list. The default is 50.
        pub limit: Option<i64>,
    }

    /// Count cards.
    pub struct GetStats {
        pub board: Option<String>,
    }

    /// Read a page of the event log, oldest first.
    pub struct ListEvents {
        /// Start after this event. Without it the page is empty, and its `next` stands for now.
        pub after: Option<i64>,
        pub board: Option<String>,
        pub card: Option<String>,
        pub assignee: Option<String>,
        pub tenant: Option<String>,
        /// A comma list of event kinds.
        pub kinds: Option<String>,
        /// Wait up to this many seconds for an event.
        pub wait: Option<f64>,
    }

    /// List verifications, newest first.
    pub struct ListVerifications {
        pub board: Option<String>,
        pub project: Option<String>,
        pub feature: Option<String>,
        pub limit: Option<i64>,
    }
}

replies! {
    pub struct Explanation {
        pub card: Card,
        /// The card won't move unless a person acts.
        pub stuck: bool,
        pub conditions: Vec<Condition>,
        /// The live run of a running card.
        pub run: Option<Run>,
        pub ask: Option<Ask>,
        pub coordinator: Coordinator,
    }

    pub struct FleetStatus {
        pub at: Time,
        /// The stuck cards of active boards: asks first, then those that hold up most, and then the oldest.
        pub needs_you: Vec<StuckCard>,
        /// How many there are, listed or not.
        pub stuck: i64,
        /// How many cards wait behind them.
        pub held: i64,
        pub running: Vec<RunningCard>,
        /// The mirrored cards with an action that has yet to reach Hermes.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub pending: Vec<LinkedCard>,
        /// The open cards of active boards.
        pub open: BTreeMap<Status, i64>,
        /// The boards that are not active and still have open cards, with their number.
        pub suspended: BTreeMap<String, i64>,
        /// How many asks that person, or else the caller, has answered since midnight.
        pub answered_today: i64,
        pub incidents: Vec<Incident>,
        /// The people whom nothing can reach.
        pub unreachable: Vec<String>,
        pub language: Language,
        pub lanes: Vec<Lane>,
        pub coordinator: Coordinator,
        /// What is wrong with each stored card that could not be read.
        pub damaged: Vec<String>,
    }

    pub struct StuckCard {
        pub card: LinkedCard,
        pub board: String,
        pub board_name: String,
        pub condition: Condition,
        pub ask: Option<Ask>,
        pub gate: bool,
        /// How many cards wait behind it.
        pub holds: i64,
    }

    pub struct RunningCard {
        pub card: LinkedCard,
        pub board: String,
        pub run: Run,
    }

    pub struct Stats {
        pub by_status: BTreeMap<Status, i64>,
        /// Each assignee's open cards.
        pub by_assignee: BTreeMap<String, BTreeMap<Status, i64>>,
        pub oldest_ready_age_seconds: Option<i64>,
    }

    pub struct EventList {
        pub events: Vec<Event>,
        /// Pass it as `after` to go on with nothing missed.
        pub next: i64,
    }

    pub struct VerificationList {
        pub verifications: Vec<Verification>,
    }
}

impl StuckCard {
    pub fn new(facts: &Facts, cause: &Cause, holds: i64) -> Self {
        Self {
            card: facts.card.link(),
            board: facts.board.slug.clone(),
            board_name: facts.board.name.clone(),
            condition: cause.condition(facts),
            ask: cause.ask(facts).cloned(),
            gate: facts.card.gate,
            holds,
        }
    }
}
