//! The record, on SQLite or PostgreSQL.
//!
//! [`Store::send`] is the one way in. It finds the caller from the credential and hands the request
//! to its function in `ops`, inside one transaction. Success means committed.

#[macro_use]
mod db;

mod attention;
mod auth;
pub mod backup;
mod changes;
mod deadlines;
mod desk;
pub mod disk;
mod facts;
mod flow;
mod leader;
mod migrations;
mod ops;
mod owners;
mod pool;
mod records;
mod secret;
mod sessions;
pub mod trust;
mod tx;
mod writer;

use std::future::pending;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use andon_core::authority::Credential;
use andon_core::request::{Effect, Operation, Reply, Request};
use andon_core::settings::Settings;
use andon_core::{Error, Result, Time};
pub use changes::Changes;
pub use db::Location;
pub use leader::Term;
pub use ops::mirror::{MirrorSync, Watchlist, fault_cause};
pub use pool::Clock;
pub use sessions::{SESSION_LASTS, SignedIn};
use tokio::sync::watch;
use tokio::task::JoinError;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::desk::Needs;
use crate::pool::Pool;
use crate::tx::Tx;
use crate::writer::{Work, Writer};

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    pool: Arc<Pool>,
    writer: OnceLock<Writer>,
    /// Relays other processes' commits, once anyone here waits for them.
    listener: OnceLock<Option<Box<dyn Send + Sync>>>,
    /// Most commands make one request and exit, and would spend a tenth of their time on starting threads.
    /// So on SQLite, `open` and the first request run on the caller's.
    is_fresh: AtomicBool,
}

impl Store {
    /// Opens a store that exists.
    pub async fn open(location: Location, settings: Settings) -> Result<Self> {
        Self::connect(location, settings, Clock::Database, false).await
    }

    /// Opens a store, creating it if need be, and puts the settings' people and agents on its roster.
    pub async fn init(location: Location, settings: Settings, clock: Clock) -> Result<Self> {
        let store = Self::connect(location, settings, clock, true).await?;
        store.enrol().await?;
        Ok(store)
    }

    async fn connect(location: Location, settings: Settings, clock: Clock, create: bool) -> Result<Self> {
        let is_fresh = !create && matches!(location, Location::Sqlite(_));
        let open = move || Pool::open(location, settings, clock, create);
        let pool = Arc::new(if is_fresh { open()? } else { blocking(open).await? });
        let (writer, listener) = Default::default();
        Ok(Self(Arc::new(Inner { pool, writer, listener, is_fresh: is_fresh.into() })))
    }

    /// Puts the people and agents that the settings name on the roster.
    pub async fn enrol(&self) -> Result<()> {
        self.write(ops::roster::enrol).await
    }

    /// The settings as they are now.
    pub fn settings(&self) -> Arc<Settings> {
        self.0.pool.settings()
    }

    /// Fires once new settings apply, and the people and agents that they name are on the roster.
    pub fn settings_changes(&self) -> watch::Receiver<Arc<Settings>> {
        self.0.pool.settings.subscribe()
    }

    /// Goes over to other settings, unless the roster refuses their people or agents.
    pub async fn apply_settings(&self, settings: Settings) -> Result<()> {
        let settings = Arc::new(settings);
        let new = settings.clone();
        self.write(move |tx| ops::roster::enrol(&tx.with_settings(&new))).await?;
        self.0.pool.settings.send_replace(settings);
        // A claim that waits may fit under a new limit.
        self.0.pool.changed.send_replace(());
        Ok(())
    }

    pub async fn call<O: Operation>(&self, credential: &Credential, operation: O) -> Result<O::Reply> {
        self.send(credential, operation.into_request()).await.map(O::from_reply)
    }

    /// Carries out a request. One that may wait is tried again after each commit, until it has news.
    pub async fn send(&self, credential: &Credential, request: Request) -> Result<Reply> {
        self.send_until(credential, request, pending()).await
    }

    /// The same, but `stop` ends the wait. It never cuts a try short, since that may have claimed a card.
    pub async fn send_until(
        &self,
        credential: &Credential,
        request: Request,
        stop: impl Future<Output = ()>,
    ) -> Result<Reply> {
        if request.wait().is_zero() {
            return self.attempt(credential.clone(), request).await;
        }
        let give_up = Instant::now() + request.wait();
        // Subscribe first, or a commit between the attempt and the wait would be missed.
        let (mut changes, mut stop) = (self.changes(), pin!(stop));
        loop {
            let reply = self.attempt(credential.clone(), request.clone()).await?;
            if reply.has_news() || Instant::now() >= give_up {
                return Ok(reply);
            }
            tokio::select! {
                biased;
                () = &mut stop => return Err(shutting_down()),
                _ = changes.wait_until(give_up) => {}
            }
        }
    }

    async fn attempt(&self, credential: Credential, request: Request) -> Result<Reply> {
        let writes = (request.route().effect() != Effect::Read).then(|| Needs::of(&credential, &request));
        let (seen, to_record) = std::sync::mpsc::channel();
        let work = move |tx: &Tx| {
            let identity = auth::identify(tx, &credential, request.route())?;
            identity.token_to_stamp.map(|token| seen.send(token));
            ops::handle(&tx.acting(identity.caller.name()), &identity.caller, request)
        };
        let reply = match (writes, self.0.is_fresh.swap(false, Ordering::Relaxed)) {
            (None, true) => self.0.pool.read(work),
            (None, false) => self.read(work).await,
            (Some(needs), true) => writer::alone(self.0.pool.clone(), needs, work).await,
            (Some(needs), false) => self.writer().submit(needs, work).await,
        };
        // Apart from the request, so that reads and refusals count as seen too.
        if let Ok(token) = to_record.try_recv()
            && let Err(error) = self.write(move |tx| auth::stamp(tx, token)).await
        {
            tracing::warn!("can't record that a token was seen: {error}");
        }
        reply
    }

    /// Fails unless the credential is good.
    pub async fn authenticate(
        &self,
        credential: Credential,
        route: andon_core::request::Route,
    ) -> Result<()> {
        self.read(move |tx| auth::identify(tx, &credential, route).map(drop)).await
    }

    pub async fn now(&self) -> Result<Time> {
        self.read(|tx| Ok(tx.now)).await
    }

    /// Subscribes to commits by this process and by any other.
    pub fn changes(&self) -> Changes {
        let pool = &self.0.pool;
        self.0.listener.get_or_init(|| {
            let changed = pool.changed.clone();
            let listener = pool.location.listen(move || changed.send_replace(()));
            listener
                .inspect_err(|error| tracing::warn!("{error}; other processes' writes will be seen late"))
                .ok()
        });
        Changes::new(pool.changed.subscribe())
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pool = self.0.pool.clone();
        // On a task of its own, so that a caller that is busy with something else keeps no other from its turn.
        let read = tokio::spawn(async move {
            let turn = pool.readers.clone().acquire_owned().await;
            // The query goes on if its caller leaves, and so must the turn.
            blocking(move || (pool.read(work), turn).0).await
        });
        joined(AbortOnDropHandle::new(read).await)
    }

    async fn write<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T> {
        self.writer().submit(Needs::default(), work).await
    }

    fn writer(&self) -> &Writer {
        // A service writes as it starts, and its first request may be hours away.
        self.0.is_fresh.store(false, Ordering::Relaxed);
        self.0.writer.get_or_init(|| Writer::start(self.0.pool.clone()))
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    joined(tokio::task::spawn_blocking(work).await)
}

fn joined<T>(task: Result<Result<T>, JoinError>) -> Result<T> {
    task.map_err(|error| match error.is_cancelled() {
        true => shutting_down(),
        false => Error::internal(error.to_string()),
    })?
}

fn shutting_down() -> Error {
    Error::unavailable("the server is shutting down").hint("Try again.")
}
