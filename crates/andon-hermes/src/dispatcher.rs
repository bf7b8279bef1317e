//! Hermes' dispatcher: whether one is there, whom it can start, and the lock that holds it back.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use andon_core::Result;
use andon_core::error::Attempt;

use crate::card::valid_name;

/// While this lasts, every dispatcher skips the board's whole tick.
pub(crate) struct Hold {
    _lock: File,
}

impl Hold {
    /// Nothing while a tick is under way. The lock is a shared one, so that an import can take it
    /// while the coordinator has it.
    pub fn take(database: &Path) -> Result<Option<Self>> {
        let path = database.with_extension("db.dispatch.lock");
        let doing = format!("lock {}", path.display());
        let file = File::options().read(true).append(true).create(true).open(&path).trying(&doing)?;
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => locked.trying(&doing).map(|()| Some(Self { _lock: file })),
        }
    }
}

/// The folders of the named profiles. A multiplexed gateway makes one called `default`, which is none.
pub(crate) fn profile_folders(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(root.join("profiles")).into_iter().flatten().flatten();
    let named = entries.filter(|entry| {
        entry.file_name() != "default" && !entry.file_name().to_string_lossy().starts_with('.')
    });
    named.map(|entry| entry.path()).filter(|path| path.is_dir())
}

pub(crate) fn profiles(root: &Path) -> Vec<String> {
    let named = profile_folders(root).filter_map(|path| Some(valid_name(path.file_name()?.to_str()?)));
    let mut names = Vec::from_iter(named.chain(["default".to_owned()]));
    names.sort();
    names.dedup();
    names
}

/// A gateway that dispatches keeps a lock. Trying that lock would be a way to see it, but a gateway
/// that started in that instant would give up dispatching for good, so the system's list is read.
pub(crate) fn is_in_a_gateway(root: &Path) -> bool {
    let Ok(lock) = fs::metadata(root.join("kanban/.dispatcher.lock")) else { return false };
    match fs::read_to_string("/proc/locks") {
        Ok(locks) => {
            locks.lines().any(|line| line.contains("FLOCK") && line.contains(&format!(":{} ", lock.ino())))
        }
        Err(_) => {
            profile_folders(root).chain([root.to_owned()]).any(|home| home.join("gateway.pid").exists())
        }
    }
}
