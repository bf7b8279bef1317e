//! Runs agents. A lane claims cards, starts a worker for each, renews its lease and reports how it
//! ended. It uses only the client, so a lane on another host is this same code.

mod activity;
mod isolation;
mod job;
pub mod keeper;
mod launch;
mod output;
mod proof;
mod runtime;
mod socket;
mod supervisor;
mod worker;
mod workspace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use andon_client::Client;
use andon_core::fleet::LANE_BEAT;
use andon_core::request::{Claim, Claimed, LaneBeat};
use andon_core::settings::{Agent, COMMAND, Settings};
use andon_core::{Error, ErrorKind, Result};
pub use isolation::{Protection, protection, started_by_a_run};
pub use runtime::{hermes, runtime_programs};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
pub use workspace::gc;

use crate::launch::Host;

const CLAIM_WAIT_SECONDS: f64 = 25.0;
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
        let can_run = |agent: &Agent| agent.runtime() == COMMAND || runtime::named(agent.runtime()).is_some();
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
        self.client.call(LaneBeat { name: self.name.clone(), agents: self.agents() }).await.map(drop)
    }

    /// Runs cards until `stop`, which also stops the workers. Fails if its credential stops working.
    pub async fn run(self, settings: watch::Receiver<Arc<Settings>>, stop: CancellationToken) -> Result<()> {
        let (lane, stop, mut workers) = (Arc::new(self), stop.child_token(), JoinSet::new());
        let current = watch::Sender::new(lane.clone());
        let result = tokio::select! {
            refusal = claim_for_ever(current.subscribe(), &mut workers, &stop) => Err(refusal),
            never = beat_for_ever(current.subscribe()) => never,
            never = follow(settings, &current) => never,
            () = stop.cancelled() => Ok(()),
        };
        stop.cancel();
        lane.leave(workers).await;
        result
    }

    /// Starts up to `most` of the cards that are ready now, waits for them, and gives their ids.
    pub async fn run_once(self, most: usize, stop: CancellationToken) -> Result<Vec<String>> {
        let (lane, mut claims) = (Arc::new(self), Vec::new());
        while claims.len() < most {
            match lane.claim(None).await {
                Ok(Some(claimed)) => claims.push(claimed),
                Err(error) if claims.is_empty() => return Err(error),
                Ok(None) | Err(_) => break,
            }
        }
        let started = claims.iter().map(|claimed| claimed.card.id.clone()).collect();
        let supervise = |claimed| supervisor::supervise(lane.clone(), claimed, stop.clone());
        lane.leave(claims.into_iter().map(supervise).collect()).await;
        Ok(started)
    }

    async fn claim(&self, wait: Option<f64>) -> Result<Option<Claimed>> {
        self.client
            .call(Claim {
                lane: Some(self.name.clone()),
                board: self.board.clone(),
                wait,
                ..Claim::default()
            })
            .await
    }

    async fn leave(&self, workers: JoinSet<()>) {
        workers.join_all().await;
        // If the board can't be told, it notices the silence instead.
        let _ = self.client.call(LaneBeat { name: self.name.clone(), agents: Vec::new() }).await;
    }
}

type Current = watch::Receiver<Arc<Lane>>;

async fn follow<T>(mut settings: watch::Receiver<Arc<Settings>>, current: &watch::Sender<Arc<Lane>>) -> T {
    while settings.changed().await.is_ok() {
        let next = current.borrow().with_settings(&settings.borrow_and_update().clone());
        current.send_replace(Arc::new(next));
    }
    std::future::pending().await
}

/// A claim that is under way is never dropped for new settings, since it may have taken a card.
async fn claim_for_ever(mut current: Current, workers: &mut JoinSet<()>, stop: &CancellationToken) -> Error {
    loop {
        while workers.try_join_next().is_some() {}
        let _ = current.wait_for(|lane| !lane.agents.is_empty()).await;
        let before = current.borrow().clone();
        let claimed = before.claim(Some(CLAIM_WAIT_SECONDS)).await;
        let lane = current.borrow().clone();
        match claimed {
            Ok(Some(claimed)) => {
                let lane = if lane.agents.contains_key(&claimed.run.agent_name) { lane } else { before };
                workers.spawn(supervisor::supervise(lane, claimed, stop.clone()));
            }
            Ok(None) => {}
            Err(error) if error.kind == ErrorKind::Unauthenticated => return error,
            // The board does not know the lane just now.
            Err(error) if error.kind == ErrorKind::Conflict && lane.announce().await.is_ok() => {
                tokio::time::sleep(PAUSE_AFTER_ERROR / 10).await;
            }
            Err(error) => {
                tracing::warn!("the lane can't claim: {error}");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}

async fn beat_for_ever<T>(mut current: Current) -> T {
    loop {
        let is_new = tokio::time::timeout(LANE_BEAT.into(), current.changed()).await.is_ok();
        let lane = current.borrow_and_update().clone();
        if (is_new || !lane.agents.is_empty())
            && let Err(error) = lane.announce().await
        {
            tracing::warn!("the lane can't announce itself: {error}");
        }
    }
}
