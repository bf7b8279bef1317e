//! The sentence that goes with each cause.

use super::{Cause, Condition, Facts};
use crate::ask::Question;
use crate::authority::Lack;
use crate::budget::Scope;
use crate::card::BlockKind;
use crate::{Time, text};

pub(super) fn message(cause: &Cause, facts: &Facts) -> String {
    let Facts { card, board, settings, .. } = *facts;
    let language = settings.language;
    let owner = card.owner.as_str();
    let agent = facts.agent().unwrap_or_default();
    let reason = || brief(card.block_reason.as_deref().unwrap_or_default());
    let local = |at: &Time| at.local(settings.zone_of(owner));
    let sentence = match cause {
        Cause::Ask(_) if card.gate => say!(language, "why-gate", owner = owner, title = brief(&card.title)),
        Cause::Ask(ask) => say!(language, "why-ask", owner = owner, need = need(&ask.question)),
        Cause::RunsSpent => say!(language, "why-runs-spent", runs = card.run_allowance(settings)),
        Cause::Breaker => say!(language, "why-breaker", reason = reason()),
        Cause::Hold => {
            say!(
                language,
                "why-hold",
                kind = card.block_kind.unwrap_or(BlockKind::Other).as_str(),
                reason = reason()
            )
        }
        Cause::Unreleased => say!(language, "why-unreleased"),
        Cause::Triage => say!(language, "why-triage", owner = owner),
        Cause::Review => say!(language, "why-review", owner = owner),
        Cause::ScheduledFor(at) => say!(language, "why-scheduled", at = local(at), note = reason()),
        Cause::Parked => say!(language, "why-parked", owner = owner, note = reason()),
        Cause::Parent(parent) => say!(language, "why-parent", id = &parent.id, title = brief(&parent.title)),
        Cause::CancelledParent(parent) => {
            say!(language, "why-cancelled-parent", id = &parent.id, title = brief(&parent.title))
        }
        Cause::Unassigned => say!(language, "why-unassigned"),
        Cause::Unfit(Lack::Retired) => say!(language, "why-retired", agent = agent),
        Cause::Unfit(Lack::Team) => say!(language, "why-other-team", agent = agent, board = &board.slug),
        Cause::Unfit(Lack::Capability(needed)) => {
            say!(language, "why-incapable", agent = agent, capability = needed)
        }
        Cause::Unfit(Lack::Distance) => say!(language, "why-own-work", agent = agent),
        Cause::Unfit(Lack::OtherProvider) => say!(language, "why-same-provider", agent = agent),
        Cause::Draft => say!(language, "why-draft"),
        Cause::ResourceHeld(name, holders) => {
            let ids = Vec::from_iter(holders.iter().map(|slot| format!("{} ({})", slot.card_id, slot.agent)));
            say!(language, "why-resource-held", resource = *name, holders = ids.join(", "))
        }
        Cause::PlannersBusy => {
            say!(language, "why-planners-busy", slots = settings.kanban.auto_decompose_per_tick)
        }
        Cause::OutOfQuota(pause) => {
            say!(language, "why-quota", provider = &pause.provider, at = local(&pause.probe_at))
        }
        Cause::Stopped(Scope::Provider(name), id) => {
            say!(language, "why-stopped-provider", provider = *name, id = *id)
        }
        Cause::Stopped(_, id) => say!(language, "why-stopped-budget", id = *id),
        Cause::Paused => say!(language, "why-paused", agent = agent),
        Cause::NoLane(_) if card.is_checked() => say!(language, "why-no-lane-for-checks", agent = agent),
        Cause::NoLane(_) => say!(language, "why-no-lane", agent = agent),
        Cause::Retry(at) => say!(language, "why-retry", at = local(at)),
        Cause::LowDisk => say!(language, "why-low-disk"),
        Cause::Stopping => say!(language, "why-stopping"),
        Cause::FleetFull => {
            let holders =
                Vec::from_iter(facts.fleet.slots.iter().map(|slot| slot.card_id.as_str())).join(", ");
            say!(
                language,
                "why-fleet-full",
                slots = settings.kanban.max_in_progress,
                holders = text::clip(&holders, 100)
            )
        }
        Cause::AgentFull(slots) => say!(language, "why-agent-full", agent = agent, slots = *slots),
        Cause::WorkdirHeld(slot) => say!(language, "why-workdir-held", id = &slot.card_id),
        Cause::Queued => say!(language, "why-queued", agent = agent),
        Cause::LeaseExpired(at) => say!(language, "why-lease-expired", at = local(at)),
        Cause::Suspended if board.archived => say!(language, "why-board-archived", board = &board.slug),
        Cause::Suspended => {
            say!(language, "why-suspended", board = &board.slug, status = board.status.as_str())
        }
        Cause::NoCoordinator { .. } => say!(language, "why-no-coordinator"),
        Cause::Hermes { what, .. } => what.message(facts),
    };
    sentence.trim_end().to_owned()
}

pub(super) fn behind(root: &Facts, reason: Option<&Condition>, agent: &str) -> String {
    let language = root.settings.language;
    let reason =
        reason.map_or_else(|| say!(language, "why-running", agent = agent), |reason| reason.message.clone());
    say!(language, "why-behind", id = &root.card.id, title = brief(&root.card.title), reason = reason)
}

fn need(question: &Question) -> String {
    let options =
        question.options.iter().map(|choice| format!("{} — {}", choice.letter, brief(&choice.label)));
    match options.collect::<Vec<_>>() {
        options if options.is_empty() => brief(&question.need),
        options => format!("{} ({})", brief(&question.need), options.join("; ")),
    }
}

pub(super) fn brief(prose: &str) -> String {
    text::clip(&text::one_line(prose), 300)
}
