//! Changing what a card says, and whom it is with.

use andon_core::request::{self, AddComment, EditCard};
use andon_core::run::Metadata;
use andon_core::{Result, text};
use clap::Args;

use super::create::{Details, Routing};
use crate::args::{self, CardAndText, OneCard};
use crate::session::Session;

/// Change a card's fields. Empty text clears one
#[derive(Args)]
#[command(after_help = "Example: andon edit t_3fa9c2d41b07 --priority 5")]
pub struct Edit {
    #[command(flatten)]
    card: OneCard,
    /// A new title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    details: Details,
    #[command(flatten)]
    routing: Routing,
    /// Take ship-now back
    #[arg(long, conflicts_with = "ship_now")]
    no_ship_now: bool,
    /// The result of a card that is done
    #[arg(long, allow_hyphen_values = true)]
    result: Option<String>,
    /// Its hand-off for the next agent
    #[arg(long, allow_hyphen_values = true)]
    summary: Option<String>,
    /// Its hand-off's facts, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = args::metadata)]
    metadata: Option<Metadata>,
    /// Refuse if the card has changed since this version
    #[arg(long, value_name = "N")]
    if_version: Option<i64>,
}

impl Edit {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { card, title, details, routing, no_ship_now, result, summary, metadata, if_version } = self;
        let Details {
            body,
            priority,
            owner,
            tenant,
            kind,
            contract,
            model,
            outputs,
            check,
            review,
            reviewer,
            resources,
            max_runtime,
            max_retries,
            max_runs,
        } = details;
        let Routing { project, feature, work, needs, repo, ship_now } = routing;
        let edit = EditCard {
            id: card.id()?,
            ship_now: (ship_now || no_ship_now).then_some(ship_now),
            failure_limit: max_retries,
            max_runtime_seconds: max_runtime,
            if_version,
            outputs,
            check,
            review,
            reviewer,
            resources,
            title,
            body,
            contract,
            priority,
            owner,
            tenant,
            project,
            feature,
            kind,
            work,
            needs,
            repo,
            model,
            max_runs,
            result,
            summary,
            metadata,
        };
        session.change(edit).await
    }
}

/// Leave a note on a card. Its next run reads it
#[derive(Args)]
#[command(after_help = "Example: andon comment t_3fa9c2d41b07 \"Reproduced on the third try\"")]
pub struct Comment {
    #[command(flatten)]
    words: CardAndText,
    /// Cut the text to this many characters
    #[arg(long, value_name = "N")]
    max_len: Option<usize>,
}

impl Comment {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, body) = self.words.split()?;
        let body = text::clip(&body.unwrap_or_default(), self.max_len.unwrap_or(usize::MAX));
        let comment = session.call(AddComment { id, body }).await?.comment;
        session.show(&comment, || format!("Commented on {}.", comment.card_id))
    }
}

/// Give a card to an agent
#[derive(Args)]
#[command(after_help = "Example: andon assign t_3fa9c2d41b07 scout")]
pub struct Assign {
    /// The card
    id: String,
    /// The agent, or "none" to put the card back in the pool
    agent: String,
    #[command(flatten)]
    routing: Routing,
    /// End the card's run first, if it has one
    #[arg(long)]
    reclaim: bool,
    /// Why, for the event log
    #[arg(long)]
    reason: Option<String>,
}

impl Assign {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self {
            id,
            agent,
            routing: Routing { project, feature, work, needs, repo, ship_now },
            reclaim,
            reason,
        } = self;
        let (assignee, ship_now) = (Some(agent), ship_now.then_some(true));
        session
            .change(request::Assign {
                id,
                assignee,
                project,
                feature,
                work,
                needs,
                repo,
                ship_now,
                reclaim,
                reason,
            })
            .await
    }
}
