//! The settings for running agents.

use serde::Deserialize;

use super::Name;
use crate::budget::Budget;
use crate::member::EXTERNAL;
use crate::{Error, Period, Result, limits, text};

/// The runtime whose worker is any program that the settings name.
pub const COMMAND: &str = "command";
const RUNTIMES: &[&str] = &[COMMAND, EXTERNAL, "hermes", "claude-code", "codex"];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kanban {
    pub failure_limit: i64,
    pub retry_delay: Period,
    pub max_in_progress: i64,
    pub max_in_progress_per_profile: Option<i64>,
    pub max_runs: i64,
    pub max_runtime: Period,
    /// The lease of a claim from outside that asks for none.
    pub lease: Period,
    /// The lease of a lane's run, which the lane renews.
    pub lane_lease: Period,
    /// How long running workers may go on after a SIGTERM.
    pub drain_timeout: Period,
    /// How long the log of a card that is done or archived is kept.
    pub log_retention: Period,
    /// The longest lease that a claim may ask for.
    pub dispatch_stale_timeout_seconds: Period,
    /// Whether `serve` runs a lane of its own.
    pub dispatch_in_gateway: bool,
    pub worker_log_rotate_bytes: i64,
    /// How long a worker that has closed its card may take to exit.
    pub exit_grace: Period,
    /// How long a worker may go without printing anything or calling the board.
    pub max_idle: Period,
    /// How long a card's check may take.
    pub check_timeout: Period,
    /// How long `gc` keeps the workspace of a card that is done or archived.
    pub workspace_retention: Period,
    /// Whether the store, the settings and the lane's secrets are hidden from workers, where the system allows.
    pub isolate_workers: bool,
    /// The agent that specifies and decomposes triage cards.
    pub orchestrator_profile: Option<Name>,
    pub auto_decompose: bool,
    /// How many cards are planned at once.
    pub auto_decompose_per_tick: i64,
    /// The agent that gets the cards that name none.
    pub default_assignee: Option<Name>,
    /// How long a line of cards, each filed by a run of the one before, may be.
    pub max_depth: i64,
    /// How many cards the runs of one card may file.
    pub max_fan_out: i64,
    /// The first pause of a provider that names no reset time. It doubles, up to an hour.
    pub quota_backoff: Period,
    /// The time over which an agent's or a board's budget is counted.
    pub budget_window: Period,
}

impl Default for Kanban {
    fn default() -> Self {
        Self {
            failure_limit: 2,
            retry_delay: Period::seconds(10),
            max_in_progress: 4,
            max_in_progress_per_profile: None,
            max_runs: 20,
            max_runtime: Period::hours(4),
            lease: Period::minutes(60),
            lane_lease: Period::seconds(60),
            // With the two seconds that stopping a worker takes, this is within Docker's ten.
            drain_timeout: Period::seconds(7),
            log_retention: Period::days(30),
            dispatch_stale_timeout_seconds: Period::hours(4),
            dispatch_in_gateway: true,
            worker_log_rotate_bytes: 2 * 1024 * 1024,
            exit_grace: Period::seconds(30),
            max_idle: Period::minutes(30),
            check_timeout: Period::minutes(10),
            workspace_retention: Period::days(7),
            isolate_workers: true,
            orchestrator_profile: None,
            auto_decompose: true,
            auto_decompose_per_tick: 3,
            default_assignee: None,
            max_depth: 4,
            max_fan_out: 20,
            quota_backoff: Period::minutes(1),
            budget_window: Period::days(1),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    pub runtime: Option<String>,
    /// The program and its arguments. A relative path starts at the folder of the settings.
    pub command: Vec<String>,
    /// The variables that reach the worker, beside `PATH`, `HOME` and the locale.
    pub env: Vec<String>,
    pub provider: Option<String>,
    pub profile: Option<String>,
    /// The model for cards that name none.
    pub model: Option<String>,
    /// More arguments for a runtime's program.
    pub args: Vec<String>,
    pub description: Option<String>,
    pub team: Option<Name>,
    pub lead: Option<bool>,
    pub capabilities: Option<Vec<Name>>,
    pub max_in_progress: Option<i64>,
    pub budget: Option<Budget>,
}

impl Agent {
    pub fn runtime(&self) -> &str {
        self.runtime.as_deref().unwrap_or(if self.command.is_empty() { EXTERNAL } else { COMMAND })
    }

    pub(super) fn check(&self) -> Result<()> {
        let runtime = self.runtime();
        // An outside runtime may have any name, but this one looks like a slip of the finger.
        if !RUNTIMES.contains(&runtime)
            && (!self.command.is_empty() || text::nearest(runtime, RUNTIMES).is_some())
        {
            return Err(Error::unknown("runtime", runtime, RUNTIMES));
        }
        if runtime == COMMAND && self.command.is_empty() {
            return Err(Error::invalid("there is no command to run")
                .hint("Add one, such as command = [\"./work.sh\"]."));
        }
        limits::within("max_in_progress", self.max_in_progress, 1, 100_000)
    }
}
