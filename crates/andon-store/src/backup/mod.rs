//! Backups. One is a SQLite file with the rows of one snapshot of either database, the settings,
//! and a checksum of each table. It gets its name only once it has been read back.

mod daily;
mod file;
mod restore;
mod tables;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use andon_core::error::Attempt;
use andon_core::{Error, Result, Time};
pub(crate) use file::{MARK, write};
pub use restore::{Restored, restore};

use crate::db::Location;
use crate::migrations::{self, MIGRATIONS};

const FOLDER: &str = "backups";
const SETTINGS: &str = "andon.toml";

/// What a backup holds.
#[derive(Debug, PartialEq)]
pub struct Contents {
    pub taken_at: Time,
    /// How many rows each table has.
    pub rows: Vec<(String, i64)>,
    /// The text of `andon.toml`, if the home had one.
    pub settings: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Copying,
    Verifying,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stage: Stage,
    pub rows_done: i64,
    pub rows: i64,
}

/// Is told of progress, and can end the work with an error.
pub type Report<'a> = &'a mut dyn FnMut(Progress) -> Result<()>;

/// Backs a store up to `path` without holding up its writers. It is never migrated on the way.
/// `replace` lets an earlier backup be overwritten, and nothing else. This blocks.
pub fn take(from: &Location, home: &Path, path: &Path, replace: bool, report: Report) -> Result<Contents> {
    if path.symlink_metadata().is_ok() {
        if !replace {
            return Err(Error::conflict(format!("{} exists already", path.display()))
                .hint("Choose another name, or add --force to replace an earlier backup."));
        }
        file::Backup::open(path, MIGRATIONS).map_err(|_| {
            Error::conflict(format!("{} is not a backup, so --force won't replace it", path.display()))
                .hint("Choose another name.")
        })?;
    }
    let db = from.connect(false)?;
    let now = db.begin(false)?;
    let format = migrations::format(&db, from, MIGRATIONS)?.ok_or_else(|| migrations::empty(from))?;
    write(&db, &MIGRATIONS[..format], now, home, path, replace, report)
}

/// Reads a whole backup, and fails unless it is as it was written. This blocks.
pub fn verify(path: &Path, report: Report) -> Result<Contents> {
    file::Backup::open(path, MIGRATIONS)?.verify(report)
}

/// A place in the home's folder of backups, which workers can't see.
pub(crate) fn place(home: &Path, name: &str) -> Result<PathBuf> {
    let folder = home.join(FOLDER);
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.trying(format_args!("create {}", folder.display())).map(|()| folder.join(name))
}
