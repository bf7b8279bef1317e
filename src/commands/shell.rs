//! Completions and man pages, made from the table of commands.

use std::path::PathBuf;

use andon_core::Result;
use andon_core::error::Attempt;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::cli::Cli;
use crate::render;
use crate::session::Session;

/// Print the script that completes Andon's commands in a shell
#[derive(Args)]
#[command(after_help = "Example: andon completions bash > ~/.local/share/bash-completion/completions/andon")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub async fn run(self, _: &Session) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "andon", &mut script);
        render::write_out(&script)
    }
}

/// Print the man page, or write one for each command into a folder
#[derive(Args)]
#[command(after_help = "Example: andon man ~/.local/share/man/man1")]
pub struct Man {
    /// The folder, which is made if need be
    folder: Option<PathBuf>,
}

impl Man {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Some(folder) = self.folder else {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command()).render(&mut page).trying("write the man page")?;
            return render::write_out(&page);
        };
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .trying(format_args!("write to {}", folder.display()))?;
        session.show(&serde_json::json!({"folder": folder.to_string_lossy()}), || {
            format!("The man pages are in {}.", folder.display())
        })
    }
}
