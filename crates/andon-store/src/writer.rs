//! The one thread that writes. It runs every waiting request so that it can be undone alone,
//! commits them together, and only then answers: one sync of the disk serves them all.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use andon_core::{Error, Result};
use tokio::sync::oneshot;

use crate::db::Db;
use crate::pool::Pool;
use crate::tx::{Effects, Tx};

const LARGEST_BATCH: usize = 128;

type Queue = mpsc::Sender<Box<dyn Job>>;

pub(crate) struct Writer {
    /// Only empty while being dropped.
    running: Option<(Queue, JoinHandle<()>)>,
}

impl Writer {
    pub fn start(pool: Arc<Pool>) -> Self {
        let (queue, waiting) = mpsc::channel::<Box<dyn Job>>();
        let thread = std::thread::spawn(move || {
            let mut db = None;
            while let Ok(first) = waiting.recv() {
                let mut batch: Vec<_> =
                    [first].into_iter().chain(waiting.try_iter().take(LARGEST_BATCH - 1)).collect();
                // After a failure the connection is dropped, which rolls back whatever is left.
                let committed = commit(&pool, db.take(), &mut batch).map(|used| db = Some(used));
                batch.into_iter().for_each(|job| job.answer(committed.clone()));
            }
        });
        Self { running: Some((queue, thread)) }
    }

    pub async fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        if let Some((queue, _)) = &self.running {
            let _ = queue.send(Box::new(Pending { work: Some(work), result: None, reply }));
        }
        replied.await.map_err(|_| Error::internal("the store's writer has stopped"))?
    }
}

impl Drop for Writer {
    /// Waits for the connection to close, which is when SQLite folds its log into the store.
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.running.take() {
            drop(queue);
            let _ = thread.join();
        }
    }
}

fn commit(pool: &Pool, db: Option<Db>, batch: &mut [Box<dyn Job>]) -> Result<Db> {
    let (mut db, mut now) = pool.begin(db, true)?;
    let (settings, mut announce) = (pool.settings(), false);
    for (index, job) in batch.iter_mut().enumerate() {
        // A savepoint copies each page that is changed. The first request can do without, and a
        // large one is nearly always alone.
        let (effects, is_first) = (Effects::default(), index == 0);
        let keep = || if is_first { db.flush() } else { db.execute("RELEASE request", &[]).map(drop) };
        if !is_first {
            db.defer("SAVEPOINT request", &[])?;
        }
        if let Err(refusal) = job.run(&Tx::new(&db, now, &settings, &effects)).and_then(|()| keep()) {
            job.refuse(refusal.clone());
            // SQLite rolls everything back by itself on some errors, such as a full disk.
            db.undo(if is_first { "ROLLBACK" } else { "ROLLBACK TO request" }).map_err(|_| refusal)?;
            if is_first {
                (db, now) = pool.begin(Some(db), true)?;
            } else {
                db.execute("RELEASE request", &[])?;
            }
            Tx::new(&db, now, &settings, &effects).after_refusal()?;
        }
        announce |= effects.announce.get();
    }
    db.commit(announce)?;
    if announce {
        pool.changed.send_replace(());
    }
    Ok(db)
}

trait Job: Send {
    fn run(&mut self, tx: &Tx) -> Result<()>;
    fn refuse(&mut self, refusal: Error);
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Pending<F, T> {
    work: Option<F>,
    result: Option<Result<T>>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: FnOnce(&Tx) -> Result<T> + Send, T: Send> Job for Pending<F, T> {
    fn run(&mut self, tx: &Tx) -> Result<()> {
        // A claim made for a caller who has hung up would hold its card until the lease ran out.
        let Some(work) = self.work.take().filter(|_| !self.reply.is_closed()) else {
            return Ok(());
        };
        let result = catch_unwind(AssertUnwindSafe(|| work(tx)));
        let result = result
            .unwrap_or_else(|_| Err(Error::internal("the request hit a bug in Andon, and changed nothing")));
        result.map(|reply| self.result = Some(Ok(reply)))
    }

    fn refuse(&mut self, refusal: Error) {
        self.result = Some(Err(refusal));
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        if let Some(result) = committed.err().map(Err).or(self.result) {
            let _ = self.reply.send(result);
        }
    }
}
