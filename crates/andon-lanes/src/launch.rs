//! Starts programs under keepers. Workers, checks and git all start here, since the last two run
//! whatever a worker has left in its workspace.

use std::ffi::OsString;
use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use andon_core::error::Attempt;
use andon_core::settings::Settings;
use andon_core::{Error, Result};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::keeper::{self, Report};
use crate::output::read_lines;
use crate::{Protection, processes, protection};

/// The variables that every worker inherits.
const INHERITED: &[&str] = &["HOME", "LANG", "LANGUAGE", "LC_*", "TZ"];

/// The machine on which a lane runs.
#[derive(Clone)]
pub(crate) struct Host {
    /// The folder of the settings, and of the workspaces.
    pub home: PathBuf,
    /// This program, which is also each worker's keeper and its `andon` command.
    pub program: PathBuf,
    pub protection: Protection,
}

impl Host {
    pub fn new(home: PathBuf, settings: &Settings) -> Result<Self> {
        let program = std::env::current_exe().trying("find this program")?;
        Ok(Self { home, program, protection: protect(settings) })
    }

    /// Tries the system again only if it must: this program may have been replaced since it started.
    pub fn with_settings(&self, settings: &Settings) -> Self {
        let is_same = settings.kanban.isolate_workers == (self.protection != Protection::SwitchedOff);
        Self { protection: if is_same { self.protection } else { protect(settings) }, ..self.clone() }
    }

    /// A keeper that has yet to be told its program and the program's arguments.
    pub fn keeper(&self, workspace: &Path) -> Result<Keeper> {
        let folder = private_folder()?;
        symlink(&self.program, folder.path().join("andon")).trying("put andon on the worker's PATH")?;
        let hidden_home = if self.protection.hides_store() { &self.home } else { Path::new("") };
        let mut command = Command::new(&self.program);
        command
            .args([keeper::VERB.as_ref(), folder.path(), hidden_home])
            .current_dir(workspace)
            .env_clear()
            .envs(variables(INHERITED))
            .env("PATH", search_path(folder.path())?);
        Ok(Keeper { command, folder, input: String::new(), longest_line: 64 * 1024, deadline: None })
    }
}

fn protect(settings: &Settings) -> Protection {
    let protection = protection(settings);
    if !protection.hides_store() {
        crate::isolation::guard_memory();
    }
    protection
}

pub(crate) struct Keeper {
    pub command: Command,
    /// Private to the keeper's processes.
    pub folder: TempDir,
    /// The program's standard input.
    pub input: String,
    /// A longer line of output is read in pieces.
    pub longest_line: u64,
    /// When the keeper stops the program by itself, in case the lane has frozen.
    pub deadline: Option<watch::Receiver<Instant>>,
}

impl Keeper {
    /// Runs until all the processes are gone, which `halt` brings about. `take` gets each line that they print.
    pub async fn run(mut self, halt: &CancellationToken, take: impl FnMut(&str)) -> Result<Option<Report>> {
        std::fs::write(self.folder.path().join(keeper::CONTEXT_FILE), &self.input)
            .trying("write the card's context")?;
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut keeper = self.command.spawn().trying("start a keeper")?;
        let (leash, reports, log) = (keeper.stdin.take(), keeper.stdout.take(), keeper.stderr.take());
        let (Some(reports), Some(log)) = (reports, log) else { return Ok(None) };
        let gone = CancellationToken::new();
        let capture = async {
            // Only a process that has escaped the keeper can keep the log open for longer.
            let escaped = async {
                gone.cancelled().await;
                tokio::time::sleep(Duration::from_secs(1)).await;
            };
            tokio::select! { () = read_lines(log, self.longest_line, take) => {}, () = escaped => {} }
        };
        let until_gone = async {
            let report = last_report(reports).await;
            kill_orphans(&keeper, report.as_ref());
            let _ = keeper.wait().await;
            gone.cancel();
            report
        };
        let hold = gone.run_until_cancelled(halt.run_until_cancelled(hold(leash, self.deadline)));
        Ok(tokio::join!(until_gone, capture, hold).0)
    }
}

/// Keeps the keeper's input open, and tells it each time how many milliseconds it has left.
async fn hold(mut leash: Option<ChildStdin>, deadline: Option<watch::Receiver<Instant>>) {
    let mut tell = async |milliseconds: u128| {
        if let Some(leash) = &mut leash {
            let _ = leash.write_all(format!("{milliseconds}\n").as_bytes()).await;
        }
    };
    match deadline {
        None => tell(u64::MAX.into()).await,
        Some(mut deadline) => {
            deadline.mark_changed();
            while deadline.changed().await.is_ok() {
                let left = deadline.borrow_and_update().saturating_duration_since(Instant::now());
                // Rounded up, so that the lane knows why by the time that the keeper acts.
                tell(left.as_nanos().div_ceil(1_000_000)).await;
            }
        }
    }
    std::future::pending().await
}

/// Awaits `work`, and cancels `halt` if that takes longer than `limit`.
pub(crate) async fn within<T>(limit: Duration, halt: &CancellationToken, work: impl Future<Output = T>) -> T {
    let time_out = async {
        tokio::time::sleep(limit).await;
        halt.cancel();
        std::future::pending().await
    };
    tokio::select! { done = work => done, never = time_out => never }
}

/// The lane's variables with these names. A name that ends in `*` stands for all that start so.
pub(crate) fn variables(names: &[impl AsRef<str>]) -> Vec<(OsString, OsString)> {
    let fits = |name: &str, wanted: &str| {
        wanted.strip_suffix('*').map_or(name == wanted, |start| name.starts_with(start))
    };
    let is_wanted = |name: &str| names.iter().any(|wanted| fits(name, wanted.as_ref()));
    std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_wanted)).collect()
}

/// Holds the folders of all this user's keepers, so that one cover hides them from each other. It
/// is not under the home, whose path may be too long for a socket.
pub(crate) fn runs_folder() -> PathBuf {
    let temporary = std::env::temp_dir();
    temporary.canonicalize().unwrap_or(temporary).join(format!("andon-runs-{}", geteuid().as_raw()))
}

fn private_folder() -> Result<TempDir> {
    let parent = runs_folder();
    let _ = DirBuilder::new().mode(0o700).create(&parent);
    let found = parent.symlink_metadata().trying(format_args!("create {}", parent.display()))?;
    if !found.is_dir() || found.uid() != geteuid().as_raw() || found.mode() & 0o077 != 0 {
        return Err(Error::unavailable(format!("{} is not this user's private folder", parent.display()))
            .hint("Remove it, or set TMPDIR."));
    }
    let mut folder = tempfile::Builder::new();
    folder.prefix("").permissions(Permissions::from_mode(0o700));
    folder.tempdir_in(parent).trying("create the run's folder")
}

async fn last_report(reports: impl AsyncRead + Unpin) -> Option<Report> {
    let (mut lines, mut last) = (BufReader::new(reports).lines(), None);
    while let Ok(Some(line)) = lines.next_line().await {
        last = serde_json::from_str(&line).ok().or(last);
    }
    last
}

/// For a keeper that died before its worker did, perhaps before it could even name the worker.
fn kill_orphans(keeper: &Child, last: Option<&Report>) {
    match last {
        Some(Report::Started { pid }) if cfg!(not(target_os = "linux")) => {
            let _ = Pid::from_raw(*pid).map(|group| kill_process_group(group, Signal::KILL));
        }
        Some(Report::Started { .. }) | None => keeper.id().into_iter().for_each(processes::kill_session),
        Some(_) => {}
    }
}

/// A relative path to the program starts at the settings, not in the workspace, where an agent could write one.
pub(crate) fn command_line(home: &Path, command: &[impl AsRef<str>]) -> Vec<OsString> {
    let mut words: Vec<OsString> = command.iter().map(|word| word.as_ref().into()).collect();
    if let Some(program) = words.first_mut().filter(|program| program.as_encoded_bytes().contains(&b'/')) {
        *program = home.join(&*program).components().collect::<PathBuf>().into();
    }
    words
}

fn search_path(first: &Path) -> Result<OsString> {
    let inherited = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    std::env::join_paths([first.to_owned()].into_iter().chain(std::env::split_paths(&inherited)))
        .trying("set PATH")
}
