//! What holds a mirrored card, where that is Hermes' doing and not ours.

use super::wording::brief;
use super::{Cause, ConditionKind, Facts, Remedy, remedy};
use crate::card::{BlockKind, Card, Status};
use crate::mirror::{Action, CardMirror, Guard};
use crate::{Period, Time, text};

/// A dispatcher renews or ends an expired claim at its next tick, a minute later as a rule.
const CLAIM_GRACE: Period = Period::minutes(5);

#[derive(Clone, Debug)]
pub enum InHermes<'a> {
    /// Hermes took the card's second question for a loop, and put it in triage.
    BlockLoop,
    Guard(&'a Guard),
    NoProfile,
    NoDispatcher,
    DeadClaim(Time),
    Queued,
    Pending(&'a Action),
    Leaving,
}

pub(super) fn causes<'a>(facts: &Facts<'a>, mirror: &'a CardMirror) -> Vec<Cause<'a>> {
    let Facts { card, board, .. } = *facts;
    let Some(source) = board.mirror.as_ref().filter(|source| !source.leaving) else {
        return vec![hermes(InHermes::Leaving, true)];
    };
    let pending = |action: &'a Action| {
        hermes(InHermes::Pending(action), action.error.is_some() || !facts.fleet.coordinator.present)
    };
    if let Some(action) = mirror.pending_move() {
        return vec![pending(action)];
    }
    let mut causes = match (card.status, facts.ask) {
        (Status::Triage, Some(ask)) => vec![Cause::Ask(ask), hermes(InHermes::BlockLoop, true)],
        (_, Some(ask)) => vec![Cause::Ask(ask)],
        (Status::Blocked, _) if card.block_kind == Some(BlockKind::Breaker) => vec![Cause::Breaker],
        (Status::Blocked, _) => vec![Cause::Hold],
        (Status::Triage, _) => vec![Cause::Triage],
        (Status::Scheduled, _) => vec![Cause::Parked],
        (Status::Running, _) => {
            let at = facts.run.map_or(card.status_since, |run| run.lease_until);
            vec![hermes(InHermes::DeadClaim(at), !source.dispatcher || facts.now - at > CLAIM_GRACE)]
        }
        (Status::Todo, _) if !facts.parents.is_empty() => Vec::new(),
        _ => in_queue(facts, mirror, &source.profiles, source.dispatcher),
    };
    causes.extend(mirror.pending.first().map(pending));
    causes
}

fn in_queue<'a>(
    facts: &Facts,
    mirror: &'a CardMirror,
    profiles: &[String],
    dispatcher: bool,
) -> Vec<Cause<'a>> {
    let guard = mirror.guard.as_ref().filter(|guard| guard.until.is_none_or(|until| until > facts.now));
    let is_brief = |guard: &Guard| {
        guard.until.is_some_and(|until| until - guard.since <= facts.settings.guards.alert_after)
    };
    let own = match &facts.card.assignee {
        None => Some(Cause::Unassigned),
        Some(name) if !profiles.contains(name) => Some(hermes(InHermes::NoProfile, true)),
        Some(_) => guard.map(|guard| hermes(InHermes::Guard(guard), !is_brief(guard))),
    };
    match (own, dispatcher) {
        (None, true) => vec![hermes(InHermes::Queued, false)],
        (own, _) => {
            own.into_iter().chain((!dispatcher).then(|| hermes(InHermes::NoDispatcher, true))).collect()
        }
    }
}

fn hermes(what: InHermes, stuck: bool) -> Cause {
    Cause::Hermes { what, stuck }
}

pub(super) fn in_hermes(card: &Card, verb: &str) -> Remedy {
    Remedy::Run(card.mirror.as_ref().map(|mirror| mirror.command(verb)).unwrap_or_default())
}

impl InHermes<'_> {
    pub(super) fn kind(&self) -> ConditionKind {
        match self {
            Self::BlockLoop => ConditionKind::BlockLoop,
            Self::Guard(_) => ConditionKind::Guard,
            Self::NoProfile => ConditionKind::UnknownAssignee,
            Self::NoDispatcher => ConditionKind::NoDispatcher,
            Self::DeadClaim(_) => ConditionKind::LeaseExpired,
            Self::Queued => ConditionKind::Queued,
            Self::Pending(_) => ConditionKind::Pending,
            Self::Leaving => ConditionKind::Hold,
        }
    }

    pub(super) fn since(&self) -> Option<Time> {
        match self {
            Self::Guard(guard) => Some(guard.since),
            Self::DeadClaim(at) => Some(*at),
            Self::Pending(action) => Some(action.at),
            _ => None,
        }
    }

    pub(super) fn message(&self, facts: &Facts) -> String {
        let Facts { card, settings, .. } = *facts;
        let (language, agent) = (settings.language, card.assignee.as_deref().unwrap_or_default());
        let local = |at: &Time| at.local(settings.zone_of(&card.owner));
        match self {
            Self::BlockLoop => say!(language, "why-block-loop"),
            Self::Guard(Guard { name, until: None, .. }) => say!(language, "why-guard", guard = name),
            Self::Guard(Guard { name, until: Some(at), .. }) => {
                say!(language, "why-timed-guard", guard = name, at = local(at))
            }
            Self::NoProfile => say!(language, "why-no-profile", agent = agent),
            Self::NoDispatcher => say!(language, "why-no-dispatcher"),
            Self::DeadClaim(at) => say!(language, "why-dead-claim", at = local(at)),
            Self::Queued => say!(language, "why-hermes-queue", agent = agent),
            Self::Pending(Action { deed, error: None, .. }) => {
                say!(language, "why-pending", deed = deed.as_str())
            }
            Self::Pending(Action { deed, error: Some(error), .. }) => {
                say!(language, "why-pending-failed", deed = deed.as_str(), error = brief(error))
            }
            Self::Leaving => say!(language, "why-leaving"),
        }
    }

    pub(super) fn remedy(&self, facts: &Facts) -> Remedy {
        let (card, id) = (facts.card, facts.card.id.clone());
        match self {
            Self::BlockLoop => {
                facts.ask.map_or(Remedy::Unblock(id), |ask| remedy::of(&Cause::Ask(ask), facts))
            }
            Self::Guard(Guard { until: Some(until), .. }) => {
                Remedy::Run(format!("andon snooze {id} {}m", (*until - facts.now).as_seconds() / 60 + 1))
            }
            Self::NoProfile if card.status != Status::Ready => in_hermes(card, "assign {} PROFILE"),
            Self::Guard(_) | Self::NoProfile => Remedy::Release(id),
            Self::NoDispatcher => Remedy::Run("hermes gateway start".to_owned()),
            Self::DeadClaim(_) => in_hermes(card, "reclaim {}"),
            Self::Queued => in_hermes(card, "dispatch"),
            Self::Pending(Action { error: None, .. }) => Remedy::Run("andon serve".to_owned()),
            Self::Pending(_) => Remedy::Run("andon doctor".to_owned()),
            Self::Leaving => {
                let root = facts.board.mirror.as_ref().map_or("ROOT", |mirror| &mirror.root);
                Remedy::Run(format!("andon import {}", text::shell_word(root)))
            }
        }
    }
}
