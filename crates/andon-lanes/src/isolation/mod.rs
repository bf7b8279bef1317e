//! What keeps a worker from acting as a person. `docs/security.md` says what this does not stop.
//!
//! Every process of a run carries a mark, for which `andon` closes the local door. On Linux the
//! run also gets namespaces of its own, in which Andon's files are covered.

#[cfg(target_os = "linux")]
mod namespaces;

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use andon_core::settings::Settings;
#[cfg(target_os = "linux")]
pub(crate) use namespaces::{enter, is_possible};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::keeper;

/// The mark is a hard resource limit, since every child inherits one and only the system's
/// administrator can raise it. Linux has not enforced this one since 2.4.
#[cfg(target_os = "linux")]
const MARK: (Resource, u64) = (Resource::Locks, 0);
/// Sixty years of processor time.
#[cfg(not(target_os = "linux"))]
const MARK: (Resource, u64) = (Resource::Cpu, 60 * 365 * 86_400);

/// How workers on this machine are kept from the owner's authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Namespaces,
    /// `kanban.isolate_workers` is false.
    SwitchedOff,
    /// The system does not let this user make namespaces.
    Unavailable,
}

impl Protection {
    pub fn hides_store(self) -> bool {
        self == Self::Namespaces
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Namespaces => {
                "Workers can't run andon as a person, and Linux namespaces hide the store, the settings \
                 and the lane's secrets from them."
            }
            Self::SwitchedOff => {
                "Workers can't run andon as a person, but kanban.isolate_workers is false, so gates are \
                 not enforced against one that opens the store itself."
            }
            Self::Unavailable => {
                "Workers can't run andon as a person, but this system offers no user namespaces, so gates \
                 are not enforced against one that opens the store itself."
            }
        }
    }
}

/// Finds out by trying, in a process of its own: some systems grant a namespace and then refuse
/// every use of it, and there is no way back out of one.
pub fn protection(settings: &Settings) -> Protection {
    let probe = || {
        let mut probe = Command::new(std::env::current_exe()?);
        probe.arg(keeper::VERB).stdin(Stdio::null()).status()
    };
    match settings.kanban.isolate_workers {
        false => Protection::SwitchedOff,
        true if probe().is_ok_and(|status| status.success()) => Protection::Namespaces,
        true => Protection::Unavailable,
    }
}

/// Whether this process descends from a worker or a check, however it has detached since.
pub fn started_by_a_run() -> bool {
    getrlimit(MARK.0).maximum.is_some_and(|limit| limit <= MARK.1)
}

/// The limit's number and its value, for a worker that marks itself.
pub const MARK_IN_NUMBERS: (u32, u64) = (MARK.0 as u32, MARK.1);

pub(crate) fn mark() -> io::Result<()> {
    Ok(setrlimit(MARK.0, Rlimit { current: Some(MARK.1), maximum: Some(MARK.1) })?)
}

/// Keeps the user's other processes from reading this one's environment and memory.
pub fn guard_memory() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}

/// Whether an entry of the home is Andon's own. The rest, such as agents' scripts, is the user's.
fn is_private(name: &str) -> bool {
    ["andon.db", "andon.toml", "andon.wake", ".env"].iter().any(|start| name.starts_with(start))
        || [
            "backups",
            "current-board",
            "gateway-address",
            "tls",
            crate::unsent::FOLDER,
            crate::workspace::FOLDER,
        ]
        .contains(&name)
}

/// Whether `path` is hidden from a worker in `workspace`. None of the three may hold a link.
pub(crate) fn is_hidden(path: &Path, home: &Path, workspace: &Path) -> bool {
    let entry = path.strip_prefix(home).ok().and_then(|rest| rest.iter().next()?.to_str());
    let is_own = is_made_in(home, workspace) && path.starts_with(workspace);
    (entry.is_some_and(is_private) && !is_own) || path.starts_with(crate::launch::runs_folder())
}

fn is_made_in(home: &Path, workspace: &Path) -> bool {
    let all = home.join(crate::workspace::FOLDER).canonicalize();
    all.is_ok_and(|all| workspace.parent().is_some_and(|parent| parent.starts_with(all)))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn enter(_home: &Path, _folder: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_possible() -> bool {
    false
}
