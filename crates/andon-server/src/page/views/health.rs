//! How the fleet's own parts are.

use andon_core::condition::Remedy;
use andon_core::fleet::SILENCE;
use andon_core::request::{Activity, FleetStatus};
use andon_core::{Period, Time, say};
use maud::{Markup, html};

use crate::page::parts::{self, icon, prose};
use crate::page::remedy;
use crate::page::visit::Visit;

pub(super) fn section(visit: &Visit, status: &FleetStatus, activity: &Activity) -> Markup {
    let faults = status.incidents.iter().map(|incident| &incident.message).chain(&status.damaged);
    let lanes = status.lanes.iter().filter(|lane| visit.now - lane.seen_at < SILENCE).count();
    let seen = status.lanes.iter().map(|lane| format!("{}: {}", lane.name, visit.local(lane.seen_at)));
    let content = html! {
        @for fault in faults.take(20) { p.incident { (icon("alert")) (prose(fault)) } }
        dl.health {
            (row(visit, "page-last-pass", tone(status.coordinator.present), last_pass(visit, status)))
            (row(visit, "page-lanes", if status.lanes.is_empty() { "none" } else { tone(lanes > 0) }, html! {
                span title=(Vec::from_iter(seen).join("\n")) { (say!(visit.language, "page-lanes-up", count = lanes)) }
            }))
            (row(visit, "page-failures", if activity.failures == 0 { "good" } else { "asks" }, html! { (activity.failures) }))
            (delivery(visit, status, activity))
            @if !status.pending.is_empty() {
                (row(visit, "page-pending", "asks", html! { @for card in status.pending.iter().take(5) { (parts::title_link(card)) } }))
            }
            @if activity.pauses.is_empty() { (row(visit, "page-quota", "good", html! { (visit.say("page-no-pauses")) })) }
            @for pause in &activity.pauses {
                (row(visit, "page-quota", "asks", html! {
                    span title=(pause.evidence) {
                        (say!(visit.language, "page-paused-until", provider = &pause.provider, at = visit.local(pause.probe_at)))
                    }
                    (remedy::button(visit, &Remedy::ResumeProvider { provider: pause.provider.clone() }))
                }))
            }
        }
    };
    parts::section(&visit.say("page-infrastructure"), None, content)
}

fn tone(is_well: bool) -> &'static str {
    if is_well { "good" } else { "bad" }
}

fn row(visit: &Visit, label: &str, tone: &str, value: Markup) -> Markup {
    html! { div { dt { i.dot.(tone) {} (visit.say(label)) } dd { (value) } } }
}

fn last_pass(visit: &Visit, status: &FleetStatus) -> Markup {
    let ago = |at: Time| {
        let age = (status.at - at).rough().max(Period::seconds(1));
        say!(visit.language, "page-ago", length = age.to_string())
    };
    html! { (status.coordinator.last_pass_at.map_or_else(|| visit.say("page-never"), ago)) }
}

fn delivery(visit: &Visit, status: &FleetStatus, activity: &Activity) -> Markup {
    let language = visit.language;
    let (tone, words) = match (status.unreachable.first(), activity.oldest_undelivered_at) {
        (Some(_), _) => ("asks", say!(language, "page-unreachable", names = status.unreachable.join(", "))),
        (None, Some(since)) => {
            let age = language.length(visit.now - since);
            ("asks", say!(language, "page-undelivered", count = activity.undelivered, age = age))
        }
        (None, None) => ("good", visit.say("page-delivered")),
    };
    row(visit, "page-delivery", tone, html! { span title=[&activity.telegram_path] { (words) } })
}
