//! The board's tools, for an agent that speaks MCP.

use std::path::PathBuf;

use andon_core::authority::Credential;
use andon_core::{Error, Result};
use andon_server::mcp::{Seat, serve_stdio};
use clap::Args;

use crate::home::variable;
use crate::session::Session;

/// Serve the kanban_* tools over MCP, on standard input and output
///
/// The tools always act as an agent: the one that --agent or ANDON_AGENT names, or the one whose
/// token is in ANDON_TOKEN. With none, they act as `assistant`, which is put on the roster.
#[derive(Args)]
#[command(after_help = "Example: andon mcp --agent assistant")]
pub struct Mcp {
    /// The agent to act as, on the machine that has the store
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl Mcp {
    pub async fn run(self, session: &Session) -> Result<()> {
        let has_token = matches!(session.credential(), Credential::Token(_));
        if self.agent.is_some() && (has_token || session.server_url().is_some()) {
            return Err(Error::invalid(
                "--agent is for the store itself, but ANDON_URL or ANDON_TOKEN is set",
            )
            .hint("Leave --agent out and put the agent's token in ANDON_TOKEN, or unset them."));
        }
        let client = session.client().await?;
        let mut seat = match client.store() {
            Some((store, own)) => {
                let credential = self.agent.map_or(own.clone(), |agent| Credential::Local(Some(agent)));
                Seat::at_store(store.clone(), credential).await?
            }
            None => Seat::take(client.clone()).await?,
        };
        seat.card = seat.card.or_else(|| variable(&["ANDON_CARD"]));
        seat.board = seat.board.or_else(|| session.board());
        seat.workspace =
            variable(&["ANDON_WORKSPACE"]).map(PathBuf::from).or_else(|| std::env::current_dir().ok());
        serve_stdio(seat).await
    }
}
