//! The home view: what waits on a person, and what is going on meanwhile.

use std::cmp::Reverse;

use andon_core::condition::Remedy;
use andon_core::request::{Activity, Deed, FleetStatus, GetActivity, GetStatus, RunningCard, StuckCard};
use andon_core::say;
use maud::{Markup, html};

use super::health;
use crate::page::ask::Asked;
use crate::page::frame::Tab;
use crate::page::parts::{self, icon, member, prose, section, title_link};
use crate::page::remedy;
use crate::page::visit::{Filter, Page, Visit};

const WAITS: usize = 30;
const RUNS: usize = 30;

pub(in crate::page) async fn view(visit: Visit) -> Page {
    let (visit, board) = (&visit, &visit.filter.board);
    let skip = visit.filter.skip.unwrap_or(0).min(1_000_000);
    let limit = Some((skip + WAITS) as i64);
    let (mut status, activity) = tokio::try_join!(
        visit.call(GetStatus { board: board.clone(), owner: visit.own_waits(), limit, by_holds: true }),
        visit.call(GetActivity { board: board.clone() }),
    )?;
    // A later page that has emptied gives way to the last one.
    let skip = if skip < status.needs_you.len() {
        skip
    } else {
        status.needs_you.len().saturating_sub(1) / WAITS * WAITS
    };
    let mut waits = status.needs_you.split_off(skip);
    // Among cards that hold as many, the store lists asks first, so that no crowd keeps one off the first page.
    waits.sort_by_key(|wait| (Reverse(wait.holds), wait.condition.since));
    let left = (status.stuck as usize).saturating_sub(skip + WAITS);
    let content = html! {
        .home data-every=[(!status.running.is_empty()).then_some(2_000)] {
            (counters(visit, &status))
            .waits {
                h1 { (visit.say("page-needs-you")) }
                @if waits.is_empty() { (all_clear(visit, &status)) }
                @for wait in &waits { (self::wait(visit, wait)) }
                (pages(visit, skip, left))
                (suspended(visit, &status))
            }
            aside {
                (running(visit, &status, &activity))
                (health::section(visit, &status, &activity))
                (timeline(visit, &activity.timeline))
            }
        }
    };
    Ok(visit.frame(Tab::NeedsYou).counting(status.stuck).around(content))
}

fn counters(visit: &Visit, status: &FleetStatus) -> Markup {
    let counters = [
        ("page-count-you", status.stuck, "asks"),
        ("page-count-held", status.held, "plain"),
        ("page-count-working", status.running.len() as i64, "good"),
        ("page-count-incidents", status.incidents.len() as i64, "bad"),
    ];
    html! {
        dl.counters {
            @for (label, count, tone) in counters {
                div class=(if count > 0 { tone } else { "none" }) { dt { (visit.say(label)) } dd { (count) } }
            }
        }
    }
}

fn all_clear(visit: &Visit, status: &FleetStatus) -> Markup {
    let advice = html! {
        @if visit.agents().next().is_none() {
            p { (visit.say("page-first-agent")) }
            code.command { "[agents.dev]\nruntime = \"claude-code\"" }
        } @else if status.open.is_empty() {
            p { (visit.say("page-first-card")) }
            button data-open="new-card" { (icon("plus")) (visit.say("page-new-card")) }
        } @else {
            p { (visit.say("page-clear-advice")) }
        }
    };
    parts::empty("done", &visit.say("page-clear"), advice)
}

fn wait(visit: &Visit, wait: &StuckCard) -> Markup {
    let (card, condition) = (&wait.card, &wait.condition);
    html! {
        article.wait.(parts::tone(condition)) id={ "wait-" (card.id) } {
            header {
                h2 { (title_link(card)) }
                (visit.age(condition.since))
            }
            .meta {
                (visit.chip(condition))
                @if wait.holds > 0 {
                    a.holds href={ "flow/" (card.id) } { (icon("flow")) (say!(visit.language, "holds-up", count = wait.holds)) }
                }
                (visit.board_tag(&wait.board))
                @if let Some(name) = wait.ask.as_ref().and_then(|ask| ask.asked_by.as_ref()) { (member(name)) }
                @if condition.waiting_on != visit.me.member.name {
                    span { (say!(visit.language, "page-waits-on", name = &condition.waiting_on)) }
                }
            }
            @if let Some(ask) = &wait.ask {
                (Asked { ask, title: &card.title, is_gate: wait.gate, in_a_list: true }.render(visit))
            } @else {
                .fix {
                    p { (prose(&condition.message)) }
                    (remedy::buttons(visit, condition, &card.id, &wait.board))
                }
            }
        }
    }
}

fn pages(visit: &Visit, skip: usize, left: usize) -> Markup {
    let at =
        |skip: usize| Filter { skip: Some(skip).filter(|skip| *skip > 0), ..visit.filter.clone() }.at("./");
    html! {
        @if skip > 0 || left > 0 {
            .actions {
                @if skip > 0 { a.button href=(at(skip.saturating_sub(WAITS))) { (visit.say("page-previous")) } }
                @if left > 0 { a.button href=(at(skip + WAITS)) { (say!(visit.language, "page-more-count", count = left)) } }
            }
        }
    }
}

fn suspended(visit: &Visit, status: &FleetStatus) -> Markup {
    html! {
        @if !status.suspended.is_empty() {
            details #suspended.fold {
                summary { (icon("down")) (say!(visit.language, "page-suspended", count = status.suspended.len())) }
                ul.rows {
                    @for (slug, open) in &status.suspended {
                        li {
                            a.title href={ "board?board=" (slug) } { (visit.board_name(slug)) }
                            span.dim { (say!(visit.language, "page-open-count", count = *open)) }
                            (remedy::button(visit, &Remedy::Activate { board: slug.clone() }))
                        }
                    }
                }
            }
        }
    }
}

fn running(visit: &Visit, status: &FleetStatus, activity: &Activity) -> Markup {
    let row = |RunningCard { card, run, .. }: &RunningCard| {
        let line = activity.latest_lines.get(&card.id).map(|line| parts::printed(line));
        html! {
            li.run id={ "run-" (card.id) } {
                .line { (icon("running")) (title_link(card)) span.dim { (parts::length(visit.now - run.claimed_at)) } }
                .line.dim { (member(&run.agent_name)) @if let Some(line) = line { samp title=(line) { (line) } } }
            }
        }
    };
    let left = status.running.len().saturating_sub(RUNS);
    let content = html! {
        @if status.running.is_empty() { p.dim { (visit.say("page-none-running")) } }
        ul.plain { @for running in status.running.iter().take(RUNS) { (row(running)) } }
        @if left > 0 { a href=(visit.link("board")) { (say!(visit.language, "page-more-count", count = left)) } }
    };
    section(&visit.say("page-running-now"), None, content)
}

fn timeline(visit: &Visit, deeds: &[Deed]) -> Markup {
    let content = html! {
        @if deeds.is_empty() { p.dim { (visit.say("page-no-deeds")) } }
        ol.timeline {
            @for deed in deeds {
                li {
                    p {
                        span.dim { (visit.name("deed", &deed.kind)) @if let Some(name) = &deed.member { " · " (name) } } " "
                        @if let Some(card) = &deed.card { (title_link(card)) }
                    }
                    (visit.age(deed.at))
                }
            }
        }
    };
    section(&visit.say("page-timeline"), None, content)
}
