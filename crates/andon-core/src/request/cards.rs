//! Operations that file, read and edit cards.

use super::GateOption;
use crate::ask::Ask;
use crate::card::{Card, Contract, Kind, LinkedCard, Status, WorkType};
use crate::history::{Attachment, Comment, Event, Verification};
use crate::review::ReviewRule;
use crate::run::{Metadata, Run};

requests! {
    /// List cards, highest priority first and then oldest.
    pub struct ListCards {
        pub board: Option<String>,
        /// A comma list. The default is every status but archived.
        pub status: Option<String>,
        /// A member, or `none`.
        pub assignee: Option<String>,
        /// Only the caller's: assigned to an agent, or owned by a person.
        pub mine: bool,
        pub tenant: Option<String>,
        pub project: Option<String>,
        pub feature: Option<String>,
        pub kind: Option<Kind>,
        pub session: Option<String>,
        pub graph: Option<String>,
        pub node: Option<String>,
        /// Words that must each start a word of the title or body.
        pub q: Option<String>,
        /// A comma list of ids, or of their beginnings.
        pub id: Option<String>,
        /// Leave out cards done longer ago than this. The default is 7, and 0 keeps them all.
        pub done_days: Option<i64>,
        /// The default is 500, and the most is 2,000.
        pub limit: Option<i64>,
        /// The `next` of the page before.
        pub after: Option<String>,
    }

    /// File a card.
    pub struct CreateCard {
        pub title: String,
        pub board: Option<String>,
        pub body: Option<String>,
        pub contract: Option<Contract>,
        pub assignee: Option<String>,
        pub owner: Option<String>,
        pub tenant: Option<String>,
        pub project: Option<String>,
        pub feature: Option<String>,
        pub kind: Option<Kind>,
        pub work: Option<WorkType>,
        pub needs: Option<String>,
        pub repo: Option<String>,
        pub priority: i64,
        /// The cards that must be done first.
        pub deps: Vec<String>,
        pub ship_now: bool,
        /// Make it a gate. `assignee` then names its person.
        pub gate: bool,
        pub options: Vec<GateOption>,
        pub on_reject: Vec<String>,
        /// File it in triage, inert until it is submitted.
        pub draft: bool,
        pub review: Option<ReviewRule>,
        pub reviewer: Option<String>,
        pub resources: Vec<String>,
        /// Start in `triage` or `blocked` rather than in the queue.
        pub status: Option<Status>,
        /// A second request with the same key on the same board gets the first card back.
        pub idempotency_key: Option<String>,
        pub skills: Vec<String>,
        pub model: Option<String>,
        pub goal: bool,
        pub outputs: Vec<String>,
        pub check: Option<String>,
        /// `scratch`, `dir:PATH`, `worktree` or `worktree:PATH`.
        pub workspace: Option<String>,
        pub branch: Option<String>,
        pub failure_limit: Option<i64>,
        pub max_runs: Option<i64>,
        pub max_runtime_seconds: Option<i64>,
    }

    /// Read a card with all that belongs to it.
    pub struct ShowCard {
        pub id: String,
    }

    /// Change a card's fields. Empty text clears a field.
    pub struct EditCard {
        pub id: String,
        /// Refuse if the card's `version` is no longer this.
        pub if_version: Option<i64>,
        pub title: Option<String>,
        pub body: Option<String>,
        pub contract: Option<Contract>,
        pub priority: Option<i64>,
        pub owner: Option<String>,
        pub tenant: Option<String>,
        pub project: Option<String>,
        pub feature: Option<String>,
        pub kind: Option<Kind>,
        pub work: Option<WorkType>,
        pub needs: Option<String>,
        pub repo: Option<String>,
        pub model: Option<String>,
        pub review: Option<ReviewRule>,
        pub reviewer: Option<String>,
        pub resources: Option<Vec<String>>,
        pub outputs: Option<Vec<String>>,
        pub check: Option<String>,
        pub ship_now: Option<bool>,
        pub failure_limit: Option<i64>,
        pub max_runs: Option<i64>,
        pub max_runtime_seconds: Option<i64>,
        /// The last three mend the hand-off of a card that is done.
        pub result: Option<String>,
        pub summary: Option<String>,
        #[schema(value_type = Option<Object>)]
        pub metadata: Option<Metadata>,
    }

    /// Set a card's flags.
    pub struct SetFlags {
        pub id: String,
        pub ship_now: Option<bool>,
        pub needs: Option<String>,
    }

    /// Put a card under a project and a feature.
    pub struct SetProject {
        pub id: String,
        pub project: Option<String>,
        pub feature: Option<String>,
    }

    /// Give a card to an agent, or put it back in the pool.
    pub struct Assign {
        pub id: String,
        /// Null or `none` clears it.
        pub assignee: Option<String>,
        pub project: Option<String>,
        pub feature: Option<String>,
        pub work: Option<WorkType>,
        pub needs: Option<String>,
        pub repo: Option<String>,
        pub ship_now: Option<bool>,
        /// End the card's run first, if it has one.
        pub reclaim: bool,
        pub reason: Option<String>,
    }

    /// Comment on a card.
    pub struct AddComment {
        pub id: String,
        pub body: String,
    }

    /// Make a card wait for another.
    pub struct Link {
        pub id: String,
        pub depends_on: String,
    }

    /// Let a card go on without another.
    pub struct Unlink {
        pub id: String,
        pub depends_on: String,
    }

    /// Delete an archived card for good. Its events stay in the log.
    pub struct DeleteCard {
        pub id: String,
    }
}

replies! {
    pub struct CardList {
        pub cards: Vec<Card>,
        /// Pass it as `after` for the next page. Null on the last.
        pub next: Option<String>,
        /// What is wrong with each stored card that could not be read.
        pub damaged: Vec<String>,
    }

    pub struct CardReply {
        pub card: Card,
        /// What happened, in a sentence.
        pub message: String,
    }

    pub struct CardDetail {
        pub card: Card,
        pub comments: Vec<Comment>,
        pub events: Vec<Event>,
        pub depends_on: Vec<LinkedCard>,
        pub dependants: Vec<LinkedCard>,
        pub runs: Vec<Run>,
        pub asks: Vec<Ask>,
        pub attachments: Vec<Attachment>,
        pub verifications: Vec<Verification>,
    }

    pub struct CommentReply {
        pub comment: Comment,
    }
}

impl CardReply {
    /// Says where the card now stands.
    pub fn new(card: Card) -> Self {
        let message = match (card.status, &card.assignee) {
            (Status::Ready, Some(agent)) => format!("{} is ready for {agent}.", card.id),
            (Status::Ready, None) => format!("{} is ready, and has no assignee.", card.id),
            (Status::Triage | Status::Todo | Status::Review, _) => {
                format!("{} is in {}.", card.id, card.status)
            }
            (status, _) => format!("{} is {status}.", card.id),
        };
        Self { card, message }
    }
}

impl From<SetFlags> for EditCard {
    fn from(SetFlags { id, ship_now, needs }: SetFlags) -> Self {
        Self { id, ship_now, needs, ..Self::default() }
    }
}

impl From<SetProject> for EditCard {
    fn from(SetProject { id, project, feature }: SetProject) -> Self {
        Self { id, project, feature, ..Self::default() }
    }
}
