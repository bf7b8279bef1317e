//! Moving cards by hand.

use andon_core::card::{BlockKind, Status};
use andon_core::{Error, Result, Time, request};
use clap::Args;
use serde_json::json;

use crate::args::{self, CardAndText, ManyCards};
use crate::render;
use crate::session::Session;

/// Move a card to another status
#[derive(Args)]
#[command(after_help = "Example: andon move t_3fa9c2d41b07 scheduled \"after the release\"")]
pub struct Move {
    /// The card
    id: String,
    /// triage, todo, scheduled, ready, blocked, review, done or archived
    status: Status,
    /// Why
    #[arg(allow_hyphen_values = true, value_parser = args::prose)]
    note: Option<String>,
}

impl Move {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.change(request::Move { id: self.id, status: Some(self.status), note: self.note }).await
    }
}

#[derive(Args)]
struct CardsAndReason {
    #[command(flatten)]
    words: CardAndText,
    /// More cards to do the same to
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',')]
    ids: Vec<String>,
}

impl CardsAndReason {
    fn split(self) -> Result<(Vec<String>, Option<String>)> {
        self.words.split_many(self.ids)
    }
}

/// Put cards in the queue, as from triage
#[derive(Args)]
#[command(after_help = "Example: andon promote t_3fa9c2d41b07 \"worth doing\"")]
pub struct Promote {
    #[command(flatten)]
    cards: CardsAndReason,
    /// Waive the parents that are not done
    #[arg(long)]
    force: bool,
    /// Only say whether it would work
    #[arg(long)]
    dry_run: bool,
}

impl Promote {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (ids, reason) = self.cards.split()?;
        session
            .change_each(ids, |id| request::Promote {
                id,
                reason: reason.clone(),
                force: self.force,
                dry_run: self.dry_run,
            })
            .await
    }
}

/// Put cards aside until a time or, with none, until you unblock them
#[derive(Args)]
#[command(after_help = "Example: andon schedule t_3fa9c2d41b07 --at \"tomorrow 9:00\"")]
pub struct Schedule {
    #[command(flatten)]
    cards: CardsAndReason,
    /// When to wake: 2h, 17:30, "tomorrow 9:00", 2027-03-01 or RFC 3339
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
}

impl Schedule {
    pub async fn run(self, session: &Session) -> Result<()> {
        let at = self.at.map(|typed| Time::read(&typed, args::now(), &render::zone())).transpose()?;
        let (ids, note) = self.cards.split()?;
        session.change_each(ids, |id| request::Schedule { id, at, note: note.clone() }).await
    }
}

/// Stop cards, with a question for a person or another reason
#[derive(Args)]
#[command(after_help = "An agent's question must be a structured ask.

Example: andon block t_3fa9c2d41b07 \"Need: Pick a region.
Why: The bucket can't move later.
How to reply: the region's name\"")]
pub struct Block {
    #[command(flatten)]
    cards: CardsAndReason,
    /// needs_input (the default), needs-owner or missing-input ask a person. dependency,
    /// capability, transient, tool-error, budget, review-changes and other hold the card
    #[arg(long)]
    kind: Option<BlockKind>,
    /// Refuse if this run has ended
    #[arg(long, value_name = "N")]
    run: Option<i64>,
}

impl Block {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (ids, reason) = self.cards.split()?;
        session
            .change_each(ids, |id| request::Block {
                id,
                reason: reason.clone(),
                kind: self.kind,
                run_id: self.run,
            })
            .await
    }
}

/// End a block, a scheduled wait or a retry delay
#[derive(Args)]
#[command(after_help = "Example: andon unblock t_3fa9c2d41b07 --reason \"The key is in place\"")]
pub struct Unblock {
    #[command(flatten)]
    cards: ManyCards,
    /// Kept as a comment, which the next run reads
    #[arg(long, allow_hyphen_values = true)]
    reason: Option<String>,
}

impl Unblock {
    pub async fn run(self, session: &Session) -> Result<()> {
        let unblock = async |id| {
            let reply = session.call(request::Unblock { id, reason: self.reason.clone() }).await?;
            let holds = reply
                .conditions
                .iter()
                .map(|held| format!("\n  Still held: {} → {}", held.message, held.fix));
            Ok((reply.card, [reply.message].into_iter().chain(holds).collect()))
        };
        session.for_each(self.cards.ids()?, unblock).await
    }
}

/// Take cards off the columns. `unarchive` brings them back
#[derive(Args)]
#[command(after_help = "Example: andon archive t_3fa9c2d41b07 t_81c0e6a2f5d9")]
pub struct Archive {
    /// The cards
    #[arg(value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
    /// Delete these archived cards for good
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with = "ids")]
    rm: Vec<String>,
}

impl Archive {
    pub async fn run(self, session: &Session) -> Result<()> {
        let delete = async |id: String| {
            session.call(request::DeleteCard { id: id.clone() }).await?;
            Ok((json!({"id": id, "deleted": true}), format!("{id} is deleted.")))
        };
        match (self.ids.is_empty(), self.rm.is_empty()) {
            (true, true) => {
                Err(Error::invalid("no card was named").hint("Give the ids of the cards to archive."))
            }
            (true, false) => session.for_each(self.rm, delete).await,
            (false, _) => session.change_each(self.ids, |id| request::Archive { id }).await,
        }
    }
}

/// Bring archived cards back as they were
#[derive(Args)]
#[command(after_help = "Example: andon unarchive t_3fa9c2d41b07")]
pub struct Unarchive {
    #[command(flatten)]
    cards: ManyCards,
}

impl Unarchive {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.change_each(self.cards.ids()?, |id| request::Unarchive { id }).await
    }
}
