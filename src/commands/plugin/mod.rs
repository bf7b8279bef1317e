//! Andon as a Hermes plugin: installing it, and the hidden commands that its Python shim runs.

mod boards;
mod doctor;
mod gateway;
mod install;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use andon_core::error::Attempt;
use andon_core::settings::layers::{Layers, merge};
use andon_core::settings::{Settings, Waits};
use andon_core::{Error, Result};
use andon_hermes::plugin::guard::Call;
use andon_hermes::plugin::settings::PluginSettings;
use andon_hermes::plugin::{Facts, NAME};
use andon_store::Store;
use clap::Subcommand;
pub use doctor::findings;
pub use install::{Install, Uninstall};
use serde::de::DeserializeOwned;
use serde_json::json;

use self::boards::Boards;
use crate::home::{Home, read_text, variable};
use crate::render;

/// The variable in which the shim hands over its [`Facts`].
const FACTS: &str = "ANDON_HERMES";

/// What the plugin's shim asks of Andon
#[derive(Subcommand)]
pub enum Shim {
    /// Judge the tool call on standard input
    Guard,
    /// Say whether the card whose id is on standard input may be claimed
    Veto,
    /// Say where the page is
    Locate,
    /// Serve beside a gateway, whose socket is standard input
    // Hermes takes any process with "hermes" and "gateway" on its command line for a gateway.
    Sidecar,
    /// Run a command in the plugin's home
    Run {
        #[arg(last = true)]
        words: Vec<String>,
    },
}

impl Shim {
    pub async fn run(self) -> Result<()> {
        let plugin = Plugin::inherited().unwrap_or_else(|| {
            Err(Error::invalid("only the Hermes plugin runs this command").hint("Try `hermes andon status`."))
        })?;
        match self {
            Self::Guard => {
                let refusal = question::<Call>()?.judge(&plugin.facts.root, &plugin.waits()).err();
                render::print_json(&json!({"refusal": refusal.map(|error| error.to_string())}))
            }
            Self::Veto => {
                let refusal =
                    Boards::new(&plugin, &plugin.open().await?)?.veto(&question::<String>()?).await?;
                render::print_json(&json!({"refusal": refusal}))
            }
            Self::Locate => {
                let url = plugin.open().await?.page().await?;
                render::print_json(&json!({
                    "address": read_text(&plugin.address_file()).ok().or(url.clone()),
                    "url": url,
                    "show_sidebar_menu": plugin.settings.show_sidebar_menu,
                    "show_kanban_button": plugin.settings.show_kanban_button,
                }))
            }
            Self::Sidecar => gateway::serve(plugin).await,
            Self::Run { words } => plugin.become_command(words).await,
        }
    }
}

fn question<T: DeserializeOwned>() -> Result<T> {
    serde_json::from_reader(std::io::stdin().lock()).trying("read the plugin's question")
}

/// The plugin, as one of Hermes' profiles has it set up.
struct Plugin {
    facts: Facts,
    settings: PluginSettings,
    home: Home,
}

impl Plugin {
    /// Nothing, unless the shim started this process.
    fn inherited() -> Option<Result<Self>> {
        let facts = serde_json::from_str(&variable(&[FACTS])?).trying(format_args!("read {FACTS}"));
        let stale = |error: Error| error.hint("After an upgrade, run `andon hermes install ROOT` again.");
        Some(facts.map_err(stale).and_then(Self::new))
    }

    fn new(facts: Facts) -> Result<Self> {
        let settings = PluginSettings::with_defaults(&facts);
        // The folder itself may hold the forerunner's files, and only a new folder is given a store.
        let path = settings.shared_state_dir.as_ref().map(|folder| folder.join(NAME)).or(facts.home.clone());
        let home = path.map_or_else(Home::find, |path| Ok(Home { path }))?;
        Ok(Self { facts, settings, home })
    }

    fn is_coordinator(&self) -> bool {
        self.facts.profile == self.settings.coordinator_profile
    }

    /// Says where the gateway's Andon listens. The page's own URL may be that of a proxy. A lane hides it
    /// from workers by this name, since the dashboard sends a person's session there.
    fn address_file(&self) -> PathBuf {
        self.home.path.join("gateway-address")
    }

    async fn open(&self) -> Result<Store> {
        Store::open(self.home.location(), self.home.settings()?).await
    }

    /// The coordinator's rules for asks, with this profile's over them. Any fault leaves the guard on.
    fn waits(&self) -> Waits {
        let settings = || -> Result<Settings> {
            self.settings.fault.clone().map_or(Ok(()), Err)?;
            let mut layers = self.home.layers()?.filter(|_| !self.is_coordinator()).unwrap_or_default();
            merge(&mut layers.over, self.settings.layers.over.clone());
            layers.around(&read_text(&self.home.settings_file()).unwrap_or_default())
        };
        settings().map(|settings| settings.waits).unwrap_or_default()
    }

    /// Leaves the settings in the home, where every command and server finds them. Invalid ones
    /// leave the last good ones in force.
    fn hand_over(&self, shared_bot: Option<&str>) -> Result<()> {
        self.home.create_folder()?;
        let earlier = self.home.layers().ok().flatten().unwrap_or_default();
        let layers = Layers {
            under: self.settings.layers.under.clone(),
            shared_bot: shared_bot.map(str::to_owned).or(earlier.shared_bot.clone()),
            ..if self.settings.fault.is_some() { earlier.clone() } else { self.settings.layers.clone() }
        };
        if layers == earlier {
            return Ok(());
        }
        let file = self.home.layers_file();
        let draft = file.with_extension(std::process::id().to_string());
        let text = serde_json::to_string_pretty(&layers).trying("write the plugin's settings")?;
        let written = std::fs::write(&draft, text).and_then(|()| std::fs::rename(&draft, &file));
        written.trying(format_args!("write {}", file.display()))
    }

    /// Makes the home if it is new, and gives it the settings.
    async fn prepare(&self, shared_bot: Option<&str>) -> Result<Store> {
        let is_new = !self.home.path.exists();
        self.hand_over(shared_bot)?;
        let store = if is_new { self.home.init().await? } else { self.open().await? };
        store.enrol().await?;
        Ok(store)
    }

    async fn become_command(&self, words: Vec<String>) -> Result<()> {
        let is_doctor = words.iter().any(|word| word == "doctor");
        if let Some(fault) = self.settings.fault.as_ref().filter(|_| !is_doctor) {
            render::note(&format!("warning: the plugin's settings in Hermes are not valid: {fault}"));
        }
        // If this fails, so will the command, which then says why.
        let words = self.get_ready_for(words.clone()).await.unwrap_or(words);
        let mut command = std::process::Command::new(std::env::current_exe().trying("find andon")?);
        Err(command.arg0("andon").args(words).env("ANDON_HOME", &self.home.path).exec()).trying("run andon")
    }

    /// Brings the home up to date if no gateway does, and gives the words in Andon's terms.
    async fn get_ready_for(&self, words: Vec<String>) -> Result<Vec<String>> {
        let is_owner = variable(&["ANDON_AGENT"]).is_none();
        let store =
            if is_owner && self.is_coordinator() { self.prepare(None).await? } else { self.open().await? };
        let boards = Boards::new(self, &store)?;
        if is_owner {
            boards.refresh().await?;
        }
        boards.rename(words).await
    }
}
