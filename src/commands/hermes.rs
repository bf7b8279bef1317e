//! Working with an installed Hermes.

use std::path::PathBuf;

use andon_core::Result;
use andon_core::error::Attempt;
use andon_lanes::hermes;
use clap::{Args, Subcommand};
use serde_json::json;

use crate::session::Session;

/// Work with an installed Hermes
#[derive(Args)]
#[command(after_help = "Example: andon hermes install ~/.hermes")]
pub struct Hermes {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Attach(super::attach::Attach),
    Detach(super::attach::Detach),
    Install(Install),
}

impl Hermes {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self.action {
            Action::Attach(attach) => attach.run(session).await,
            Action::Detach(detach) => detach.run(session).await,
            Action::Install(install) => install.run(session).await,
        }
    }
}

/// Add the plugin that gives Hermes workers the board's tools
#[derive(Args)]
#[command(
    after_help = "Run it again after you add a profile or upgrade Andon.\n\nExample: andon hermes install ~/.hermes"
)]
struct Install {
    /// Hermes' folder. Each profile in it gets the plugin too
    root: PathBuf,
    /// Hermes' program [default: a hermes agent's command, or the one on PATH]
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

impl Install {
    async fn run(self, session: &Session) -> Result<()> {
        let program = match self.program {
            Some(program) => vec![program.into()],
            None => hermes::program(&session.home.path, &session.home.settings()?),
        };
        let root = std::path::absolute(&self.root).trying("find Hermes' folder")?;
        let folders = hermes::install(&root, &program).await?;
        session.show(&json!({"installed": folders}), || {
            let lines =
                folders.iter().map(|folder| format!("The plugin is enabled in {}.\n", folder.display()));
            String::from_iter(lines) + "Next: give an agent runtime = \"hermes\" in andon.toml."
        })
    }
}
