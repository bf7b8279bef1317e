//! The disk under a store or a lane: whether it is safe, and whether it has room.

use std::path::Path;

use andon_core::settings::Settings;
use andon_core::{Error, Period, Result, say};
use rustix::fs::{StatFs, statfs, statvfs};

use crate::attention::incidents;
use crate::tx::Tx;

/// An incident outlasts the shortage by this long, so that a disk near the mark is told of once.
const LINGER: Period = Period::minutes(1);

/// Whether the disk that holds `path` is too full for new work.
pub fn is_low(path: &Path, settings: &Settings) -> bool {
    statvfs(path).is_ok_and(|disk| {
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        disk.f_blocks > 0 && settings.guards.is_low(bytes(disk.f_bavail), bytes(disk.f_blocks))
    })
}

/// PostgreSQL does not tell how full its disk is.
pub(crate) fn is_low_for(tx: &Tx) -> bool {
    tx.file().is_some_and(|file| is_low(file, tx.settings))
}

pub(crate) fn tell_if_low(tx: &Tx) -> Result<()> {
    match is_low_for(tx) {
        true => incidents::keep_open(tx, "disk", say!(tx.settings.language, "incident-disk"), LINGER),
        false => Ok(()),
    }
}

/// There is one incident for all of a member's lanes, and none beside the store's own.
pub(crate) fn tell_of_lane(tx: &Tx, member: &str, lane: &str) -> Result<()> {
    if is_low_for(tx) {
        return tell_if_low(tx);
    }
    let message = say!(tx.settings.language, "incident-lane-disk", lane = lane);
    incidents::keep_open(tx, &format!("disk {member}"), message, LINGER)
}

/// SQLite's locks and shared memory don't hold across a network, and the store would be damaged.
pub(crate) fn refuse_network(store: &Path) -> Result<()> {
    if !statfs(store).or_else(|_| statfs(store.with_file_name("."))).is_ok_and(|disk| is_remote(&disk)) {
        return Ok(());
    }
    Err(Error::invalid(format!("{} is on a network file system, where SQLite is not safe", store.display()))
        .hint("Move ANDON_HOME to a local disk, or use PostgreSQL through ANDON_DATABASE_URL."))
}

#[cfg(target_os = "linux")]
fn is_remote(disk: &StatFs) -> bool {
    // NFS, SMB, CIFS, SMB2, AFS, Ceph and Lustre.
    [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x5346_414f, 0x00c3_6400, 0x0bd0_0bd0]
        .contains(&(disk.f_type as u32))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(disk: &StatFs) -> bool {
    const MNT_LOCAL: u64 = 0x1000;
    disk.f_flags as u64 & MNT_LOCAL == 0
}
