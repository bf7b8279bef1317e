//! A blocking connection to PostgreSQL that can send several statements in one round trip.

use andon_core::Result;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join, join_all};
use postgres::types::ToSql;
use tokio::runtime::Runtime;
use tokio_postgres::{Client, Error, Statement};

use super::{Row, Value};

/// `join_all` starts this many in their order, and the driver sends them in the order that they start.
const MOST_DEFERRED: usize = 24;

pub(super) struct Pipeline {
    client: Client,
    /// Moves the bytes, for as long as it is polled.
    connection: BoxFuture<'static, Result<(), Error>>,
    runtime: Runtime,
    deferred: Vec<(Statement, Row)>,
}

impl Pipeline {
    pub fn open<C: Future<Output = Result<(), Error>> + Send + 'static>(
        runtime: Runtime,
        connecting: impl Future<Output = Result<(Client, C), Error>>,
    ) -> Result<Self, Error> {
        let (client, connection) = runtime.block_on(connecting)?;
        Ok(Self { client, connection: connection.fuse().boxed(), runtime, deferred: Vec::new() })
    }

    /// Keeps a statement back for the next exchange, unless enough are waiting to make one.
    pub fn defer(&mut self, statement: Statement, params: &[Value]) -> Result<(), Error> {
        self.deferred.push((statement, params.to_vec()));
        if self.deferred.len() < MOST_DEFERRED { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        self.exchange(async |_| Ok(()))
    }

    /// Sends what was deferred and then `last`, and waits for it all. The first error is the one given.
    pub fn exchange<T>(&mut self, last: impl AsyncFnOnce(&Client) -> Result<T, Error>) -> Result<T, Error> {
        let (client, deferred) = (&self.client, std::mem::take(&mut self.deferred));
        let earlier =
            deferred.iter().map(async |(statement, row)| client.execute(statement, &borrowed(row)).await);
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                (earlier, last) = join(join_all(earlier), last(client)) => {
                    earlier.into_iter().find_map(Result::err).map_or(last, Err)
                }
                Err(cut) = &mut self.connection => Err(cut),
            }
        })
    }

    /// Says goodbye, so that the server logs no fault.
    pub fn close(self) {
        let Self { client, connection, runtime, .. } = self;
        if !client.is_closed() {
            drop(client);
            let _ = runtime.block_on(connection);
        }
    }
}

pub(super) fn borrowed(params: &[Value]) -> Vec<&(dyn ToSql + Sync)> {
    params.iter().map(|value| value as _).collect()
}
