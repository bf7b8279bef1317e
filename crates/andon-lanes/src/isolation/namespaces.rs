//! A user and a mount namespace for one keeper and all that it starts.
//!
//! The home stays the real folder, since scripts there write files beside themselves, so each of
//! Andon's own entries is covered by a mount. There is no PID namespace: a worker's process ids
//! stay true outside, and the user namespace alone denies it the memory and environment of others.

use std::fs::{DirBuilder, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::fs::{Access, access};
use rustix::mount::{MountFlags, mount, mount_bind, mount_bind_recursive, mount_remount};
use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, UnshareFlags, remove_capability_from_bounding_set};

use super::{guard_memory, is_made_in, is_private};

const SEALED: MountFlags =
    MountFlags::RDONLY.union(MountFlags::NODEV).union(MountFlags::NOSUID).union(MountFlags::NOEXEC);

/// Spends this process on finding out whether [`enter`] can work here.
pub(crate) fn is_possible() -> bool {
    let attempt = || {
        unshare()?;
        cover_file(Path::new("/dev/zero"))?;
        cover_folder(Path::new("/dev"), None)?;
        withhold_capabilities()
    };
    attempt().is_ok()
}

/// Hides Andon's files in `home`, and every run's folder but `folder`. The current directory is the
/// workspace. The process must not have started a thread yet.
pub(crate) fn enter(home: &Path, folder: &Path) -> io::Result<()> {
    let (home, workspace) = (home.canonicalize()?, std::env::current_dir()?);
    unshare()?;
    guard_memory();
    reserve_names(&home);
    let changes = inotify::init(CreateFlags::CLOEXEC).and_then(|changes| {
        inotify::add_watch(&changes, &home, WatchFlags::CREATE | WatchFlags::MOVED_TO).map(|_| changes)
    });
    let mut covers =
        Covers { own: is_made_in(&home, &workspace).then(|| workspace.clone()), home, placed: Vec::new() };
    covers.place()?;
    cover_folder(folder.parent().unwrap_or(folder), Some(folder))?;
    pin(&covers.home, &folder.join("pins"))?;
    // The old directory is under a cover, where `..` would lead to the other workspaces.
    std::env::set_current_dir(workspace)?;
    withhold_capabilities()?;

    // A cover falls off when its file is replaced from outside, as by an editor or by SQLite.
    std::thread::spawn(move || {
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut events = changes.ok().map(|changes| inotify::Reader::new(changes, &mut buffer));
        loop {
            // A user may have only so many watches.
            if events.as_mut().is_none_or(|events| events.next().is_err()) {
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
            let _ = covers.place();
        }
    });
    Ok(())
}

fn unshare() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    #[expect(deprecated, reason = "it is unsound only with the flag that unshares file descriptors")]
    rustix::thread::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Without these, not even root's worker can lift a cover. In any namespace that a worker makes for
/// itself, the kernel locks the covers in place.
fn withhold_capabilities() -> io::Result<()> {
    [CapabilitySet::SYS_ADMIN, CapabilitySet::SYS_PTRACE, CapabilitySet::DAC_READ_SEARCH]
        .into_iter()
        .try_for_each(|capability| Ok(remove_capability_from_bounding_set(capability)?))
}

/// Only what exists can be covered, and a worker must not be the one to create these. Andon and
/// SQLite treat an empty one as absent. Where this can't create them, neither can the worker.
fn reserve_names(home: &Path) {
    let beside_the_store = ["andon.db-wal", "andon.db-shm", "andon.db-journal", "andon.wake"];
    let has_store = home.join("andon.db").exists();
    for name in beside_the_store.into_iter().filter(|_| has_store).chain([".env"]) {
        let _ = File::options().write(true).create_new(true).mode(0o600).open(home.join(name));
    }
    for name in ["backups", crate::unsent::FOLDER, crate::workspace::FOLDER] {
        let _ = DirBuilder::new().mode(0o700).create(home.join(name));
    }
}

struct Covers {
    home: PathBuf,
    /// The workspace, if it is among those that are covered.
    own: Option<PathBuf>,
    /// The device and inode of each cover, by which a covered entry is known.
    placed: Vec<(u64, u64)>,
}

impl Covers {
    fn place(&mut self) -> io::Result<()> {
        for entry in std::fs::read_dir(&self.home)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(is_private) {
                match self.cover(&entry.path()) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    result => result?,
                }
            }
        }
        Ok(())
    }

    fn cover(&mut self, path: &Path) -> io::Result<()> {
        let path = &path.canonicalize()?;
        let found = path.metadata()?;
        if self.placed.contains(&(found.dev(), found.ino())) {
            return Ok(());
        }
        match found.is_dir() {
            true => cover_folder(path, self.own.as_deref().filter(|own| own.starts_with(path)))?,
            false => cover_file(path)?,
        }
        path.metadata().map(|cover| self.placed.push((cover.dev(), cover.ino())))
    }
}

/// A device on a mount that allows none can't be opened by anyone.
fn cover_file(path: &Path) -> io::Result<()> {
    mount_bind("/dev/null", path)?;
    Ok(mount_remount(path, MountFlags::BIND | SEALED, "")?)
}

/// Makes a folder look empty, but for one folder inside it.
fn cover_folder(path: &Path, except: Option<&Path>) -> io::Result<()> {
    let kept = except.map(File::open).transpose()?;
    mount("andon", path, "tmpfs", MountFlags::empty(), c"mode=700")?;
    if let Some((kept, place)) = kept.zip(except) {
        std::fs::create_dir_all(place)?;
        mount_bind_recursive(format!("/proc/self/fd/{}", kept.as_raw_fd()), place)?;
    }
    Ok(mount_remount(path, MountFlags::BIND | SEALED, "")?)
}

/// Keeps the home and the folders above it from being renamed to make way for a false one. A folder
/// can't be renamed while anything is mounted on it, even on a second view of it that nobody can reach.
///
/// The likes of `/tmp` are left out: only root can rename them, and Codex's sandbox fails on a view of one.
fn pin(home: &Path, view: &Path) -> io::Result<()> {
    std::fs::create_dir(view)?;
    let can_change = |folder: &Path| folder.parent().is_some() && access(folder, Access::WRITE_OK).is_ok();
    for folder in home.ancestors().filter(|folder| folder.parent().is_some_and(can_change)) {
        mount_bind_recursive(folder, view)?;
        cover_folder(view, None)?;
    }
    Ok(())
}
