//! Reading one card.

use andon_core::request::{CardDetail, GetContext, ReadLog, ShowCard};
use andon_core::run::Outcome;
use andon_core::{Result, text};
use clap::Args;

use crate::args::OneCard;
use crate::render;
use crate::session::Session;

#[derive(Args)]
struct CardWithRuns {
    #[command(flatten)]
    card: OneCard,
    /// Keep only the runs with this outcome, or "running"
    #[arg(long, value_name = "OUTCOME")]
    state_name: Option<String>,
    /// Either word means the outcome
    #[arg(long, value_name = "TYPE", requires = "state_name", value_parser = ["status", "outcome"])]
    state_type: Option<String>,
}

impl CardWithRuns {
    async fn fetch(self, session: &Session) -> Result<CardDetail> {
        let mut detail = session.call(ShowCard { id: self.card.id()? }).await?;
        if let Some(name) = self.state_name {
            let wanted = (name != "running").then(|| name.parse::<Outcome>()).transpose()?;
            detail.runs.retain(|run| run.outcome == wanted);
        }
        Ok(detail)
    }
}

/// Show a card with its comments, links, runs and events
#[derive(Args)]
#[command(after_help = "Example: andon show t_3fa9c2d41b07")]
pub struct Show {
    #[command(flatten)]
    card: CardWithRuns,
}

impl Show {
    pub async fn run(self, session: &Session) -> Result<()> {
        let detail = self.card.fetch(session).await?;
        session.show(&detail, || render::card::detail(&detail))
    }
}

/// List a card's attempts
#[derive(Args)]
#[command(after_help = "Example: andon runs t_3fa9c2d41b07")]
pub struct Runs {
    #[command(flatten)]
    card: CardWithRuns,
}

impl Runs {
    pub async fn run(self, session: &Session) -> Result<()> {
        let runs = self.card.fetch(session).await?.runs;
        session.show(&runs, || render::card::runs(&runs, "No runs."))
    }
}

/// Print the briefing that a card's worker gets
#[derive(Args)]
#[command(after_help = "Example: andon context t_3fa9c2d41b07")]
pub struct Context {
    #[command(flatten)]
    card: OneCard,
}

impl Context {
    pub async fn run(self, session: &Session) -> Result<()> {
        let reply = session.call(GetContext { id: self.card.id()? }).await?;
        session.show(&reply, || reply.context.clone())
    }
}

/// Print what a card's workers printed
#[derive(Args)]
#[command(after_help = "Example: andon log t_3fa9c2d41b07 --tail 2000")]
pub struct Log {
    #[command(flatten)]
    card: OneCard,
    /// Only the last so many bytes
    #[arg(long, value_name = "BYTES")]
    tail: Option<usize>,
}

impl Log {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut reply = session.call(ReadLog { id: self.card.id()?, offset: 0 }).await?;
        reply.log = text::tail(&reply.log, self.tail.unwrap_or(usize::MAX)).to_owned();
        if reply.log.is_empty() && !session.json {
            render::note("No worker has printed anything for this card.");
            return Ok(());
        }
        session.show(&reply, || reply.log.clone())
    }
}
