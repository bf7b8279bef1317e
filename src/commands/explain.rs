//! What is stuck, and why.

use std::io::IsTerminal;
use std::time::Duration;

use andon_core::Result;
use andon_core::request::{self, GetStatus, ListEvents, StuckCard};
use andon_server::shapes::SEVERITIES;
use clap::Args;

use crate::args::{self, OneCard};
use crate::render;
use crate::session::Session;

/// Say why a card is not moving, and what would end each reason
#[derive(Args)]
#[command(after_help = "Example: andon explain t_3fa9c2d41b07")]
pub struct Explain {
    #[command(flatten)]
    card: OneCard,
}

impl Explain {
    pub async fn run(self, session: &Session) -> Result<()> {
        let explanation = session.call(request::Explain { id: self.card.id()? }).await?;
        session.show(&explanation, || render::status::explanation(&explanation))
    }
}

/// Show the fleet, with what needs a person first
#[derive(Args)]
#[command(after_help = "Example: andon status --watch")]
pub struct Status {
    /// Keep it up to date until Ctrl-C
    #[arg(long)]
    watch: bool,
}

impl Status {
    pub async fn run(self, session: &Session) -> Result<()> {
        let request = GetStatus {
            by_holds: false,
            board: session.named_board.clone(),
            limit: (!session.json).then_some(20),
            owner: None,
        };
        if !self.watch {
            let status = session.call(request).await?;
            return session.show(&status, || render::status::fleet(&status));
        }
        loop {
            let now = session.call(ListEvents::default()).await?.next;
            let status = session.call(request.clone()).await?;
            if !session.json && std::io::stdout().is_terminal() {
                render::write_out(b"\x1b[H\x1b[2J")?;
            }
            render::print(&if session.json {
                serde_json::json!(status).to_string()
            } else {
                render::status::fleet(&status)
            })?;
            // A busy board is redrawn a few times a second, and a quiet one as its ages change.
            tokio::time::sleep(Duration::from_millis(250)).await;
            session.call(ListEvents { after: Some(now), wait: Some(5.0), ..ListEvents::default() }).await?;
        }
    }
}

/// List every card that won't move unless a person acts
#[derive(Args)]
#[command(after_help = "Example: andon diagnostics --severity error")]
pub struct Diagnostics {
    /// Only those stuck for any time (warning), for 30 minutes (error) or for 8 hours (critical)
    #[arg(long, value_parser = SEVERITIES.map(|(name, _)| name))]
    severity: Option<String>,
    /// Only this card
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

impl Diagnostics {
    pub async fn run(self, session: &Session) -> Result<()> {
        let asked = SEVERITIES.into_iter().find(|(name, _)| self.severity.as_deref() == Some(name));
        let (_, least_age) = asked.unwrap_or(SEVERITIES[0]);
        let mut stuck = match self.task {
            Some(id) => of_one_card(session, id).await?,
            None => {
                let status = session
                    .call(GetStatus { board: session.board(), limit: Some(i64::MAX), ..GetStatus::default() })
                    .await?;
                status.damaged.iter().for_each(|fault| render::note(fault));
                session.fail(u8::from(!status.damaged.is_empty()));
                status.needs_you
            }
        };
        stuck.retain(|stuck| args::now() - stuck.condition.since >= least_age);
        session.show(&stuck, || match stuck.is_empty() {
            true => "Nothing is stuck.".to_owned(),
            false => Vec::from_iter(stuck.iter().map(render::status::stuck_card)).join("\n"),
        })
    }
}

async fn of_one_card(session: &Session, id: String) -> Result<Vec<StuckCard>> {
    let request::Explanation { card, conditions, ask, .. } = session.call(request::Explain { id }).await?;
    let stuck = conditions.into_iter().filter(|condition| condition.stuck);
    Ok(stuck
        .map(|condition| StuckCard {
            card: card.link(),
            board: card.board_slug.clone(),
            board_name: card.board_slug.clone(),
            condition,
            ask: ask.clone(),
            gate: card.gate,
            holds: 0,
        })
        .collect())
}
