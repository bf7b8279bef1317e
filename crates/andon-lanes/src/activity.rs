//! What a worker has been seen to do: whether it is getting anywhere, and what it has spent.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use andon_core::request::Usage;
use tokio::time::{Instant, sleep_until};

/// A step that repeats one of the last so many is a worker going round in circles.
const REMEMBERED_STEPS: usize = 32;

#[derive(Default)]
pub(crate) struct Activity {
    /// The requests that may end the run and have not been refused. One is counted before it is
    /// forwarded, since the lane may hear that the run has ended before the reply is back.
    pub closings: AtomicUsize,
    /// Held while the card's checks run, which they do one at a time.
    pub proving: tokio::sync::Mutex<()>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    progress_at: Option<Instant>,
    steps: VecDeque<u64>,
    usage: Usage,
}

impl Activity {
    pub fn closed_its_card(&self) -> bool {
        self.closings.load(Ordering::SeqCst) > 0
    }

    pub fn note_progress(&self) {
        self.seen().progress_at = Some(Instant::now());
    }

    pub fn note_step(&self, step: &str) {
        let mut hasher = DefaultHasher::new();
        step.hash(&mut hasher);
        let (step, mut seen) = (hasher.finish(), self.seen());
        if !seen.steps.contains(&step) {
            seen.steps.truncate(REMEMBERED_STEPS - 1);
            seen.steps.push_front(step);
            seen.progress_at = Some(Instant::now());
        }
    }

    /// Returns once there has been no progress for `limit`. A check has a limit of its own.
    pub async fn stalled(&self, limit: Duration) {
        let mut since = Instant::now();
        loop {
            sleep_until(since + limit).await;
            drop(self.proving.lock().await);
            match self.seen().progress_at {
                Some(at) if at > since => since = at,
                _ => return,
            }
        }
    }

    pub fn usage(&self) -> Usage {
        self.seen().usage.clone()
    }

    pub fn update_usage(&self, update: impl FnOnce(&mut Usage)) {
        update(&mut self.seen().usage);
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
