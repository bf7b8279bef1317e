//! Sees one run through: starts its worker, renews its lease, stops it when the run ends, and
//! reports once all its processes are gone.

use std::sync::Arc;
use std::time::Duration;

use andon_core::ErrorKind;
use andon_core::error::Attempt;
use andon_core::request::{Claimed, RenewRun, ReportExit, ShowRun};
use andon_core::run::{Outcome, Payer, Run};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::output::Output;
use crate::worker::{self, Ending};
use crate::{Lane, PAUSE_AFTER_ERROR};

/// How often new output goes to the board.
const TICK: Duration = Duration::from_millis(250);

struct Supervisor<'a> {
    job: &'a Arc<Job>,
    lane: &'a Lane,
    run: &'a Run,
    output: &'a Output,
    stop: &'a CancellationToken,
}

pub(crate) async fn supervise(lane: Arc<Lane>, claimed: Claimed, stop: CancellationToken) {
    let job = Arc::new(Job::new(lane, claimed));
    let Job { lane, output, claimed: Claimed { run, .. }, .. } = &*job;
    let supervisor = Supervisor { job: &job, lane, run, output, stop: &stop };
    tracing::info!("{} starts run {} of {}", run.agent_name, run.id, run.card_id);
    supervisor.report(supervisor.watch().await).await;
}

impl Supervisor<'_> {
    /// The lease and the limits cover the set-up as well as the worker.
    async fn watch(&self) -> Ending {
        let [halt, lease_lost, gone] = std::array::from_fn(|_| CancellationToken::new());
        let max_idle = self.lane.settings.kanban.max_idle;
        let work = async {
            let _gone = gone.drop_guard_ref();
            worker::work(self.job, &halt)
                .await
                .unwrap_or_else(|error| Ending::not_started(&self.output.mask(&error.to_string())))
        };
        let stopper = gone.run_until_cancelled(async {
            let _halt = halt.drop_guard_ref();
            tokio::select! {
                () = self.run_is_over() => None,
                () = self.job.activity.stalled(max_idle.into()) => {
                    Some(Ending::new(Outcome::Stalled, format!("The worker made no progress for {max_idle} (kanban.max_idle).")))
                }
                () = lease_lost.cancelled() => Some(Ending::new(Outcome::Lost, "The lane could not renew the lease.")),
                () = self.stop.cancelled() => Some(Ending::new(Outcome::Interrupted, "The lane was shut down.")),
            }
        });
        let (ending, stopped_for, ()) = tokio::join!(work, stopper, self.keep_renewing(&lease_lost, &gone));
        match stopped_for.flatten() {
            // A worker that is waiting out its provider's refusal has not stalled of itself.
            Some(stopped) if ending.outcome.payer() != Some(Payer::Provider) => stopped,
            _ => ending,
        }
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
        if self.job.activity.closed_its_card() {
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
                usage: self.job.activity.usage(),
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
            usage: self.job.activity.usage(),
            reset_at: ending.reset_at,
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
