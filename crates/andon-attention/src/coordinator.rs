//! The one elected process that acts on deadlines. Every `serve` runs this loop, and all but one
//! of them stand by.

use std::time::Duration;

use andon_core::{Result, Time};
use andon_store::{Changes, Store, Term};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// The longest time between two passes. Each pass renews the lease.
const RENEW_EVERY: Duration = Duration::from_secs(3);
const STANDBY_TRIES_EVERY: Duration = Duration::from_secs(1);

pub struct Coordinator {
    store: Store,
    name: String,
    term: Option<Term>,
}

impl Coordinator {
    /// Stands for election once, and makes a first pass if it wins, so that a server is healthy
    /// by the time it listens.
    pub async fn start(store: Store, name: String) -> Result<Self> {
        let mut coordinator = Self { store, name, term: None };
        coordinator.pass().await?;
        Ok(coordinator)
    }

    pub async fn run(mut self, stop: CancellationToken) -> Result<()> {
        stop.run_until_cancelled(self.work()).await;
        if let Some(term) = self.term {
            // If this fails, the lease lapses instead.
            let _ = self.store.resign(term).await;
        }
        Ok(())
    }

    async fn work(&mut self) {
        let mut changes = self.store.changes();
        loop {
            let led = match self.pass().await {
                Ok(Some(at)) => self.rest(at, &mut changes).await.map(|()| true),
                standing_by => standing_by.map(|_| false),
            };
            if !led
                .inspect_err(|error| tracing::warn!("the coordinator's pass failed: {error}"))
                .unwrap_or(false)
            {
                sleep(STANDBY_TRIES_EVERY).await;
            }
        }
    }

    /// Gives the time of the pass, or nothing if another process leads.
    async fn pass(&mut self) -> Result<Option<Time>> {
        if self.term.is_none() {
            self.term = self.store.elect(&self.name).await?;
            self.term.inspect(|_| tracing::info!("this process is the coordinator"));
        }
        let Some(term) = self.term else { return Ok(None) };
        let passed = self.store.pass(term).await;
        if passed.as_ref().is_err_and(|error| error.kind == andon_core::ErrorKind::Conflict) {
            self.term = None;
        }
        passed.map(Some)
    }

    /// Sleeps until the next deadline, looking again after each commit in case it has set an earlier one.
    async fn rest(&self, last_pass: Time, changes: &mut Changes) -> Result<()> {
        let renew_at = Instant::now() + RENEW_EVERY;
        loop {
            let until_due = self.store.until_next_deadline(last_pass).await?;
            let wake_at = until_due.map_or(renew_at, |period| {
                renew_at.min(Instant::now() + Duration::from(period).min(RENEW_EVERY))
            });
            if wake_at <= Instant::now() {
                return Ok(());
            }
            changes.wait_until(wake_at).await;
        }
    }
}
