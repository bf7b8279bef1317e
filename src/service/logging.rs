//! The log of a process that keeps running. It goes to standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub fn start(verbose: bool) {
    let own = if verbose { Level::DEBUG } else { Level::INFO };
    let filter = Targets::new().with_default(Level::WARN).with_target("andon", own);
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let log = if std::io::stderr().is_terminal() { log.without_time().boxed() } else { log.boxed() };
    tracing_subscriber::registry().with(log.with_filter(filter)).init();
}
