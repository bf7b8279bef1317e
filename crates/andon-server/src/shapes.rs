//! Andon's records in the JSON shapes of Hermes Kanban, for the tools and for `andon kanban`.

use std::collections::BTreeMap;

use andon_core::board::Board;
use andon_core::budget::Budget;
use andon_core::card::{Card, Contract, LinkedCard, Status};
use andon_core::condition::Condition;
use andon_core::history::{Attachment, Comment, Event};
use andon_core::notice::Subscription;
use andon_core::request::{CardDetail, Stats};
use andon_core::run::{Outcome, Run};
use andon_core::{Period, Time};
use serde_json::{Value, json};

fn seconds(time: Time) -> i64 {
    time.timestamp().as_second()
}

/// Hermes' tools and commands each print a different choice of these fields. This has them all.
pub fn task(card: &Card) -> Value {
    let workspace_kind = match (card.worktree, &card.workdir) {
        (true, _) => "worktree",
        (false, Some(_)) => "dir",
        (false, None) => "scratch",
    };
    json!({
        "id": card.id,
        "title": card.title,
        "body": card.body,
        "assignee": card.assignee,
        "status": card.status,
        "priority": card.priority,
        "tenant": card.tenant,
        "workspace_kind": workspace_kind,
        "workspace_path": card.workdir,
        "branch_name": card.branch,
        "project_id": card.project_slug,
        "created_by": card.created_by,
        "created_at": seconds(card.created_at),
        "started_at": card.started_at.map(seconds),
        "completed_at": card.completed_at.map(seconds),
        "result": card.result,
        "skills": card.skills,
        "max_retries": card.failure_limit,
        "model_override": card.model,
        "session_id": card.session_id,
        "workflow_template_id": card.graph,
        "current_step_key": card.node,
    })
}

fn task_with_run(detail: &CardDetail) -> Value {
    let mut task = task(&detail.card);
    task["current_run_id"] =
        json!(detail.runs.iter().find(|run| run.finished_at.is_none()).map(|run| run.id));
    task
}

/// A row of `kanban_list`.
pub fn summary(detail: &CardDetail) -> Value {
    let mut task = task_with_run(detail);
    if let Some(fields) = task.as_object_mut() {
        fields.retain(|name, _| !matches!(name.as_str(), "body" | "result"));
    }
    task["parents"] = ids(&detail.depends_on);
    task["children"] = ids(&detail.dependants);
    task["parent_count"] = detail.depends_on.len().into();
    task["child_count"] = detail.dependants.len().into();
    task
}

pub fn detail(detail: &CardDetail) -> Value {
    json!({
        "task": task_with_run(detail),
        "latest_summary": detail.runs.iter().rev().find_map(|run| run.summary.as_ref()),
        "parents": ids(&detail.depends_on),
        "children": ids(&detail.dependants),
        "comments": Value::from_iter(detail.comments.iter().map(comment)),
        "events": Value::from_iter(detail.events.iter().map(event)),
        "runs": Value::from_iter(detail.runs.iter().map(run)),
    })
}

fn ids(cards: &[LinkedCard]) -> Value {
    cards.iter().map(|card| card.id.as_str()).collect()
}

/// `origin` is Andon's addition: it tells a person's word from an agent's.
fn comment(comment: &Comment) -> Value {
    json!({
        "author": comment.author,
        "origin": comment.origin,
        "body": comment.body,
        "created_at": seconds(comment.created_at),
    })
}

fn event(event: &Event) -> Value {
    json!({
        "kind": event.kind,
        "payload": event.payload,
        "created_at": seconds(event.at),
        "run_id": event.payload["run"].as_i64(),
    })
}

pub fn run(run: &Run) -> Value {
    let (status, outcome) = match run.outcome {
        None => ("running", None),
        Some(Outcome::Done) => ("done", Some("completed")),
        Some(Outcome::Review) => ("review", Some("review_requested")),
        Some(Outcome::Partial | Outcome::Lost | Outcome::Interrupted) => ("reclaimed", Some("reclaimed")),
        Some(Outcome::Quota) => ("rate_limited", Some("rate_limited")),
        Some(other) => (other.as_str(), Some(other.as_str())),
    };
    json!({
        "id": run.id,
        "profile": run.agent_name,
        "step_key": null,
        "status": status,
        "outcome": outcome,
        "summary": run.summary,
        "error": run.error,
        "metadata": run.metadata,
        "worker_pid": null,
        "started_at": seconds(run.claimed_at),
        "ended_at": run.finished_at.map(seconds),
    })
}

/// The bytes are in the store, so there is no path.
pub fn attachment(file: &Attachment) -> Value {
    json!({
        "id": file.id,
        "filename": file.filename,
        "content_type": file.content_type,
        "size": file.size,
        "uploaded_by": file.uploaded_by,
        "stored_path": null,
        "created_at": seconds(file.created_at),
    })
}

/// Hermes' `goal_max_turns`, as a contract.
pub fn turn_budget(turns: u32) -> Contract {
    Contract { budget: Some(Budget { turns: Some(turns), ..Budget::default() }), ..Contract::default() }
}

fn counts(by_status: &BTreeMap<Status, i64>) -> BTreeMap<Status, i64> {
    by_status.iter().filter(|(_, count)| **count > 0).map(|(status, count)| (*status, *count)).collect()
}

pub fn stats(stats: &Stats, now: Time) -> Value {
    let mut by_status = counts(&stats.by_status);
    by_status.remove(&Status::Archived);
    json!({
        "by_status": by_status,
        "by_assignee": stats.by_assignee,
        "oldest_ready_age_seconds": stats.oldest_ready_age_seconds,
        "now": seconds(now),
    })
}

pub fn board(board: &Board, stats: &Stats, is_current: bool) -> Value {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    json!({
        "slug": board.slug,
        "name": board.name,
        "description": text(&board.description),
        "icon": text(&board.icon),
        "color": text(&board.color),
        "default_workdir": board.default_workdir,
        "created_at": seconds(board.created_at),
        "archived": board.archived,
        "db_path": null,
        "is_current": is_current,
        "counts": counts(&stats.by_status),
        "total": stats.by_status.values().sum::<i64>(),
    })
}

pub fn subscription(subscription: &Subscription) -> Value {
    json!({
        "task_id": subscription.card_id,
        "platform": subscription.platform,
        "chat_id": subscription.address,
        "thread_id": subscription.thread_id.map(|id| id.to_string()).unwrap_or_default(),
        "user_id": null,
        "notifier_profile": null,
        "last_event_id": null,
        "created_at": null,
    })
}

/// Each severity, with how long a card must have been stuck for it.
pub const SEVERITIES: [(&str, Period); 3] =
    [("warning", Period(0)), ("error", Period::minutes(30)), ("critical", Period::hours(8))];

pub fn diagnostic(condition: &Condition, now: Time) -> Value {
    let reached = SEVERITIES.into_iter().rfind(|(_, least)| now - condition.since >= *least);
    let (severity, _) = reached.unwrap_or(SEVERITIES[0]);
    json!({
        "kind": condition.kind,
        "severity": severity,
        "title": condition.message,
        "detail": condition.fix,
        "actions": [{"kind": "cli_hint", "label": condition.fix, "payload": {"command": condition.fix}, "suggested": true}],
        "first_seen_at": seconds(condition.since),
        "last_seen_at": seconds(now),
        "count": 1,
        "run_id": null,
        "data": {"waiting_on": condition.waiting_on},
    })
}
