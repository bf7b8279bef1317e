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
pub use runtime::hermes;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
pub use workspace::gc;

use crate::launch::Host;

const CLAIM_WAIT_SECONDS: f64 = 25.0;
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

pub struct Lane {
    client: Client,
    name: String,
    agents: BTreeMap<String, Agent>,
    host: Host,
    settings: Settings,
    /// Held while a remote repository is fetched.
    fetching: tokio::sync::Mutex<()>,
    /// Claim on this board alone.
    pub board: Option<String>,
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
        let can_run = |agent: &Agent| agent.runtime() == COMMAND || runtime::named(agent.runtime()).is_some();
        let runnable = settings.agents.iter().filter(|(_, agent)| can_run(agent));
        let mut agents: BTreeMap<_, _> =
            runnable.map(|(name, agent)| (name.0.clone(), agent.clone())).collect();
        let only = Vec::from_iter(only.iter().map(|name| andon_core::text::fold(name)));
        if let Some(name) = only.iter().find(|name| !agents.contains_key(*name)) {
            return Err(Error::unknown("agent", name, agents.keys())
                .hint("A lane runs the agents that have a command or a runtime in andon.toml."));
        }
        agents.retain(|name, _| only.is_empty() || only.contains(name));
        let host = Host::new(home, settings)?;
        if !host.protection.hides_store() {
            isolation::guard_memory();
        }
        Ok(Self {
            client,
            name,
            agents,
            host,
            settings: settings.clone(),
            fetching: Default::default(),
            board: None,
        })
    }

    pub fn agents(&self) -> Vec<String> {
        self.agents.keys().cloned().collect()
    }

    /// Tells the board which agents this lane runs. It must come before the first claim.
    pub async fn announce(&self) -> Result<()> {
        self.client.call(LaneBeat { name: self.name.clone(), agents: self.agents() }).await.map(drop)
    }

    /// Runs cards until `stop`, which also stops the workers. Fails if its credential stops working.
    pub async fn run(self, stop: CancellationToken) -> Result<()> {
        let (lane, stop, mut workers) = (Arc::new(self), stop.child_token(), JoinSet::new());
        let result = tokio::select! {
            refusal = lane.claim_for_ever(&mut workers, &stop) => Err(refusal),
            never = lane.beat_for_ever() => never,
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

    async fn claim_for_ever(self: &Arc<Self>, workers: &mut JoinSet<()>, stop: &CancellationToken) -> Error {
        loop {
            while workers.try_join_next().is_some() {}
            match self.claim(Some(CLAIM_WAIT_SECONDS)).await {
                Ok(Some(claimed)) => {
                    drop(workers.spawn(supervisor::supervise(self.clone(), claimed, stop.clone())))
                }
                Ok(None) => {}
                Err(error) if error.kind == ErrorKind::Unauthenticated => return error,
                Err(error) => {
                    tracing::warn!("the lane can't claim: {error}");
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }

    async fn beat_for_ever<T>(&self) -> T {
        loop {
            tokio::time::sleep(LANE_BEAT.into()).await;
            if let Err(error) = self.announce().await {
                tracing::warn!("the lane can't announce itself: {error}");
            }
        }
    }

    async fn leave(&self, workers: JoinSet<()>) {
        workers.join_all().await;
        // If the board can't be told, it notices the silence instead.
        let _ = self.client.call(LaneBeat { name: self.name.clone(), agents: Vec::new() }).await;
    }
}
