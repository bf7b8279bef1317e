//! Sees one run through: starts its worker, renews its lease, stops it when the run ends, and
//! reports once all its processes are gone.

use std::sync::Arc;
use std::time::Duration;

use andon_core::error::Attempt;
use andon_core::request::{Claimed, RenewRun, ReportExit, ShowRun};
use andon_core::run::{Outcome, Run};
use andon_core::{ErrorKind, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::Child;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::keeper::Report;
use crate::output::Output;
use crate::socket::Socket;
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
    lane: &'a Lane,
    run: &'a Run,
    output: &'a Output,
    stop: &'a CancellationToken,
}

pub(crate) async fn supervise(lane: Arc<Lane>, claimed: Claimed, stop: CancellationToken) {
    let Claimed { card, run, .. } = &claimed;
    let agent = lane.agents.get(&run.agent_name).cloned().unwrap_or_default();
    let output = Output::new(launch::secrets(&agent, &claimed), lane.log_limit);
    let supervisor = Supervisor { lane: &lane, run, output: &output, stop: &stop };
    tracing::info!("{} starts run {} of {}", run.agent_name, run.id, card.id);

    let attempt = async {
        let folder = launch::private_folder()?;
        let path = folder.path().join("socket");
        let socket = Socket::listen(&path, &lane.client, &claimed.token)?;
        let keeper = launch::start(&lane, &agent, &claimed, folder.path(), &path)?;
        Result::<_>::Ok(supervisor.watch(keeper, &socket).await)
    };
    let ending =
        attempt.await.unwrap_or_else(|error| Ending::of(Some(Report::NotStarted { cause: error.message })));
    supervisor.report(ending).await;
}

impl Supervisor<'_> {
    async fn watch(&self, mut keeper: Child, socket: &Socket) -> Ending {
        let (mut leash, reports, log) = (keeper.stdin.take(), keeper.stdout.take(), keeper.stderr.take());
        let (Some(reports), Some(log)) = (reports, log) else { return Ending::of(None) };
        let (lease_lost, gone) = (CancellationToken::new(), CancellationToken::new());
        let mut stopped_for = None;

        let capture = async {
            // Only a process that has escaped the keeper can keep the log open for longer.
            let escaped = async {
                gone.cancelled().await;
                sleep(Duration::from_secs(1)).await;
            };
            tokio::select! { () = self.output.capture(log) => {}, () = escaped => {} }
        };
        let until_gone = async {
            let report = last_report(reports).await;
            let _ = keeper.wait().await;
            gone.cancel();
            report
        };
        let stopper = gone.run_until_cancelled(async {
            stopped_for = tokio::select! {
                () = self.run_is_over(socket) => None,
                () = lease_lost.cancelled() => Some(Ending::new(Outcome::Lost, "The lane could not renew the lease.")),
                () = self.stop.cancelled() => Some(Ending::new(Outcome::Interrupted, "The lane was shut down.")),
            };
            drop(leash.take());
        });
        let (report, ..) = tokio::join!(until_gone, capture, stopper, self.keep_renewing(&lease_lost, &gone));
        stopped_for.unwrap_or_else(|| Ending::of(report))
    }

    /// Returns once the run has ended and the worker has had any grace that it is due.
    async fn run_is_over(&self, socket: &Socket) {
        loop {
            match self.lane.client.call(ShowRun { run_id: self.run.id, wait: Some(25.0) }).await {
                Ok(reply) if reply.run.finished_at.is_some() => break,
                Ok(_) => {}
                Err(error) if error.kind == ErrorKind::NotFound => break,
                Err(_) => sleep(PAUSE_AFTER_ERROR).await,
            }
        }
        // Agents print their usage last.
        if socket.worker_closed_its_card() {
            sleep(self.lane.exit_grace).await;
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

async fn last_report(reports: impl AsyncRead + Unpin) -> Option<Report> {
    let (mut lines, mut last) = (BufReader::new(reports).lines(), None);
    while let Ok(Some(line)) = lines.next_line().await {
        last = serde_json::from_str(&line).ok().or(last);
    }
    // The keeper died before its worker did.
    if let Some(Report::Started { pid }) = last
        && let Some(group) = Pid::from_raw(pid)
    {
        let _ = kill_process_group(group, Signal::KILL);
    }
    last
}
