//! The one thread that writes. It runs every waiting request so that it can be undone alone,
//! commits them together, and only then answers: one sync of the disk serves them all.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use andon_core::{Error, Result};
use tokio::sync::oneshot;

use crate::db::Db;
use crate::pool::Pool;
use crate::tx::{Effects, Tx};

const LARGEST_BATCH: usize = 128;
/// A batch starts no more requests after this long. On a slow host it would otherwise outlast its
/// callers' patience, and keep the write lock until the coordinator's lease had lapsed.
const LONGEST_BATCH: Duration = Duration::from_millis(250);

type Queue = mpsc::Sender<Box<dyn Job>>;

pub(crate) struct Writer {
    /// Only empty while being dropped.
    running: Option<(Queue, JoinHandle<()>)>,
}

impl Writer {
    pub fn start(pool: Arc<Pool>) -> Self {
        let (queue, waiting) = mpsc::channel::<Box<dyn Job>>();
        let thread = std::thread::spawn(move || {
            let (mut db, mut batch) = (None, Vec::new());
            while !batch.is_empty() || waiting.recv().map(|first| batch.push(first)).is_ok() {
                // Gathered before the transaction begins, so that its time is later than every request.
                batch.extend(waiting.try_iter().take(LARGEST_BATCH - batch.len()));
                // After a failure the connection is dropped, which rolls back whatever is left.
                let mut count = batch.len();
                let committed =
                    commit(&pool, db.take(), &mut batch).map(|(used, ran)| (db, count) = (Some(used), ran));
                batch.drain(..count).for_each(|job| job.answer(committed.clone()));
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

/// Gives the connection back, with how many of the requests it has run.
fn commit(pool: &Pool, db: Option<Db>, batch: &mut [Box<dyn Job>]) -> Result<(Db, usize)> {
    let (mut db, mut now) = pool.begin(db, true)?;
    let (settings, mut announce) = (pool.settings(), false);
    let (began, mut ran) = (Instant::now(), 0);
    for job in batch {
        // A savepoint copies each page that is changed. The first request can do without, and a
        // large one is nearly always alone.
        let (effects, is_first) = (Effects::default(), ran == 0);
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
        ran += 1;
        if began.elapsed() >= LONGEST_BATCH {
            break;
        }
    }
    db.commit(announce)?;
    if announce {
        pool.changed.send_replace(());
    }
    Ok((db, ran))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Clock, Location};

    #[tokio::test]
    async fn a_batch_that_has_taken_long_is_committed_before_the_next_request() {
        let home = tempfile::tempdir().unwrap();
        let location = Location::Sqlite(home.path().join("andon.db"));
        let pool = Arc::new(Pool::open(location, Default::default(), Clock::Database, true).unwrap());
        let writer = Writer::start(pool.clone());
        // While this holds the writer, the other two gather into one batch.
        let (go, gathered) = mpsc::channel();
        let (held, is_held) = oneshot::channel();
        let hold = writer.submit(move |_| Ok((held.send(()), gathered.recv())));
        let slow = writer.submit(|tx| {
            std::thread::sleep(LONGEST_BATCH);
            tx.execute("UPDATE leader SET term = 7", &[])
        });
        let next =
            writer.submit(move |_| pool.read(|other| other.value::<i64>("SELECT term FROM leader", &[])));
        let both = async {
            is_held.await.unwrap();
            tokio::join!(biased; slow, next, async { go.send(()).unwrap() }).1
        };
        assert_eq!(tokio::join!(hold, both).1.unwrap(), Some(7));
    }
}
