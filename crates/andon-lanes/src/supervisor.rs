//! Sees one run through: starts its worker, renews its lease, stops it when the run ends, and
//! reports once all its processes are gone.

use std::sync::Arc;
use std::time::Duration;

use andon_core::error::Attempt;
use andon_core::request::{Claimed, RenewRun, ReportExit, ShowRun};
use andon_core::run::{Outcome, Run};
use andon_core::{ErrorKind, Result};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::keeper::Report;
use crate::launch::Job;
use crate::output::{Output, read_lines};
use crate::socket::{Activity, Socket};
use crate::workspace::Workspace;
use crate::{Lane, PAUSE_AFTER_ERROR, launch};

/// The exit status by which a worker says that its provider is out of quota.
const OUT_OF_QUOTA: i32 = 75;
/// How often new output goes to the board.
const TICK: Duration = Duration::from_millis(250);

struct Ending {
    outcome: Outcome,
    cause: String,
    exit_code: Option<i32>,
}

impl Ending {
    fn new(outcome: Outcome, cause: impl Into<String>) -> Self {
        Self { outcome, cause: cause.into(), exit_code: None }
    }

    fn of(report: Option<Report>) -> Self {
        match report {
            Some(Report::Exited { code }) => {
                let (outcome, cause) = match code {
                    0 => (Outcome::NoVerdict, "The worker exited without closing its card.".to_owned()),
                    OUT_OF_QUOTA => (Outcome::Quota, "The worker's provider is out of quota.".to_owned()),
                    _ => (Outcome::Crashed, format!("The worker exited with status {code}.")),
                };
                Self { outcome, cause, exit_code: Some(code) }
            }
            Some(Report::Killed { signal }) => {
                Self::new(Outcome::Crashed, format!("The worker was killed by signal {signal}."))
            }
            Some(Report::NotStarted { cause }) => {
                Self::new(Outcome::SpawnFailed, format!("The worker could not start: {cause}."))
            }
            Some(Report::Started { .. }) | None => {
                Self::new(Outcome::Crashed, "The worker's keeper was killed.")
            }
        }
    }
}

struct Supervisor<'a> {
    job: &'a Arc<Job>,
    lane: &'a Lane,
    run: &'a Run,
    output: &'a Output,
    activity: Arc<Activity>,
    stop: &'a CancellationToken,
}

pub(crate) async fn supervise(lane: Arc<Lane>, claimed: Claimed, stop: CancellationToken) {
    let job = Arc::new(Job::new(lane, claimed));
    let Job { lane, output, claimed: Claimed { run, .. }, .. } = &*job;
    let supervisor = Supervisor { job: &job, lane, run, output, activity: Arc::default(), stop: &stop };
    tracing::info!("{} starts run {} of {}", run.agent_name, run.id, run.card_id);
    supervisor.report(supervisor.watch().await).await;
}

impl Supervisor<'_> {
    /// The lease and the limits cover the set-up as well as the worker.
    async fn watch(&self) -> Ending {
        let [halt, lease_lost, gone] = std::array::from_fn(|_| CancellationToken::new());
        let work = async {
            let _gone = gone.drop_guard_ref();
            let ending = self.work(&halt).await;
            ending.unwrap_or_else(|error| Ending::of(Some(Report::NotStarted { cause: error.message })))
        };
        let stopper = gone.run_until_cancelled(async {
            let _halt = halt.drop_guard_ref();
            tokio::select! {
                () = self.run_is_over() => None,
                () = lease_lost.cancelled() => Some(Ending::new(Outcome::Lost, "The lane could not renew the lease.")),
                () = self.stop.cancelled() => Some(Ending::new(Outcome::Interrupted, "The lane was shut down.")),
            }
        });
        let (ending, stopped_for, ()) = tokio::join!(work, stopper, self.keep_renewing(&lease_lost, &gone));
        stopped_for.flatten().unwrap_or(ending)
    }

    async fn work(&self, halt: &CancellationToken) -> Result<Ending> {
        let Job { agent, claimed, .. } = &**self.job;
        let Some(workspace) = halt.run_until_cancelled(Workspace::prepare(self.job)).await else {
            return Ok(Ending::new(Outcome::Interrupted, "The run ended before its workspace was ready."));
        };
        let (workspace, folder) = (Arc::new(workspace?), self.job.private_folder()?);
        let path = folder.path().join("socket");
        let socket = Socket::listen(&path, self.job.clone(), workspace.clone(), self.activity.clone())?;
        let mut keeper =
            self.job.keeper(&workspace, folder.path(), claimed.context.as_deref().unwrap_or_default())?;
        keeper
            .args(launch::command_line(&self.lane.home, agent))
            .env("ANDON_URL", format!("unix:{}", path.display()))
            .env("ANDON_TOKEN", &claimed.token);
        let report = launch::run(keeper, halt, |log| read_lines(log, |line| _ = self.output.add(line))).await;
        socket.close().await;
        report.map(Ending::of)
    }

    /// Returns once the run has ended and the worker has had any grace that it is due.
    async fn run_is_over(&self) {
        loop {
            match self.lane.client.call(ShowRun { run_id: self.run.id, wait: Some(25.0) }).await {
                Ok(reply) if reply.run.finished_at.is_some() => break,
                Ok(_) => {}
                Err(error) if error.kind == ErrorKind::NotFound => break,
                Err(_) => sleep(PAUSE_AFTER_ERROR).await,
            }
        }
        // Agents print their usage last.
        if self.activity.closed_its_card() {
            sleep(self.lane.settings.kanban.exit_grace.into()).await;
        }
    }

    /// Renews the lease and sends the log. It gives the lease up for lost while there is still
    /// time to stop the worker before the card can pass to another.
    async fn keep_renewing(&self, lease_lost: &CancellationToken, gone: &CancellationToken) {
        let quarter = Duration::from_secs(self.run.lease_seconds.unsigned_abs()) / 4;
        let mut renewed = Instant::now();
        // A renewal past the deadline is what ends the run if no coordinator does.
        let deadline = renewed + (self.run.deadline - self.run.claimed_at).into();
        while gone.run_until_cancelled(sleep(TICK)).await.is_some() {
            let now = Instant::now();
            if !self.output.has_unsent() && now < renewed + quarter && !(renewed..=now).contains(&deadline) {
                continue;
            }
            let output = self.output.take_unsent();
            let renewal = self.lane.client.call(RenewRun {
                run_id: self.run.id,
                output: output.clone(),
                ..RenewRun::default()
            });
            match timeout(quarter / 2, renewal).await.trying("renew in time").flatten() {
                Ok(_) => renewed = now,
                Err(error) => {
                    tracing::warn!("can't renew the lease of run {}: {error}", self.run.id);
                    self.output.put_back(output);
                    if renewed.elapsed() >= quarter * 3 {
                        lease_lost.cancel();
                    }
                    sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }

    /// Tries until the lease has surely lapsed, after which the board needs no word from here.
    async fn report(&self, ending: Ending) {
        let report = ReportExit {
            run_id: self.run.id,
            outcome: Some(ending.outcome),
            error: Some(ending.cause),
            exit_code: ending.exit_code.map(i64::from),
            output: self.output.take_unsent(),
            last_output: self.output.last(),
            ..ReportExit::default()
        };
        let give_up = Instant::now() + Duration::from_secs(self.run.lease_seconds.unsigned_abs());
        loop {
            match self.lane.client.call(report.clone()).await {
                Ok(reply) => {
                    let outcome = reply.run.outcome.unwrap_or(ending.outcome);
                    return tracing::info!("run {} of {} ended: {outcome}", self.run.id, self.run.card_id);
                }
                Err(error)
                    if error.kind == ErrorKind::Unavailable
                        && Instant::now() < give_up
                        && !self.stop.is_cancelled() =>
                {
                    sleep(PAUSE_AFTER_ERROR).await;
                }
                Err(error) => return tracing::warn!("can't report the end of run {}: {error}", self.run.id),
            }
        }
    }
}
