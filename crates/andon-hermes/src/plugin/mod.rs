//! What the Python shim in `plugins/hermes` leaves to Rust: reading the plugin's settings, judging
//! an agent's tool calls, and installing the shim itself.

pub mod cards;
pub mod forerunner;
pub mod guard;
pub mod install;
pub mod settings;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// The plugin's name in Hermes.
pub const NAME: &str = "andon";
/// The plugin whose settings and commands this one takes over.
pub const FORERUNNER: &str = "kanban-empowered";

/// What the shim finds in its Hermes process. It holds no secret.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The folder that holds the boards.
    pub root: PathBuf,
    pub profile: String,
    pub config: Config,
    /// Every profile's, for `doctor`.
    pub profiles: BTreeMap<String, Config>,
    /// Andon's home at the time of installing.
    pub home: Option<PathBuf>,
    /// Hermes' language, first as it was written and then as Hermes reads it.
    pub languages: Vec<String>,
    /// The gateway's `base_url` for Telegram.
    pub bot_url: Option<String>,
    pub has_token: bool,
    pub has_veto: bool,
    pub version: Option<String>,
    pub python: Option<String>,
}

/// The part of one profile's `config.yaml` that is about plugins, as the user wrote it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub enabled: Value,
    pub disabled: Value,
    /// The `settings` of each of the two entries.
    pub entries: BTreeMap<String, Value>,
    /// The plugins whose folders are there.
    pub folders: Vec<String>,
    /// Why the file can't be read.
    pub fault: Option<String>,
}

impl Config {
    pub fn enables(&self, plugin: &str) -> bool {
        let lists = |list: &Value| list.as_array().is_some_and(|names| names.contains(&plugin.into()));
        self.folders.iter().any(|name| name == plugin) && lists(&self.enabled) && !lists(&self.disabled)
    }
}
