//! Following the event log.

use std::io::IsTerminal;
use std::time::Duration;

use andon_client::wire;
use andon_core::request::ListEvents;
use andon_core::{ErrorKind, Result};
use clap::Args;

use crate::args::OneCard;
use crate::render;
use crate::session::Session;

#[derive(Args)]
struct Pace {
    /// Gather events for this many seconds at a time, rather than print each at once
    #[arg(long, value_name = "SECONDS")]
    interval: Option<f64>,
}

/// Print events as they happen: as text on a terminal, and otherwise one JSON line each
#[derive(Args)]
#[command(after_help = "Example: andon watch --kinds completed,gave_up,timed_out")]
pub struct Watch {
    /// Only these kinds of event
    #[arg(long, value_name = "KIND,KIND")]
    kinds: Option<String>,
    /// Only this agent's cards
    #[arg(long, value_name = "NAME")]
    assignee: Option<String>,
    /// Only this tenant's cards
    #[arg(long)]
    tenant: Option<String>,
    /// Start after the event with this id, rather than now
    #[arg(long, value_name = "ID")]
    after: Option<i64>,
    #[command(flatten)]
    pace: Pace,
}

impl Watch {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { kinds, assignee, tenant, after, pace } = self;
        follow(
            session,
            ListEvents { board: session.board(), kinds, assignee, tenant, after, ..Default::default() },
            pace,
        )
        .await
    }
}

/// Print one card's events, and then follow them
#[derive(Args)]
#[command(after_help = "Example: andon tail t_3fa9c2d41b07")]
pub struct Tail {
    #[command(flatten)]
    card: OneCard,
    #[command(flatten)]
    pace: Pace,
}

impl Tail {
    pub async fn run(self, session: &Session) -> Result<()> {
        follow(
            session,
            ListEvents { card: Some(self.card.id()?), after: Some(0), ..Default::default() },
            self.pace,
        )
        .await
    }
}

async fn follow(session: &Session, mut request: ListEvents, pace: Pace) -> Result<()> {
    let as_text = !session.json && std::io::stdout().is_terminal();
    let interval = pace.interval.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let mut is_connected = true;
    loop {
        let page = match session.call(request.clone()).await {
            // Only a watch that has begun waits for the board to come back.
            Err(error) if error.kind == ErrorKind::Unavailable && request.wait.is_some() => {
                if std::mem::take(&mut is_connected) {
                    render::note(&format!(
                        "warning: {}; trying again, and no event will be missed",
                        error.message
                    ));
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
            page => page?,
        };
        if request.wait.is_none() {
            render::note("Watching. Ctrl-C stops.");
        }
        for event in &page.events {
            match as_text {
                true => render::print(&format!(
                    "{}  {}",
                    event.card_id.as_ref().unwrap_or(&event.board),
                    render::card::event(event)
                ))?,
                false => render::write_out(format!("{}\n", wire::event_line(event)).as_bytes())?,
            }
        }
        (request.after, request.wait, is_connected) = (Some(page.next), Some(25.0), true);
        if let Some(interval) = interval {
            tokio::time::sleep(interval).await;
        }
    }
}
