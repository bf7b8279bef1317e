//! What has happened on a card: runs, log, comments and events.

use andon_core::card::{Card, Status};
use andon_core::history::{Comment, Event, Origin};
use andon_core::request::{AddComment, CardDetail, Log};
use andon_core::run::{Dollars, Outcome, Purpose, Run};
use andon_core::{say, text};
use maud::{Markup, html};

use crate::page::forms::Post;
use crate::page::markdown;
use crate::page::parts::{self, icon, member, prose, section};
use crate::page::visit::{Filter, Visit};

const MOST_RUNS: usize = 20;
const MOST_EVENTS: usize = 30;
const MOST_COMMENTS: usize = 30;
const COMMENT_BYTES: usize = 60_000;

pub(super) fn runs(visit: &Visit, runs: &[Run]) -> Markup {
    let cost = runs.iter().filter_map(|run| run.cost_usd).reduce(|sum, cost| Dollars(sum.0 + cost.0));
    let content = html! {
        ul.rows { @for run in runs.iter().rev().take(MOST_RUNS) { (self::run(visit, run)) } }
        @if let Some(cost) = cost.filter(|_| runs.len() > 1) { p.total.dim { (visit.say("page-total")) " " b { (cost) } } }
    };
    html! { @if !runs.is_empty() { (section(&visit.say("page-runs"), Some(runs.len()), content)) } }
}

fn run(visit: &Visit, run: &Run) -> Markup {
    let (tone, outcome) = match run.outcome {
        None => ("good", visit.name("status", Status::Running.as_str())),
        Some(outcome) => (tone(outcome), visit.name("outcome", outcome.as_str())),
    };
    let said = run.error.as_ref().or(run.summary.as_ref());
    let said = said.map(|said| text::clip(&text::one_line(&parts::printed(said)), 400));
    html! {
        li.attempt {
            (member(&run.agent_name))
            span.chip.(tone) { (outcome) }
            @if run.purpose != Purpose::Work { span.dim { (visit.name("purpose", run.purpose.as_str())) } }
            span.figures {
                @if let Some(tokens) = run.tokens { span.wide { (tokens) " " (visit.name("unit", "tokens")) } }
                @if let Some(cost) = run.cost_usd { b { (cost) } }
                span { (parts::length(run.finished_at.unwrap_or(visit.now) - run.claimed_at)) }
                (visit.ago(run.claimed_at))
            }
            @if let Some(said) = said { p.dim { (prose(&said)) } }
        }
    }
}

fn tone(outcome: Outcome) -> &'static str {
    match outcome {
        _ if outcome.delivers() => "good",
        _ if outcome.payer().is_some() => "bad",
        _ => "calm",
    }
}

pub(super) fn log(visit: &Visit, card: &Card, log: &Log) -> Markup {
    let is_cut = (log.log.len() as i64) < log.offset;
    // The cut may have fallen in the middle of a line.
    let shown = log.log.split_once('\n').filter(|_| is_cut).map_or(log.log.as_str(), |(_, rest)| rest);
    let content = html! {
        #log.log role="log" aria-live="off" tabindex="0" aria-label=(visit.say("page-log")) {
            pre { (parts::printed(shown.trim_end())) }
        }
        @if is_cut { a.dim href={ "cards/" (card.id) "/log" } { (visit.say("page-whole-log")) } }
    };
    html! { @if !log.log.is_empty() { (section(&visit.say("page-log"), None, content)) } }
}

/// The newest comments that fit, with the way to the ones before.
pub(super) fn comments(visit: &Visit, detail: &CardDetail) -> Markup {
    let (id, all) = (&detail.card.id, &detail.comments);
    let upto = &all[..all.len().saturating_sub(visit.filter.skip.unwrap_or(0))];
    let mut bytes = 0;
    let fits = |comment: &&Comment| {
        bytes += comment.body.len();
        bytes <= COMMENT_BYTES
    };
    let earlier = upto.len() - upto.iter().rev().take(MOST_COMMENTS).take_while(fits).count();
    let before = Filter { skip: Some(all.len() - earlier), ..Filter::default() }.at(&format!("cards/{id}"));
    let hint = visit.say("page-comment-hint");
    let content = html! {
        @if earlier > 0 { a.dim href=(before) { (say!(visit.language, "page-earlier", count = earlier)) } }
        @for comment in &upto[earlier..] {
            .comment id={ "comment-" (comment.id) } {
                .meta {
                    (member(&comment.author))
                    @if comment.origin != Origin::Person { span.tag { (visit.name("origin", comment.origin.as_str())) } }
                    (visit.ago(comment.created_at))
                }
                (markdown::render(&comment.body))
            }
        }
        #comment-box {
            (Post::of(AddComment { id: id.clone(), body: String::new() }).form(html! {
                .reply {
                    textarea name="body" rows="1" required placeholder=(hint) aria-label=(hint) {}
                    button data-default { (visit.say("page-comment")) }
                }
            }))
        }
    };
    html! { #comments { (section(&visit.say("page-comments"), Some(all.len()).filter(|count| *count > 0), content)) } }
}

pub(super) fn events(visit: &Visit, events: &[Event]) -> Markup {
    html! {
        details #events.fold {
            summary { (icon("down")) (visit.say("page-history")) }
            ol.timeline {
                @for event in events.iter().rev().take(MOST_EVENTS) {
                    li {
                        p { (visit.name("deed", &event.kind)) @if let Some(name) = &event.actor { span.dim { " · " (name) } } }
                        (visit.ago(event.at))
                    }
                }
            }
        }
    }
}
