//! Runs a card's worker, and says what its ending means if the card is still open.

use std::path::Path;
use std::sync::Arc;

use andon_core::run::Outcome;
use andon_core::{Result, Time};
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::keeper::Report;
use crate::launch::{self, Keeper};
use crate::runtime;
use crate::socket::Socket;
use crate::workspace::Workspace;

/// The exit status by which a `command` worker says that its provider is out of quota.
const OUT_OF_QUOTA: i32 = 75;

pub(crate) struct Ending {
    pub outcome: Outcome,
    pub cause: String,
    pub exit_code: Option<i32>,
    pub reset_at: Option<Time>,
}

impl Ending {
    pub fn new(outcome: Outcome, cause: impl Into<String>) -> Self {
        Self { outcome, cause: cause.into(), exit_code: None, reset_at: None }
    }

    pub fn not_started(cause: &str) -> Self {
        Self::new(
            Outcome::SpawnFailed,
            format!("The worker could not start: {}.", cause.trim_end_matches('.')),
        )
    }

    pub fn of(report: Option<Report>) -> Self {
        match report {
            Some(Report::Exited { code }) => {
                let ending = match code {
                    0 => Self::new(Outcome::NoVerdict, "The worker exited without closing its card."),
                    _ => Self::new(Outcome::Crashed, format!("The worker exited with status {code}.")),
                };
                Self { exit_code: Some(code), ..ending }
            }
            Some(Report::Killed { signal }) => {
                Self::new(Outcome::Crashed, format!("The worker was killed by signal {signal}."))
            }
            Some(Report::NotStarted { cause }) => Self::not_started(&cause),
            Some(Report::Started { .. }) | None => {
                Self::new(Outcome::Crashed, "The worker's keeper was killed.")
            }
        }
    }
}

/// Returns once all the run's processes are gone, which `halt` brings about.
pub(crate) async fn work(job: &Arc<Job>, halt: &CancellationToken) -> Result<Ending> {
    let workspace = Arc::new(Workspace::prepare(job, halt).await?);
    match job.runtime {
        Some(runtime) => runtime::converse(runtime, job, &workspace, halt).await,
        None => run_command(job, &workspace, halt).await,
    }
}

async fn run_command(job: &Arc<Job>, workspace: &Arc<Workspace>, halt: &CancellationToken) -> Result<Ending> {
    let mut keeper = job.keeper(&workspace.path)?;
    keeper.input = job.claimed.context.clone().unwrap_or_default();
    keeper
        .command
        .args(launch::command_line(&job.lane.host.home, &job.agent.command))
        .args(&job.agent.args)
        .env("ANDON_TOKEN", &job.claimed.token);
    let mut ending = run_with_socket(job, workspace, keeper, halt, |line| job.print(line)).await?;
    if ending.exit_code == Some(OUT_OF_QUOTA) {
        (ending.outcome, ending.cause) = (Outcome::Quota, "The worker's provider is out of quota.".into());
    }
    Ok(ending)
}

const SOCKET: &str = "socket";

/// The `ANDON_URL` of the worker whose keeper has this folder.
pub(crate) fn url(folder: &Path) -> String {
    format!("unix:{}", folder.join(SOCKET).display())
}

pub(crate) async fn run_with_socket(
    job: &Arc<Job>,
    workspace: &Arc<Workspace>,
    mut keeper: Keeper,
    halt: &CancellationToken,
    take: impl FnMut(&str),
) -> Result<Ending> {
    let socket = Socket::listen(&keeper.folder.path().join(SOCKET), job.clone(), workspace.clone())?;
    keeper.command.env("ANDON_URL", url(keeper.folder.path()));
    let report = keeper.run(halt, take).await;
    socket.close().await;
    report.map(Ending::of)
}
