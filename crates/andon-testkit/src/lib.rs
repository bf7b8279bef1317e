//! Stand-ins on loopback for the services that Andon talks to.
//!
//! Everything here blocks, is safe to call inside a tokio runtime, and panics when it fails.

mod recorder;
mod telegram;

use std::time::{Duration, Instant};

pub use recorder::{Answer, Received, Recorder};
pub use telegram::{Button, Call, Fault, Message, Telegram};

const PATIENCE: Duration = Duration::from_secs(60);

/// Looks until there is something to see, or gives up after a minute.
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match look() {
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(25)),
            seen => return seen,
        }
    }
}
