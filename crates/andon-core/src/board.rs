//! A board is one project's set of cards.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::mirror::BoardMirror;

pub const DEFAULT_BOARD: &str = "default";

words! {
    /// Only an active board starts new runs.
    #[derive(Default)]
    pub enum BoardStatus as "board status" {
        #[default]
        Active = "active" | "ativo",
        Suspended = "suspended" | "suspenso",
        Done = "done" | "concluido",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Board {
    pub slug: String,
    pub name: String,
    pub description: Option<String>,
    pub icon: Option<String>,
    pub color: Option<String>,
    /// The team that alone sees the board. Without one, every member does.
    pub team_slug: Option<String>,
    /// The folder in which new cards are worked on, in place of a private workspace.
    pub default_workdir: Option<String>,
    pub status: BoardStatus,
    pub status_since: Time,
    pub archived: bool,
    pub created_at: Time,
    /// Set if it is a copy of a Hermes board.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mirror: Option<BoardMirror>,
}

impl Board {
    /// Whether an import has begun to take it over from Hermes.
    pub fn is_leaving(&self) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| mirror.leaving)
    }

    pub fn is_active(&self) -> bool {
        self.status == BoardStatus::Active && !self.archived
    }
}
