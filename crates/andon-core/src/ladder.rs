//! When a person hears about a wait. Time reminds, escalates and repeats; it never decides.

use crate::Time;
use crate::settings::Settings;

/// How far a waiting card's ladder has got.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Watch {
    pub card_id: String,
    /// When the coordinator looks at the card next. Never, if nothing but a change can make it due.
    pub check_at: Option<Time>,
    /// Names the wait that the fields below are about. A new wait starts a new ladder.
    pub wait: Option<String>,
    pub told_at: Option<Time>,
    pub escalated: bool,
    /// Whether other cards waited behind it when its owner was last told.
    pub holds: bool,
    pub snoozed_until: Option<Time>,
    /// The layout of the last message about it.
    pub layout: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ladder {
    /// At once, at each reminder, at the escalation, and then in the digest.
    Ask,
    /// After `guards.alert_after`, and then in the digest.
    Alert,
}

impl Ladder {
    /// When the owner is next due to hear of a wait that began at `start`. Only one rung is ever
    /// due, however many have passed, and a digest counts from the message before it.
    pub fn due(self, start: Time, watch: Option<&Watch>, settings: &Settings) -> Time {
        let waits = &settings.waits;
        if let Some(until) = watch.and_then(|watch| watch.snoozed_until) {
            return until;
        }
        let (told, holds) = watch.map_or((None, false), |watch| (watch.told_at, watch.holds));
        let digest = waits.blocking_digest_every.filter(|_| holds).unwrap_or(waits.digest);
        match (self, told) {
            (Self::Ask, None) => start,
            (Self::Ask, Some(told)) => {
                let reminders = waits.reminders.iter().map(|offset| start + *offset).filter(|at| *at > told);
                // The escalation is owed until it is made, even if a late delivery has passed its time.
                let is_owed = watch.is_some_and(|watch| !watch.escalated);
                reminders.chain(is_owed.then(|| start + waits.escalate_after)).min().unwrap_or(told + digest)
            }
            (Self::Alert, Some(told)) if told >= start => told + digest,
            (Self::Alert, _) => start + settings.guards.alert_after,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Period;

    /// The hours at which the owner is told, if the coordinator is down until `back`.
    fn hours_told(ladder: Ladder, back: i64) -> Vec<f64> {
        let mut watch = Watch::default();
        let mut next = || {
            let at =
                ladder.due(Time(0), Some(&watch), &Settings::default()).max(Time(0) + Period::hours(back));
            (watch.told_at, watch.escalated) = (Some(at), at >= Time(0) + Period::hours(8));
            at.0 as f64 / 3_600_000.0
        };
        (0..5).map(|_| next()).collect()
    }

    #[test]
    fn an_ask_climbs_the_ladder_and_an_alert_repeats() {
        assert_eq!(hours_told(Ladder::Ask, 0), [0.0, 0.5, 2.0, 8.0, 32.0]);
        assert_eq!(hours_told(Ladder::Alert, 0), [0.5, 24.5, 48.5, 72.5, 96.5]);
    }

    #[test]
    fn after_downtime_only_one_message_is_owed_and_the_digest_counts_from_it() {
        assert_eq!(hours_told(Ladder::Ask, 31), [31.0, 55.0, 79.0, 103.0, 127.0]);
    }
}
