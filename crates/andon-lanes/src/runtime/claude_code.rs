//! Claude Code, through `claude -p` and its stream of JSON events.

use andon_core::run::Outcome;
use andon_core::{Result, Time};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::process::Command;

use super::transcript::{Event, Refusal, Spent};
use super::{Runtime, SHELL, Start, content, string, sum};

pub(super) static RUNTIME: Runtime = Runtime {
    name: "claude-code",
    program: "claude",
    variables: &[
        "ANTHROPIC_*",
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_*",
        "CLAUDE_CODE_MAX_*",
        "CLAUDE_CODE_DISABLE_*",
    ],
    prepare,
    read,
    without_tools: "Check that no policy of Claude Code forbids MCP servers.",
};

/// Anything else that would need permission is denied, since nobody is there to give it.
const ALLOWED: &str = "mcp__kanban,Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,WebFetch,WebSearch,Skill,Task";
/// A hook that keeps the card from subagents, whose calls alone carry an `agent_id`.
const MAIN_AGENT_ONLY: &str = r#"if sed 's/"tool_input".*//' | grep -q '"agent_id"'; then
    echo "Only the main agent may use the board. Report back to it." >&2; exit 2
fi"#;
/// Left alone, it retries a refused request for three minutes.
const RETRIES: i64 = 2;
const LONGEST_RETRY: SignedDuration = SignedDuration::from_secs(10);

fn prepare(start: &Start, command: &mut Command) -> Result<()> {
    // Without `alwaysLoad` the model is told only the tools' names.
    let servers =
        json!({"mcpServers": {"kanban": {"command": SHELL, "args": [start.tools], "alwaysLoad": true}}});
    let hook =
        json!({"matcher": "mcp__kanban__.*", "hooks": [{"type": "command", "command": MAIN_AGENT_ONLY}]});
    command
        .args([
            "-p",
            "--output-format=stream-json",
            "--verbose",
            "--permission-mode=dontAsk",
            "--strict-mcp-config",
        ])
        .arg(format!("--mcp-config={servers}"))
        .arg(format!("--settings={}", json!({"hooks": {"PreToolUse": [hook]}})))
        .arg(format!("--allowedTools={ALLOWED}"))
        .args(start.model())
        .args(start.resume.map(|session| format!("--resume={session}")))
        .args(&start.job.agent.args);
    Ok(())
}

fn read(event: &Value) -> Option<Vec<Event>> {
    let parts = event["message"]["content"].as_array().into_iter().flatten();
    Some(match (event["type"].as_str()?, event["subtype"].as_str()) {
        ("system", Some("init")) => {
            let mut servers = event["mcp_servers"].as_array().into_iter().flatten();
            let has_tools =
                servers.any(|server| server["name"] == "kanban" && server["status"] == "connected");
            vec![
                Event::Session(string(&event["session_id"])),
                if has_tools { Event::HasTools } else { Event::LacksTools },
            ]
        }
        ("system", Some("api_retry")) => retry(event),
        ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
            let at =
                event["rate_limit_info"]["resetsAt"].as_i64().and_then(|at| Timestamp::from_second(at).ok());
            vec![failure("rate_limit", "A usage limit was reached.".into(), at.map(Time::from))]
        }
        ("assistant", _) if event["error"].is_string() => {
            vec![failure(&string(&event["error"]), content(&event["message"]["content"]), None)]
        }
        ("assistant", _) => reply(&event["message"]).into_iter().chain(parts.filter_map(part)).collect(),
        ("user", _) => parts.filter(|part| part["type"] == "tool_result").filter_map(part).collect(),
        ("result", _) => result(event),
        _ => Vec::new(),
    })
}

fn reply(message: &Value) -> Option<Event> {
    let fields = ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let spent = Spent { tokens: sum(&message["usage"], &fields), cost: None };
    (message["model"] != "<synthetic>").then(|| Event::Replied { id: Some(string(&message["id"])), spent })
}

fn part(part: &Value) -> Option<Event> {
    match part["type"].as_str()? {
        "text" => Some(Event::Said(string(&part["text"]))),
        "tool_use" => Some(Event::Called {
            tool: string(&part["name"]).replace("mcp__kanban__", ""),
            arguments: part["input"].to_string(),
        }),
        "tool_result" => Some(Event::Returned(content(&part["content"]))),
        _ => None,
    }
}

fn retry(event: &Value) -> Vec<Event> {
    let (kind, delay) =
        (string(&event["error"]), SignedDuration::from_millis(event["retry_delay_ms"].as_i64().unwrap_or(0)));
    let reset_at = Timestamp::now().checked_add(delay).ok().filter(|_| delay > LONGEST_RETRY).map(Time::from);
    let failure =
        failure(&kind, format!("The model's API answered {} ({kind}).", event["error_status"]), reset_at);
    let has_tried_enough = reset_at.is_some() || event["attempt"].as_i64() > Some(RETRIES);
    let gives_up = has_tried_enough && matches!(failure, Event::Refused(_));
    [failure].into_iter().chain(gives_up.then_some(Event::Hopeless)).collect()
}

fn failure(kind: &str, evidence: String, reset_at: Option<Time>) -> Event {
    match kind {
        "rate_limit" | "billing_error" => {
            Event::Refused(Refusal { outcome: Outcome::Quota, evidence, reset_at })
        }
        "authentication_failed" => {
            Event::Refused(Refusal { outcome: Outcome::Unauthorized, evidence, reset_at: None })
        }
        _ => Event::Notice(evidence),
    }
}

fn result(event: &Value) -> Vec<Event> {
    let fields = ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];
    let models = event["modelUsage"].as_object().into_iter().flatten();
    let tokens = models.filter_map(|(_, usage)| sum(usage, &fields)).reduce(i64::saturating_add);
    let total = Spent { tokens, cost: event["total_cost_usd"].as_f64().map(Into::into) };
    let errors = event["errors"].as_array().into_iter().flatten();
    errors.map(|error| Event::Notice(string(error))).chain([Event::Total(total)]).collect()
}
