//! The log of a process that keeps running. It goes to standard error.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

use crate::home::variable;

const REPEAT_AFTER: Duration = Duration::from_secs(60);

#[derive(Args, Clone)]
pub struct Logging {
    /// Log more
    #[arg(long, short)]
    verbose: bool,
    /// The form of the log
    #[arg(long, value_name = "FORMAT", env = "ANDON_LOG_FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn start(&self) {
        let own = if self.verbose { Level::DEBUG } else { Level::INFO };
        let filter = Targets::new().with_default(Level::WARN).with_target("andon", own);
        // A log on a full disk must not end the process.
        let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
        let log = match self.log_format {
            Format::Json => log.json().flatten_event(true).boxed(),
            Format::Text if std::io::stderr().is_terminal() => log.with_target(false).without_time().boxed(),
            Format::Text => log.with_target(false).boxed(),
        };
        tracing_subscriber::registry().with(log).with(filter).with(Repeats::default()).init();
    }
}

/// Whether systemd has connected standard output to its journal. The variable alone may be inherited.
pub fn prints_to_the_journal() -> bool {
    let output = rustix::fs::fstat(std::io::stdout());
    output.is_ok_and(|file| variable(&["JOURNAL_STREAM"]) == Some(format!("{}:{}", file.st_dev, file.st_ino)))
}

/// Drops a warning that was just given, so that a lasting fault costs a line a minute.
#[derive(Default)]
struct Repeats(Mutex<HashMap<u64, Instant>>);

impl<S: Subscriber> Layer<S> for Repeats {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        if *event.metadata().level() > Level::WARN {
            return true;
        }
        let mut words = DefaultHasher::new();
        event.record(&mut |_: &Field, value: &dyn std::fmt::Debug| format!("{value:?}").hash(&mut words));
        let mut given = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        given.retain(|_, at| at.elapsed() < REPEAT_AFTER);
        let before = given.len();
        given.entry(words.finish()).or_insert_with(Instant::now);
        given.len() > before
    }
}
