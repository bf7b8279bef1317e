//! Working with an installed Hermes.

use andon_core::Result;
use clap::{Args, Subcommand};

use super::plugin::{Install, Shim, Uninstall};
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
    Uninstall(Uninstall),
    #[command(hide = true, subcommand)]
    Shim(Shim),
}

impl Hermes {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self.action {
            Action::Attach(attach) => attach.run(session).await,
            Action::Detach(detach) => detach.run(session).await,
            Action::Install(install) => {
                session.refuse_other_members("hermes install").and_then(|()| install.run(session))
            }
            Action::Uninstall(uninstall) => {
                session.refuse_other_members("hermes uninstall")?;
                uninstall.run(session).await
            }
            Action::Shim(shim) => shim.run().await,
        }
    }

    pub fn is_service(&self) -> bool {
        matches!(self.action, Action::Shim(Shim::Sidecar))
    }
}
