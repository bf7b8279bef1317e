//! A lane at work: claiming, saying that it is there, following the settings, and draining.

use std::sync::Arc;
use std::time::Duration;

use andon_core::fleet::LANE_BEAT;
use andon_core::request::{Claim, Claimed, LaneBeat};
use andon_core::settings::Settings;
use andon_core::{ErrorKind, Result};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::supervisor::supervise;
use crate::unsent::Unsent;
use crate::{Lane, PAUSE_AFTER_ERROR, gc};

const CLAIM_WAIT_SECONDS: f64 = 25.0;
/// How long a lane that is leaving waits for the board.
const FAREWELL: Duration = Duration::from_secs(1);
/// How long it waits for a claim that is under way, which a board that is there answers at once.
const LAST_CLAIM: Duration = Duration::from_secs(4);
const COLLECT_EVERY: Duration = Duration::from_secs(3600);

/// The two steps by which a lane ends.
#[derive(Clone)]
pub struct Shutdown {
    /// It takes no more cards, and its workers have `kanban.drain_timeout` to finish.
    pub drain: CancellationToken,
    /// It stops its workers now. This implies `drain`.
    pub stop: CancellationToken,
}

impl Default for Shutdown {
    fn default() -> Self {
        CancellationToken::new().into()
    }
}

impl From<CancellationToken> for Shutdown {
    fn from(stop: CancellationToken) -> Self {
        Self { drain: stop.child_token(), stop }
    }
}

type Current = watch::Receiver<Arc<Lane>>;

impl Lane {
    /// Runs cards until the shutdown. Fails if its credential stops working.
    pub async fn run(self, settings: watch::Receiver<Arc<Settings>>, shutdown: Shutdown) -> Result<()> {
        let (lane, mut workers, mut chores) = (Arc::new(self), JoinSet::new(), JoinSet::new());
        let (halt, current) = (shutdown.stop.child_token(), watch::Sender::new(lane.clone()));
        chores.spawn(lane.clone().deliver_leftovers());
        chores.spawn(collect_for_ever(current.subscribe()));
        // Leaving makes the claim that is waiting return. To drop it might lose a card that it had just taken.
        let beat_and_leave = async {
            shutdown.drain.run_until_cancelled(beat_for_ever(current.subscribe())).await;
            tokio::join!(lane.leave(), sleep(LAST_CLAIM));
        };
        let result = tokio::select! {
            result = claim_until(&shutdown.drain, current.subscribe(), &mut workers, &halt) => result,
            never = follow(settings, &current) => never,
            () = beat_and_leave => Ok(()),
        };
        let patience = if result.is_ok() {
            current.borrow().settings.kanban.drain_timeout.into()
        } else {
            Duration::ZERO
        };
        tokio::join!(lane.leave(), drain(workers, patience, &halt));
        result
    }

    /// Starts up to `most` of the cards that are ready now, waits for them, and gives their ids.
    pub async fn run_once(self, most: usize, shutdown: Shutdown) -> Result<Vec<String>> {
        let (lane, mut jobs) = (Arc::new(self), Vec::new());
        shutdown.drain.run_until_cancelled(lane.clone().deliver_leftovers()).await;
        while jobs.len() < most && !shutdown.drain.is_cancelled() {
            let asked_at = Instant::now();
            match lane.claim(None).await {
                Ok(Some(claimed)) => jobs.push(Job::new(lane.clone(), claimed, asked_at)),
                Err(error) if jobs.is_empty() => return Err(error),
                Ok(None) | Err(_) => break,
            }
        }
        let started = jobs.iter().map(|job| job.claimed.card.id.clone()).collect();
        let mut workers =
            JoinSet::from_iter(jobs.into_iter().map(|job| supervise(job, shutdown.stop.clone())));
        shutdown.drain.run_until_cancelled(all_of(&mut workers)).await;
        tokio::join!(lane.leave(), drain(workers, lane.settings.kanban.drain_timeout.into(), &shutdown.stop));
        Ok(started)
    }

    async fn claim(&self, wait: Option<f64>) -> Result<Option<Claimed>> {
        let (lane, board) = (Some(self.name.clone()), self.board.clone());
        self.client.call(Claim { lane, board, wait, ..Claim::default() }).await
    }

    async fn deliver_leftovers(self: Arc<Self>) {
        for result in Unsent::left_in(&self.host.home) {
            result.deliver(&self.client).await;
        }
    }

    /// If the board can't be told, it notices the silence instead.
    async fn leave(&self) {
        let _ =
            timeout(FAREWELL, self.client.call(LaneBeat { name: self.name.clone(), ..LaneBeat::default() }))
                .await;
    }
}

async fn all_of(workers: &mut JoinSet<()>) {
    while workers.join_next().await.is_some() {}
}

async fn drain(mut workers: JoinSet<()>, patience: Duration, halt: &CancellationToken) {
    while workers.try_join_next().is_some() {}
    if !workers.is_empty() && !halt.is_cancelled() {
        tracing::info!(runs = workers.len(), seconds = patience.as_secs(), "the lane waits for its workers");
    }
    if timeout(patience, all_of(&mut workers)).await.is_err() {
        halt.cancel();
        all_of(&mut workers).await;
    }
}

async fn follow<T>(mut settings: watch::Receiver<Arc<Settings>>, current: &watch::Sender<Arc<Lane>>) -> T {
    while settings.changed().await.is_ok() {
        let next = current.borrow().with_settings(&settings.borrow_and_update().clone());
        current.send_replace(Arc::new(next));
    }
    std::future::pending().await
}

/// A claim that is under way is never dropped for new settings, since it may have taken a card.
async fn claim_until(
    end: &CancellationToken,
    mut current: Current,
    workers: &mut JoinSet<()>,
    halt: &CancellationToken,
) -> Result<()> {
    while end.run_until_cancelled(current.wait_for(|lane| !lane.agents.is_empty())).await.is_some() {
        while workers.try_join_next().is_some() {}
        let (before, asked_at) = (current.borrow().clone(), Instant::now());
        let claimed = before.claim(Some(CLAIM_WAIT_SECONDS)).await;
        let lane = current.borrow().clone();
        match claimed {
            Ok(Some(claimed)) => {
                let lane = if lane.agents.contains_key(&claimed.run.agent_name) { lane } else { before };
                workers.spawn(supervise(Job::new(lane, claimed, asked_at), halt.clone()));
            }
            Ok(None) => {}
            Err(error) if error.kind == ErrorKind::Unauthenticated => return Err(error),
            Err(_) if end.is_cancelled() => {}
            // The board does not know the lane just now.
            Err(error) if error.kind == ErrorKind::Conflict && lane.announce().await.is_ok() => {
                sleep(PAUSE_AFTER_ERROR / 10).await;
            }
            Err(error) => {
                tracing::warn!("the lane can't claim: {error}");
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
    Ok(())
}

async fn beat_for_ever(mut current: Current) {
    let mut accepted = current.borrow().agents();
    loop {
        let is_new = timeout(LANE_BEAT.into(), current.changed()).await.is_ok();
        let lane = current.borrow_and_update().clone();
        if is_new || !lane.agents.is_empty() {
            let _ = timeout(LANE_BEAT.into(), beat(&lane, &mut accepted)).await;
        }
    }
}

/// If the board refuses a new agent, the lane goes on for those of the `accepted` ones that it still runs.
async fn beat(lane: &Lane, accepted: &mut Vec<String>) {
    let Err(error) = lane.announce().await else { return *accepted = lane.agents() };
    tracing::warn!("the lane can't announce itself: {error}");
    if error.kind != ErrorKind::Unavailable {
        accepted.retain(|agent| lane.agents.contains_key(agent));
        let _ = lane.announce_for(accepted.clone()).await;
    }
}

async fn collect_for_ever(current: Current) {
    loop {
        sleep(COLLECT_EVERY).await;
        let lane = current.borrow().clone();
        match gc::collect_on(&lane.host, &lane.client, &lane.settings, false).await {
            Ok(collected) => collected
                .removed
                .iter()
                .for_each(|path| tracing::info!(path = %path.display(), "removed an old workspace")),
            Err(error) => tracing::warn!("can't remove old workspaces: {error}"),
        }
    }
}
