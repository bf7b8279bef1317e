//! One watched board: reading it, writing back to it, and holding it while it is suspended.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use andon_core::board::Board;
use andon_core::error::Attempt;
use andon_core::mirror::{Applied, Root};
use andon_core::{Result, Time};
use tokio::task::JoinHandle;

use super::Leader;
use super::mender::Mender;
use super::reader::Reader;
use crate::database::Database;
use crate::dispatcher::Hold;

const TEND_EVERY: Duration = Duration::from_secs(30);

pub(super) struct Watched {
    pub reader: Reader,
    path: PathBuf,
    /// Which file and which copy this is, since either can be replaced by another of the same name.
    identity: (u64, Time),
    mender: Mender,
    hold: Option<Hold>,
    tend_at: Instant,
    tend_fault: Option<String>,
    /// Hermes' Python, which runs beside the reading, and one job at a time.
    job: Option<JoinHandle<Done>>,
}

enum Done {
    Acted(Vec<(String, Applied)>),
    Tended(Result<()>),
}

impl Watched {
    pub fn open(path: &Path, files: PathBuf, board: &Board, is_replaced: bool) -> Result<Self> {
        let (mirror, identity) = (board.mirror.clone().unwrap_or_default(), identity(path, board)?);
        let read_to = mirror.read_to.map(|read_to| if is_replaced { 0 } else { read_to });
        Ok(Self {
            reader: Reader::new(Database::live(path)?, (board.slug.clone(), mirror.slug), files, read_to),
            path: path.to_owned(),
            identity,
            mender: Mender::default(),
            hold: None,
            tend_at: Instant::now(),
            tend_fault: None,
            job: None,
        })
    }

    pub fn is_current(&self, board: &Board) -> bool {
        identity(&self.path, board).is_ok_and(|identity| identity == self.identity)
    }

    pub fn fault(&self) -> Option<String> {
        self.mender.fault().or_else(|| self.tend_fault.clone()).or_else(|| self.reader.fault())
    }

    /// This needs nothing from our own store, so Hermes is kept going through any trouble there.
    pub async fn mend(&mut self, leader: &Leader, root: &Root) -> Result<()> {
        self.mender.round(&self.path, &self.reader.database, || leader.python(root)).await
    }

    pub fn hold_if(&mut self, wanted: bool) -> Result<()> {
        if !wanted {
            (self.hold, self.tend_fault) = (None, None);
        } else if self.hold.is_none() {
            (self.hold, self.tend_at) = (Hold::take(&self.path)?, Instant::now());
        }
        Ok(())
    }

    /// The board is read between a job's end and its record, so that no card is seen half way.
    pub async fn catch_up(&mut self, leader: &Leader) -> Result<()> {
        let has_ended = self.job.as_ref().is_some_and(JoinHandle::is_finished);
        self.reader.catch_up(&leader.store, leader.term).await?;
        let Some(job) = self.job.take_if(|_| has_ended) else { return Ok(()) };
        match job.await.trying("write to Hermes")? {
            Done::Acted(results) => leader.store.end_write_back(leader.term, results).await,
            Done::Tended(result) => {
                self.tend_fault =
                    result.err().map(|error| format!("its running cards can't be looked after: {error}"));
                Ok(())
            }
        }
    }

    pub async fn start_job(&mut self, leader: &Leader, root: &Root, slug: &str, is_due: bool) -> Result<()> {
        if self.job.is_some() {
            return Ok(());
        }
        let tools = || (leader.python(root), self.path.clone());
        // The lock stops a dispatcher's whole tick, so its care of running cards falls to us.
        if self.hold.is_some() && Instant::now() >= self.tend_at {
            self.tend_at = Instant::now() + TEND_EVERY;
            if self.reader.database.any_with_status("running")?.is_some() {
                let (python, path) = tools();
                self.job = Some(tokio::spawn(async move { Done::Tended(python.tend(&path).await) }));
                return Ok(());
            }
            self.tend_fault = None;
        }
        let cards = if is_due {
            leader.store.begin_write_back(leader.term, slug.to_owned()).await?
        } else {
            Vec::new()
        };
        if !cards.is_empty() {
            let (python, path) = tools();
            self.job = Some(tokio::spawn(async move { Done::Acted(python.act(&path, &cards).await) }));
        }
        Ok(())
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.job.iter().for_each(JoinHandle::abort);
    }
}

fn identity(path: &Path, board: &Board) -> Result<(u64, Time)> {
    Ok((path.metadata().trying("read it")?.ino(), board.created_at))
}
