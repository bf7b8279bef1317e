//! Codex, through `codex exec` and its stream of JSON events. It reports no cost.

use andon_core::run::Outcome;
use andon_core::{Result, Time};
use jiff::{ZonedDateTime, civil};
use serde_json::{Value, json};
use tokio::process::Command;

use super::transcript::{Event, Refusal, Spent};
use super::{Runtime, SHELL, Start, content, string, sum};

pub(super) static RUNTIME: Runtime = Runtime {
    name: "codex",
    program: "codex",
    variables: &["OPENAI_*", "CODEX_HOME", "CODEX_API_KEY"],
    prepare,
    read,
    without_tools: "Check that `codex exec --json` works for this user.",
};

/// Its error events have no field for the cause, so these are looked for in their text.
const OUT_OF_QUOTA: &[&str] = &[
    "status: 429",
    "status 429",
    "status 402",
    "rate limit",
    "usage limit",
    "quota exceeded",
    "out of credits",
    "spend cap",
    "at capacity",
];
const UNAUTHORIZED: &[&str] = &["status: 401", "status 401", "missing environment variable", "sign in again"];

fn prepare(start: &Start, command: &mut Command) -> Result<()> {
    // `kanban_complete` returns only after the card's check.
    let patience = start.job.lane.settings.kanban.check_timeout.as_seconds() + 120;
    let server = format!(
        "mcp_servers.kanban={{command='{SHELL}',args=[{}],required=true,tool_timeout_sec={patience},\
         default_tools_approval_mode='approve',omit_tools_from=['deferred','code_mode']}}",
        json!(start.tools)
    );
    let settings = [
        &server,
        "approval_policy='never'",
        "sandbox_mode='workspace-write'",
        "features.unbounded_connection_retries=false",
        // A subagent would get the board's tools, and nothing tells its calls from the agent's.
        "agents.enabled=false",
    ];
    command
        .args(["exec", "--json", "--skip-git-repo-check"])
        .args(settings.iter().flat_map(|setting| ["-c", setting]));
    // A worktree's commits go into its repository, which is outside the sandbox.
    for folder in &start.workspace.git_folders {
        command.arg("--add-dir").arg(folder);
    }
    command
        .args(start.job.agent.profile.as_ref().map(|profile| format!("--profile={profile}")))
        .args(start.model())
        .args(&start.job.agent.args)
        .args(start.resume.into_iter().flat_map(|thread| ["resume", thread]))
        .arg("-");
    Ok(())
}

fn read(event: &Value) -> Option<Vec<Event>> {
    Some(match event["type"].as_str()? {
        // The server is required, so no thread starts without it.
        "thread.started" => vec![Event::Session(string(&event["thread_id"])), Event::HasTools],
        "item.started" => started(&event["item"]),
        "item.completed" => completed(&event["item"]),
        "turn.completed" => {
            vec![Event::Total(Spent {
                tokens: sum(&event["usage"], &["input_tokens", "output_tokens"]),
                cost: None,
            })]
        }
        "error" => failure(string(&event["message"])),
        _ => Vec::new(),
    })
}

/// Requests to the model are not reported, so each call and each message counts as a turn.
fn step(item: &Value, event: Event) -> Vec<Event> {
    vec![Event::Replied { id: Some(string(&item["id"])), spent: Spent::default() }, event]
}

fn started(item: &Value) -> Vec<Event> {
    let (tool, arguments) = match item["type"].as_str() {
        Some("mcp_tool_call") => (string(&item["tool"]), item["arguments"].to_string()),
        Some("command_execution") => ("shell".into(), string(&item["command"])),
        _ => return Vec::new(),
    };
    step(item, Event::Called { tool, arguments })
}

fn completed(item: &Value) -> Vec<Event> {
    match item["type"].as_str().unwrap_or_default() {
        "mcp_tool_call" => {
            vec![Event::Returned(content(&item["result"]["content"]) + &string(&item["error"]["message"]))]
        }
        "command_execution" => vec![Event::Returned(string(&item["aggregated_output"]))],
        "agent_message" => step(item, Event::Said(string(&item["text"]))),
        "reasoning" => vec![Event::Said(string(&item["text"]))],
        "error" => vec![Event::Notice(string(&item["message"]))],
        tool => step(item, Event::Called { tool: tool.into(), arguments: item.to_string() }),
    }
}

fn failure(evidence: String) -> Vec<Event> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| evidence.to_lowercase().contains(phrase));
    if says(UNAUTHORIZED) {
        vec![Event::Refused(Refusal { outcome: Outcome::Unauthorized, evidence, reset_at: None })]
    } else if says(OUT_OF_QUOTA) {
        let reset_at = reset_at(&evidence, &ZonedDateTime::now());
        // It would wait for as long as the provider asks, which can be hours.
        vec![Event::Refused(Refusal { outcome: Outcome::Quota, evidence, reset_at }), Event::Hopeless]
    } else {
        vec![Event::Notice(evidence)]
    }
}

/// Reads "try again at 3:05 PM" or "try again at Jan 3rd, 2027 3:05 PM", in the host's zone.
fn reset_at(message: &str, now: &ZonedDateTime) -> Option<Time> {
    let message = message.to_lowercase();
    let when = message.split_once("try again at ")?.1.trim_end_matches(['.', ')']);
    let when =
        ["st,", "nd,", "rd,", "th,"].iter().fold(when.to_owned(), |when, suffix| when.replace(suffix, ","));
    let today = civil::Time::strptime("%I:%M %p", &when).map(|time| now.date().to_datetime(time));
    let at = today.or_else(|_| civil::DateTime::strptime("%b %d, %Y %I:%M %p", &when)).ok()?;
    Some(now.time_zone().to_timestamp(at).ok()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_of_a_reset_is_read_with_or_without_a_date() {
        let now: ZonedDateTime = "2027-01-02T09:00+01:00[+01:00]".parse().unwrap();
        let read = |message| reset_at(message, &now).map(|time| time.timestamp().to_string());
        assert_eq!(
            read("You've hit your usage limit. Try again at 3:05 PM.").unwrap(),
            "2027-01-02T14:05:00Z"
        );
        assert_eq!(read("Upgrade, or try again at Jan 3rd, 2027 12:30 AM.").unwrap(), "2027-01-02T23:30:00Z");
        assert_eq!(read("You've hit your usage limit. Try again later."), None);
    }
}
