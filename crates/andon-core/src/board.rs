//! A board is one project's set of cards.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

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
}

impl Board {
    pub fn is_active(&self) -> bool {
        self.status == BoardStatus::Active && !self.archived
    }
}
