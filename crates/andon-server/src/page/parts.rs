//! The small pieces that views share.

use andon_core::card::{LinkedCard, Status};
use andon_core::condition::Condition;
use andon_core::{Period, Time, say, text};
use maud::{Markup, html};

use super::visit::Visit;

/// How many colours `base.css` has for avatars.
const TINTS: usize = 8;

pub(super) fn icon(name: &str) -> Markup {
    html! { svg.icon.{ "is-" (name) } aria-hidden="true" { use href={ "assets/icons.svg#" (name) } {} } }
}

/// An open gate has an icon of its own.
pub(super) fn status_picture(status: Status, is_gate: bool) -> &'static str {
    match status {
        Status::Blocked if is_gate => "gate",
        _ if is_gate && status.is_open() => "later-gate",
        _ => status.as_str(),
    }
}

pub(super) fn status_icon(status: Status, is_gate: bool) -> Markup {
    icon(status_picture(status, is_gate))
}

pub(super) fn avatar(name: &str) -> Markup {
    let tint = name.bytes().fold(0, |sum: usize, byte| (sum * 31 + usize::from(byte)) % 251) % TINTS;
    html! { i.avatar.{ "tint-" (tint) } aria-hidden="true" data-letter=(name.chars().next().unwrap_or('?')) {} }
}

pub(super) fn member(name: &str) -> Markup {
    html! { span.member { (avatar(name)) span { (name) } } }
}

/// A card's title, which opens it in the drawer.
pub(super) fn title_link(card: &LinkedCard) -> Markup {
    html! { a.title href={ "cards/" (card.id) } data-card=(card.id) { (text::inert(&card.title)) } }
}

/// Text as an agent or a person wrote it, with its line breaks.
pub(super) fn prose(written: &str) -> Markup {
    html! { span.prose { (text::inert(written.trim())) } }
}

/// What a program printed, without its colours.
pub(super) fn printed(output: &str) -> String {
    text::inert(&anstream::adapter::strip_str(output).to_string().replace("\r\n", "\n").replace('\r', "\n"))
}

/// A length of time in its two largest units.
pub(super) fn length(period: Period) -> String {
    let first = period.max(Period(0)).rough();
    match Period(period.0 - first.0).rough() {
        _ if period < Period::seconds(1) => format!("{}ms", period.0.max(0)),
        second if second.as_seconds() == 0 || second.times(60) < first.min(Period::hours(1)) => {
            first.to_string()
        }
        second => format!("{first} {second}"),
    }
}

pub(super) fn section(title: &str, count: Option<usize>, content: Markup) -> Markup {
    html! { section { h2 { (title) @if let Some(count) = count { span.count { (count) } } } (content) } }
}

pub(super) fn empty(picture: &str, title: &str, advice: Markup) -> Markup {
    html! { .empty { (icon(picture)) b { (title) } (advice) } }
}

impl Visit {
    fn time(&self, at: Time, shown: String) -> Markup {
        html! { time datetime=(at.timestamp()) title=(self.local(at)) { (shown) } }
    }

    pub fn local(&self, at: Time) -> String {
        at.local(self.settings.zone_of(&self.me.member.name))
    }

    /// How long it has been, in one unit and its letter.
    pub fn age(&self, since: Time) -> Markup {
        let age = self.now - since;
        self.time(
            since,
            if age < Period::minutes(1) { self.say("page-now") } else { age.rough().to_string() },
        )
    }

    pub fn ago(&self, at: Time) -> Markup {
        let shown = match self.now - at {
            age if age < Period::minutes(1) => self.language.length(age),
            age => say!(self.language, "page-ago", length = self.language.length(age)),
        };
        self.time(at, shown)
    }

    /// The kind of a condition, in the colour of how much it needs a person.
    pub fn chip(&self, condition: &Condition) -> Markup {
        html! {
            span.chip.(tone(condition)) title=(condition.message) { (self.name("condition", condition.kind.as_str())) }
        }
    }

    pub fn board_tag(&self, slug: &str) -> Markup {
        html! { @if self.mixes_boards() { span.tag { (self.board_name(slug)) } } }
    }
}

pub(super) fn tone(condition: &Condition) -> &'static str {
    use andon_core::condition::ConditionKind::{Ask, Budget, Gate, Review, Scheduled, Suspended, Triage};
    match condition.kind {
        _ if !condition.stuck => "calm",
        Ask | Gate | Budget | Review | Triage => "asks",
        Scheduled | Suspended => "calm",
        _ => "bad",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_has_at_most_two_neighbouring_units() {
        let lengths = [40, 12_400, 75_000, 3_605_000, 3_900_000, 93_600_000].map(|ms| length(Period(ms)));
        assert_eq!(lengths, ["40ms", "12s", "1m 15s", "1h", "1h 5m", "1d 2h"]);
    }
}
