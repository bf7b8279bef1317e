//! Agents' own programs as workers. Each runtime's file knows its program's arguments and output,
//! and nothing else; what is done about them is the same for all.

mod claude_code;
mod codex;
pub mod hermes;
mod transcript;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use andon_core::Result;
use andon_core::error::Attempt;
use andon_core::request::{ShowCard, ShowRun};
use andon_core::run::{Outcome, Purpose, Run};
use serde_json::Value;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use self::transcript::{Event, Transcript};
use crate::job::Job;
use crate::launch::{self, Keeper};
use crate::unsent::insist_on;
use crate::worker::{self, Ending};
use crate::workspace::Workspace;

/// What any of these programs needs to reach its provider and find its login.
const COMMON_VARIABLES: &[&str] = &[
    "USER",
    "SHELL",
    "XDG_CONFIG_HOME",
    "SSL_CERT_*",
    "NODE_EXTRA_CA_CERTS",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
];
/// One event may hold a whole file.
const LONGEST_EVENT: u64 = 16 * 1024 * 1024;
const SHELL: &str = "/bin/sh";

const PROTOCOL: &str = "You are working unattended on one card of an Andon board, in the card's workspace. \
    Nobody reads your replies. Reach the board with the kanban_* tools, also where the briefing below names \
    an `andon` command. Call kanban_block when you need a person. Files from earlier work are in inputs/.";
const RESUMED: &str = "You have worked on this card before. The briefing is now as follows, with any answers \
    and comments. Carry on from where you stopped, and repeat nothing that is already done.";
const REMINDER: &str = "You stopped, but your card is still open. Close it now with a kanban_* tool, as your \
    briefing says, or call kanban_block if you need a person. Stopping again counts as a failure.";

pub(crate) struct Runtime {
    name: &'static str,
    /// For an agent that has no `command`.
    program: &'static str,
    /// The lane's variables that hold the program's own credentials and settings.
    variables: &'static [&'static str],
    /// Adds the arguments and variables for one start of the program.
    prepare: fn(&Start, &mut Command) -> Result<()>,
    /// What a line of its output means, or None if it is not one of the program's events.
    read: fn(&Value) -> Option<Vec<Event>>,
    /// What to do if the program ends without ever having had the board's tools.
    without_tools: &'static str,
}

impl Runtime {
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.variables.iter().chain(COMMON_VARIABLES).copied()
    }
}

static ALL: &[&Runtime] = &[&claude_code::RUNTIME, &codex::RUNTIME, &hermes::RUNTIME];

pub(crate) fn named(name: &str) -> Option<&'static Runtime> {
    ALL.iter().copied().find(|runtime| runtime.name == name)
}

/// Each runtime's name, and the name of its program.
pub fn runtime_programs() -> impl Iterator<Item = (&'static str, &'static str)> {
    ALL.iter().map(|runtime| (runtime.name, runtime.program))
}

/// One start of a runtime's program.
struct Start<'a> {
    job: &'a Job,
    workspace: &'a Workspace,
    /// A shell script that serves the board's tools over MCP.
    tools: PathBuf,
    /// It is also the program's standard input.
    prompt: &'a str,
    resume: Option<&'a str>,
}

impl Start<'_> {
    /// As one argument, so that no name on a card can pass for an option.
    fn model(&self) -> Option<String> {
        let model = self.job.claimed.card.model.as_ref().or(self.job.agent.model.as_ref());
        model.map(|model| format!("--model={model}"))
    }
}

/// Runs the agent in its earlier conversation if it has one, and prompts it once if it stops early.
pub(crate) async fn converse(
    runtime: &Runtime,
    job: &Arc<Job>,
    workspace: &Arc<Workspace>,
    halt: &CancellationToken,
) -> Result<Ending> {
    let mut talk = Conversation { runtime, job, workspace, halt, transcript: Transcript::new(job) };
    let earlier = halt.run_until_cancelled(earlier_conversation(job)).await;
    let earlier = earlier.unwrap_or_else(|| Err(andon_core::Error::conflict("its run ended first")))?;
    earlier.iter().for_each(|(_, runs)| talk.transcript.resume(runs));
    let earlier = earlier.map(|(session, _)| session);
    let mut ending = talk.say(&prompt(job, earlier.is_some()), earlier).await?;
    // As when the conversation was on another host. The briefing has all that the board knows.
    if earlier.is_some() && !talk.transcript.has_replied && talk.may_go_on(&ending).await {
        job.output.add("[andon] The earlier conversation could not be resumed, so this is a new one.\n");
        talk.transcript = Transcript::new(job);
        ending = talk.say(&prompt(job, false), None).await?;
    }
    if let Some(session) = job.activity.usage().session
        && ending.outcome == Outcome::NoVerdict
        && talk.may_go_on(&ending).await
    {
        job.output.add("[andon] The agent stopped with its card open, and is prompted once.\n");
        ending = talk.say(REMINDER, Some(&session)).await?;
    }
    Ok(ending)
}

/// The session to resume, and the runs that it has had. One that planned the card is not for working on it.
async fn earlier_conversation(job: &Job) -> Result<Option<(&str, Vec<Run>)>> {
    let Some(session) = job.claimed.resume.as_deref().filter(|session| !session.starts_with('-')) else {
        return Ok(None);
    };
    let mut runs = insist_on(&job.lane.client, ShowCard { id: job.claimed.card.id.clone() }).await?.runs;
    runs.retain(|run| run.session.as_deref() == Some(session));
    Ok(runs.iter().all(|run| run.purpose == job.claimed.run.purpose).then_some((session, runs)))
}

struct Conversation<'a> {
    runtime: &'a Runtime,
    job: &'a Arc<Job>,
    workspace: &'a Arc<Workspace>,
    halt: &'a CancellationToken,
    transcript: Transcript<'a>,
}

impl Conversation<'_> {
    async fn say(&mut self, prompt: &str, resume: Option<&str>) -> Result<Ending> {
        let (keeper, halt) = (self.keeper(prompt, resume)?, self.halt.child_token());
        let take = |line: &str| {
            match serde_json::from_str(line).ok().as_ref().and_then(self.runtime.read) {
                Some(events) => events.into_iter().for_each(|event| self.transcript.record(event)),
                None => self.transcript.record(Event::Notice(line.to_owned())),
            }
            if self.transcript.is_hopeless {
                halt.cancel();
            }
        };
        let ending = worker::run_with_socket(self.job, self.workspace, keeper, &halt, take).await?;
        Ok(self.transcript.explain(ending, self.runtime.without_tools))
    }

    fn keeper(&self, prompt: &str, resume: Option<&str>) -> Result<Keeper> {
        let (job, workspace) = (&**self.job, &**self.workspace);
        let mut keeper = job.keeper(&workspace.path)?;
        let tools = write_tools(job, workspace, keeper.folder.path())?;
        match &job.agent.command[..] {
            [] => keeper.command.arg(self.runtime.program),
            command => keeper.command.args(launch::command_line(&job.lane.host.home, command)),
        };
        (self.runtime.prepare)(&Start { job, workspace, tools, prompt, resume }, &mut keeper.command)?;
        if job.agent.env.iter().any(|name| name == "ANDON_TOKEN") {
            keeper.command.env("ANDON_TOKEN", &job.claimed.token);
        }
        Ok(Keeper { input: prompt.to_owned(), longest_line: LONGEST_EVENT, ..keeper })
    }

    async fn may_go_on(&self, ending: &Ending) -> bool {
        let run = insist_on(&self.job.lane.client, ShowRun { run_id: self.job.claimed.run.id, wait: None });
        let is_open = async { run.await.is_ok_and(|reply| reply.run.finished_at.is_none()) };
        !matches!(ending.outcome, Outcome::Quota | Outcome::Unauthorized)
            && self.halt.run_until_cancelled(is_open).await == Some(true)
    }
}

fn prompt(job: &Job, is_resumed: bool) -> String {
    let card = &job.claimed.card;
    let commits = card.worktree && job.claimed.run.purpose == Purpose::Work;
    let closing = match job.claimed.run.purpose {
        Purpose::Work => {
            "Call kanban_complete when you are done. If it is refused, mend the work and call it again."
        }
        Purpose::Review => "Give your verdict with kanban_verdict.",
        Purpose::Specify | Purpose::Decompose => "Hand in your plan with kanban_plan.",
    };
    let parts = [
        Some(if is_resumed { RESUMED } else { PROTOCOL }),
        Some(closing),
        commits
            .then_some("The workspace is a git worktree on the card's own branch. Commit your work there."),
        (!card.skills.is_empty()).then_some("Load and use the skills that the briefing lists."),
        job.claimed.context.as_deref(),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

/// The run's token is in this script alone, so the agent's shell and its children don't inherit it.
fn write_tools(job: &Job, workspace: &Workspace, folder: &Path) -> Result<PathBuf> {
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let variables = [
        ("ANDON_URL", &*worker::url(folder)),
        ("ANDON_TOKEN", &job.claimed.token),
        ("ANDON_BOARD", &job.claimed.card.board_slug),
        ("ANDON_CARD", &job.claimed.card.id),
        ("ANDON_WORKSPACE", &workspace.path.to_string_lossy()),
    ]
    .map(|(name, value)| format!("export {name}={}\n", quote(value)));
    let (script, program) = (folder.join("tools.sh"), quote(&job.lane.host.program.to_string_lossy()));
    std::fs::write(&script, format!("{}exec {program} mcp\n", variables.concat()))
        .trying("offer the board's tools")?;
    Ok(script)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The text of a message's content, which is a string or a list of parts.
fn content(value: &Value) -> String {
    match value.as_array() {
        Some(parts) => Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n"),
        None => string(value),
    }
}

/// The sum of those fields that are there, or None if none is.
fn sum(value: &Value, fields: &[&str]) -> Option<i64> {
    fields.iter().filter_map(|field| value[field].as_i64()).reduce(i64::saturating_add)
}
