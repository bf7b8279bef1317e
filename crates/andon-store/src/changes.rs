//! Waiting for the next commit, by this process or by any other.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

/// Announcements only make waiters quicker. This is how long one that missed it sleeps.
const SLOW_POLL: Duration = Duration::from_secs(2);
/// A busy board commits a thousand times a second, and a chore need not look after each.
const CHORES_REST: Duration = Duration::from_millis(25);

pub struct Changes {
    commits: watch::Receiver<()>,
    rest: Duration,
    rests_until: Instant,
}

impl Changes {
    pub(crate) fn new(commits: watch::Receiver<()>) -> Self {
        Self { commits, rest: Duration::ZERO, rests_until: Instant::now() }
    }

    /// The first commit after a lull still ends a wait at once. Those that follow closely are told together.
    pub fn for_a_chore(self) -> Self {
        Self { rest: CHORES_REST, ..self }
    }

    /// Whether a commit has come since the last look or wait.
    pub fn have_come(&mut self) -> bool {
        self.commits.borrow_and_update().has_changed()
    }

    /// Waits for a commit since the last wait, but not past `deadline` or the slow poll. Says whether one came.
    pub async fn wait_until(&mut self, deadline: Instant) -> bool {
        if self.rests_until > Instant::now() {
            sleep_until(deadline.min(self.rests_until)).await;
        }
        let came = timeout_at(deadline.min(Instant::now() + SLOW_POLL), self.commits.changed()).await.is_ok();
        if came {
            self.rests_until = Instant::now() + self.rest;
        }
        came
    }
}
