//! What a person can do to a card.

use andon_core::card::{Card, Status};
use andon_core::condition::Remedy;
use andon_core::request::{EditCard, Move, RequestPlan, Snooze, Unarchive};
use andon_core::{Period, limits};
use maud::{Markup, html};

use crate::page::forms::{self, Post};
use crate::page::parts::{self, icon, member};
use crate::page::remedy::{self, assign};
use crate::page::visit::Visit;

pub(super) fn bar(visit: &Visit, card: &Card) -> Markup {
    let assignee = card.assignee.as_deref().map_or_else(|| html! { (visit.say("page-assign")) }, member);
    let nobody = assign(&card.id, "none").button("", html! { (visit.say("page-nobody")) });
    html! {
        .actions {
            @if card.mirror.is_some() {
                // Hermes is its master, and takes only answers, comments and the fixes of its conditions.
                span.fact { (icon(card.status.as_str())) (visit.name("status", card.status.as_str())) }
                @if card.assignee.is_some() { span.fact { (assignee) } }
                @if card.status == Status::Blocked { (by_status(visit, card)) }
            } @else {
                (status_menu(visit, card))
                @if !card.gate { (forms::agent_menu(visit, assignee, |agent| assign(&card.id, agent), nobody)) }
                button type="button" data-unfold="editor" { (icon("edit")) (visit.say("page-edit")) }
                (by_status(visit, card))
            }
        }
        p.meta {
            span { (visit.say("page-owner")) " " (card.owner) }
            @if card.priority != 0 { span { (visit.say("page-priority")) " " (card.priority) } }
            @if let Some(tenant) = &card.tenant { span { (visit.say("page-tenant")) " " (tenant) } }
            span { (visit.say("page-filed")) " " (visit.ago(card.created_at)) @if let Some(name) = &card.created_by { " · " (name) } }
        }
    }
}

fn status_menu(visit: &Visit, card: &Card) -> Markup {
    let name = |status: Status, is_gate| html! { (parts::status_icon(status, is_gate)) (visit.name("status", status.as_str())) };
    let others =
        Status::ALL.iter().copied().filter(|status| ![card.status, Status::Running].contains(status));
    let items = html! {
        @for status in others {
            @let post = Post::of(Move { id: card.id.clone(), status: Some(status), note: None });
            @let post = if card.status == Status::Running { post.asking(visit.say("page-stops-runs")) } else { post };
            (post.button("", name(status, false)))
        }
    };
    forms::menu(name(card.status, card.gate), items)
}

fn by_status(visit: &Visit, card: &Card) -> Markup {
    let id = || card.id.clone();
    let press = |label: &str, post: Post| post.button("", html! { (visit.say(label)) });
    match card.status {
        Status::Triage => html! {
            (press("page-specify", Post::of(RequestPlan { id: id(), decompose: false }).saying(visit.say("page-planning"))))
            (press("page-decompose", Post::of(RequestPlan { id: id(), decompose: true }).saying(visit.say("page-planning"))))
        },
        Status::Running => remedy::button(visit, &Remedy::Reclaim(id())),
        Status::Blocked => {
            let snooze = |period: Period| {
                let post = Post::of(Snooze { id: id(), until: visit.now + period })
                    .saying(visit.say("page-snoozed"));
                post.button("", html! { (visit.language.length(period)) })
            };
            let periods = [Period::hours(2), Period::hours(24), Period::days(7)];
            forms::menu(
                html! { (visit.say("page-snooze")) },
                html! { @for period in periods { (snooze(period)) } },
            )
        }
        Status::Archived => press("page-unarchive", Post::of(Unarchive { id: id() })),
        _ => html! {},
    }
}

pub(super) fn editor(visit: &Visit, card: &Card) -> Markup {
    let edit = EditCard { id: card.id.clone(), if_version: Some(card.version), ..EditCard::default() };
    let fields = html! {
        label { (visit.say("page-title")) input name="title" required maxlength=(limits::TITLE) value=(card.title); }
        // A browser drops a line break that comes first in a textarea, so this one protects the body's own.
        label { (visit.say("page-body")) textarea name="body" rows="6" { "\n" (card.body.as_deref().unwrap_or_default()) } }
        .fields {
            label { (visit.say("page-priority")) input name="priority" type="number" required value=(card.priority); }
            label { (visit.say("page-owner")) select name="owner" { (forms::members(visit.people(), Some(&card.owner))) } }
        }
        .actions {
            button.primary data-default { (visit.say("page-save")) }
            button type="reset" { (visit.say("page-cancel")) }
        }
    };
    html! {
        details #editor.editor data-folds {
            summary.unseen tabindex="-1" { (visit.say("page-edit")) }
            (Post::of(edit).editing().form(fields))
        }
    }
}
