//! Adding the plugin to Hermes' profiles, and taking it out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use andon_core::Result;
use andon_core::authority::Credential;
use andon_core::error::Attempt;
use andon_hermes::plugin::FORERUNNER;
use andon_hermes::plugin::install::{self, Record};
use andon_hermes::plugin::settings::CHAT_AGENT;
use andon_store::Store;
use clap::Args;
use serde_json::json;

use crate::home::Home;
use crate::session::Session;

#[derive(Args)]
struct Target {
    /// Hermes' folder, which holds all of its profiles
    root: PathBuf,
    /// Hermes' program [default: a hermes agent's command, or the one on PATH]
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

impl Target {
    fn resolve(self, home: &Home) -> Result<(PathBuf, Vec<OsString>)> {
        let settings = home.settings()?;
        let named = self.program.map(|program| vec![program.into()]);
        let program = named.unwrap_or_else(|| andon_lanes::hermes::program(&home.path, &settings));
        Ok((std::path::absolute(&self.root).trying("find Hermes' folder")?, program))
    }
}

/// Add Andon to every profile as a plugin, which the gateway then runs
#[derive(Args)]
#[command(
    after_help = "Run it again after you add a profile or upgrade Andon.\n\nExample: andon hermes install ~/.hermes"
)]
pub struct Install {
    #[command(flatten)]
    target: Target,
}

impl Install {
    pub fn run(self, session: &Session) -> Result<()> {
        let (root, program) = self.target.resolve(&session.home)?;
        let record = Record {
            program: std::env::current_exe().trying("find andon")?,
            home: session.home.path.clone(),
            mark: andon_lanes::MARK_IN_NUMBERS,
            agent: CHAT_AGENT.to_owned(),
            replaced: false,
        };
        let (mut folders, mut lines) = (Vec::new(), String::new());
        for profile in install::profiles(&root, &program)? {
            let instead =
                if profile.install(&record)? { format!(", in place of {FORERUNNER}") } else { String::new() };
            lines += &format!("The plugin is enabled in {}{instead}.\n", profile.folder.display());
            folders.push(profile.folder);
        }
        session.show(&json!({"installed": folders}), || {
            lines
                + "Next: give it your Telegram id, and restart the gateway.\n  \
                   hermes config set --force plugins.entries.andon.settings.telegram_owner_id ID\n  \
                   hermes gateway restart\n  \
                   hermes andon doctor"
        })
    }
}

/// Take the plugin out of every profile
#[derive(Args)]
#[command(
    after_help = "Its settings stay in config.yaml, and Andon's home stays too.\n\nExample: andon hermes uninstall ~/.hermes"
)]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
}

impl Uninstall {
    pub async fn run(self, session: &Session) -> Result<()> {
        let ((root, program), mut folders) = (self.target.resolve(&session.home)?, Vec::new());
        for profile in install::profiles(&root, &program)? {
            if let Some(record) = profile.uninstall()? {
                leave(Home { path: record.home }, &root).await?;
                folders.push(profile.folder);
            }
        }
        session.show(&json!({"uninstalled": folders}), || match folders.is_empty() {
            true => format!("The plugin is not installed in {}.", root.display()),
            false => {
                let lines =
                    folders.iter().map(|folder| format!("The plugin is gone from {}.\n", folder.display()));
                String::from_iter(lines)
                    + "Next: restart the gateway. `andon hermes detach` forgets its boards."
            }
        })
    }
}

/// Drops the settings from Hermes, and has the dispatch lock hold what the veto hook did.
async fn leave(home: Home, root: &Path) -> Result<()> {
    if std::fs::remove_file(home.layers_file()).is_err() {
        return Ok(());
    }
    let (store, root) = (Store::open(home.location(), home.settings()?).await?, andon_hermes::root_of(root)?);
    // The default owner may be someone else now.
    store.enrol().await?;
    if store.watchlist().await?.roots.iter().any(|known| known.path == root && known.has_veto) {
        store.attach(Credential::Local(None), root, false).await?;
    }
    Ok(())
}
