//! Tidying up.

use andon_core::Result;
use andon_core::request::PruneLogs;
use clap::Args;
use serde_json::json;

use crate::render;
use crate::session::Session;

/// Remove the workspaces of cards that ended long ago
#[derive(Args)]
#[command(after_help = "A workspace is due once its card has been done or archived for \
    kanban.workspace_retention. It removes only folders that Andon made on this machine, and keeps any that \
    holds git work which is nowhere else.\n\nExample: andon gc --dry-run")]
pub struct Gc {
    /// Only list what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Also delete the logs of cards that have been done or archived for this many days
    #[arg(long, value_name = "N")]
    log_retention_days: Option<i64>,
    /// Taken for Hermes' sake
    #[arg(long, hide = true)]
    event_retention_days: Option<i64>,
}

impl Gc {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (home, settings) = (&session.home.path, session.home.settings()?);
        if self.event_retention_days.is_some() {
            render::note("No event is deleted: events are the record of who approved what.");
        }
        let logs = match self.log_retention_days {
            None => 0,
            days => session.call(PruneLogs { days, dry_run: self.dry_run }).await?.cards,
        };
        let spinner = render::spinner("Looking through the workspaces");
        let collected =
            andon_lanes::gc::collect(session.client().await?, home, &settings, self.dry_run).await?;
        drop(spinner);
        session.show(&json!({"removed": collected.removed, "kept": collected.kept, "logs": logs}), || {
            let verb = if self.dry_run { "Would remove" } else { "Removed" };
            let removed = collected.removed.iter().map(|path| format!("{verb} {}.", path.display()));
            let kept =
                collected.kept.iter().map(|kept| format!("Kept {}: {}.", kept.path.display(), kept.reason));
            let logs = (logs > 0).then(|| format!("{verb} the logs of ended cards: {logs}."));
            let lines = Vec::from_iter(removed.chain(kept).chain(logs));
            if lines.is_empty() { "No workspace is due for removal.".to_owned() } else { lines.join("\n") }
        })
    }
}
