//! One card, at its own address. The drawer shows the same `article`.

mod controls;
mod files;
mod history;

use andon_core::card::{Card, Contract, LinkedCard, Status};
use andon_core::condition::{Condition, Remedy};
use andon_core::request::{CardDetail, Explain, Explanation, Link, ReadLog, ShowCard, Unlink};
use andon_core::{say, text};
use axum::extract::Path;
use maud::{Markup, html};

use crate::page::ask::Asked;
use crate::page::forms::Post;
use crate::page::frame::Tab;
use crate::page::parts::{self, icon, prose, section, title_link};
use crate::page::visit::{Page, Visit};
use crate::page::{markdown, remedy};

const LOG_BYTES: i64 = 12_000;
const MOST_LINKS: usize = 40;
const MOST_CONDITIONS: usize = 10;

pub(in crate::page) async fn view(visit: Visit, Path(id): Path<String>) -> Page {
    let visit = &visit;
    // The ask comes before the files that it is about. If they change in between, it is stale.
    let explanation = visit.call(Explain { id: id.clone() }).await?;
    let (detail, log) = tokio::try_join!(
        visit.call(ShowCard { id: id.clone() }),
        visit.call(ReadLog { id, offset: -LOG_BYTES })
    )?;
    let (card, subject) = (&detail.card, files::of_gate(visit, &detail).await?);
    let content = html! {
        article #card.card data-every=[(card.status == Status::Running).then_some(1_000)] {
            (head(visit, card))
            h1 { (text::inert(&card.title)) }
            (controls::bar(visit, card))
            @if card.mirror.is_none() { (controls::editor(visit, card)) }
            (waits(visit, &explanation, subject))
            @if let Some(body) = card.body.as_ref().filter(|_| !(card.gate && explanation.ask.is_some())) {
                (markdown::render(body))
            }
            @if let Some(result) = &card.result { (section(&visit.say("page-result"), None, markdown::render(result))) }
            (contract(visit, card))
            (history::log(visit, card, &log))
            (history::runs(visit, &detail.runs))
            (dependencies(visit, &detail))
            (files::section(visit, &detail))
            (history::comments(visit, &detail))
            (history::events(visit, &detail.events))
        }
    };
    Ok(visit.frame(Tab::Board).titled(&card.title).around(content))
}

fn head(visit: &Visit, card: &Card) -> Markup {
    html! {
        header {
            a href={ "board?board=" (card.board_slug) } { (visit.board_name(&card.board_slug)) }
            span aria-hidden="true" { "/" }
            button.link type="button" data-copy=(card.id) data-done=(visit.say("page-copied"))
                title=(visit.say("page-copy")) { code { (card.id) } }
            .tools {
                a.button.quiet href={ "flow/" (card.id) "#step-" (card.id) } { (icon("flow")) (visit.say("page-flow")) }
                a.button.quiet.in-drawer.wide href={ "cards/" (card.id) } aria-label=(visit.say("page-open-card")) { (icon("open")) }
                button.quiet.in-drawer type="button" data-close aria-label=(visit.say("page-close")) { (icon("close")) }
            }
        }
    }
}

/// The ask, and then every other reason why the card is not running.
fn waits(visit: &Visit, explanation: &Explanation, subject: Markup) -> Markup {
    let (card, ask) = (&explanation.card, explanation.ask.as_ref());
    let is_the_ask = |condition: &&Condition| matches!(&condition.remedy, Remedy::Answer { id, .. } | Remedy::Approve { id, .. } if *id == card.id);
    let others = explanation.conditions.iter().filter(|condition| !is_the_ask(condition));
    html! {
        @if let Some(ask) = ask {
            #asking.wait.asks {
                @if let Some(condition) = explanation.conditions.iter().find(is_the_ask) { (facts(visit, condition)) }
                (Asked { ask, title: &card.title, is_gate: card.gate, in_a_list: false }.render(visit))
            }
        }
        (subject)
        @for condition in others.take(MOST_CONDITIONS) {
            .wait.(parts::tone(condition)) {
                (facts(visit, condition))
                .fix { p { (prose(&condition.message)) } (remedy::buttons(visit, condition, &card.id, &card.board_slug)) }
            }
        }
    }
}

fn facts(visit: &Visit, condition: &Condition) -> Markup {
    html! {
        .meta {
            (visit.chip(condition))
            span { (say!(visit.language, "page-waits-on", name = &condition.waiting_on)) " · " (visit.age(condition.since)) }
            @if let Some(at) = condition.next_alert_at.filter(|_| condition.stuck) {
                span { (say!(visit.language, "page-next-reminder", at = visit.local(at))) }
            }
        }
    }
}

fn contract(visit: &Visit, card: &Card) -> Markup {
    let Contract { objective, returns, budget, scope, verification } =
        card.contract.clone().unwrap_or_default();
    let budget = serde_json::to_value(budget).unwrap_or_default();
    let limits = budget
        .as_object()
        .into_iter()
        .flatten()
        .map(|(unit, limit)| format!("{limit} {}", visit.name("unit", unit)));
    let terms = [
        ("page-objective", objective.unwrap_or_default()),
        ("page-returns", returns.join("\n")),
        ("page-scope", scope.join("\n")),
        ("page-verification", verification.unwrap_or_default()),
        ("page-budget", Vec::from_iter(limits).join(", ")),
        ("page-outputs", card.outputs.join(", ")),
        ("page-check", card.check.clone().unwrap_or_default()),
        ("page-reviewer", card.reviewer.clone().unwrap_or_default()),
    ];
    let terms = Vec::from_iter(terms.iter().filter(|(_, value)| !value.is_empty()));
    let list = html! {
        dl.terms {
            @for (label, value) in &terms {
                dt { (visit.say(label)) }
                dd { @if *label == "page-check" { code { (prose(value)) } } @else { (prose(value)) } }
            }
        }
    };
    html! { @if !terms.is_empty() { (section(&visit.say("page-contract"), None, list)) } }
}

fn dependencies(visit: &Visit, detail: &CardDetail) -> Markup {
    let (id, is_ours) = (&detail.card.id, detail.card.mirror.is_none());
    if !is_ours && detail.depends_on.is_empty() && detail.dependants.is_empty() {
        return html! {};
    }
    let list = |label: &str, cards: &[LinkedCard], are_parents: bool| {
        let unlink = |parent: &LinkedCard| {
            let post = Post::of(Unlink { id: id.clone(), depends_on: parent.id.clone() });
            let post = post.asking(say!(visit.language, "page-unlink-sure", title = &parent.title));
            post.button("quiet", html! { (icon("close")) span.unseen { (visit.say("page-unlink")) } })
        };
        html! {
            @if !cards.is_empty() {
                h3 { (visit.say(label)) }
                ul.rows {
                    @for card in cards.iter().take(MOST_LINKS) {
                        li {
                            (icon(card.status.as_str())) (title_link(card))
                            span.dim { (visit.name("status", card.status.as_str())) }
                            @if are_parents && is_ours { (unlink(card)) }
                        }
                    }
                    @if cards.len() > MOST_LINKS { li.dim { (say!(visit.language, "page-more-count", count = cards.len() - MOST_LINKS)) } }
                }
            }
        }
    };
    let link = Post::of(Link { id: id.clone(), ..Link::default() }).form(html! {
        .reply {
            input name="depends_on" required autocomplete="off" placeholder="t_…" aria-label=(visit.say("page-after"));
            button { (visit.say("page-add")) }
        }
    });
    let content = html! {
        (list("page-after", &detail.depends_on, true))
        (list("page-before", &detail.dependants, false))
        @if is_ours { details #add-link.fold { summary { (icon("plus")) (visit.say("page-add-parent")) } (link) } }
    };
    section(&visit.say("page-dependencies"), None, content)
}
