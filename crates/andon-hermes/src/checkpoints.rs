//! Keeps Hermes from checkpointing its log while we read.
//!
//! A checkpoint stops short at an open read, and can leave the file smaller than its header says.
//! That is sound in SQLite, but Hermes 0.19.0 takes it for damage, and fails each write until the
//! next checkpoint. So every read shares the checkpoint lock, and SQLite quietly puts them off.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use andon_core::Result;
use andon_core::error::Attempt;
use file_guard::{FileGuard, Lock};

/// Its place in the `-shm` file, which is part of SQLite's documented format.
const CHECKPOINT_LOCK: usize = 121;
const PATIENCE: Duration = Duration::from_secs(30);

/// These are never closed, since that would drop the locks that SQLite holds on them in this process.
static OPENED: Mutex<BTreeMap<(u64, u64), &File>> = Mutex::new(BTreeMap::new());

pub(crate) struct Checkpoints(Option<&'static File>);

pub(crate) type Pause = Option<FileGuard<&'static File>>;

impl Checkpoints {
    /// The database must have been read once. One that has no `-shm` file then has no log either.
    pub fn of(database: &Path) -> Result<Self> {
        let mut path = database.canonicalize().trying("find it")?.into_os_string();
        path.push("-shm");
        let Ok(found) = std::fs::metadata(&path) else { return Ok(Self(None)) };
        let (mut opened, key) =
            (OPENED.lock().unwrap_or_else(PoisonError::into_inner), (found.dev(), found.ino()));
        let file = match opened.get(&key) {
            Some(file) => *file,
            None => Box::leak(Box::new(File::open(&path).trying("open its -shm file")?)),
        };
        opened.insert(key, file);
        Ok(Self(Some(file)))
    }

    /// Waits for one that is under way. Pauses don't nest: the first to end ends them all.
    pub fn pause(&self) -> Result<Pause> {
        let (Some(file), began) = (self.0, Instant::now()) else { return Ok(None) };
        loop {
            match file_guard::try_lock(file, Lock::Shared, CHECKPOINT_LOCK, 1) {
                Err(error)
                    if error.kind() == std::io::ErrorKind::WouldBlock && began.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(2));
                }
                locked => return locked.map(Some).trying("wait for Hermes' checkpoint"),
            }
        }
    }
}
