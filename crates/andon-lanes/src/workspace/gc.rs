//! Removes the workspaces that Andon made, once nothing can need them. When in doubt, it keeps them.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use andon_client::Client;
use andon_core::card::Status;
use andon_core::error::Attempt;
use andon_core::request::{ListCards, ShowCard};
use andon_core::settings::Settings;
use andon_core::{Error, Period, Result, Time, limits};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{FOLDER, RECORDS, git};
use crate::launch::{self, Host};

const GIT_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Default, Serialize)]
pub struct Collected {
    pub removed: Vec<PathBuf>,
    /// Those that were due, but are not safe to remove.
    pub kept: Vec<Kept>,
}

#[derive(Serialize)]
pub struct Kept {
    pub path: PathBuf,
    pub reason: String,
}

/// With `dry_run`, only says what it would do.
pub async fn collect(client: &Client, home: &Path, settings: &Settings, dry_run: bool) -> Result<Collected> {
    collect_on(&Host::new(home.to_owned(), settings)?, client, settings, dry_run).await
}

pub(crate) async fn collect_on(
    host: &Host,
    client: &Client,
    settings: &Settings,
    dry_run: bool,
) -> Result<Collected> {
    let mut collected = Collected::default();
    let Ok(all) = host.home.join(FOLDER).canonicalize() else { return Ok(collected) };
    let supplied = supplied_folders(client).await?;
    let mut records = Vec::from_iter(std::fs::read_dir(all.join(RECORDS)).into_iter().flatten().flatten());
    records.sort_by_key(|record| record.file_name());
    for record in records {
        let (name, path) = (record.file_name(), all.join(record.file_name()));
        let sweep = async {
            if path.symlink_metadata().is_err()
                || !is_due(client, &name.to_string_lossy(), settings.kanban.workspace_retention).await?
            {
                return Ok(false);
            }
            check_is_ours(&path, &record.path(), &supplied)?;
            check_is_saved(host, &path).await?;
            if !dry_run {
                remove(host, &path, &record.path()).await?;
            }
            Result::<_>::Ok(true)
        };
        match sweep.await {
            Ok(true) => collected.removed.push(path),
            Ok(false) => {}
            Err(error) => collected.kept.push(Kept { path, reason: error.message }),
        }
    }
    Ok(collected)
}

/// The folders that people have given to cards.
async fn supplied_folders(client: &Client) -> Result<Vec<PathBuf>> {
    let status = Some(Status::list(Status::ALL));
    let mut page =
        ListCards { status, done_days: Some(0), limit: Some(limits::PAGE), ..ListCards::default() };
    let mut folders = Vec::new();
    loop {
        let list = client.call(page.clone()).await?;
        folders.extend(
            list.cards.iter().filter_map(|card| Path::new(card.workdir.as_ref()?).canonicalize().ok()),
        );
        page.after = list.next;
        if page.after.is_none() {
            return Ok(folders);
        }
    }
}

async fn is_due(client: &Client, name: &str, retention: Period) -> Result<bool> {
    let id = name.split('.').next().unwrap_or(name).to_owned();
    let (shown, now) = (client.call(ShowCard { id }).await?, Time::from(jiff::Timestamp::now()));
    let may_have_a_worker = shown.runs.iter().any(|run| run.slot_until.is_some_and(|until| until > now));
    Ok(!shown.card.status.is_open() && shown.card.status_since + retention <= now && !may_have_a_worker)
}

fn check_is_ours(path: &Path, record: &Path, supplied: &[PathBuf]) -> Result<()> {
    let found = path.symlink_metadata().trying("look at it")?;
    if !found.is_dir() || std::fs::read_to_string(record).ok() != Some(found.ino().to_string()) {
        return Err(Error::conflict("it is not the folder that Andon made"));
    }
    if supplied.iter().any(|folder| folder.starts_with(path)) {
        return Err(Error::conflict("another card was given it as its folder"));
    }
    Ok(())
}

/// A worktree's commits live on in its branch. A clone's go with it, so they must have been pushed.
async fn check_is_saved(host: &Host, workspace: &Path) -> Result<()> {
    for checkout in checkouts(workspace).trying("look through it")? {
        let unsaved: &[&str] = match checkout.join(".git").is_dir() {
            true => &["rev-list", "-1", "--all", "--not", "--remotes"],
            false => &["rev-list", "-1", "HEAD", "--not", "--branches", "--remotes"],
        };
        let changes = ["status", "--porcelain", "--untracked-files=normal"];
        for (question, what) in
            [(&changes[..], "changes that were not committed"), (unsaved, "commits that are nowhere else")]
        {
            if !run_git(host, workspace, &checkout, question).await?.is_empty() {
                let place = checkout.strip_prefix(workspace).ok().filter(|place| *place != Path::new(""));
                return Err(Error::conflict(format!(
                    "{} has {what}",
                    place.unwrap_or("it".as_ref()).display()
                )));
            }
        }
    }
    Ok(())
}

fn checkouts(workspace: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![workspace.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_name() == ".git" {
                // Codex's sandbox leaves an empty one behind.
                if !std::fs::read_dir(entry.path()).is_ok_and(|mut inside| inside.next().is_none()) {
                    found.push(folder.clone());
                }
            } else if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(found)
}

async fn remove(host: &Host, workspace: &Path, record: &Path) -> Result<()> {
    if workspace.join(".git").is_file() {
        // This frees the branch. Under isolation it then fails at the folder itself, which is a mount.
        let arguments = ["worktree", "remove", "--force", "--force", &workspace.to_string_lossy()];
        let _ = run_git(host, workspace, workspace, &arguments).await;
    }
    if workspace.exists() {
        std::fs::remove_dir_all(workspace).trying("remove it")?;
    }
    std::fs::remove_file(record).trying("forget it")
}

async fn run_git(host: &Host, workspace: &Path, folder: &Path, arguments: &[&str]) -> Result<String> {
    let halt = CancellationToken::new();
    launch::within(GIT_PATIENCE, &halt, git::run(host.keeper(workspace)?, folder, arguments, &halt)).await
}
