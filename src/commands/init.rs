//! Making a board.

use andon_core::{Error, Result};
use clap::Args;
use serde_json::json;

use crate::session::Session;

/// Make the store and the settings, and put the people and agents that they name on the roster
#[derive(Args)]
#[command(after_help = "It is safe to repeat.\n\nExample: andon init")]
pub struct Init {}

impl Init {
    pub async fn run(self, session: &Session) -> Result<()> {
        refuse_remote(session, "init")?;
        let store = session.home.init().await?;
        let (owner, settings) =
            (store.settings().waits.default_owner.0.clone(), session.home.settings_file());
        let next = match store.settings().agents.is_empty() {
            true => format!("name an agent in {}, and run `andon serve`", settings.display()),
            false => "run `andon serve`, and `andon create \"Title\" --to AGENT`".to_owned(),
        };
        session.show(&json!({"home": session.home.path, "settings": settings, "owner": owner}), || {
            format!("The board is ready in {}, and you are {owner}.\nNext: {next}.", session.home.location())
        })
    }
}

pub fn refuse_remote(session: &Session, verb: &str) -> Result<()> {
    match session.server_url() {
        Some(_) => Err(Error::invalid(format!(
            "`{verb}` works on this machine's store, and ANDON_URL names a server"
        ))
        .hint("Unset ANDON_URL.")),
        None => Ok(()),
    }
}
