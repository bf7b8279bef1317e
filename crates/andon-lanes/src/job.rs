//! One run, as the parts of its lane share it.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use andon_core::Result;
use andon_core::request::{Claimed, Request};
use andon_core::settings::Agent;
use tokio::time::Instant;

use crate::Lane;
use crate::activity::Activity;
use crate::launch::{self, Keeper};
use crate::lease::Lease;
use crate::output::Output;
use crate::runtime::{self, Runtime};
use crate::unsent::Unsent;

const SECRET_NAMES: &[&str] = &["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIAL", "DATABASE_URL"];
const SHORTEST_SECRET: usize = 8;

pub(crate) struct Job {
    pub lane: Arc<Lane>,
    pub agent: Agent,
    /// None for a `command` worker.
    pub runtime: Option<&'static Runtime>,
    pub claimed: Claimed,
    pub output: Output,
    pub activity: Activity,
    pub lease: Lease,
    unsent: Mutex<Vec<Arc<Unsent>>>,
    /// The lane's variables that this agent gets, beside those that all do.
    variables: Vec<(OsString, OsString)>,
}

impl Job {
    /// `asked_at` is when the claim was sent.
    pub fn new(lane: Arc<Lane>, claimed: Claimed, asked_at: Instant) -> Self {
        let agent = lane.agents.get(&claimed.run.agent_name).cloned().unwrap_or_default();
        let runtime = runtime::named(agent.runtime());
        let own = runtime.into_iter().flat_map(Runtime::variables);
        let mut variables = launch::variables(&Vec::from_iter(
            agent.env.iter().map(String::as_str).chain(own.map(|name| name as &str)),
        ));
        // The lane's own credential is never a worker's.
        variables.retain(|(name, _)| {
            !["ANDON_URL", "ANDON_TOKEN", "BOARD_URL", "BOARD_TOKEN", "PATH"].iter().any(|own| name == own)
        });
        let output = Output::new(
            secrets(&variables, &claimed.token),
            lane.settings.kanban.worker_log_rotate_bytes as usize,
        );
        let (activity, lease) = (Activity::default(), Lease::new(claimed.run.lease_seconds, asked_at));
        Self { lane, agent, runtime, claimed, output, activity, lease, unsent: Mutex::default(), variables }
    }

    /// Keeps a result until it is settled.
    pub async fn keep(&self, request: &Request) -> Arc<Unsent> {
        let kept = Arc::new(Unsent::keep(&self.lane.host.home, &self.claimed, request).await);
        let mut unsent = self.unsent.lock().unwrap_or_else(PoisonError::into_inner);
        unsent.retain(|earlier| !earlier.is_settled());
        unsent.push(kept.clone());
        kept
    }

    /// Sends the results that the board does not have yet, in order.
    pub async fn deliver(&self) {
        let unsent = self.unsent.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for result in unsent {
            result.deliver(&self.lane.client).await;
        }
    }

    /// A keeper with the worker's environment, but for the run's socket and token.
    pub fn keeper(&self, workspace: &Path) -> Result<Keeper> {
        let mut keeper = self.lane.host.keeper(workspace)?;
        keeper.deadline = Some(self.lease.end());
        keeper
            .command
            .envs(self.variables.iter().cloned())
            .env("ANDON_BOARD", &self.claimed.card.board_slug)
            .env("ANDON_CARD", &self.claimed.card.id)
            .env("ANDON_WORKSPACE", workspace);
        Ok(keeper)
    }

    /// Logs a line that the worker printed, which is progress unless it only repeats itself.
    pub fn print(&self, line: &str) {
        self.output.add(line);
        self.activity.note_step(line);
    }
}

/// The values that must not reach the log.
fn secrets(variables: &[(OsString, OsString)], token: &str) -> Vec<String> {
    let is_secret = |name: &OsString| {
        SECRET_NAMES.iter().any(|part| name.to_string_lossy().to_uppercase().contains(part))
    };
    let values = variables.iter().filter(|(name, _)| is_secret(name)).filter_map(|(_, value)| value.to_str());
    // The log is read a line at a time.
    let lines = values.chain([token]).flat_map(str::lines);
    lines.filter(|line| line.len() >= SHORTEST_SECRET).map(str::to_owned).collect()
}
