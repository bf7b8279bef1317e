//! Operations on gates and reviews.

use crate::card::Card;
use crate::history::Verdict;

requests! {
    /// One of a gate's choices.
    pub struct GateOption {
        pub label: String,
        /// Picking an option that does not approve is a rejection.
        pub approves: bool,
    }

    /// Open a gate. Only its person can.
    pub struct Approve {
        pub id: String,
        /// The letter of an option, if the gate has any.
        pub option: Option<String>,
        pub note: Option<String>,
        /// Refuse if the open ask is not this one.
        pub revision: Option<i64>,
    }

    /// Reject what a gate shows, which reopens the work with the reason.
    pub struct Reject {
        pub id: String,
        pub reason: String,
        pub revision: Option<i64>,
    }

    /// Let the cards behind a gate go on without an approval. It is recorded as a waiver.
    pub struct Waive {
        pub id: String,
        pub reason: String,
    }

    /// Pass or fail a card that is under review.
    pub struct GiveVerdict {
        pub id: String,
        pub verdict: Option<Verdict>,
        /// For a fail, what must change.
        pub reason: Option<String>,
        pub run_id: Option<i64>,
    }

    /// From a review card, send the work back to its builder as a new card, and wait for that.
    pub struct Redo {
        pub id: String,
        pub changes: String,
        pub run_id: Option<super::Reference>,
    }
}

replies! {
    pub struct Redone {
        /// The rounds are used up, so a person has been asked instead.
        pub escalated: bool,
        /// The card on which the changes are to be made.
        pub task_id: Option<String>,
        pub rounds: i64,
        pub card: Card,
    }
}
