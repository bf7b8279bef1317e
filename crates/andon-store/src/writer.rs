//! The one thread that writes. It runs every waiting request in one transaction, commits them
//! together, and only then answers: one sync of the disk serves them all.
//!
//! Nearly every refusal comes before the request has written anything. One that comes later spoils
//! the transaction, and its requests run again in smaller ones, until the refused one is alone.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use andon_core::settings::Settings;
use andon_core::{Error, ErrorKind, Result, Time};
use tokio::sync::oneshot;

use crate::db::Db;
use crate::desk::{self, Needs};
use crate::pool::Pool;
use crate::tx::{Effects, Tx};

const LARGEST_BATCH: usize = 128;
/// A batch starts no more requests after this long. On a slow host it would otherwise outlast its
/// callers' patience, and keep the write lock until the coordinator's lease had lapsed.
const LONGEST_BATCH: Duration = Duration::from_millis(250);

/// A request's work. It is cloned for each try, so it must change nothing but the store.
pub(crate) trait Work<T>: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static {}

impl<T, F: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static> Work<T> for F {}

pub(crate) struct Writer {
    /// Only empty while being dropped.
    running: Option<(mpsc::Sender<Entry>, JoinHandle<()>)>,
}

impl Writer {
    pub fn start(pool: Arc<Pool>) -> Self {
        let (queue, arrivals) = mpsc::channel();
        let mut clerk = Clerk::new(pool, arrivals);
        let thread = std::thread::spawn(move || {
            while !clerk.waiting.is_empty()
                || clerk.arrivals.recv().map(|one| clerk.waiting.push_back(one)).is_ok()
            {
                clerk.settle(LARGEST_BATCH);
            }
        });
        Self { running: Some((queue, thread)) }
    }

    pub async fn submit<T: Send + 'static>(&self, needs: Needs, work: impl Work<T>) -> Result<T> {
        let (entry, reply) = Entry::new(needs, work);
        if let Some((queue, _)) = &self.running {
            let _ = queue.send(entry);
        }
        reply.await
    }
}

/// Commits one request on the caller's own thread.
pub(crate) async fn alone<T: Send + 'static>(pool: Arc<Pool>, needs: Needs, work: impl Work<T>) -> Result<T> {
    let (entry, reply) = Entry::new(needs, work);
    {
        let mut clerk = Clerk::new(pool.clone(), mpsc::channel().1);
        clerk.waiting.push_back(entry);
        clerk.settle(1);
        clerk.db.into_iter().for_each(|db| pool.put_back(db));
    }
    reply.await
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

/// The writing thread's side of the queue.
struct Clerk {
    pool: Arc<Pool>,
    /// After a failure the connection is dropped, which rolls back whatever is left.
    db: Option<Db>,
    arrivals: mpsc::Receiver<Entry>,
    waiting: VecDeque<Entry>,
}

/// How far a transaction got.
enum Outcome {
    Committed(usize),
    /// One of so many requests failed in a way that only a rollback undoes.
    Spoiled(usize, Error),
}

impl Clerk {
    fn new(pool: Arc<Pool>, arrivals: mpsc::Receiver<Entry>) -> Self {
        Self { pool, db: None, arrivals, waiting: VecDeque::new() }
    }

    /// Answers up to `most` of the first requests.
    fn settle(&mut self, most: usize) {
        match self.transact(most) {
            Ok(Outcome::Committed(count)) => self.waiting.drain(..count).for_each(Entry::answer),
            // The refusal stands. What is left to commit are the events that outlast it.
            Ok(Outcome::Spoiled(1, refusal)) if self.waiting[0].refusal.is_none() => {
                self.waiting[0].refusal = Some(refusal);
                self.settle(1);
            }
            Ok(Outcome::Spoiled(1, error)) => self.fail(1, &error),
            // The database's own error may be that of a write that an earlier request deferred.
            Ok(Outcome::Spoiled(count, error))
                if matches!(error.kind, ErrorKind::Internal | ErrorKind::Unavailable) =>
            {
                self.settle(count / 2)
            }
            Ok(Outcome::Spoiled(count, _)) => self.settle(count - 1),
            Err(error) => self.fail(most, &error),
        }
    }

    fn fail(&mut self, most: usize, error: &Error) {
        let failed = self.waiting.drain(..most.min(self.waiting.len()));
        failed.for_each(|entry| entry.job.answer(Some(error.clone())));
    }

    fn transact(&mut self, most: usize) -> Result<Outcome> {
        // Gathered before the transaction begins, so that its time is later than every request.
        self.gather(most);
        let (db, now) = self.pool.begin(self.db.take(), true)?;
        let mut ran = 0;
        let outcome = match self.run(&db, now, most, &mut ran).and_then(|()| db.flush()) {
            Ok(()) => {
                let announce = self.waiting.range(..ran).any(|entry| entry.effects.announce.get());
                db.commit(announce)?;
                if announce {
                    self.pool.changed.send_replace(());
                }
                Outcome::Committed(ran)
            }
            Err(error) if ran == 0 => return Err(error),
            // This fails if the connection is lost, or if SQLite has rolled back by itself, as on a full disk.
            Err(error) if db.undo("ROLLBACK").is_ok() => Outcome::Spoiled(ran, error),
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            // One request's refusal is no answer for the others, so they go on with a new connection.
            Err(error) => return Ok(Outcome::Spoiled(ran, error)),
        };
        self.db = Some(db);
        Ok(outcome)
    }

    /// How many requests are at hand, up to `most`.
    fn gather(&mut self, most: usize) -> usize {
        self.waiting.extend(self.arrivals.try_iter().take(most.saturating_sub(self.waiting.len())));
        self.waiting.len().min(most)
    }

    /// Runs the requests at hand, and then those that have come meanwhile. `ran` counts the ones begun.
    fn run(&mut self, db: &Db, mut now: Time, most: usize, ran: &mut usize) -> Result<()> {
        let (began, mut at_hand) = (Instant::now(), self.waiting.len().min(most));
        loop {
            // Like the time, these are no older than any of the requests.
            let settings = self.pool.settings();
            match desk::prepare(db, self.waiting.range(*ran..at_hand).map(|entry| &entry.needs)) {
                // It is left for the request that needs the row.
                Err(error) if error.kind == ErrorKind::Damaged => {}
                prepared => prepared?,
            }
            for entry in self.waiting.range_mut(*ran..at_hand) {
                *ran += 1;
                entry.run(db, now, &settings)?;
                if began.elapsed() >= LONGEST_BATCH {
                    return Ok(());
                }
            }
            at_hand = self.gather(most);
            if at_hand == *ran {
                return Ok(());
            }
            now = self.pool.now(db)?;
        }
    }
}

struct Entry {
    job: Box<dyn Job>,
    needs: Needs,
    effects: Effects,
    /// Set once the request has spoiled a transaction of its own. It is not run again.
    refusal: Option<Error>,
}

impl Entry {
    fn new<T: Send + 'static>(needs: Needs, work: impl Work<T>) -> (Self, impl Future<Output = Result<T>>) {
        let (reply, replied) = oneshot::channel();
        let job = Box::new(Pending { work, result: None, reply });
        let reply = async { replied.await.map_err(|_| Error::internal("the store's writer has stopped"))? };
        (Self { job, needs, effects: Effects::default(), refusal: None }, reply)
    }

    /// Fails if the transaction is spoiled.
    fn run(&mut self, db: &Db, now: Time, settings: &Settings) -> Result<()> {
        if self.refusal.is_none() {
            self.effects = Effects::default();
            db.take_is_dirty();
            match self.job.run(&Tx::new(db, now, settings, &self.effects)) {
                Err(_) if !db.take_is_dirty() => {}
                result => return result,
            }
        }
        Tx::new(db, now, settings, &self.effects).after_refusal()
    }

    fn answer(self) {
        self.job.answer(self.refusal);
    }
}

trait Job: Send {
    fn run(&mut self, tx: &Tx) -> Result<()>;
    /// Gives the caller the failure, or else the result of the last run.
    fn answer(self: Box<Self>, failure: Option<Error>);
}

struct Pending<F, T> {
    work: F,
    result: Option<Result<T>>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: Work<T>, T: Send> Job for Pending<F, T> {
    fn run(&mut self, tx: &Tx) -> Result<()> {
        // A claim made for a caller who has hung up would hold its card until the lease ran out.
        if self.reply.is_closed() {
            return Ok(());
        }
        let result = catch_unwind(AssertUnwindSafe(|| self.work.clone()(tx)))
            .unwrap_or_else(|_| Err(Error::internal("the request hit a bug in Andon, and changed nothing")));
        self.result.insert(result).as_ref().map(drop).map_err(Error::clone)
    }

    fn answer(self: Box<Self>, failure: Option<Error>) {
        if let Some(result) = failure.map(Err).or(self.result) {
            let _ = self.reply.send(result);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use tempfile::TempDir;

    use super::*;
    use crate::{Clock, Location};

    fn start() -> (TempDir, Arc<Pool>, Writer) {
        let home = tempfile::tempdir().unwrap();
        let location = Location::Sqlite(home.path().join("andon.db"));
        let pool = Arc::new(Pool::open(location, Default::default(), Clock::Database, true).unwrap());
        (home, pool.clone(), Writer::start(pool))
    }

    #[tokio::test]
    async fn a_batch_that_has_taken_long_is_committed_before_the_next_request() {
        let (_home, pool, writer) = start();
        let slow = writer.submit(Needs::default(), |tx| {
            std::thread::sleep(LONGEST_BATCH);
            tx.execute("UPDATE leader SET term = 7", &[])
        });
        let next = writer.submit(Needs::default(), move |_| {
            pool.read(|other| other.value::<i64>("SELECT term FROM leader", &[]))
        });
        assert_eq!(tokio::join!(biased; slow, next).1.unwrap(), Some(7));
    }

    #[tokio::test]
    async fn a_refusal_is_given_to_nobody_else_when_the_rollback_fails() {
        let (_home, pool, writer) = start();
        let all_sent = Arc::new(Barrier::new(2));
        let until_all_sent = all_sent.clone();
        let has_waited = Arc::new(std::sync::Once::new());
        let hold_up = writer.submit(Needs::default(), move |_| {
            has_waited.call_once(|| _ = until_all_sent.wait());
            Ok(())
        });
        let count =
            || writer.submit(Needs::default(), |tx| tx.execute("UPDATE leader SET term = term + 1", &[]));
        let refused = writer.submit(Needs::default(), |tx| {
            tx.batch("ROLLBACK").and(Err::<(), _>(Error::conflict("not now")))
        });
        let (_, before, refused, after, _) =
            tokio::join!(biased; hold_up, count(), refused, count(), async { all_sent.wait() });
        assert_eq!((before, refused, after), (Ok(1), Err(Error::conflict("not now")), Ok(1)));
        assert_eq!(pool.read(|tx| tx.value("SELECT term FROM leader", &[])), Ok(Some(2_i64)));
    }

    #[tokio::test]
    async fn a_request_that_joins_a_batch_late_gets_the_settings_of_its_own_time() {
        let (_home, pool, writer) = start();
        let turn = Arc::new(Barrier::new(2));
        let firsts_turn = turn.clone();
        let first = writer.submit(Needs::default(), move |_| Ok([(); 2].map(|()| firsts_turn.wait())));
        let late = async {
            turn.wait();
            pool.settings.send_replace(Settings::parse("kanban.failure_limit = 9").unwrap().into());
            writer.submit(Needs::default(), |tx| Ok(tx.settings.kanban.failure_limit)).await
        };
        assert_eq!(tokio::join!(biased; first, late, async { turn.wait() }).1.unwrap(), 9);
    }
}
