//! Operations that move a card by hand, answering an ask among them.

use crate::Time;
use crate::card::{BlockKind, Card, Status};
use crate::condition::Condition;

requests! {
    /// Move a card to another status. Only a claim makes a card running.
    pub struct Move {
        pub id: String,
        pub status: Option<Status>,
        pub note: Option<String>,
    }

    /// Put a card in the queue.
    pub struct Promote {
        pub id: String,
        pub reason: Option<String>,
        /// Waive the parents that are not done. For people only.
        pub force: bool,
        /// Only say whether it would work.
        pub dry_run: bool,
    }

    /// Put a card aside until a time or, with none, until its owner brings it back.
    pub struct Schedule {
        pub id: String,
        pub at: Option<Time>,
        pub note: Option<String>,
    }

    /// Block a card. From an agent, a block that waits on a person must be a structured ask.
    pub struct Block {
        pub id: String,
        pub reason: Option<String>,
        pub kind: Option<BlockKind>,
        pub run_id: Option<i64>,
    }

    /// End a block, a scheduled wait or a retry delay.
    pub struct Unblock {
        pub id: String,
        /// Kept as a comment, which the next run sees.
        pub reason: Option<String>,
    }

    /// Answer a card's ask. The text is read like a chat reply.
    pub struct Answer {
        pub id: String,
        pub text: String,
        /// Kept as a comment, which the next run sees beside the answer.
        pub note: Option<String>,
        /// Refuse if the open ask is not this one.
        pub revision: Option<i64>,
    }

    /// Say that what a card asked for has been done. A gate refuses this.
    pub struct Confirm {
        pub id: String,
        pub revision: Option<i64>,
    }

    /// Take a card off the columns. If it was not done, its children wait for their owners.
    pub struct Archive {
        pub id: String,
    }

    /// Bring an archived card back as it was.
    pub struct Unarchive {
        pub id: String,
    }
}

replies! {
    pub struct Unblocked {
        pub card: Card,
        pub message: String,
        /// What still holds the card.
        pub conditions: Vec<Condition>,
    }

    pub struct Answered {
        pub card: Card,
        /// False if the reply only left a comment, and the ask is still open.
        pub resolved: bool,
        /// What was applied.
        pub message: String,
    }
}
