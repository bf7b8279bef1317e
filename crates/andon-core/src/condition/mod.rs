//! The one evaluation: why is this card not running?
//!
//! [`causes`] decides, and claiming, `explain` and `status` all use it. `wording` and `remedy`
//! turn a cause into the [`Condition`] that people read. Every open card has a live lease or at least one cause.

mod alerts;
mod mirrored;
mod queue;
mod remedy;
mod wording;

pub use alerts::{Alert, alert};
pub use mirrored::InHermes;
pub use remedy::Remedy;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::ask::Ask;
use crate::authority::Lack;
use crate::board::Board;
use crate::budget::Scope;
use crate::card::{BlockKind, Card, LinkedCard, Status};
use crate::fleet::{Fleet, Pause, Slot};
use crate::ladder::Watch;
use crate::member::Member;
use crate::run::Run;
use crate::settings::Settings;

words! {
    pub enum ConditionKind as "condition" {
        Ask = "ask",
        Gate = "gate",
        Budget = "budget",
        Quota = "quota",
        Breaker = "breaker",
        Hold = "hold",
        Triage = "triage",
        Review = "review",
        Scheduled = "scheduled",
        Dependency = "dependency",
        ParentCancelled = "parent_cancelled",
        Unassigned = "unassigned",
        UnknownAssignee = "unknown_assignee",
        Paused = "paused",
        NoLane = "no_lane",
        Retry = "retry",
        Stopping = "stopping",
        Capacity = "capacity",
        Resource = "resource",
        Queued = "queued",
        LeaseExpired = "lease_expired",
        Suspended = "suspended",
        NoCoordinator = "no_coordinator",
        BlockLoop = "block_loop",
        Guard = "guard",
        NoDispatcher = "no_dispatcher",
        Pending = "pending",
    }
}

/// One reason why an open card is not running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Condition {
    pub kind: ConditionKind,
    pub since: Time,
    /// The member who can end it.
    pub waiting_on: String,
    /// When a person is next due to hear of it. Null if the alert belongs to another card, or if
    /// a person has suspended the board.
    pub next_alert_at: Option<Time>,
    pub message: String,
    /// The one line that ends it.
    pub fix: String,
    /// What `fix` says. It does not travel: only the page, which is beside the store, has use for it.
    #[serde(skip)]
    pub remedy: Remedy,
    /// Whether it lasts until a person acts.
    pub stuck: bool,
    /// For a dependency, the card at the root of the chain.
    pub root: Option<String>,
}

/// All that the evaluation looks at. It never reads prose.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub card: &'a Card,
    pub board: &'a Board,
    /// The parents that have not released the card.
    pub parents: &'a [LinkedCard],
    pub ask: Option<&'a Ask>,
    /// The run of a running card.
    pub run: Option<&'a Run>,
    pub watch: Option<&'a Watch>,
    pub fleet: &'a Fleet,
    pub settings: &'a Settings,
    pub now: Time,
}

impl<'a> Facts<'a> {
    /// The agent whose turn it is.
    pub fn agent(&self) -> Option<&'a str> {
        self.card.next_run(self.settings).map_or(self.card.assignee.as_deref(), |(_, agent)| agent)
    }
}

#[derive(Clone, Debug)]
pub enum Cause<'a> {
    Ask(&'a Ask),
    RunsSpent,
    Breaker,
    Hold,
    /// In `todo` with no parent to wait for, as a card imported without its links is.
    Unreleased,
    Draft,
    Triage,
    Review,
    ScheduledFor(Time),
    /// Scheduled with a note and no time.
    Parked,
    Parent(&'a LinkedCard),
    CancelledParent(&'a LinkedCard),
    Unassigned,
    /// The assignee has left the roster, or can no longer do the card.
    Unfit(Lack),
    Paused,
    NoLane(&'a Member),
    Retry(Time),
    /// The worker of the card's last run may still be alive.
    Stopping,
    FleetFull,
    AgentFull(i64),
    WorkdirHeld(&'a Slot),
    /// A resource, and the runs that have all of it.
    ResourceHeld(&'a str, Vec<&'a Slot>),
    PlannersBusy,
    LowDisk,
    OutOfQuota(&'a Pause),
    /// Another card asks about a budget or a provider that this one needs too.
    Stopped(Scope<'a>, &'a str),
    Queued,
    LeaseExpired(Time),
    Suspended,
    /// Nothing acts on deadlines. `overdue` says that this card's own has passed.
    NoCoordinator {
        overdue: bool,
    },
    /// Only a mirrored card has one.
    Hermes {
        what: InHermes<'a>,
        stuck: bool,
    },
}

/// Every reason why the card is not running, the most telling first.
pub fn causes<'a>(facts: &Facts<'a>) -> Vec<Cause<'a>> {
    let Facts { card, now, .. } = *facts;
    if !card.status.is_open() || facts.run.is_some_and(|run| run.is_live(now)) {
        return Vec::new();
    }
    let mut causes = card.mirror.as_ref().map_or_else(|| own_causes(facts), |it| mirrored::causes(facts, it));
    causes.extend(facts.parents.iter().map(|parent| match parent.status {
        Status::Archived => Cause::CancelledParent(parent),
        _ => Cause::Parent(parent),
    }));
    if !facts.board.is_active() {
        causes.push(Cause::Suspended);
    }
    if card.next_run(facts.settings).is_some() && causes.is_empty() {
        causes.push(Cause::Queued);
    }
    if !facts.fleet.coordinator.present && causes.iter().any(|cause| cause.ladder(facts).is_some()) {
        let overdue = causes
            .iter()
            .any(|cause| !matches!(cause, Cause::OutOfQuota(_)) && cause.timer().is_some_and(|at| at <= now));
        causes.push(Cause::NoCoordinator { overdue });
    }
    causes
}

pub fn conditions(facts: &Facts) -> Vec<Condition> {
    causes(facts).iter().map(|cause| cause.condition(facts)).collect()
}

fn own_causes<'a>(facts: &Facts<'a>) -> Vec<Cause<'a>> {
    let card = facts.card;
    let (spent, is_queued) = (card.runs_are_spent(facts.settings), card.next_run(facts.settings).is_some());
    let cause = match (card.status, facts.ask) {
        (Status::Blocked, _) if spent && card.block_kind == Some(BlockKind::Budget) => Cause::RunsSpent,
        (_, Some(ask)) => Cause::Ask(ask),
        (Status::Blocked, _) if card.block_kind == Some(BlockKind::Breaker) => Cause::Breaker,
        (Status::Blocked, _) => Cause::Hold,
        (Status::Triage, _) if card.draft => Cause::Draft,
        (Status::Triage | Status::Review | Status::Ready, _) if is_queued && spent => Cause::RunsSpent,
        (Status::Triage | Status::Review | Status::Ready, _) if is_queued => return queue::causes(facts),
        (Status::Triage, _) => Cause::Triage,
        (Status::Review, _) => Cause::Review,
        (Status::Scheduled, _) => card.scheduled_for.map_or(Cause::Parked, Cause::ScheduledFor),
        (Status::Running, _) => {
            Cause::LeaseExpired(facts.run.map_or(card.status_since, |run| run.lease_until))
        }
        (Status::Todo, _) if facts.parents.is_empty() => Cause::Unreleased,
        (Status::Todo | Status::Ready | Status::Done | Status::Archived, _) => return Vec::new(),
    };
    vec![cause]
}

impl Cause<'_> {
    /// Whether a claim is refused. The causes that don't refuse are those that a claim disproves.
    pub fn refuses_claim(&self) -> bool {
        !matches!(self, Self::Queued | Self::NoLane(_) | Self::NoCoordinator { .. })
    }

    /// Whether it holds every card of the same agent, so that a claim need not look at the others.
    pub fn holds_the_agent(&self) -> bool {
        matches!(
            self,
            Self::FleetFull | Self::AgentFull(_) | Self::Paused | Self::OutOfQuota(_) | Self::PlannersBusy
        ) || matches!(self, Self::LowDisk | Self::Stopped(Scope::Agent(_) | Scope::Provider(_), _))
    }

    /// Whether it lasts until a person acts.
    pub fn is_stuck(&self) -> bool {
        match self {
            Self::ScheduledFor(_) | Self::Parent(_) | Self::Retry(_) | Self::LeaseExpired(_) => false,
            Self::Stopping | Self::FleetFull | Self::AgentFull(_) | Self::WorkdirHeld(_) | Self::Queued => {
                false
            }
            Self::ResourceHeld(..) | Self::PlannersBusy | Self::OutOfQuota(_) => false,
            Self::NoCoordinator { overdue } => *overdue,
            Self::Hermes { stuck, .. } => *stuck,
            _ => true,
        }
    }

    /// The moment at which it ends by itself, if it has one.
    fn timer(&self) -> Option<Time> {
        match self {
            Self::ScheduledFor(at) | Self::Retry(at) | Self::LeaseExpired(at) => Some(*at),
            Self::OutOfQuota(pause) => Some(pause.probe_at),
            _ => None,
        }
    }

    pub fn since(&self, facts: &Facts) -> Time {
        match self {
            Self::Ask(ask) => ask.opened_at,
            Self::LeaseExpired(at) => *at,
            Self::Suspended => facts.board.status_since,
            Self::Hermes { what, .. } => what.since().unwrap_or(facts.card.status_since),
            Self::NoCoordinator { .. } => {
                facts.fleet.coordinator.last_pass_at.unwrap_or(facts.card.status_since)
            }
            _ => facts.card.status_since,
        }
    }

    /// The ask that this cause stands for.
    pub fn ask<'a>(&'a self, facts: &Facts<'a>) -> Option<&'a Ask> {
        match self {
            Self::Ask(ask) => Some(ask),
            Self::RunsSpent => facts.ask,
            _ => None,
        }
    }

    pub fn kind(&self, facts: &Facts) -> ConditionKind {
        match self {
            Self::Ask(_) if facts.card.block_kind == Some(BlockKind::Budget) => ConditionKind::Budget,
            Self::Ask(_) if facts.card.gate => ConditionKind::Gate,
            Self::Ask(_) => ConditionKind::Ask,
            Self::OutOfQuota(_) | Self::Stopped(Scope::Provider(_), _) => ConditionKind::Quota,
            Self::Stopped(..) => ConditionKind::Budget,
            Self::RunsSpent => ConditionKind::Budget,
            Self::Breaker => ConditionKind::Breaker,
            Self::Hold | Self::Unreleased => ConditionKind::Hold,
            Self::Draft | Self::Triage => ConditionKind::Triage,
            Self::Review => ConditionKind::Review,
            Self::ScheduledFor(_) | Self::Parked => ConditionKind::Scheduled,
            Self::Parent(_) => ConditionKind::Dependency,
            Self::CancelledParent(_) => ConditionKind::ParentCancelled,
            Self::Unassigned => ConditionKind::Unassigned,
            Self::Unfit(_) => ConditionKind::UnknownAssignee,
            Self::Paused => ConditionKind::Paused,
            Self::LowDisk => ConditionKind::Guard,
            Self::NoLane(_) => ConditionKind::NoLane,
            Self::Retry(_) => ConditionKind::Retry,
            Self::Stopping => ConditionKind::Stopping,
            Self::FleetFull | Self::AgentFull(_) | Self::PlannersBusy => ConditionKind::Capacity,
            Self::WorkdirHeld(_) | Self::ResourceHeld(..) => ConditionKind::Resource,
            Self::Queued if facts.card.status == Status::Review => ConditionKind::Review,
            Self::Queued if facts.card.status == Status::Triage => ConditionKind::Triage,
            Self::Queued => ConditionKind::Queued,
            Self::LeaseExpired(_) => ConditionKind::LeaseExpired,
            Self::Suspended => ConditionKind::Suspended,
            Self::NoCoordinator { .. } => ConditionKind::NoCoordinator,
            Self::Hermes { what, .. } => what.kind(),
        }
    }

    pub fn condition(&self, facts: &Facts) -> Condition {
        let card = facts.card;
        let waiting_on = match self {
            Self::Queued | Self::Stopping | Self::AgentFull(_) => facts.agent().unwrap_or(&card.owner),
            Self::WorkdirHeld(slot) => &slot.agent,
            Self::ResourceHeld(_, holders) => holders.first().map_or(&card.owner, |slot| &slot.agent),
            _ => &card.owner,
        };
        let remedy = remedy::of(self, facts);
        Condition {
            kind: self.kind(facts),
            since: self.since(facts),
            waiting_on: waiting_on.to_owned(),
            next_alert_at: self.next_alert(facts),
            message: wording::message(self, facts),
            fix: remedy.to_string(),
            remedy,
            stuck: self.is_stuck(),
            root: match self {
                Self::Parent(parent) => Some(parent.id.clone()),
                _ => None,
            },
        }
    }
}

/// The dependency of the card in `facts` on `root`, the card at the far end of a chain of parents.
/// Nothing if `root` only waits for parents of its own, and so is no root after all.
pub fn behind(facts: &Facts, root: &Facts) -> Option<Condition> {
    let causes = causes(root);
    let own = || causes.iter().filter(|cause| !matches!(cause, Cause::Parent(_)));
    if !root.parents.is_empty() && root.run.is_none() && own().all(|cause| matches!(cause, Cause::Suspended))
    {
        return None;
    }
    let stuck = own().any(Cause::is_stuck);
    let reason = own().find(|cause| cause.is_stuck() == stuck).map(|cause| cause.condition(root));
    let agent = root.run.map_or(&root.card.owner, |run| &run.agent_name);
    let remedy =
        reason.as_ref().map_or(Remedy::ReadLog(root.card.id.clone()), |reason| reason.remedy.clone());
    Some(Condition {
        kind: ConditionKind::Dependency,
        since: facts.card.status_since,
        waiting_on: reason.as_ref().map_or(agent, |reason| &reason.waiting_on).clone(),
        next_alert_at: reason.as_ref().and_then(|reason| reason.next_alert_at),
        message: wording::behind(root, reason.as_ref(), agent),
        fix: remedy.to_string(),
        remedy,
        stuck,
        root: Some(root.card.id.clone()),
    })
}
