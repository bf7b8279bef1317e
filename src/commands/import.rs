//! Taking in a Hermes board.

use std::path::PathBuf;

use andon_core::Result;
use clap::Args;

use crate::session::Session;

/// Take in a Hermes home, one kanban.db, or a JSON export
#[derive(Args)]
#[command(after_help = "Example: andon import ~/.hermes --check")]
pub struct Import {
    /// What to read. It is never written to
    path: PathBuf,
    /// Write nothing, and report the differences
    #[arg(long)]
    check: bool,
}

impl Import {
    pub async fn run(self, _session: &Session) -> Result<()> {
        Err(andon_core::Error::invalid(format!(
            "can't read {} yet (check: {})",
            self.path.display(),
            self.check
        )))
    }
}
