//! What the chores of one term share.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use andon_core::{ErrorKind, Period, Result};
use andon_store::{Store, Term};
use tokio::time::{Instant, sleep};

use crate::channels::Failure;
use crate::channels::telegram::Bot;

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

pub(crate) struct Office {
    pub store: Store,
    pub term: Term,
    pub bot: Option<Bot>,
    /// Held during a pass, so that the courier gets all that it queues as one bundle.
    pub passing: tokio::sync::Mutex<()>,
    paused_until: Mutex<Instant>,
}

impl Office {
    pub fn new(store: Store, term: Term, bot: Option<Bot>) -> Self {
        Self { store, term, bot, passing: Default::default(), paused_until: Mutex::new(Instant::now()) }
    }

    /// Makes a call to Telegram, unless it has asked any chore for a pause.
    pub async fn telegram<'a, T, F>(&'a self, call: impl FnOnce(&'a Bot) -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let paused_until = || self.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
        let left = paused_until().saturating_duration_since(Instant::now());
        if !left.is_zero() {
            return Err(Failure::RetryAfter(Period(left.as_millis() as i64 + 1)));
        }
        let bot = self.bot.as_ref().ok_or_else(|| Failure::Dead("TELEGRAM_BOT_TOKEN is not set".into()))?;
        let result = call(bot).await;
        if let Err(Failure::RetryAfter(pause)) = &result {
            *paused_until() = Instant::now() + Duration::from(*pause);
        }
        result
    }
}

/// Logs a chore's trouble with the store and pauses, so that trying again does not spin.
pub(crate) async fn shrug(chore: &str, result: Result<()>) {
    if let Err(error) = result {
        // Being deposed is the coordinator's own news.
        if error.kind != ErrorKind::Conflict {
            tracing::warn!("can't {chore}: {error}");
        }
        sleep(PAUSE_AFTER_ERROR).await;
    }
}

/// The pause after so many failures in a row.
pub(crate) fn backoff(failures: i64) -> Period {
    Period::seconds(1 << failures.clamp(0, 5))
}
