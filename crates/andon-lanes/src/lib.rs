//! Runs agents. A lane claims cards, starts a worker for each, renews its lease and reports how it
//! ended. It uses only the client, so a lane on another host is this same code.

mod activity;
mod isolation;
mod job;
pub mod keeper;
mod launch;
mod lease;
mod output;
mod processes;
mod proof;
mod running;
mod runtime;
mod socket;
mod supervisor;
mod unsent;
mod worker;
mod workspace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use andon_client::{Client, disk};
use andon_core::request::LaneBeat;
use andon_core::settings::{Agent, COMMAND, Settings};
use andon_core::{Error, Result};
pub use isolation::{MARK_IN_NUMBERS, Protection, guard_memory, protection, started_by_a_run};
pub use running::Shutdown;
pub use runtime::{hermes, runtime_programs};
pub use workspace::gc;

use crate::launch::Host;

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

/// A lane under one version of the settings. A run keeps the version that it started with.
#[derive(Clone)]
pub struct Lane {
    client: Client,
    name: String,
    choice: Choice,
    agents: BTreeMap<String, Agent>,
    host: Host,
    settings: Settings,
    /// Held while a remote repository is fetched.
    fetching: Arc<tokio::sync::Mutex<()>>,
    /// Claim on this board alone.
    pub board: Option<String>,
}

/// Whether a lane can start this agent. Any other claims its own cards, whatever its runtime is called.
pub fn can_run(agent: &Agent) -> bool {
    agent.runtime() == COMMAND || runtime::named(agent.runtime()).is_some()
}

/// Which of the agents that have a command or a runtime are the lane's.
#[derive(Clone)]
enum Choice {
    /// With no names, all of them.
    Named(Vec<String>),
    /// All or none, as `kanban.dispatch_in_gateway` says.
    BuiltIn,
}

impl Choice {
    fn among(&self, settings: &Settings) -> BTreeMap<String, Agent> {
        let is_chosen = |name: &String| match self {
            Self::Named(only) => only.is_empty() || only.contains(name),
            Self::BuiltIn => settings.kanban.dispatch_in_gateway,
        };
        let agents = settings.agents.iter().map(|(name, agent)| (name.0.clone(), agent.clone()));
        agents.filter(|(name, agent)| can_run(agent) && is_chosen(name)).collect()
    }
}

impl Lane {
    /// A lane for the named agents or, with none named, for all that the settings give a command or a runtime.
    pub fn new(
        client: Client,
        name: String,
        home: PathBuf,
        settings: &Settings,
        only: &[String],
    ) -> Result<Self> {
        let runnable = Choice::Named(Vec::new()).among(settings);
        let only = Vec::from_iter(only.iter().map(|name| andon_core::text::fold(name)));
        if let Some(name) = only.iter().find(|name| !runnable.contains_key(*name)) {
            return Err(Error::unknown("agent", name, runnable.keys())
                .hint("A lane runs the agents that have a command or a runtime in andon.toml."));
        }
        Self::choosing(Choice::Named(only), client, name, home, settings)
    }

    /// The lane inside `serve`. It may have no agents, until the settings give it some.
    pub fn built_in(client: Client, name: String, home: PathBuf, settings: &Settings) -> Result<Self> {
        Self::choosing(Choice::BuiltIn, client, name, home, settings)
    }

    fn choosing(
        choice: Choice,
        client: Client,
        name: String,
        home: PathBuf,
        settings: &Settings,
    ) -> Result<Self> {
        let (agents, host, settings) = (choice.among(settings), Host::new(home, settings)?, settings.clone());
        Ok(Self { client, name, choice, agents, host, settings, fetching: Arc::default(), board: None })
    }

    fn with_settings(&self, settings: &Settings) -> Self {
        let (agents, host) = (self.choice.among(settings), self.host.with_settings(settings));
        Self { agents, host, settings: settings.clone(), ..self.clone() }
    }

    pub fn agents(&self) -> Vec<String> {
        self.agents.keys().cloned().collect()
    }

    /// Tells the board which agents this lane runs. It must come before the first claim.
    pub async fn announce(&self) -> Result<()> {
        self.announce_for(self.agents()).await
    }

    async fn announce_for(&self, agents: Vec<String>) -> Result<()> {
        let workspaces = self.host.home.join(workspace::FOLDER);
        let is_low = |path: &PathBuf| disk::is_low(path, &self.settings);
        let low_disk = !agents.is_empty() && (is_low(&self.host.home) || is_low(&workspaces));
        self.client.call(LaneBeat { name: self.name.clone(), agents, low_disk }).await.map(drop)
    }
}
