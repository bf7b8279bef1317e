//! Where a SQLite store may be. Its locks and its shared memory hold on one machine only.

use std::path::Path;

use andon_core::{Error, Result};
use rustix::fs::{StatFs, statfs};

use super::Location;

/// By the numbers that Linux's `statfs` gives.
#[cfg(target_os = "linux")]
const NETWORK_FILE_SYSTEMS: [(u32, &str); 8] = [
    (0x6969, "NFS"),
    (0x517b, "SMB"),
    (0xfe53_4d42, "SMB"),
    (0xff53_4d42, "CIFS"),
    (0x5346_414f, "AFS"),
    (0x6b41_4653, "AFS"),
    (0x00c3_6400, "Ceph"),
    (0x0bd0_0bd0, "Lustre"),
];

impl Location {
    /// Refuses a place that is known to damage a store. A backup has one writer, so it may be anywhere.
    pub(crate) fn check_place(&self) -> Result<()> {
        let Self::Sqlite(path) = self else { return Ok(()) };
        let disk = statfs(path).or_else(|_| statfs(path.with_file_name(".")));
        disk.map_or(Ok(()), |disk| check_disk(path, &disk))
    }
}

#[cfg(target_os = "linux")]
fn check_disk(path: &Path, disk: &StatFs) -> Result<()> {
    check_file_system(path, disk.f_type as u32)
}

#[cfg(not(target_os = "linux"))]
fn check_disk(path: &Path, disk: &StatFs) -> Result<()> {
    const MNT_LOCAL: u64 = 0x1000;
    if disk.f_flags as u64 & MNT_LOCAL == 0 { Err(refusal(path, "a network file system")) } else { Ok(()) }
}

#[cfg(target_os = "linux")]
fn check_file_system(path: &Path, kind: u32) -> Result<()> {
    let found = NETWORK_FILE_SYSTEMS.iter().find(|(known, _)| *known == kind);
    found.map_or(Ok(()), |(_, name)| Err(refusal(path, name)))
}

fn refusal(path: &Path, file_system: &str) -> Error {
    Error::invalid(format!("{} is on {file_system}, where SQLite's locks can't be trusted", path.display()))
        .hint("Put ANDON_HOME on a local disk, or use PostgreSQL. Other hosts reach the board by ANDON_URL.")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn t01_a_network_file_system_is_refused() {
        let (store, nfs, ext4) = (Path::new("/mnt/team/andon.db"), 0x6969, 0xef53);
        assert!(check_file_system(store, nfs).unwrap_err().message.contains("andon.db is on NFS"));
        check_file_system(store, ext4).unwrap();
    }
}
