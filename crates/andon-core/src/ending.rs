//! What becomes of a card whose run ended without a verdict.

use crate::card::Card;
use crate::run::{Outcome, Payer};
use crate::settings::Settings;
use crate::{Period, Time};

const LONGEST_DELAY: Period = Period::hours(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// Back to the queue, at once or after a delay.
    Retry(Option<Time>),
    /// The breaker trips, and the card waits for its owner.
    Park,
}

/// Books a failed run on the card and decides what follows. `host_failures` counts the card's
/// runs that the host ended within the undo window, this one included.
pub fn after_failure(
    card: &mut Card,
    outcome: Outcome,
    host_failures: i64,
    now: Time,
    settings: &Settings,
) -> Next {
    match outcome.payer().unwrap_or(Payer::Card) {
        Payer::Host if host_failures > settings.infra_failures.undo_budget.count => Next::Park,
        Payer::Host if outcome == Outcome::HostFailed => Next::Retry(Some(now + settings.kanban.retry_delay)),
        Payer::Host => Next::Retry(None),
        // The provider's pause holds the card, and the run is given back.
        Payer::Provider => {
            card.runs_used = (card.runs_used - 1).max(0);
            Next::Retry(None)
        }
        Payer::Card => {
            card.failures += 1;
            if card.failures >= card.failure_limit.unwrap_or(settings.kanban.failure_limit) {
                return Next::Park;
            }
            let doubled = settings.kanban.retry_delay.times(1 << (card.failures - 1).min(20));
            let delay = doubled.min(LONGEST_DELAY.max(settings.kanban.retry_delay));
            Next::Retry(Some(now + delay).filter(|at| *at > now))
        }
    }
}

/// When a provider that is out of quota is tried again, after so many failed probes.
pub fn next_probe(reset_at: Option<Time>, probes: i64, now: Time, settings: &Settings) -> Time {
    let first = settings.kanban.quota_backoff;
    let backoff = now + first.times(1 << probes.min(20)).min(LONGEST_DELAY.max(first));
    reset_at.filter(|at| *at > now).map_or(backoff, |at| at.min(now + Period::days(8)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_until_the_breaker_trips() {
        let (settings, mut card) = (Settings::default(), Card { failure_limit: Some(4), ..Card::default() });
        let steps: Vec<Next> =
            (0..4).map(|_| after_failure(&mut card, Outcome::Crashed, 0, Time(0), &settings)).collect();
        let retry = |seconds| Next::Retry(Some(Time(0) + Period::seconds(seconds)));
        assert_eq!(steps, [retry(10), retry(20), retry(40), Next::Park]);
    }

    #[test]
    fn the_host_pays_from_a_budget_of_its_own() {
        let (settings, mut card) = (Settings::default(), Card::default());
        assert_eq!(after_failure(&mut card, Outcome::Lost, 2, Time(0), &settings), Next::Retry(None));
        assert_eq!(after_failure(&mut card, Outcome::Lost, 3, Time(0), &settings), Next::Park);
        assert_eq!(card.failures, 0);
    }
}
