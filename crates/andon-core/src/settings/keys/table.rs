//! One line for each key. Its sentence is in `locales/settings/`.

use super::typed::{Typed, first, host_of, name_of};
use crate::catalog::Language;
use crate::settings::{Name, Settings};

/// How a key's value is typed.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Text,
    Number,
    Switch,
    Word(fn() -> Vec<&'static str>),
    /// Items with commas between them.
    List,
    /// Such as `usd = 5, runs = 20`.
    Pairs,
    /// Changed only in the file: it is or leads to a command or a secret, or decides where a secret
    /// goes or who may speak as a person.
    Fixed,
}

pub(super) struct Row {
    /// `*` stands for the name of an entry.
    pub pattern: &'static str,
    pub form: Form,
    pub value: fn(&Settings, &str) -> String,
}

/// The entries of a table whose keys are names.
pub(super) fn names(settings: &Settings, table: &str) -> Vec<String> {
    let own = |name: &Name| name.0.clone();
    match table {
        "agents" => settings.agents.keys().map(own).collect(),
        "boards" => settings.boards.keys().map(own).collect(),
        "people" => settings.people.keys().map(own).collect(),
        "repos" => settings.repos.keys().cloned().collect(),
        "resources" => settings.resources.keys().map(own).collect(),
        "telegram.owner_ids" => settings.telegram.owner_ids.keys().map(own).collect(),
        _ => Vec::new(),
    }
}

macro_rules! rows {
    (|$settings:ident, $name:ident| $($pattern:literal, $form:expr, $value:expr;)+) => {{
        use Form::*;
        &[$(Row { pattern: $pattern, form: $form, value: |$settings, $name| { let _ = $name; $value.typed() } }),+]
    }};
}

pub(super) const ROWS: &[Row] = rows! { |s, name|
    "language", Word(|| Language::ALL.iter().map(|language| language.as_str()).collect()), s.language;
    "time_zone", Text, s.time_zone;
    "waits.default_owner", Text, s.waits.default_owner;
    "waits.reminders", List, s.waits.reminders;
    "waits.escalate_after", Text, s.waits.escalate_after;
    "waits.escalate_to", Text, s.waits.escalate_to;
    "waits.digest", Text, s.waits.digest;
    "waits.blocking_digest_every", Text, s.waits.blocking_digest_every;
    "waits.human_kinds", List, s.waits.human_kinds;
    "waits.require_structured_ask", Switch, s.waits.require_structured_ask;
    "waits.quiet_hours", Text, s.waits.quiet_hours;
    "guards.alert_after", Text, s.guards.alert_after;
    "guards.min_free_mb", Number, s.guards.min_free_mb;
    "kanban.max_in_progress", Number, s.kanban.max_in_progress;
    "kanban.max_in_progress_per_profile", Number, s.kanban.max_in_progress_per_profile;
    "kanban.failure_limit", Number, s.kanban.failure_limit;
    "kanban.retry_delay", Text, s.kanban.retry_delay;
    "kanban.max_runs", Number, s.kanban.max_runs;
    "kanban.max_runtime", Text, s.kanban.max_runtime;
    "kanban.max_idle", Text, s.kanban.max_idle;
    "kanban.check_timeout", Text, s.kanban.check_timeout;
    "kanban.exit_grace", Text, s.kanban.exit_grace;
    "kanban.lease", Text, s.kanban.lease;
    "kanban.lane_lease", Text, s.kanban.lane_lease;
    "kanban.drain_timeout", Text, s.kanban.drain_timeout;
    "kanban.dispatch_stale_timeout_seconds", Text, s.kanban.dispatch_stale_timeout_seconds;
    "kanban.dispatch_in_gateway", Switch, s.kanban.dispatch_in_gateway;
    "kanban.isolate_workers", Fixed, s.kanban.isolate_workers;
    "kanban.worker_log_rotate_bytes", Number, s.kanban.worker_log_rotate_bytes;
    "kanban.log_retention", Text, s.kanban.log_retention;
    "kanban.workspace_retention", Text, s.kanban.workspace_retention;
    "kanban.default_assignee", Text, s.kanban.default_assignee;
    "kanban.orchestrator_profile", Text, s.kanban.orchestrator_profile;
    "kanban.auto_decompose", Switch, s.kanban.auto_decompose;
    "kanban.auto_decompose_per_tick", Number, s.kanban.auto_decompose_per_tick;
    "kanban.max_depth", Number, s.kanban.max_depth;
    "kanban.max_fan_out", Number, s.kanban.max_fan_out;
    "kanban.quota_backoff", Text, s.kanban.quota_backoff;
    "kanban.budget_window", Text, s.kanban.budget_window;
    "infra_failures.undo_budget.count", Number, s.infra_failures.undo_budget.count;
    "infra_failures.undo_budget.window", Text, s.infra_failures.undo_budget.window;
    "infra_failures.alert_count", Number, s.infra_failures.alert_count;
    "infra_failures.alert_window", Text, s.infra_failures.alert_window;
    "infra_failures.patterns", List, s.infra_failures.patterns;
    "telegram.owner_ids.*", Fixed, s.telegram.owner_ids[name];
    "telegram.pin_live_panel", Switch, s.telegram.pin_live_panel;
    "telegram.reply_ttl", Text, s.telegram.reply_ttl;
    "telegram.api_url", Fixed, host_of(&s.telegram.api_url.typed());
    "telegram.fallback_ips", Fixed, s.telegram.fallback_ips;
    "telegram.discover_ips", Fixed, s.telegram.discover_ips;
    "server.public_url", Fixed, s.server.public_url.as_ref().map(ToString::to_string);
    "watchdog.url", Fixed, host_of(&s.watchdog.url.typed());
    "watchdog.every", Text, s.watchdog.every;
    "backups.keep", Number, s.backups.keep.to_string();
    "hermes.python", Fixed, s.hermes.python;
    "people.*.description", Text, s.people[name].description;
    "people.*.team", Text, s.people[name].team;
    "people.*.time_zone", Text, s.people[name].time_zone;
    "people.*.quiet_hours", Text, s.people[name].quiet_hours;
    "agents.*.runtime", Fixed, s.agents[name].runtime();
    "agents.*.command", Fixed, first(1, &s.agents[name].command);
    "agents.*.args", Fixed, first(0, &s.agents[name].args);
    "agents.*.env", Fixed, s.agents[name].env.iter().map(|variable| name_of(variable)).collect::<Vec<_>>();
    "agents.*.profile", Fixed, s.agents[name].profile;
    "agents.*.model", Text, s.agents[name].model;
    "agents.*.provider", Text, s.agents[name].provider;
    "agents.*.description", Text, s.agents[name].description;
    "agents.*.team", Text, s.agents[name].team;
    "agents.*.lead", Switch, s.agents[name].lead;
    "agents.*.capabilities", List, s.agents[name].capabilities;
    "agents.*.max_in_progress", Number, s.agents[name].max_in_progress;
    "agents.*.budget", Pairs, s.agents[name].budget;
    "boards.*.waits.default_owner", Text, s.boards[name].waits.default_owner;
    "boards.*.budget", Pairs, s.boards[name].budget;
    "repos.*", Fixed, host_of(&s.repos[name]);
    "resources.*", Number, s.resources[name];
};
