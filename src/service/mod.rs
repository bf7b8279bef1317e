//! What the commands that keep running share.

pub mod listen;
pub mod logging;
pub mod settings;

use std::time::Duration;

use andon_core::error::Attempt;
use andon_core::{ErrorKind, Result};
use andon_lanes::Shutdown;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// The tasks of one process. When one ends, the others wind down too.
pub struct Parts {
    stop: CancellationToken,
    tasks: JoinSet<Result<()>>,
}

impl Parts {
    pub fn new(stop: CancellationToken) -> Self {
        Self { stop, tasks: JoinSet::new() }
    }

    /// Starts a part that watches the stop token, and is waited for while it winds down.
    pub fn add(&mut self, part: impl Future<Output = Result<()>> + Send + 'static) {
        let stop_the_rest = self.stop.clone().drop_guard();
        self.tasks.spawn(async move {
            let _stop_the_rest = stop_the_rest;
            part.await
        });
    }

    /// Starts an endless part, which is dropped at the stop.
    pub fn add_chore(&mut self, chore: impl Future<Output = ()> + Send + 'static) {
        let chore = self.stop.clone().run_until_cancelled_owned(chore);
        self.add(async move {
            chore.await;
            Ok(())
        });
    }

    /// Waits for them all, and gives the first failure.
    pub async fn finish(mut self) -> Result<()> {
        let mut result = Ok(());
        while let Some(ended) = self.tasks.join_next().await {
            result = result.and(ended.trying("keep serving").flatten());
        }
        result
    }
}

/// For what would be lost if it came while the database is away.
pub async fn until_reachable<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    loop {
        match attempt().await {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                tracing::warn!("waiting for the store: {error}")
            }
            result => return result,
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A label for people. Nothing ever judges a process by it.
pub fn process_name() -> String {
    format!("{}:{}", host_name(), std::process::id())
}

/// A first SIGTERM drains. A second one, or Ctrl-C, stops at once.
pub fn shutdown_on_signal() -> Result<Shutdown> {
    let catch = |kind| signal(kind).trying("catch signals");
    let (mut interrupt, mut terminate) = (catch(SignalKind::interrupt())?, catch(SignalKind::terminate())?);
    let shutdown = Shutdown::default();
    let Shutdown { drain, stop } = shutdown.clone();
    tokio::spawn(async move {
        let twice = async {
            terminate.recv().await;
            drain.cancel();
            terminate.recv().await
        };
        tokio::select! { _ = twice => {}, _ = interrupt.recv() => {} }
        stop.cancel();
    });
    Ok(shutdown)
}
