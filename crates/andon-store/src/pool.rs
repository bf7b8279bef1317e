//! The connections to one store, and read transactions on them.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use andon_core::settings::Settings;
use andon_core::{Result, Time};
use tokio::sync::{Semaphore, watch};

use crate::db::{Db, Location};
use crate::migrations;
use crate::tx::{Effects, Tx};

const READERS: usize = 4;

/// Where the time comes from.
#[derive(Clone)]
pub enum Clock {
    /// The database's own, so that every host agrees on when a lease ends.
    Database,
    /// Milliseconds that a test moves on.
    Simulated(Arc<AtomicI64>),
}

pub(crate) struct Pool {
    pub location: Location,
    pub settings: watch::Sender<Arc<Settings>>,
    pub readers: Arc<Semaphore>,
    pub changed: watch::Sender<()>,
    clock: Clock,
    idle: Mutex<Vec<Db>>,
}

impl Pool {
    pub fn open(location: Location, settings: Settings, clock: Clock, create: bool) -> Result<Self> {
        location.check_place()?;
        let db = location.connect(create)?;
        migrations::apply(&db, &location, migrations::MIGRATIONS, settings.backups.home.as_deref(), create)?;
        let (readers, changed) = (Semaphore::new(READERS).into(), watch::Sender::new(()));
        let settings = watch::Sender::new(Arc::new(settings));
        Ok(Self { location, settings, readers, changed, clock, idle: Mutex::new(vec![db]) })
    }

    /// Starts a transaction on the given connection or an idle one. If that one has died, as they
    /// all do when PostgreSQL restarts, a new one takes its place.
    pub fn begin(&self, db: Option<Db>, write: bool) -> Result<(Db, Time)> {
        let start = |db: Db| db.begin(write).map(|now| (db, now));
        let (db, now) = match db.or_else(|| self.idle().pop()).map(start) {
            Some(Ok(started)) => started,
            died => {
                // The other idle ones are no better, and each might take seconds to show it.
                drop(died.map(|_| std::mem::take(&mut *self.idle())));
                start(self.location.connect(false)?)?
            }
        };
        Ok((db, self.simulated().unwrap_or(now)))
    }

    /// The time, later in a transaction.
    pub fn now(&self, db: &Db) -> Result<Time> {
        db.now().map(|now| self.simulated().unwrap_or(now))
    }

    fn simulated(&self) -> Option<Time> {
        match &self.clock {
            Clock::Database => None,
            Clock::Simulated(time) => Some(Time(time.load(Ordering::SeqCst))),
        }
    }

    pub fn read<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let (db, now) = self.begin(None, false)?;
        let result = work(&Tx::new(&db, now, &self.settings(), &Effects::default()));
        if db.batch("ROLLBACK").is_ok() {
            self.put_back(db);
        }
        result
    }

    pub fn put_back(&self, db: Db) {
        self.idle().push(db);
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Db>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
