//! The coordinator's daily backup of a SQLite store.

use std::path::Path;
use std::sync::Arc;

use andon_core::error::Attempt;
use andon_core::{Error, Result, Time, say};

use super::file::PARTIAL;
use super::{Report, place, take};
use crate::attention::incidents;
use crate::db::Location;
use crate::{Store, Term, blocking};

const PREFIX: &str = "daily-";
const CAUSE: &str = "backup";
/// What a backup leaves free on the store's disk, in bytes.
const HEADROOM: u64 = 64 << 20;

impl Store {
    /// Takes today's backup unless it exists, and removes those past `backups.keep`. A failure is
    /// an incident until a backup succeeds, and costs no earlier backup.
    pub async fn back_up_daily(&self, term: Term) -> Result<()> {
        let rules = self.settings().backups.clone();
        let (Location::Sqlite(store), Some(home)) = (self.0.pool.location.clone(), rules.home) else {
            return Ok(());
        };
        // If this future is dropped, the copying stops too, and does not hold up an exit.
        let (now, wanted) = (self.now().await?, Arc::new(()));
        let still_wanted = Arc::downgrade(&wanted);
        let mut report = move |_| still_wanted.upgrade().map(drop).ok_or_else(|| Error::conflict("stopped"));
        let rotated = blocking(move || rotate(&store, &home, now, rules.keep, &mut report)).await;
        self.lead(term, move |tx| match rotated {
            Ok(()) => incidents::close(tx, CAUSE),
            Err(error) => {
                let message = say!(tx.settings.language, "incident-backup", cause = error.to_string());
                incidents::open(tx, CAUSE, message, None).map(drop)
            }
        })
        .await
    }
}

fn rotate(store: &Path, home: &Path, now: Time, keep: usize, report: Report) -> Result<()> {
    if keep == 0 {
        return Ok(());
    }
    let today = place(home, &format!("{PREFIX}{}.db", now.timestamp().strftime("%Y-%m-%d")))?;
    let folder = today.parent().unwrap_or(home);
    let remove =
        |name: &String| std::fs::remove_file(folder.join(name)).trying(format_args!("remove {name}"));
    // A process that was killed leaves these.
    names(folder)?.iter().filter(|name| name.ends_with(PARTIAL)).try_for_each(remove)?;
    if !today.exists() {
        check_room(store, folder)?;
        take(&Location::Sqlite(store.to_owned()), home, &today, false, report)?;
    }
    // Today's stays even if a clock that was wrong has dated others later.
    let is_earlier = |name: &&String| is_daily(name) && !today.ends_with(name);
    names(folder)?.iter().filter(is_earlier).rev().skip(keep - 1).try_for_each(remove)
}

/// The oldest comes first.
fn names(folder: &Path) -> Result<Vec<String>> {
    let entries = folder.read_dir().trying(format_args!("read {}", folder.display()))?;
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names = Vec::from_iter(names.filter(|name| name.starts_with(PREFIX)));
    names.sort();
    Ok(names)
}

fn is_daily(name: &str) -> bool {
    jiff::civil::Date::strptime(format!("{PREFIX}%Y-%m-%d.db"), name).is_ok()
}

/// A backup must not be what fills the disk.
fn check_room(store: &Path, folder: &Path) -> Result<()> {
    let size = store.metadata().trying(format_args!("read {}", store.display()))?.len();
    let disk = rustix::fs::statvfs(folder).trying("measure the free space")?;
    let (free, needed) = (disk.f_bavail.saturating_mul(disk.f_frsize), 2 * size + HEADROOM);
    if free >= needed {
        return Ok(());
    }
    Err(Error::unavailable(format!("it needs {} MiB free, and the disk has {}", needed >> 20, free >> 20))
        .hint("Free some space, or lower backups.keep."))
}
