//! The folder in which a run works. A worker may have left anything in it, so the lane reads and
//! writes there only through a handle, one name at a time, and never by following a link.

pub mod gc;
mod git;

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use andon_core::card::card_id;
use andon_core::error::Attempt;
use andon_core::request::{Claimed, GetAttachment};
use andon_core::run::Purpose;
use andon_core::{Error, Result};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, mkdirat, openat, unlinkat};
use rustix::io::Errno;
use tokio_util::sync::CancellationToken;

use crate::isolation;
use crate::job::Job;

/// The folder of the home that holds the workspaces that Andon makes.
pub(crate) const FOLDER: &str = "workspaces";
/// Has a file for each workspace that Andon made, with its inode. No other is ever removed.
const RECORDS: &str = ".made";
const INPUTS: &str = "inputs";
/// Not blocking, or a named pipe would hold the lane up for ever.
const READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(crate) struct Workspace {
    /// With no link in it.
    pub path: PathBuf,
    /// Where a worktree's commits are written.
    pub git_folders: Vec<PathBuf>,
    handle: OwnedFd,
    home: PathBuf,
}

impl Workspace {
    /// A card keeps its workspace from run to run, so that a later attempt finds the earlier one's work.
    pub async fn prepare(job: &Job, halt: &CancellationToken) -> Result<Self> {
        let Claimed { card, run, .. } = &job.claimed;
        let home = job.lane.host.home.canonicalize().trying("find the home")?;
        let id = card_id(&card.id)?;
        let path = match (run.purpose, &card.workdir) {
            (Purpose::Work, Some(folder)) if !card.worktree => given(Path::new(folder))?,
            (Purpose::Work, _) => scratch(&home, &id)?,
            // A reviewer must not be able to change the work.
            (purpose, _) => scratch(&home, &format!("{id}.{purpose}"))?,
        };
        let handle = openat(CWD, &path, READ | OFlags::DIRECTORY, Mode::empty())
            .trying(format_args!("open the workspace {}", path.display()))?;
        let git_folders = if card.worktree { git::check_out(job, &path, halt).await? } else { Vec::new() };
        let workspace = Self { path, git_folders, handle, home };
        let fetched = halt.run_until_cancelled(workspace.fetch_inputs(job)).await;
        fetched.unwrap_or_else(|| Err(Error::conflict("its run ended first"))).map(|()| workspace)
    }

    /// Opens a file for reading. Links may lead to it, if it is itself inside the workspace.
    pub fn open(&self, relative: &str) -> io::Result<File> {
        let resolved = self.path.join(relative).canonicalize()?;
        let inside = (resolved.strip_prefix(&self.path).ok())
            .filter(|_| !isolation::is_hidden(&resolved, &self.home, &self.path))
            .ok_or_else(|| io::Error::other("it resolves outside the workspace"))?;
        // A link that is swapped in after the look above makes this fail.
        let step = |above, name| openat(above, name, READ, Mode::empty());
        Ok(inside.iter().try_fold(self.handle.try_clone()?, step)?.into())
    }

    async fn fetch_inputs(&self, job: &Job) -> Result<()> {
        let Claimed { inputs, token, .. } = &job.claimed;
        let client = job.lane.client.with_token(token.clone());
        if job.claimed.card.worktree && !inputs.is_empty() && !self.path.join(INPUTS).exists() {
            self.write(&[INPUTS], ".gitignore", b"*\n").trying("keep the inputs out of git")?;
        }
        for input in inputs {
            let (name, card) = (&input.filename, &input.card_id);
            let clashes = inputs.iter().any(|other| other.filename == *name && other.card_id != *card);
            let folders: &[&str] = if clashes { &[INPUTS, card] } else { &[INPUTS] };
            let content = crate::unsent::insist_on(&client, GetAttachment { attachment_id: input.id })
                .await?
                .content_base64;
            self.write(folders, name, &content.0)
                .trying(format_args!("write {}/{name}", folders.join("/")))?;
        }
        Ok(())
    }

    fn write(&self, folders: &[&str], name: &str, bytes: &[u8]) -> io::Result<()> {
        if folders.iter().chain([&name]).any(|part| part.contains('/') || *part == "..") {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let folder =
            folders.iter().try_fold(self.handle.try_clone()?, |above, name| subfolder(&above, name))?;
        // A new file, since the old one may be a link of either kind to something else.
        let _ = unlinkat(&folder, name, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        File::from(openat(&folder, name, flags, Mode::from_raw_mode(0o644))?).write_all(bytes)
    }
}

/// Opens a folder, making it if need be, also in place of a link.
fn subfolder(above: &OwnedFd, name: &str) -> rustix::io::Result<OwnedFd> {
    if rustix::fs::readlinkat(above, name, Vec::new()).is_ok() {
        unlinkat(above, name, AtFlags::empty())?;
    }
    match mkdirat(above, name, Mode::from_raw_mode(0o755)) {
        Ok(()) | Err(Errno::EXIST) => openat(above, name, READ | OFlags::DIRECTORY, Mode::empty()),
        Err(error) => Err(error),
    }
}

fn given(folder: &Path) -> Result<PathBuf> {
    let found = folder.canonicalize().ok().filter(|folder| folder.is_dir());
    found.ok_or_else(|| Error::invalid(format!("the card's folder {} does not exist", folder.display())))
}

fn scratch(home: &Path, name: &str) -> Result<PathBuf> {
    let make = || {
        DirBuilder::new().recursive(true).mode(0o700).create(home.join(FOLDER).join(RECORDS))?;
        // The owner may keep the workspaces on another disk, behind a link.
        let all = home.join(FOLDER).canonicalize()?;
        let folder = all.join(name);
        match DirBuilder::new().mode(0o700).create(&folder) {
            Ok(()) => std::fs::write(all.join(RECORDS).join(name), folder.metadata()?.ino().to_string())?,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        Ok(folder)
    };
    make().trying(format_args!("create {}", home.join(FOLDER).join(name).display()))
}
