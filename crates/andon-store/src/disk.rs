//! The disk under a store or a lane: whether it has room.

use std::path::Path;

use andon_core::settings::Settings;
use andon_core::{Period, Result, say};
use rustix::fs::statvfs;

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
