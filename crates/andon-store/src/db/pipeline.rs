//! A blocking connection to PostgreSQL that can send several statements in one round trip.

use std::sync::Arc;
use std::time::Duration;

use andon_core::Result;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join};
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Error, Statement};

use super::{Value, Values};

/// Bounds the memory that waiting statements hold.
const MOST_DEFERRED: usize = 128;
const SENT_TOGETHER: usize = 8;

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
    client: Arc<Client>,
    /// Moves the bytes, for as long as it is polled.
    connection: BoxFuture<'static, Result<(), Error>>,
    runtime: Runtime,
    /// The replies to come, in the order that their statements were handed to the driver.
    deferred: Vec<BoxFuture<'static, Result<u64, Error>>>,
}

impl Pipeline {
    pub fn open<C: Future<Output = Result<(), Error>> + Send + 'static>(
        runtime: Runtime,
        connecting: impl Future<Output = Result<(Client, C), Fault>>,
    ) -> Result<Self, Fault> {
        let (client, connection) = runtime.block_on(connecting)?;
        let (client, connection) = (Arc::new(client), connection.fuse().boxed());
        Ok(Self { patience: PATIENCE, is_silent: false, client, connection, runtime, deferred: Vec::new() })
    }

    /// Queues a statement. Its reply is left for the next exchange, unless enough are waiting to make one.
    pub fn defer(&mut self, statement: Statement, params: &[Value]) -> Result<(), Fault> {
        let client = self.client.clone();
        let params: Values = params.iter().cloned().map(Value::into_owned).collect();
        let mut reply = async move { client.execute(&statement, &borrowed(&params)).await }.boxed();
        // The first poll hands it to the driver.
        if (&mut reply).now_or_never().transpose()?.is_none() {
            self.deferred.push(reply);
        }
        if self.deferred.len().is_multiple_of(SENT_TOGETHER) {
            // The server starts on these while this side does other work. A fault shows at the next exchange.
            let _inside = self.runtime.enter();
            (&mut self.connection).now_or_never();
        }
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
        let earlier = async {
            let mut first_fault = None;
            for reply in std::mem::take(&mut self.deferred) {
                first_fault = first_fault.or(reply.await.err());
            }
            first_fault
        };
        let result = self.runtime.block_on(within(self.patience, async {
            tokio::select! {
                biased;
                (earlier, last) = join(earlier, last(&self.client)) => earlier.map_or(last, Err),
                Err(cut) = &mut self.connection => Err(cut),
            }
        }));
        self.is_silent = matches!(result, Err(Fault::Silence));
        result
    }

    /// Says goodbye, so that the server logs no fault.
    pub fn close(self) {
        let Self { client, connection, runtime, is_silent, deferred, .. } = self;
        if !is_silent && !client.is_closed() {
            drop((client, deferred));
            let _ = runtime.block_on(within(Duration::from_secs(1), connection));
        }
    }
}

pub(super) fn borrowed<'a>(params: &'a [Value]) -> Vec<&'a (dyn ToSql + Sync)> {
    params.iter().map(|value| value as _).collect()
}
