//! The roster: the people and agents who use the board, and their tokens.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

/// The runtime of an agent that claims its own cards.
pub const EXTERNAL: &str = "external";
/// The capability to give cards to any agent, and to claim on their behalf.
pub const DISPATCH: &str = "dispatch";

words! {
    #[derive(Default)]
    pub enum Standing as "member status" {
        #[default]
        Active = "active",
        /// Keeps its cards, and starts no new run.
        Paused = "paused",
        /// Takes no cards, and its tokens no longer work.
        Retired = "retired",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub name: String,
    /// A person, as opposed to an agent.
    pub human: bool,
    pub description: Option<String>,
    pub team: Option<String>,
    /// A lead gives cards to the agents of its team.
    pub lead: bool,
    pub capabilities: Vec<String>,
    /// What runs an agent.
    pub runtime: Option<String>,
    pub status: Standing,
    /// When the agent last asked for a card by itself.
    pub asked_at: Option<Time>,
    pub created_at: Time,
}

impl Member {
    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|held| held == capability)
    }

    pub fn leads(&self, other: &Member) -> bool {
        self.lead && self.team.is_some() && self.team == other.team
    }
}

/// What is known of a token. The token itself is shown once and stored only as a hash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: i64,
    pub agent_name: String,
    pub label: Option<String>,
    pub created_at: Time,
    pub last_seen_at: Option<Time>,
    pub revoked_at: Option<Time>,
    /// Only a browser's session has an end.
    pub expires_at: Option<Time>,
}
