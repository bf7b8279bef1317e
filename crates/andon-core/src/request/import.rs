//! Taking in cards from another board.

use serde_json::Value;

use super::{Content, CreateBoard};
use crate::Time;
use crate::card::{Card, Status};
use crate::run::Run;

words! {
    /// The steps in which an import takes over a mirrored board.
    pub enum TakeOver as "step" {
        /// Stop mirroring it, and suspend it.
        Begin = "begin",
        /// Hermes has put its cards aside, so these may replace their mirrors.
        Cards = "cards",
        Finish = "finish",
    }
}

requests! {
    /// Take in a batch of cards, each after its parents. Repeating it is safe.
    pub struct Import {
        /// The board that takes them.
        pub board: CreateBoard,
        /// Create that board, suspended, if it does not exist.
        pub create_board: bool,
        /// Write nothing, and only report.
        pub check: bool,
        pub take_over: Option<TakeOver>,
        pub cards: Vec<ImportedCard>,
    }
}

replies! {
    #[derive(Default)]
    pub struct ImportedCard {
        /// The card as it should stand here. Its board and owner are filled in on arrival, and so
        /// are its times if `created_at` is the start of 1970.
        pub card: Card,
        /// Its status at the source.
        pub source_status: Status,
        /// Null if the source does not say.
        pub parents: Option<Vec<String>>,
        /// Whether its `block_reason` is an open question to a person.
        pub asks: bool,
        pub comments: Vec<ImportedComment>,
        pub events: Vec<ImportedEvent>,
        pub runs: Vec<Run>,
        pub attachments: Vec<ImportedFile>,
    }

    pub struct ImportedComment {
        pub author: String,
        pub body: String,
        pub at: Time,
    }

    pub struct ImportedEvent {
        pub kind: String,
        pub payload: Value,
        pub at: Time,
    }

    pub struct ImportedFile {
        pub filename: String,
        pub content_type: Option<String>,
        pub uploaded_by: Option<String>,
        pub at: Time,
        pub content: Content,
    }

    #[derive(Default)]
    pub struct ImportReport {
        /// The cards that were not here.
        pub added: Vec<String>,
        /// The cards that the source has changed since they were last imported.
        pub updated: Vec<String>,
        /// The cards that differ from the source and were left as they are, being newer here.
        pub kept: Vec<String>,
        /// The cards that were deleted here, and stay so.
        pub deleted: Vec<String>,
        pub unchanged: i64,
        pub status_differs: Vec<StatusDifference>,
        /// The assignees that were not on the roster.
        pub new_members: Vec<String>,
    }

    pub struct StatusDifference {
        pub id: String,
        pub source: Status,
        pub andon: Status,
    }
}

impl ImportReport {
    /// Adds the report of a later batch.
    pub fn absorb(&mut self, later: Self) {
        self.added.extend(later.added);
        self.updated.extend(later.updated);
        self.kept.extend(later.kept);
        self.deleted.extend(later.deleted);
        self.unchanged += later.unchanged;
        self.status_differs.extend(later.status_differs);
        self.new_members.extend(later.new_members);
    }
}
