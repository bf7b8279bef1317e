//! The pipelines and chains to choose from.

use andon_core::request::{FlowSummary, ListFlows};
use andon_core::{say, text};
use maud::{Markup, html};

use crate::page::frame::Tab;
use crate::page::parts::{self, section};
use crate::page::visit::{Page, Visit};

pub(in crate::page) async fn view(visit: Visit) -> Page {
    let visit = &visit;
    let flows = visit.call(ListFlows { board: visit.filter.board.clone() }).await?.flows;
    let (open, done): (Vec<_>, Vec<_>) = flows.iter().partition(|flow| flow.open > 0);
    let advice =
        html! { p { (visit.say("page-flows-advice")) } code.command { "andon pipeline run post.toml" } };
    let content = html! {
        .sheet-view {
            h1 { (visit.say("page-flow")) }
            @if flows.is_empty() { (parts::empty("flow", &visit.say("page-no-flows"), advice)) }
            @for (title, flows) in [("page-under-way", open), ("page-finished", done)] {
                @if !flows.is_empty() {
                    (section(&visit.say(title), None, html! { ul.rows { @for flow in flows { (row(visit, flow)) } } }))
                }
            }
        }
    };
    Ok(visit.frame(Tab::Flow).around(content))
}

fn row(visit: &Visit, flow: &FlowSummary) -> Markup {
    let head = &flow.head;
    html! {
        li.roomy id={ "flow-" (head.card.id) } {
            (parts::status_icon(head.card.status, head.gate))
            .grow {
                a.title.covers href={ "flow/" (head.card.id) } { (text::inert(&head.card.title)) }
                .meta {
                    span { (flow.graph.clone().unwrap_or_else(|| visit.say("page-chain"))) }
                    @if flow.open > 0 { span { (say!(visit.language, "page-open-count", count = flow.open)) } }
                    (visit.board_tag(&head.board))
                }
            }
            @if let Some(condition) = &head.condition { (visit.chip(condition)) }
            (visit.age(head.since))
        }
    }
}
