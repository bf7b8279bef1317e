//! Operations that the page draws its views from. Each is bounded, whatever the size of the board.

use std::collections::BTreeMap;

use crate::Time;
use crate::card::{LinkedCard, Status};
use crate::condition::Condition;
use crate::fleet::{Coordinator, Lane, Pause};
use crate::member::Member;
use crate::stretch::TimeSpent;

requests! {
    /// Say whom the credential stands for.
    pub struct WhoAmI {}

    /// Make a one-time code that signs a person in to the page. This needs the store itself.
    pub struct Invite {
        /// The default is the caller.
        pub name: Option<String>,
    }

    /// Read a page of each column: open cards in the order of their queue, and ended ones newest first.
    pub struct ListColumns {
        pub board: Option<String>,
        /// A comma list. The default is every status but archived.
        pub status: Option<String>,
        /// A member, or `none`.
        pub assignee: Option<String>,
        pub tenant: Option<String>,
        /// Words that must each start a word of the title or body, or the beginning of an id.
        pub q: Option<String>,
        /// How many cards of each column to leave out.
        pub skip: i64,
    }

    /// Show what the fleet has been doing lately, and how its parts are.
    pub struct GetActivity {
        pub board: Option<String>,
    }

    /// List the pipelines and chains that have open cards, largest first, and the latest finished pipelines.
    pub struct ListFlows {
        pub board: Option<String>,
    }

    /// Read the graph around a card: its pipeline, what it waits for, and what waits for it.
    pub struct GetFlow {
        pub id: String,
    }
}

replies! {
    pub struct Identity {
        pub member: Member,
        /// It is the default owner, who keeps the roster and the settings.
        pub is_keeper: bool,
        /// The run, if the credential is a run's.
        pub run_id: Option<i64>,
        pub at: Time,
        pub coordinator: Coordinator,
    }

    pub struct Invitation {
        pub person: String,
        pub code: String,
        pub expires_at: Time,
        /// The public URL, or else where the page was last served.
        pub page: Option<String>,
    }

    pub struct ColumnList {
        pub columns: Vec<Column>,
    }

    pub struct Column {
        pub status: Status,
        pub tiles: Vec<Tile>,
        /// How many cards match. Null for a column of ended cards that has further pages.
        pub total: Option<i64>,
        /// Pass it as `skip` for the next page. Null on the last.
        pub next: Option<i64>,
    }

    /// A card at a glance.
    pub struct Tile {
        pub card: LinkedCard,
        pub board: String,
        /// The agent that runs it, or else the one that it is with. For a gate, its person.
        pub member: Option<String>,
        pub priority: i64,
        pub gate: bool,
        pub since: Time,
        /// The most telling reason why it is not running.
        pub condition: Option<Condition>,
    }

    pub struct Activity {
        /// The last thing that each running card's worker printed or said.
        pub latest_lines: BTreeMap<String, String>,
        /// Newest first.
        pub timeline: Vec<Deed>,
        /// How many runs of the last hour failed, through the fault of their card or of their host.
        pub failures: i64,
        pub pauses: Vec<Pause>,
        pub lanes: Vec<Lane>,
        /// How many notices are due and not yet delivered.
        pub undelivered: i64,
        pub oldest_undelivered_at: Option<Time>,
        /// The last way by which Telegram was reached.
        pub telegram_path: Option<String>,
    }

    /// Something that the coordinator did, or that a person did to move a card on.
    #[schema(as = TimelineEntry)]
    pub struct Deed {
        pub at: Time,
        /// An event's kind, or `reminded` or `panel` for a message.
        pub kind: String,
        /// Who acted, or who was written to.
        pub member: Option<String>,
        pub card: Option<LinkedCard>,
    }

    pub struct FlowList {
        pub flows: Vec<FlowSummary>,
    }

    pub struct FlowSummary {
        /// The card that the others wait for or, if none is open, the last to be done.
        pub head: Tile,
        /// The run of a pipeline.
        pub graph: Option<String>,
        pub open: i64,
    }

    pub struct Flow {
        pub graph: Option<String>,
        /// Each comes after its parents.
        pub steps: Vec<Step>,
        /// The id of the card that holds up the most.
        pub holder: Option<String>,
        /// The graph goes on past the cards that are nearest.
        pub is_cut: bool,
    }

    pub struct Step {
        pub tile: Tile,
        /// The places of its parents in `steps`.
        pub parents: Vec<usize>,
        pub spent: TimeSpent,
    }
}
