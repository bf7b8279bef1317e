//! Sees one run through: starts its worker, renews its lease, stops it when the run ends, and
//! reports once all its processes are gone.

use std::sync::Arc;
use std::time::Duration;

use andon_core::ErrorKind;
use andon_core::error::Attempt;
use andon_core::request::{Claimed, Operation, RenewRun, ReportExit, ShowRun};
use andon_core::run::{Outcome, Payer, Run};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::output::Output;
use crate::worker::{self, Ending};
use crate::{Lane, PAUSE_AFTER_ERROR};

/// How often new output goes to the board.
const TICK: Duration = Duration::from_millis(250);
/// So that a long log on a slow link can't cost the lease.
const MOST_IN_A_RENEWAL: usize = 256 * 1024;
/// How long a lane that is stopping tries to report.
const LAST_CHANCE: Duration = Duration::from_secs(3);

struct Supervisor<'a> {
    job: &'a Arc<Job>,
    lane: &'a Lane,
    run: &'a Run,
    output: &'a Output,
    stop: &'a CancellationToken,
    /// Cancelled when a renewal finds that the board has ended the run.
    ended: CancellationToken,
}

/// Returns once the board has heard how the run ended or, at the `stop`, has had a last chance to.
pub(crate) async fn supervise(job: Job, stop: CancellationToken) {
    let job = Arc::new(job);
    let Job { lane, output, claimed: Claimed { run, .. }, .. } = &*job;
    let supervisor =
        Supervisor { job: &job, lane, run, output, stop: &stop, ended: CancellationToken::new() };
    tracing::info!(card = %run.card_id, run = run.id, agent = %run.agent_name, "a run starts");
    supervisor.report(supervisor.watch().await).await;
}

impl Supervisor<'_> {
    /// The lease and the limits cover the set-up as well as the worker.
    async fn watch(&self) -> Ending {
        let lost = || Ending::new(Outcome::Lost, "The lane could not renew the lease.");
        // The claim may have waited long for its card, or its reply for the network.
        if self.job.lease.is_due() && !self.renew().await && self.job.lease.is_lost() {
            return lost();
        }
        let [halt, gone] = std::array::from_fn(|_| CancellationToken::new());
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
                // After the machine has slept, the other may be waiting on a dead connection.
                () = self.ended.cancelled() => None,
                () = self.job.activity.stalled(max_idle.into()) => {
                    Some(Ending::new(Outcome::Stalled, format!("The worker made no progress for {max_idle} (kanban.max_idle).")))
                }
                () = self.job.lease.lost() => Some(lost()),
                () = self.stop.cancelled() => Some(Ending::new(Outcome::Interrupted, "The lane was shut down.")),
            }
        });
        let (ending, stopped_for, ()) = tokio::join!(work, stopper, self.keep_renewing(&gone));
        // If the lane was frozen, it is the keeper that stopped the worker.
        match stopped_for.flatten().or_else(|| self.job.lease.is_lost().then(lost)) {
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

    async fn keep_renewing(&self, gone: &CancellationToken) {
        let lease = &self.job.lease;
        // A renewal past the deadline is what ends the run if no coordinator does.
        let deadline = Instant::now() + (self.run.deadline - self.run.claimed_at).into();
        while gone.run_until_cancelled(sleep(TICK)).await.is_some() && !lease.is_lost() {
            let is_overdue = (lease.renewed_at()..=Instant::now()).contains(&deadline);
            if (self.output.unsent() > 0 || lease.is_due() || is_overdue) && !self.renew().await {
                gone.run_until_cancelled(sleep(PAUSE_AFTER_ERROR)).await;
            }
        }
    }

    /// Renews the lease and sends the log. Says whether the board has heard.
    async fn renew(&self) -> bool {
        let (asked_at, output) = (Instant::now(), self.output.take_unsent(MOST_IN_A_RENEWAL));
        let renewal =
            RenewRun { run_id: self.run.id, output: output.clone(), usage: self.job.activity.usage() };
        let renewed = timeout(self.job.lease.quarter, self.lane.client.call(renewal)).await;
        match renewed.trying("renew in time").flatten() {
            // A run that has ended keeps only its slot, and only a worker that ended it may go on.
            Ok(reply) if reply.run.finished_at.is_some() && !self.job.activity.closed_its_card() => {
                self.ended.cancel()
            }
            Ok(_) => self.job.lease.renewed(asked_at),
            Err(error) => {
                tracing::warn!(run = self.run.id, "can't renew a lease: {error}");
                self.output.put_back(output);
            }
        }
        self.job.lease.renewed_at() == asked_at
    }

    async fn report(&self, ending: Ending) {
        // The report takes the last piece of the log, and must not be too large to arrive.
        while self.output.unsent() > MOST_IN_A_RENEWAL && !self.stop.is_cancelled() && self.renew().await {}
        let report = ReportExit {
            run_id: self.run.id,
            outcome: Some(ending.outcome),
            error: Some(ending.cause),
            exit_code: ending.exit_code.map(i64::from),
            output: self.output.take_unsent(usize::MAX),
            last_output: self.output.last(),
            usage: self.job.activity.usage(),
            reset_at: ending.reset_at,
        };
        self.job.keep(&report.into_request()).await;
        let give_up = async {
            self.stop.cancelled().await;
            sleep(LAST_CHANCE).await;
        };
        let (card, run) = (&self.run.card_id, self.run.id);
        tokio::select! {
            () = self.job.deliver() => tracing::info!(%card, run, exit_code = ending.exit_code, "a run has ended"),
            () = give_up => tracing::warn!(%card, run, "the result of a run is kept for the lane's next start"),
        }
    }
}
