//! Hermes, through `hermes chat`. The plugin in `plugins/hermes` gives it the board's tools, and
//! prints the events that are read here.

use std::ffi::OsString;
use std::path::Path;

use andon_core::run::Outcome;
use andon_core::settings::Settings;
use andon_core::{Result, text};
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
