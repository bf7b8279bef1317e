//! Git worktrees. Git runs the hooks and filters that a worker may have left in the repository, so
//! it always runs under a keeper, with no more access than the worker had.

use std::path::{Path, PathBuf};

use andon_core::card::Card;
use andon_core::error::Attempt;
use andon_core::run::Purpose;
use andon_core::{Error, Result, limits, text};
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::keeper::Report;
use crate::launch::Keeper;
use crate::output::append;

/// Gives what git printed.
pub(super) async fn run(
    mut keeper: Keeper,
    folder: &Path,
    arguments: &[&str],
    halt: &CancellationToken,
) -> Result<String> {
    keeper.command.args(["git", "-C"]).arg(folder).args(arguments).env("GIT_TERMINAL_PROMPT", "0");
    let mut printed = String::new();
    let fault = match keeper.run(halt, |line| append(&mut printed, line, limits::OUTPUT_TAIL)).await? {
        Some(Report::Exited { code: 0 }) => return Ok(printed.trim().to_owned()),
        Some(Report::NotStarted { cause }) => cause,
        _ => printed,
    };
    Err(Error::unavailable(format!("`git {}` failed: {}", arguments.first().unwrap_or(&""), fault.trim())))
}

struct Git<'a> {
    job: &'a Job,
    workspace: &'a Path,
    halt: &'a CancellationToken,
}

/// Makes the empty folder `workspace` a worktree, unless it is one, and gives the folders that its commits go to.
pub(super) async fn check_out(job: &Job, workspace: &Path, halt: &CancellationToken) -> Result<Vec<PathBuf>> {
    let (git, branch) = (Git { job, workspace, halt }, branch(&job.claimed.card)?);
    let is_new = !workspace.join(".git").is_file();
    match (job.claimed.run.purpose, is_new) {
        (Purpose::Work, true) => git.add(&branch).await?,
        (Purpose::Work, false) => {}
        (_, true) => return git.add_copy(&branch).await.map(|()| Vec::new()),
        (_, false) => {
            return git
                .run(workspace, &["checkout", "--force", "--detach", &branch, "--"])
                .await
                .map(|_| Vec::new());
        }
    }
    // From the card rather than from the worktree, whose `.git` the worker can point anywhere.
    let common = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
    let common =
        PathBuf::from(git.run(&git.repository()?.0, &common).await?.lines().last().unwrap_or_default());
    let own = common.join("worktrees").join(workspace.file_name().unwrap_or_default());
    Ok(Vec::from_iter([common, own].into_iter().filter(|folder| folder.is_dir())))
}

fn branch(card: &Card) -> Result<String> {
    match &card.branch {
        Some(branch) if branch.starts_with('-') => {
            Err(Error::invalid(format!("\"{branch}\" can't be the name of a branch")))
        }
        Some(branch) => Ok(branch.clone()),
        None => Ok(format!("andon/{}", card.id)),
    }
}

impl Git<'_> {
    async fn run(&self, folder: &Path, arguments: &[&str]) -> Result<String> {
        let printed = run(self.job.keeper(self.workspace)?, folder, arguments, self.halt).await?;
        self.job.activity.note_progress();
        Ok(printed)
    }

    /// Git refuses a branch that another worktree has, so two cards never share one.
    async fn add(&self, branch: &str) -> Result<()> {
        let (repository, url) = self.repository()?;
        if let Some(url) = url {
            self.fetch(&repository, url).await?;
        }
        let (path, start) =
            (self.workspace.to_string_lossy(), if url.is_some() { "origin/HEAD" } else { "HEAD" });
        let pushed = format!("refs/remotes/origin/{branch}");
        let start = if self.has(&repository, &pushed).await { &pushed } else { start };
        let place: &[&str] = match self.has(&repository, &format!("refs/heads/{branch}")).await {
            true => &[&path, branch],
            false => &["--no-track", "-b", branch, &path, start],
        };
        self.add_worktree(&repository, place).await
    }

    /// A reviewer gets the branch's commits, without the branch. On a host that lacks them it gets only the card's files.
    async fn add_copy(&self, branch: &str) -> Result<()> {
        let (repository, branch) = (self.repository()?.0, format!("refs/heads/{branch}"));
        let is_empty = self.workspace.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if !is_empty || !self.has(&repository, &branch).await {
            return Ok(());
        }
        self.add_worktree(&repository, &["--detach", &self.workspace.to_string_lossy(), &branch]).await
    }

    /// Locked, since other workers can't see the folder, and their git would prune it as gone.
    async fn add_worktree(&self, repository: &Path, place: &[&str]) -> Result<()> {
        self.run(repository, &[&["worktree", "add", "--quiet", "--lock"], place].concat()).await.map(drop)
    }

    async fn has(&self, repository: &Path, reference: &str) -> bool {
        self.run(repository, &["show-ref", "--verify", reference]).await.is_ok()
    }

    /// The repository on this machine and, if it is Andon's copy of a remote one, that one's URL.
    fn repository(&self) -> Result<(PathBuf, Option<&str>)> {
        let (card, lane) = (&self.job.claimed.card, &self.job.lane);
        if let Some(folder) = &card.workdir {
            return Ok((folder.into(), None));
        }
        let name = card.repo.as_deref().unwrap_or_default();
        let place = lane.settings.repos.get(name).ok_or_else(|| {
            Error::unknown("repo", name, lane.settings.repos.keys())
                .hint("List it under [repos] in this lane's andon.toml.")
        })?;
        Ok(match place.split('/').next().is_some_and(|start| start.contains(':')) {
            true => (
                lane.host.home.join("repos").join(format!("{}.git", text::fold(name).replace('/', "%"))),
                Some(place),
            ),
            false => (lane.host.home.join(place), None),
        })
    }

    async fn fetch(&self, repository: &Path, url: &str) -> Result<()> {
        let _turn = self.halt.run_until_cancelled(self.job.lane.fetching.lock()).await;
        std::fs::create_dir_all(repository).trying(format_args!("create {}", repository.display()))?;
        let steps: [&[&str]; 5] = [
            &["init", "--bare"],
            &["config", "remote.origin.url", url],
            &["config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"],
            &["fetch", "--quiet", "origin"],
            &["remote", "set-head", "origin", "--auto"],
        ];
        for step in steps {
            self.run(repository, step).await?;
        }
        Ok(())
    }
}
