//! When a person hears about a wait. Time reminds, escalates and repeats; it never decides.

use crate::settings::Settings;
use crate::{Period, Time};

/// The next reminder of an ask that opened at `since`.
pub fn next_reminder(since: Time, now: Time, settings: &Settings) -> Time {
    let waits = &settings.waits;
    let rungs = waits.reminders.iter().chain([&waits.escalate_after]).map(|offset| since + *offset);
    let last = rungs.clone().max().unwrap_or(since);
    rungs.filter(|at| *at > now).min().unwrap_or_else(|| next_repeat(last, now, waits.digest))
}

/// The next alert about any other condition, whose first is due at `first`.
pub fn next_alert(first: Time, now: Time, settings: &Settings) -> Time {
    if first > now { first } else { next_repeat(first, now, settings.waits.digest) }
}

fn next_repeat(start: Time, now: Time, every: Period) -> Time {
    start + every.times((now - start).0 / every.0 + 1)
}
