//! A pipeline or a chain as a graph: a row for each card, joined by rails as commits are.

use andon_core::card::Status;
use andon_core::request::{Flow, GetFlow, Step};
use andon_core::stretch::TimeSpent;
use andon_core::{Period, say};
use axum::extract::Path;
use maud::{Markup, html};

use crate::page::frame::Tab;
use crate::page::parts::{self, member, title_link};
use crate::page::visit::{Page, Visit};

/// In pixels. `views.css` gives a row the same height.
const ROW: f64 = 56.0;
const RAIL: f64 = 20.0;
const WIDEST: f64 = 90.0;

pub(in crate::page) async fn view(visit: Visit, Path(id): Path<String>) -> Page {
    let visit = &visit;
    let flow = visit.call(GetFlow { id }).await?;
    let title = flow.graph.clone().unwrap_or_else(|| visit.say("page-chain"));
    let total = flow.steps.iter().fold(TimeSpent::default(), |sum, step| sum + step.spent);
    let longest = flow.steps.iter().map(|step| step.spent.total()).max().unwrap_or(0);
    let done = flow.steps.iter().filter(|step| !step.tile.card.status.is_open()).count();
    let content = html! {
        .sheet-view {
            p.meta { a href=(visit.link("flow")) { (visit.say("page-flow")) } span { (say!(visit.language, "page-progress", done = done, total = flow.steps.len())) } }
            h1 { (title) }
            section.spent aria-label=(visit.say("page-time-went")) {
                h2 { (visit.say("page-time-went")) }
                (bar(visit, total, total.total()))
                dl { @for (kind, label, spent) in shares(total) { div { dt { i.dot.(kind) {} (visit.say(label)) } dd { (length(spent)) } } } }
            }
            .graph {
                (rails(&flow))
                ol { @for step in &flow.steps { (row(visit, &flow, step, longest)) } }
            }
            @if flow.is_cut { p.dim { (say!(visit.language, "page-flow-cut", count = flow.steps.len())) } }
        }
    };
    Ok(visit.frame(Tab::Flow).titled(&title).around(content))
}

fn shares(spent: TimeSpent) -> [(&'static str, &'static str, i64); 3] {
    [
        ("good", "page-time-working", spent.working),
        ("queue", "page-time-queued", spent.queued),
        ("asks", "page-time-person", spent.on_a_person),
    ]
}

fn length(milliseconds: i64) -> String {
    if milliseconds == 0 { "–".to_owned() } else { parts::length(Period(milliseconds)) }
}

/// The three shares side by side, where `whole` would fill the width.
fn bar(visit: &Visit, spent: TimeSpent, whole: i64) -> Markup {
    let percent = |part: i64| format!("{:.2}%", part as f64 * 100.0 / whole.max(1) as f64);
    let shares = shares(spent).into_iter().filter(|(.., spent)| *spent > 0);
    let words = shares.clone().map(|(_, label, spent)| format!("{} {}", visit.say(label), length(spent)));
    let placed = shares
        .scan(0, |before, (kind, _, spent)| Some((kind, std::mem::replace(before, *before + spent), spent)));
    html! {
        svg.share aria-hidden="true" {
            title { (Vec::from_iter(words).join(", ")) }
            @for (kind, before, spent) in placed { rect.(kind) x=(percent(before)) width=(percent(spent)) height="100%" {} }
        }
    }
}

fn row(visit: &Visit, flow: &Flow, step: &Step, longest: i64) -> Markup {
    let tile = &step.tile;
    let is_holder = flow.holder.as_ref() == Some(&tile.card.id);
    html! {
        li.step.holder[is_holder].later[tile.card.status == Status::Todo] id={ "step-" (tile.card.id) } {
            .grow {
                (title_link(&tile.card))
                .meta {
                    @if is_holder { span.chip.asks { (visit.say("page-holder")) } }
                    span { (visit.name("status", tile.card.status.as_str())) }
                    @if let Some(name) = &tile.member { (member(name)) }
                }
            }
            .time { span { (length(step.spent.total())) } @if step.spent.total() > 0 { (bar(visit, step.spent, longest)) } }
        }
    }
}

/// The rail that each card is on. A card keeps its rail down to its last child, which takes it over.
fn lanes(parents: &[&[usize]]) -> Vec<usize> {
    let last_child = |place: usize| parents.iter().rposition(|own| own.contains(&place)).unwrap_or(place);
    let (mut taken_until, mut lanes) = (Vec::<usize>::new(), Vec::new());
    for place in 0..parents.len() {
        let ends_here = taken_until.iter().position(|until| *until == place);
        let free = ends_here.or_else(|| taken_until.iter().position(|until| *until < place));
        let lane = free.unwrap_or(taken_until.len());
        taken_until.resize(taken_until.len().max(lane + 1), 0);
        taken_until[lane] = last_child(place);
        lanes.push(lane);
    }
    lanes
}

fn rails(flow: &Flow) -> Markup {
    let lanes = lanes(&Vec::from_iter(flow.steps.iter().map(|step| step.parents.as_slice())));
    let last = lanes.iter().copied().max().unwrap_or(0) as f64;
    let gap = RAIL.min(WIDEST / (last + 1.0));
    let at = |place: usize| ((12.0 + lanes[place] as f64 * gap).round(), (place as f64 + 0.5) * ROW);
    let rail = |from: usize, to: usize| {
        let ((x, y), (end_x, end_y)) = (at(from), at(to));
        let (bend, middle) = (end_y - ROW * 0.75, end_y - ROW * 0.375);
        format!("M{x} {y}V{bend}C{x} {middle} {end_x} {middle} {end_x} {end_y}")
    };
    // One path for the links that are passed, and one for those that still hold.
    let path = |is_passed: bool| -> String {
        let links = flow
            .steps
            .iter()
            .enumerate()
            .flat_map(|(to, step)| step.parents.iter().map(move |from| (*from, to)));
        let links =
            links.filter(|(from, _)| (flow.steps[*from].tile.card.status == Status::Done) == is_passed);
        links.take(1_500).map(|(from, to)| rail(from, to)).collect()
    };
    html! {
        svg.rails aria-hidden="true" width=(24.0 + last * gap) height=(flow.steps.len() as f64 * ROW) {
            path d=(path(false)) {}
            path.passed d=(path(true)) {}
            @for (place, step) in flow.steps.iter().enumerate() {
                @let ((x, y), name) = (at(place), parts::status_picture(step.tile.card.status, step.tile.gate));
                circle cx=(x) cy=(y) r="10" {}
                use.icon.{ "is-" (name) } href={ "assets/icons.svg#" (name) } x=(x - 8.0) y=(y - 8.0) width="16" height="16" {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::lanes;

    #[test]
    fn a_chain_keeps_to_one_rail_and_a_branch_gets_its_own() {
        assert_eq!(lanes(&[&[], &[0], &[1]]), [0, 0, 0]);
        assert_eq!(lanes(&[&[], &[0], &[0], &[1, 2]]), [0, 1, 0, 0]);
        assert_eq!(lanes(&[&[], &[0], &[0], &[0], &[0]]), [0, 1, 1, 1, 0]);
    }
}
