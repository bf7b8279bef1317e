//! Starts a program under a keeper, in a run's workspace and with a worker's environment.

use std::ffi::OsString;
use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use andon_core::error::Attempt;
use andon_core::request::Claimed;
use andon_core::settings::Agent;
use andon_core::{Error, Result};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{ChildStderr, Command};
use tokio_util::sync::CancellationToken;

use crate::keeper::Report;
use crate::output::Output;
use crate::workspace::Workspace;
use crate::{Lane, keeper};

/// Beside these and the locale, a worker inherits only the variables that its agent lists.
const INHERITED: &[&str] = &["HOME", "LANG", "LANGUAGE", "TZ"];
const SECRET_NAMES: &[&str] = &["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIAL", "DATABASE_URL"];
const SHORTEST_SECRET: usize = 8;

/// One run, as the parts of its lane know it.
pub(crate) struct Job {
    pub lane: Arc<Lane>,
    pub agent: Agent,
    pub claimed: Claimed,
    pub output: Output,
}

impl Job {
    pub fn new(lane: Arc<Lane>, claimed: Claimed) -> Self {
        let agent = lane.agents.get(&claimed.run.agent_name).cloned().unwrap_or_default();
        let output =
            Output::new(secrets(&agent, &claimed), lane.settings.kanban.worker_log_rotate_bytes as usize);
        Self { lane, agent, claimed, output }
    }

    /// A keeper that will read `input` to its program. The program and its arguments are still to
    /// be added, and so is the run's credential, which a check does not get.
    pub fn keeper(&self, workspace: &Workspace, folder: &Path, input: &str) -> Result<Command> {
        let Self { lane, agent, claimed: Claimed { card, .. }, .. } = self;
        std::fs::write(folder.join(keeper::CONTEXT_FILE), input).trying("write the card's context")?;
        let inherits = |name: &str| {
            INHERITED.contains(&name) || name.starts_with("LC_") || agent.env.iter().any(|own| own == name)
        };
        let hidden_home = if lane.protection.hides_store() { &lane.home } else { Path::new("") };
        let mut command = Command::new(&lane.program);
        command
            .args([keeper::VERB.as_ref(), folder, hidden_home])
            .current_dir(&workspace.path)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(inherits)))
            .env_remove("ANDON_URL")
            .env_remove("ANDON_TOKEN")
            .env("PATH", search_path(folder)?)
            .env("ANDON_BOARD", &card.board_slug)
            .env("ANDON_CARD", &card.id)
            .env("ANDON_WORKSPACE", &workspace.path);
        Ok(command)
    }

    /// A folder for one keeper's input, and for its worker's socket and `andon` command.
    pub fn private_folder(&self) -> Result<TempDir> {
        let parent = runs_folder();
        let _ = DirBuilder::new().mode(0o700).create(&parent);
        let found = parent.symlink_metadata().trying(format_args!("create {}", parent.display()))?;
        if !found.is_dir() || found.uid() != geteuid().as_raw() || found.mode() & 0o077 != 0 {
            return Err(Error::unavailable(format!(
                "{} is not this user's private folder; remove it, or set TMPDIR",
                parent.display()
            )));
        }
        let mut folder = tempfile::Builder::new();
        folder.prefix("").permissions(Permissions::from_mode(0o700));
        let folder = folder.tempdir_in(parent).trying("create the run's folder")?;
        symlink(&self.lane.program, folder.path().join("andon")).trying("put andon on the worker's PATH")?;
        Ok(folder)
    }
}

/// Holds the folders of all this user's runs, so that one cover hides them from each other. It is
/// not under the home, whose path may be too long for a socket.
pub(crate) fn runs_folder() -> PathBuf {
    let temporary = std::env::temp_dir();
    temporary.canonicalize().unwrap_or(temporary).join(format!("andon-runs-{}", geteuid().as_raw()))
}

/// Runs a keeper until all its processes are gone, which `halt` brings about. `read` gets what they print.
pub(crate) async fn run<F: Future<Output = ()>>(
    mut keeper: Command,
    halt: &CancellationToken,
    read: impl FnOnce(ChildStderr) -> F,
) -> Result<Option<Report>> {
    keeper.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut keeper = keeper.spawn().trying("start a keeper")?;
    let (leash, reports, log) = (keeper.stdin.take(), keeper.stdout.take(), keeper.stderr.take());
    let (Some(reports), Some(log)) = (reports, log) else { return Ok(None) };
    let gone = CancellationToken::new();
    let capture = async {
        // Only a process that has escaped the keeper can keep the log open for longer.
        let escaped = async {
            gone.cancelled().await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        tokio::select! { () = read(log) => {}, () = escaped => {} }
    };
    let until_gone = async {
        let report = last_report(reports).await;
        let _ = keeper.wait().await;
        gone.cancel();
        report
    };
    let hold = gone.run_until_cancelled(async {
        halt.cancelled().await;
        drop(leash);
    });
    Ok(tokio::join!(until_gone, capture, hold).0)
}

async fn last_report(reports: impl AsyncRead + Unpin) -> Option<Report> {
    let (mut lines, mut last) = (BufReader::new(reports).lines(), None);
    while let Ok(Some(line)) = lines.next_line().await {
        last = serde_json::from_str(&line).ok().or(last);
    }
    // The keeper died before its worker did.
    if let Some(Report::Started { pid }) = last
        && let Some(group) = Pid::from_raw(pid)
    {
        let _ = kill_process_group(group, Signal::KILL);
    }
    last
}

/// The values that must not reach the log.
fn secrets(agent: &Agent, claimed: &Claimed) -> Vec<String> {
    let names =
        agent.env.iter().filter(|name| SECRET_NAMES.iter().any(|part| name.to_uppercase().contains(part)));
    let values = names.filter_map(|name| std::env::var(name).ok()).chain([claimed.token.clone()]);
    // The log is read a line at a time.
    let lines = values.flat_map(|value| Vec::from_iter(value.lines().map(str::to_owned)));
    lines.filter(|line| line.len() >= SHORTEST_SECRET).collect()
}

/// A relative path to the program starts at the settings, not in the workspace, where an agent could write one.
pub(crate) fn command_line(home: &Path, agent: &Agent) -> Vec<OsString> {
    let mut words: Vec<OsString> = agent.command.iter().map(OsString::from).collect();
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
