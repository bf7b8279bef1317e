//! Hermes, through `hermes chat`. The plugin in `plugins/hermes` gives it the board's tools, and
//! prints the events that are read here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use andon_core::error::Attempt;
use andon_core::run::Outcome;
use andon_core::settings::Settings;
use andon_core::{Error, Result, text};
use serde_json::Value;
use tokio::process::Command;

use super::transcript::{Event, Refusal, Spent};
use super::{Runtime, Start, string};
use crate::launch;

pub(super) static RUNTIME: Runtime = Runtime {
    name: "hermes",
    program: "hermes",
    variables: &["HERMES_HOME", "OPENROUTER_*", "OPENAI_*", "ANTHROPIC_*"],
    prepare,
    read,
    without_tools: "Run `andon hermes install ROOT`, where ROOT is Hermes' folder, such as ~/.hermes.",
};

const PLUGIN: [(&str, &str); 2] = [
    ("__init__.py", include_str!("../../../../plugins/hermes/__init__.py")),
    ("plugin.yaml", include_str!("../../../../plugins/hermes/plugin.yaml")),
];
/// In characters. The prompt is one argument, and Linux limits those to 128 KiB.
const LONGEST_PROMPT: usize = 30_000;
/// Nothing can be created here, so `hermes kanban create` fails rather than files a card where nobody looks.
const NO_BOARD: &str = "/dev/null/kanban";

fn prepare(start: &Start, command: &mut Command) -> Result<()> {
    let mut prompt = text::clip(start.prompt, LONGEST_PROMPT);
    if prompt != start.prompt {
        prompt.push_str("\n\nThe briefing is cut short here. Call kanban_show to read all of it.");
    }
    command
        .args(start.job.agent.profile.iter().flat_map(|profile| ["-p", profile]))
        .args(["--cli", "--accept-hooks", "chat", "--no-restore-cwd", "-Q", "-q", &prompt])
        .args(start.model())
        .args(start.job.claimed.card.skills.iter().map(|skill| format!("--skills={skill}")))
        .args(start.resume.map(|session| format!("--resume={session}")))
        .args(&start.job.agent.args)
        .env("ANDON_TOOLS", &start.tools)
        .env("TERMINAL_CWD", &start.workspace.path)
        // Hermes' own briefing tells the model to go there.
        .env("HERMES_KANBAN_WORKSPACE", &start.workspace.path)
        .env("HERMES_KANBAN_DB", NO_BOARD)
        .env("HERMES_KANBAN_HOME", NO_BOARD)
        .env_remove("HERMES_KANBAN_TASK");
    Ok(())
}

fn read(event: &Value) -> Option<Vec<Event>> {
    Some(match event["andon"].as_str()? {
        "ready" => vec![Event::HasTools],
        "reply" => {
            let spent =
                Spent { tokens: event["tokens"].as_i64(), cost: event["cost"].as_f64().map(Into::into) };
            vec![
                Event::Session(string(&event["session"])),
                Event::Replied { id: None, spent },
                Event::Said(string(&event["text"])),
            ]
        }
        "call" => {
            vec![Event::Called { tool: string(&event["tool"]), arguments: event["arguments"].to_string() }]
        }
        "result" => vec![Event::Returned(string(&event["text"]))],
        "error" => vec![failure(event)],
        _ => Vec::new(),
    })
}

/// Hermes is left to give up by itself, since it may have other keys or providers to try.
fn failure(event: &Value) -> Event {
    let evidence = string(&event["text"]);
    let outcome = match (event["status"].as_i64(), event["reason"].as_str()) {
        (Some(402 | 429), _) | (_, Some("rate_limit" | "upstream_rate_limit" | "billing")) => Outcome::Quota,
        (Some(401), _) | (_, Some("auth" | "auth_permanent")) => Outcome::Unauthorized,
        _ => return Event::Notice(evidence),
    };
    Event::Refused(Refusal { outcome, evidence, reset_at: None })
}

/// Hermes' program: the one that an agent's settings name, or else the one on PATH.
pub fn program(home: &Path, settings: &Settings) -> Vec<OsString> {
    let mut agents = settings.agents.values();
    let named = agents.find(|agent| agent.runtime() == RUNTIME.name && !agent.command.is_empty());
    named.map_or_else(|| vec![RUNTIME.program.into()], |agent| launch::command_line(home, &agent.command))
}

/// Puts the plugin in Hermes' `root` and in each of its profiles, has Hermes enable it, and gives those folders.
pub async fn install(root: &Path, program: &[OsString]) -> Result<Vec<PathBuf>> {
    let profiles = std::fs::read_dir(root.join("profiles")).into_iter().flatten().flatten();
    let mut folders = Vec::from_iter(profiles.map(|entry| entry.path()).filter(|path| path.is_dir()));
    if folders.is_empty() && !["config.yaml", ".env", "state.db"].iter().any(|name| root.join(name).exists())
    {
        return Err(Error::invalid(format!("{} is not a Hermes folder", root.display()))
            .hint("Name the one that has its config.yaml, such as ~/.hermes."));
    }
    folders.push(root.to_owned());
    folders.sort();
    for folder in &folders {
        let plugin = folder.join("plugins/andon");
        std::fs::create_dir_all(&plugin)
            .and_then(|()| PLUGIN.iter().try_for_each(|(name, text)| std::fs::write(plugin.join(name), text)))
            .trying(format_args!("write {}", plugin.display()))?;
        enable(folder, program).await?;
    }
    Ok(folders)
}

async fn enable(folder: &Path, program: &[OsString]) -> Result<()> {
    let Some((name, arguments)) = program.split_first() else { return Ok(()) };
    let mut command = Command::new(name);
    command.args(arguments).env("HERMES_HOME", folder).stdin(Stdio::null());
    // At the root, Hermes would otherwise turn to the profile that was last made the active one.
    if !folder.parent().is_some_and(|parent| parent.ends_with("profiles")) {
        command.args(["-p", "default"]);
    }
    let output = command.args(["plugins", "enable", "andon", "--allow-tool-override"]).output().await;
    let output = output
        .trying(format_args!("run {}", name.display()))
        .map_err(|error| error.hint("Name Hermes' program with --program."))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Err(Error::unavailable(format!(
        "Hermes did not enable the plugin in {}: {}",
        folder.display(),
        text::tail(said.trim(), 600)
    ))
    .hint("Mend that, and run this again."))
}
