//! Tidying up.

use andon_core::Result;
use clap::Args;

use crate::session::Session;

/// Remove the workspaces of cards that have been done or archived for kanban.workspace_retention
#[derive(Args)]
#[command(after_help = "It removes only folders that Andon made on this machine, and keeps any that \
    holds git work which is nowhere else.\n\nExample: andon gc --dry-run")]
pub struct Gc {
    /// Only list what would be removed
    #[arg(long)]
    dry_run: bool,
}

impl Gc {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (home, settings) = (&session.home.path, session.home.settings()?);
        let collected =
            andon_lanes::gc::collect(session.client().await?, home, &settings, self.dry_run).await?;
        session.show(&collected, || {
            let verb = if self.dry_run { "Would remove" } else { "Removed" };
            let removed = collected.removed.iter().map(|path| format!("{verb} {}.", path.display()));
            let kept =
                collected.kept.iter().map(|kept| format!("Kept {}: {}.", kept.path.display(), kept.reason));
            let lines = Vec::from_iter(removed.chain(kept));
            if lines.is_empty() { "No workspace is due for removal.".to_owned() } else { lines.join("\n") }
        })
    }
}
