//! The facts that are the same for every card: who is there to work, and who is busy.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::board::Board;
use crate::member::Member;
use crate::run::Purpose;
use crate::{Period, Time};

/// How often a lane says that it is there.
pub const LANE_BEAT: Period = Period::seconds(5);
/// How long a lane or the coordinator may be silent before it counts as gone.
pub const SILENCE: Period = Period::seconds(15);
/// An agent that claims its own cards counts as present for this long after it asked for one.
const OUTSIDE_SILENCE: Period = Period::minutes(10);

#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub members: Arc<[Member]>,
    pub boards: Arc<[Board]>,
    pub lanes: Arc<[Lane]>,
    pub slots: Vec<Arc<Slot>>,
    pub pauses: Arc<[Pause]>,
    /// The scope of each open ask about a budget or a provider, with its card.
    pub stops: Vec<(String, String)>,
    pub coordinator: Coordinator,
    /// The store's disk is nearly full.
    pub low_disk: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Lane {
    pub name: String,
    pub agents: Vec<String>,
    pub seen_at: Time,
    /// Its disk is nearly full, so it gets no new work.
    pub low_disk: bool,
}

/// A run that counts against `max_in_progress`.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub card_id: String,
    pub agent: String,
    pub purpose: Purpose,
    pub claimed_at: Time,
    /// The folder that it has to itself.
    pub workdir: Option<String>,
    pub resources: Vec<String>,
}

/// A provider that is out of quota. None of its agents starts a run, but for one probe at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pause {
    pub provider: String,
    pub since: Time,
    pub probe_at: Time,
    /// How many probes have failed.
    pub probes: i64,
    /// What the provider last said.
    pub evidence: String,
    pub told_at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Coordinator {
    /// Whether one has passed lately.
    pub present: bool,
    pub holder: Option<String>,
    pub last_pass_at: Option<Time>,
}

impl Coordinator {
    pub fn new(holder: Option<String>, last_pass_at: Option<Time>, now: Time) -> Self {
        let present = holder.is_some() && last_pass_at.is_some_and(|at| now - at < SILENCE);
        Self { present, holder, last_pass_at }
    }
}

impl Fleet {
    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn board(&self, slug: &str) -> Option<&Board> {
        self.boards.iter().find(|board| board.slug == slug)
    }

    fn lanes_of<'a>(&'a self, agent: &'a str, now: Time) -> impl Iterator<Item = &'a Lane> {
        let runs_it = move |lane: &&Lane| lane.agents.iter().any(|name| name == agent);
        self.lanes.iter().filter(move |lane| now - lane.seen_at < SILENCE).filter(runs_it)
    }

    pub fn has_lane(&self, agent: &Member, now: Time) -> bool {
        self.lanes_of(&agent.name, now).next().is_some()
    }

    /// Whether a run would have no room: in the store, or on any of the agent's lanes.
    pub fn lacks_disk(&self, agent: &str, now: Time) -> bool {
        self.low_disk || self.lanes_of(agent, now).map(|lane| lane.low_disk).min() == Some(true)
    }

    /// Whether anything is likely to claim a card for the agent.
    pub fn is_served(&self, agent: &Member, now: Time) -> bool {
        self.has_lane(agent, now)
            || self.slots.iter().any(|slot| slot.agent == agent.name)
            || agent.asked_at.is_some_and(|at| now - at < OUTSIDE_SILENCE)
    }
}
