//! Reading one card.

use std::time::Duration;

use andon_core::card::Status;
use andon_core::request::{self, CardDetail, GetContext, ReadLog, ShowCard};
use andon_core::run::Outcome;
use andon_core::{Result, text};
use clap::Args;

use crate::args::OneCard;
use crate::render;
use crate::session::Session;

/// A lane sends a worker's output this often.
const FOLLOW_EVERY: Duration = Duration::from_millis(250);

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
    /// Keep printing until the card is done, archived or blocked, and its worker has exited
    #[arg(long, short)]
    follow: bool,
}

impl Log {
    pub async fn run(self, session: &Session) -> Result<()> {
        let id = self.card.id()?;
        let mut reply = session.call(ReadLog { id: id.clone(), offset: 0 }).await?;
        reply.log = text::tail(&reply.log, self.tail.unwrap_or(usize::MAX)).to_owned();
        if self.follow {
            return follow(session, id, reply).await;
        }
        if reply.log.is_empty() && !session.json {
            render::note("No worker has printed anything for this card.");
            return Ok(());
        }
        session.show(&reply, || reply.log.clone())
    }
}

/// With `--json`, each new piece is a line of its own.
async fn follow(session: &Session, id: String, mut piece: request::Log) -> Result<()> {
    let mut is_over = false;
    loop {
        if !piece.log.is_empty() {
            let shown = if session.json {
                format!("{}\n", serde_json::json!(piece))
            } else {
                text::inert(&piece.log)
            };
            render::write_out(shown.as_bytes())?;
        }
        if is_over {
            return Ok(());
        }
        let CardDetail { card, runs, .. } = session.call(ShowCard { id: id.clone() }).await?;
        is_over = (!card.status.is_open() || card.status == Status::Blocked)
            && runs.iter().all(|run| run.slot_until.is_none_or(|until| until <= crate::args::now()));
        if !is_over {
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
        piece = session.call(ReadLog { id: id.clone(), offset: piece.offset }).await?;
    }
}
