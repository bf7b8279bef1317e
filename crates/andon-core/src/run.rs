//! A run is one attempt at a card; its lease is its time-limited right to report on it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Period, Time};

pub type Metadata = Map<String, Value>;

words! {
    /// How a run ended.
    pub enum Outcome as "outcome" {
        Done = "done" | "completed",
        Blocked = "blocked",
        /// The worker stopped at a cap of its own.
        Budget = "budget",
        /// The work is finished, and waits for a review.
        Review = "review",
        /// A reviewer sent the work back.
        ChangesRequested = "changes_requested",
        /// Handed back, or moved by someone, before it was finished.
        Partial = "partial",
        /// The worker exited with an error or a signal.
        Crashed = "crashed",
        /// The worker exited cleanly without closing its card.
        NoVerdict = "no_verdict",
        SpawnFailed = "spawn_failed",
        TimedOut = "timed_out",
        /// The worker showed no progress for too long.
        Stalled = "stalled",
        /// The provider refused the worker's credentials.
        Unauthorized = "unauthorized",
        /// The worker's provider is out of quota.
        Quota = "quota",
        /// The worker crashed with an error that is known to be the host's.
        HostFailed = "host_failed",
        /// The lease ran out.
        Lost = "lost",
        /// The lane was shut down.
        Interrupted = "interrupted",
    }
}

words! {
    /// What a run is for.
    #[derive(Default)]
    pub enum Purpose as "purpose" {
        #[default]
        Work = "work",
        Review = "review",
        Specify = "specify",
        Decompose = "decompose",
    }
}

impl Purpose {
    pub fn is_planning(self) -> bool {
        matches!(self, Self::Specify | Self::Decompose)
    }
}

/// An amount of US dollars, kept in millionths so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(from = "f64", into = "f64")]
#[schema(value_type = f64)]
pub struct Dollars(pub i64);

impl From<f64> for Dollars {
    fn from(amount: f64) -> Self {
        Self((amount.clamp(0.0, 1e9) * 1e6).round() as i64)
    }
}

impl From<Dollars> for f64 {
    fn from(amount: Dollars) -> Self {
        amount.0 as f64 / 1e6
    }
}

impl std::fmt::Display for Dollars {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "${:.*}", if self.0 < 1_000_000 { 4 } else { 2 }, f64::from(*self))
    }
}

/// Who pays for a run that did not reach a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payer {
    Card,
    Host,
    Provider,
}

impl Outcome {
    /// Whether a worker that reports it says that the work is finished, which its checks must bear out.
    pub fn delivers(self) -> bool {
        matches!(self, Self::Done | Self::Review)
    }

    pub fn payer(self) -> Option<Payer> {
        match self {
            Self::Done
            | Self::Blocked
            | Self::Budget
            | Self::Review
            | Self::ChangesRequested
            | Self::Partial => None,
            Self::Crashed | Self::NoVerdict | Self::SpawnFailed | Self::TimedOut | Self::Stalled => {
                Some(Payer::Card)
            }
            Self::HostFailed | Self::Lost | Self::Interrupted => Some(Payer::Host),
            Self::Quota | Self::Unauthorized => Some(Payer::Provider),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: i64,
    pub card_id: String,
    pub agent_name: String,
    pub purpose: Purpose,
    pub runtime: Option<String>,
    /// The lane that supervises the worker, unless the claim came from outside.
    pub lane: Option<String>,
    /// An outside lane's name for the wake-up that led to the claim.
    pub wakeup_id: Option<String>,
    /// An outside lane's own name for the run.
    pub run_id: Option<String>,
    /// The card had no assignee, and goes back to having none if the run gives it up.
    pub pooled: bool,
    pub claimed_at: Time,
    pub lease_seconds: i64,
    pub lease_until: Time,
    /// No renewal takes the lease past this.
    pub deadline: Time,
    /// The run counts against `max_in_progress` until this time. A lane's run keeps its slot
    /// after it has ended, for as long as its processes may be alive.
    pub slot_until: Option<Time>,
    pub heartbeat_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub outcome: Option<Outcome>,
    pub summary: Option<String>,
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Metadata>,
    /// What went wrong, with the worker's last output.
    pub error: Option<String>,
    pub exit_code: Option<i64>,
    pub tokens: Option<i64>,
    pub turns: Option<i64>,
    /// Null if the runtime does not say.
    pub cost_usd: Option<Dollars>,
    /// The runtime's name for its conversation, by which a later run resumes it.
    pub session: Option<String>,
    /// The id of the newest comment that the run has been shown.
    pub read_to: i64,
}

impl Run {
    pub fn is_live(&self, now: Time) -> bool {
        self.finished_at.is_none() && self.lease_until > now
    }

    /// Extends the lease from `now`, or only the slot if the run has ended.
    pub fn renew(&mut self, now: Time) {
        let until = now + Period::seconds(self.lease_seconds);
        if self.finished_at.is_none() {
            self.lease_until = until.min(self.deadline);
        }
        self.slot_until = Some(if self.lane.is_some() { until } else { self.lease_until });
    }

    /// What it means that the lease has run out.
    pub fn lapse(&self) -> Outcome {
        if self.lease_until >= self.deadline { Outcome::TimedOut } else { Outcome::Lost }
    }
}
