//! A watched Hermes board, copied into the store. Hermes stays its master: its cards are never
//! moved here, and what people do to them waits until Hermes has carried it out.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::card::{Card, Status};
use crate::history::EventKind;
use crate::run::{Outcome, Payer, Run};
use crate::settings::Settings;
use crate::{Error, Time, text};

/// Ends the author's name on each comment that is written back.
pub const VIA: &str = " (via Andon)";

/// Where a board is mirrored from, and what was last seen there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BoardMirror {
    /// Hermes' folder.
    pub root: String,
    /// The board's slug in Hermes.
    pub slug: String,
    pub profiles: Vec<String>,
    /// Whether anything there starts cards.
    pub dispatcher: bool,
    /// The newest of Hermes' events that has been read.
    pub read_to: Option<i64>,
    /// An import has begun to take it over.
    pub leaving: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CardMirror {
    /// Its board's slug in Hermes.
    pub board: String,
    /// Its id in Hermes. Here the id is longer if another card had it first.
    pub id: String,
    /// Hermes' event that gave it its status. For as long as that stays, it is the same block.
    pub last_move: i64,
    /// Hermes has marked its park as one that another try won't mend.
    pub park_is_final: bool,
    pub guard: Option<Guard>,
    /// The run that has it, leased until Hermes' claim expires.
    pub run: Option<Run>,
    /// What has yet to be written back, oldest first.
    pub pending: Vec<Action>,
}

/// Hermes refuses to start a card that is ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Guard {
    pub name: String,
    pub since: Time,
    /// Null if time does not end it.
    pub until: Option<Time>,
}

words! {
    #[derive(Default)]
    pub enum Deed as "action" {
        #[default]
        Comment = "comment",
        Answer = "answer",
        Unblock = "unblock",
        Release = "release",
        /// The undoing of a park that was the host's fault.
        Undo = "undo",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Action {
    pub deed: Deed,
    /// Null when the board itself acts.
    pub by: Option<String>,
    /// Written before anything else is done.
    pub comment: Option<String>,
    /// The profile that a release gives the card to.
    pub to: Option<String>,
    /// Where the card stood. Only a comment is carried out once that has changed.
    pub status: Status,
    pub last_move: i64,
    pub at: Time,
    pub tries: i64,
    /// Why the last try failed.
    pub error: Option<String>,
}

/// What came of one try.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Applied {
    /// With the guard that holds the card all the same.
    Done {
        guard: Option<String>,
    },
    /// The card had moved on in Hermes.
    Stale,
    Failed {
        error: String,
    },
}

/// A Hermes folder that is attached.
#[derive(Clone, Debug, PartialEq)]
pub struct Root {
    pub path: String,
    /// Its plugin holds the claims of a suspended board, so the dispatch lock is left alone.
    pub has_veto: bool,
    /// Whether a coordinator has read it since it was last attached.
    pub is_read: bool,
}

impl CardMirror {
    /// The action that will move the card.
    pub fn pending_move(&self) -> Option<&Action> {
        self.pending.iter().find(|action| action.deed != Deed::Comment)
    }

    /// Hermes' command for this card.
    pub fn command(&self, verb: &str) -> String {
        kanban(&self.board, &verb.replace("{}", &self.id))
    }

    /// Why a change of this kind can't be made here, and how to make it in Hermes.
    pub fn refusal(&self, card: &Card, kind: EventKind) -> Error {
        let verb = match kind {
            EventKind::Assigned => "assign {} PROFILE",
            EventKind::Linked => "link PARENT {}",
            EventKind::Unlinked => "unlink PARENT {}",
            EventKind::Attached => "attach {} FILE",
            EventKind::AttachmentRemoved => "attachments {}",
            EventKind::Promoted | EventKind::Moved if card.status == Status::Triage => "specify {}",
            EventKind::Promoted | EventKind::Moved | EventKind::Unarchived => "promote {}",
            EventKind::Scheduled => "schedule {}",
            EventKind::Blocked => "block {} REASON",
            EventKind::Completed | EventKind::Finished => "complete {}",
            EventKind::Heartbeat => "heartbeat {}",
            EventKind::Reclaimed => "reclaim {}",
            EventKind::PlanRequested => "decompose {}",
            EventKind::Archived => "archive {}",
            EventKind::Deleted => "archive --rm {}",
            EventKind::Edited => "edit {}",
            _ => "show {}",
        };
        Error::conflict(format!("{} is Hermes' card, and Andon only watches it", card.id))
            .hint(format!("Change it there: {}", self.command(verb)))
    }
}

impl BoardMirror {
    pub fn refuse_new_cards(&self, board: &str) -> Error {
        Error::conflict(format!("{board} is Hermes' board, and Andon only watches it"))
            .hint(format!("File the card there: {}", kanban(&self.slug, "create TITLE")))
    }
}

fn kanban(board: &str, rest: &str) -> String {
    format!("hermes kanban --board {} {rest}", text::shell_word(board))
}

/// Whether the host alone is to blame for a park: for each failure since the card was last done.
pub fn is_hosts_park(card: &Card, runs: &[Run], settings: &Settings) -> bool {
    let blames_the_host = |error: &Option<String>| {
        error.as_ref().is_some_and(|error| settings.infra_failures.blames_the_host(error))
    };
    let since_done = runs.iter().rev().take_while(|run| run.outcome != Some(Outcome::Done));
    let mut failures = since_done.filter(|run| run.outcome.and_then(Outcome::payer) == Some(Payer::Card));
    blames_the_host(&card.block_reason) && failures.all(|run| blames_the_host(&run.error))
}
