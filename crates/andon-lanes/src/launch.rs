//! Starts one worker: its workspace, its environment and its keeper.

use std::ffi::OsString;
use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use andon_core::card::Card;
use andon_core::error::Attempt;
use andon_core::request::Claimed;
use andon_core::settings::Agent;
use andon_core::{Error, Result};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::{Lane, keeper};

/// Beside these and the locale, a worker inherits only the variables that its agent lists.
const INHERITED: &[&str] = &["HOME", "LANG", "LANGUAGE", "TZ"];
const SECRET_NAMES: &[&str] = &["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIAL", "DATABASE_URL"];
const SHORTEST_SECRET: usize = 8;

/// A folder for one run's socket and context. It is not under the home, whose path may be too long for a socket.
pub(crate) fn private_folder() -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("andon-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .trying("create the run's folder")
}

/// `folder` is private to the run, and `socket` is already listening in it.
pub(crate) fn start(
    lane: &Lane,
    agent: &Agent,
    claimed: &Claimed,
    folder: &Path,
    socket: &Path,
) -> Result<Child> {
    let workspace = workspace(&lane.home, &claimed.card)?;
    let context = claimed.context.as_deref().unwrap_or_default();
    std::fs::write(folder.join(keeper::CONTEXT_FILE), context).trying("write the card's context")?;
    symlink(&lane.program, folder.join("andon")).trying("put andon on the worker's PATH")?;

    let inherits = |name: &str| {
        INHERITED.contains(&name) || name.starts_with("LC_") || agent.env.iter().any(|own| own == name)
    };
    Command::new(&lane.program)
        .args([keeper::VERB.as_ref(), folder.as_os_str()])
        .args(command_line(&lane.home, agent))
        .current_dir(&workspace)
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(inherits)))
        .env("PATH", search_path(folder)?)
        .env("ANDON_URL", format!("unix:{}", socket.display()))
        .env("ANDON_TOKEN", &claimed.token)
        .env("ANDON_BOARD", &claimed.card.board_slug)
        .env("ANDON_CARD", &claimed.card.id)
        .env("ANDON_WORKSPACE", &workspace)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .trying("start the worker's keeper")
}

/// The values that must not reach the log.
pub(crate) fn secrets(agent: &Agent, claimed: &Claimed) -> Vec<String> {
    let names =
        agent.env.iter().filter(|name| SECRET_NAMES.iter().any(|part| name.to_uppercase().contains(part)));
    let values = names.filter_map(|name| std::env::var(name).ok()).chain([claimed.token.clone()]);
    // The log is read a line at a time.
    let lines = values.flat_map(|value| Vec::from_iter(value.lines().map(str::to_owned)));
    lines.filter(|line| line.len() >= SHORTEST_SECRET).collect()
}

/// A card keeps its workspace from run to run, so that a later attempt finds the earlier one's work.
fn workspace(home: &Path, card: &Card) -> Result<PathBuf> {
    match card.workdir.as_ref().map(PathBuf::from) {
        Some(folder) if folder.is_dir() => Ok(folder),
        Some(folder) => Err(Error::invalid(format!("the card's folder {} does not exist", folder.display()))),
        None => {
            let folder = home.join("workspaces").join(andon_core::card::card_id(&card.id)?);
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&folder)
                .trying(format_args!("create {}", folder.display()))?;
            Ok(folder)
        }
    }
}

/// A relative path to the program starts at the settings, not in the workspace, where an agent could write one.
fn command_line(home: &Path, agent: &Agent) -> Vec<OsString> {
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
