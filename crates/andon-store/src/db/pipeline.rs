//! A blocking connection to PostgreSQL that can send several statements in one round trip.

use std::time::Duration;

use andon_core::Result;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join, join_all};
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Error, Statement};

use super::{Row, Value};

/// `join_all` starts this many in their order, and the driver sends them in the order that they start.
const MOST_DEFERRED: usize = 24;

/// How long a statement may go unanswered. TCP notices a dead host sooner, but not a frozen one or
/// a proxy that passes nothing on.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

pub(super) enum Fault {
    Driver(Error),
    Silence,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Driver(error)
    }
}

/// Needs a runtime only once it is polled.
pub(super) async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Fault> {
    Ok(timeout(patience, work).await.map_err(|_| Fault::Silence)??)
}

pub(super) struct Pipeline {
    pub patience: Duration,
    is_silent: bool,
    client: Client,
    /// Moves the bytes, for as long as it is polled.
    connection: BoxFuture<'static, Result<(), Error>>,
    runtime: Runtime,
    deferred: Vec<(Statement, Row)>,
}

impl Pipeline {
    pub fn open<C: Future<Output = Result<(), Error>> + Send + 'static>(
        runtime: Runtime,
        connecting: impl Future<Output = Result<(Client, C), Fault>>,
    ) -> Result<Self, Fault> {
        let (client, connection) = runtime.block_on(connecting)?;
        let connection = connection.fuse().boxed();
        Ok(Self { patience: PATIENCE, is_silent: false, client, connection, runtime, deferred: Vec::new() })
    }

    /// Keeps a statement back for the next exchange, unless enough are waiting to make one.
    pub fn defer(&mut self, statement: Statement, params: &[Value]) -> Result<(), Fault> {
        self.deferred.push((statement, params.to_vec()));
        if self.deferred.len() < MOST_DEFERRED { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<(), Fault> {
        self.exchange(async |_| Ok(()))
    }

    /// Sends what was deferred and then `last`, and waits for it all. The first error is the one given.
    pub fn exchange<T>(&mut self, last: impl AsyncFnOnce(&Client) -> Result<T, Error>) -> Result<T, Fault> {
        if self.is_silent {
            return Err(Fault::Silence);
        }
        let (client, deferred) = (&self.client, std::mem::take(&mut self.deferred));
        let earlier =
            deferred.iter().map(async |(statement, row)| client.execute(statement, &borrowed(row)).await);
        let result = self.runtime.block_on(within(self.patience, async {
            tokio::select! {
                biased;
                (earlier, last) = join(join_all(earlier), last(client)) => {
                    earlier.into_iter().find_map(Result::err).map_or(last, Err)
                }
                Err(cut) = &mut self.connection => Err(cut),
            }
        }));
        self.is_silent = matches!(result, Err(Fault::Silence));
        result
    }

    /// Says goodbye, so that the server logs no fault.
    pub fn close(self) {
        let Self { client, connection, runtime, is_silent, .. } = self;
        if !is_silent && !client.is_closed() {
            drop(client);
            let _ = runtime.block_on(within(Duration::from_secs(1), connection));
        }
    }
}

pub(super) fn borrowed(params: &[Value]) -> Vec<&(dyn ToSql + Sync)> {
    params.iter().map(|value| value as _).collect()
}
