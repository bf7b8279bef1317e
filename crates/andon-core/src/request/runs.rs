//! Operations of workers and lanes.

use crate::Time;
use crate::card::{BlockKind, Card};
use crate::history::{Attachment, Verdict};
use crate::run::{Dollars, Metadata, Outcome, Run};

requests! {
    /// Take the next ready card, or a named one. With nothing to take, HTTP answers 204.
    pub struct Claim {
        /// Claim for this agent. The default is the caller or, for a person, any agent.
        pub agent: Option<String>,
        /// Claim for any agent with this runtime.
        pub runtime: Option<String>,
        /// Claim as this lane, for the agents that it has announced.
        pub lane: Option<String>,
        pub board: Option<String>,
        pub task_id: Option<String>,
        pub lease_minutes: Option<i64>,
        pub lease_seconds: Option<i64>,
        pub wakeup: Option<Reference>,
        /// Wait up to this many seconds for a card.
        pub wait: Option<f64>,
    }

    /// Renew the lease of a card's run, and report its counters.
    pub struct Heartbeat {
        pub id: String,
        pub run_id: Option<i64>,
        pub tokens: Option<i64>,
        pub turns: Option<i64>,
        pub lease_minutes: Option<i64>,
        pub note: Option<String>,
    }

    /// Close a card's run. An agent needs its live run for that.
    pub struct Finish {
        pub id: String,
        /// A number names the run, and the request is refused if that run has ended. Other text
        /// is kept as an outside lane's own name for the run.
        pub run_id: Option<Reference>,
        /// `done`, `blocked`, `budget`, `partial` or `review`; from a reviewer, also `changes_requested`.
        pub outcome: Option<Outcome>,
        /// The result, or the reason for a block.
        pub result: Option<String>,
        /// The hand-off for the next agent. The default is the result.
        pub summary: Option<String>,
        #[schema(value_type = Option<Object>)]
        pub metadata: Option<Metadata>,
        pub block_kind: Option<BlockKind>,
        /// With `review`, the agent to ask.
        pub reviewer: Option<String>,
        pub verification: Option<NewVerification>,
        /// The word of the run's lane that the card's outputs are stored and its check has passed.
        pub checked: bool,
        pub tokens: Option<i64>,
        pub turns: Option<i64>,
    }

    pub struct NewVerification {
        pub kind: Option<String>,
        pub check: String,
        pub result: Verdict,
        pub evidence: Option<String>,
    }

    /// Get the briefing for a card's worker. For that worker it also marks the comments as read.
    pub struct GetContext {
        pub id: String,
    }

    /// End one card's run and put it back in the queue or, with no card, every expired run.
    pub struct Reclaim {
        pub task_id: Option<String>,
        pub reason: Option<String>,
    }

    /// Announce a lane and the agents that it runs. With no agents, the lane has stopped.
    pub struct LaneBeat {
        pub name: String,
        pub agents: Vec<String>,
        /// Its disk is nearly full, so it must get no new work.
        pub low_disk: bool,
    }

    /// Read a run.
    pub struct ShowRun {
        pub run_id: i64,
        /// Wait up to this many seconds for it to end.
        pub wait: Option<f64>,
    }

    /// Renew a run for the lane that supervises it, and add to its log.
    pub struct RenewRun {
        pub run_id: i64,
        pub output: String,
        pub usage: Usage,
    }

    /// Report that all of a run's processes are gone, which frees its slot.
    pub struct ReportExit {
        pub run_id: i64,
        /// What that means, if the worker has not closed its card.
        pub outcome: Option<Outcome>,
        pub error: Option<String>,
        pub exit_code: Option<i64>,
        /// The part of the log that has not been sent yet.
        pub output: String,
        /// The end of all that the worker printed, to show on a card that failed.
        pub last_output: String,
        pub usage: Usage,
        /// When the provider says that its quota comes back.
        pub reset_at: Option<Time>,
    }

    /// What a runtime has told of a run so far. What it has not told stays unknown.
    #[derive(PartialEq)]
    pub struct Usage {
        pub tokens: Option<i64>,
        pub turns: Option<i64>,
        pub cost_usd: Option<Dollars>,
        pub session: Option<String>,
    }

    /// Delete the logs of cards that have been done or archived for some days. For the default owner only.
    pub struct PruneLogs {
        /// The default is `kanban.log_retention`.
        pub days: Option<i64>,
        pub dry_run: bool,
    }

    /// Read what a card's workers printed.
    pub struct ReadLog {
        pub id: String,
        /// Start at this byte, such as the `offset` of an earlier reply. A negative one counts from the end.
        pub offset: i64,
    }
}

replies! {
    pub struct PrunedLogs {
        /// How many cards had a log to delete.
        pub cards: i64,
    }

    /// A number or a name.
    #[serde(untagged)]
    pub enum Reference {
        Number(i64),
        Text(String),
    }

    pub struct Claimed {
        pub card: Card,
        pub run: Run,
        /// A token for this run alone. It dies with the run.
        pub token: String,
        /// The worker's briefing, for a lane.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub context: Option<String>,
        /// The files that the cards before this one handed on and, for a reviewer, the card's own.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub inputs: Vec<Attachment>,
        /// The conversation of this agent's last run on the card.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub resume: Option<String>,
    }

    pub struct RunReply {
        pub run: Run,
    }

    pub struct ContextReply {
        pub context: String,
    }

    pub struct Reclaimed {
        pub reclaimed: i64,
    }

    pub struct Log {
        pub log: String,
        /// Where the log ends.
        pub offset: i64,
    }
}

impl Reference {
    pub fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.parse().ok(),
        }
    }

    pub fn into_text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}
