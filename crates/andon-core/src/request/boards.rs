//! Operations on boards.

use crate::board::{Board, BoardStatus};

requests! {
    /// List the boards that the caller can see.
    pub struct ListBoards {
        /// Include archived boards.
        pub all: bool,
    }

    /// Create a board.
    pub struct CreateBoard {
        pub slug: String,
        pub name: Option<String>,
        pub description: Option<String>,
        pub icon: Option<String>,
        pub color: Option<String>,
        /// Only this team will see it.
        pub team: Option<String>,
        pub default_workdir: Option<String>,
    }

    /// Rename, suspend, archive or otherwise change a board. Empty text clears a field.
    pub struct EditBoard {
        pub slug: String,
        pub name: Option<String>,
        pub description: Option<String>,
        pub team: Option<String>,
        pub default_workdir: Option<String>,
        pub status: Option<BoardStatus>,
        pub archived: Option<bool>,
    }

    /// Delete an archived board and its cards for good.
    pub struct DeleteBoard {
        pub slug: String,
    }
}

replies! {
    pub struct BoardList {
        pub boards: Vec<BoardSummary>,
    }

    pub struct BoardSummary {
        #[serde(flatten)]
        pub board: Board,
        /// How many of its cards are neither done nor archived.
        pub open: i64,
    }

    pub struct BoardReply {
        pub board: Board,
    }
}
