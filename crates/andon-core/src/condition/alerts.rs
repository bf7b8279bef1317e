//! Which cause a card's owner hears of, and when.

use super::{Cause, Facts, causes};
use crate::Time;
use crate::ladder::Ladder;

pub struct Alert<'a> {
    pub cause: Cause<'a>,
    pub ladder: Ladder,
    /// When the ladder began.
    pub start: Time,
    /// Stays the same for as long as it is the same wait.
    pub wait: String,
    /// When the owner is next due to hear of it, which may have passed.
    pub due: Time,
}

/// The one cause that the owner is told of: the one whose first message comes first.
pub fn alert<'a>(facts: &Facts<'a>) -> Option<Alert<'a>> {
    let alerts = causes(facts).into_iter().filter_map(|cause| cause.alert(facts));
    alerts.min_by_key(|alert| (alert.ladder != Ladder::Ask, alert.start))
}

impl<'a> Cause<'a> {
    /// A healthy wait is quiet until its timer has passed, and a chain alerts only at its root.
    pub(super) fn ladder(&self, facts: &Facts) -> Option<(Ladder, Time)> {
        let timer = self.timer().or(facts.card.retry_at.filter(|_| !self.is_stuck()));
        let start = timer.unwrap_or(self.since(facts)).max(facts.board.status_since);
        match self {
            _ if !facts.board.is_active() => None,
            Self::Parent(_) | Self::NoCoordinator { .. } => None,
            // The card that asks is the one that reminds, unless that has gone on for long.
            Self::Stopped(..) => Some((Ladder::Alert, start + facts.settings.waits.digest)),
            _ if self.ask(facts).is_some() => Some((Ladder::Ask, start)),
            _ => Some((Ladder::Alert, start)),
        }
    }

    fn alert(self, facts: &Facts) -> Option<Alert<'a>> {
        let (ladder, start) = self.ladder(facts)?;
        let owner = &facts.card.owner;
        let wait = match self.ask(facts) {
            Some(ask) => format!("{owner} ask {}", ask.revision),
            None if self.is_stuck() => format!("{owner} {} {}", self.kind(facts), self.since(facts).0),
            None => format!("{owner} queue {}", self.since(facts).0),
        };
        let watch = facts.watch.filter(|watch| watch.wait.as_ref() == Some(&wait));
        let mut due = ladder.due(start, watch, facts.settings);
        // Hermes announces its own blocks, so our first word of one is the first reminder.
        if facts.card.mirror.is_some() && ladder == Ladder::Ask && due == start {
            let waits = &facts.settings.waits;
            due = start + waits.reminders.iter().copied().fold(waits.escalate_after, Ord::min);
        }
        Some(Alert { due, cause: self, ladder, start, wait })
    }

    pub(super) fn next_alert(&self, facts: &Facts) -> Option<Time> {
        let due = self.clone().alert(facts)?.due.max(facts.now);
        Some(facts.settings.awake_from(&facts.card.owner, due))
    }
}
