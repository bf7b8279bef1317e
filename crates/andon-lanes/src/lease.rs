//! How long a lane may let a worker run without word from the board.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// Time is counted from when a request was sent, since the board's own count began no earlier.
/// The last quarter of a lease is kept for stopping the worker.
pub(crate) struct Lease {
    pub quarter: Duration,
    safe_until: watch::Sender<Instant>,
}

impl Lease {
    pub fn new(seconds: i64, asked_at: Instant) -> Self {
        let quarter = Duration::from_secs(seconds.unsigned_abs()) / 4;
        Self { quarter, safe_until: watch::Sender::new(asked_at + quarter * 3) }
    }

    pub fn renewed(&self, asked_at: Instant) {
        self.safe_until.send_replace(asked_at + self.quarter * 3);
    }

    pub fn renewed_at(&self) -> Instant {
        *self.safe_until.borrow() - self.quarter * 3
    }

    pub fn is_due(&self) -> bool {
        self.renewed_at().elapsed() >= self.quarter
    }

    pub fn is_lost(&self) -> bool {
        *self.safe_until.borrow() <= Instant::now()
    }

    pub async fn lost(&self) {
        while !self.is_lost() {
            let until = *self.safe_until.borrow();
            sleep_until(until).await;
        }
    }

    /// The moment at which it is lost, as that moves on.
    pub fn end(&self) -> watch::Receiver<Instant> {
        self.safe_until.subscribe()
    }
}
