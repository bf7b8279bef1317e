//! Which table holds each of the core's types.

use andon_core::ask::Ask;
use andon_core::board::Board;
use andon_core::card::{Card, LinkedCard};
use andon_core::fleet::{Lane, Pause};
use andon_core::history::{Attachment, Comment, Event, Verification};
use andon_core::ladder::Watch;
use andon_core::member::{Member, Token};
use andon_core::notice::{Incident, Panel, Subscription};
use andon_core::routine::{Occurrence, Routine};
use andon_core::run::Run;

record!(Board in "boards" [slug]
    name, description, icon, color, team_slug, default_workdir, status, status_since, archived, created_at, mirror);

record!(Card in "cards" [id]
    board_slug, title, body, contract, status, priority, assignee, owner, created_by, tenant, project_slug,
    feature_slug, kind, work_type, needs, ship_now, gate, options, on_reject, draft, step, review, reviewer,
    builders, resources, root, filed_from, ask_scope, repo, graph, node, rounds, session_id, skills, model, goal,
    workdir, branch, worktree, outputs, check, idempotency_key, scheduled_for, retry_at, held_by, block_kind, block_reason, result, failures,
    failure_limit, runs_used, max_runs, max_runtime_seconds, archived_from, version, status_since, queued_ms,
    on_a_person_ms, created_at,
    started_at, completed_at, updated_at, mirror);

record!(LinkedCard in "cards" [id] title, status);

record!(Run in "runs" [id]
    card_id, agent_name, runtime, lane, wakeup_id, run_id, pooled, claimed_at, lease_seconds, lease_until,
    deadline, slot_until, heartbeat_at, finished_at, outcome, summary, metadata, error, exit_code, tokens, turns, cost_usd, session, purpose,
    read_to);

record!(Ask in "asks" [card_id, revision] question, asked_by, opened_at, closed_at, answer, answered_by);

record!(Comment in "comments" [id] card_id, author, origin, body, created_at);

record!(Event in "events" [id] board, card_id, kind, actor, payload, at);

record!(Attachment in "attachments" [id] card_id, filename, content_type, size, uploaded_by, created_at);

record!(Verification in "verifications" [id]
    card_id, project_slug, feature_slug, kind, check, result, evidence, recorded_by, created_at);

record!(Member in "members" [name]
    human, description, team, lead, capabilities, runtime, status, asked_at, created_at);

record!(Token in "tokens" [id] agent_name, label, created_at, last_seen_at, revoked_at, expires_at);

record!(Lane in "lanes" [name] agents, seen_at, low_disk);

record!(Watch in "watches" [card_id] check_at, wait, told_at, escalated, holds, snoozed_until, layout);

record!(Subscription in "subscriptions" [id]
    platform, address, thread_id, board, card_id, fallback_for, secret, created_by);

record!(Incident in "incidents" [id] cause, message, opened_at, ends_at);

record!(Panel in "panels" [person] chat, message_id, text, wanted);

record!(Routine in "routines" [name] cron, time_zone, pipeline, owner, next_at, last_cards, skips);

record!(Occurrence in "occurrences" [routine, due_at] ran, detail);

record!(Pause in "pauses" [provider] since, probe_at, probes, evidence, told_at);
