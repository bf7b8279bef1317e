//! The board: a column for each status.

use andon_core::card::Status;
use andon_core::condition::ConditionKind;
use andon_core::request::{Column, ListColumns, Tile};
use andon_core::say;
use axum::extract::Path;
use maud::{Markup, html};

use crate::page::forms;
use crate::page::frame::Tab;
use crate::page::parts::{self, avatar, icon, member, title_link};
use crate::page::visit::{Filter, Page, Trouble, Visit};

async fn columns(visit: &Visit, status: Option<String>) -> Result<Vec<Column>, Trouble> {
    let Filter { board, q, assignee, tenant, skip, .. } = visit.filter.clone();
    let skip = i64::try_from(skip.unwrap_or(0)).unwrap_or(i64::MAX);
    Ok(visit.call(ListColumns { board, status, assignee, tenant, q, skip }).await?.columns)
}

pub(in crate::page) async fn view(visit: Visit) -> Page {
    let visit = &visit;
    let all = visit.filter.archived.as_ref().map(|_| Status::list(Status::ALL));
    let columns = columns(visit, all).await?;
    let is_empty = columns.iter().all(|column| column.tiles.is_empty());
    let content = html! {
        .board {
            h1.unseen { (visit.say("page-board")) }
            (filters(visit))
            @if is_empty { (nothing(visit)) } @else {
                .jumps { @for column in &columns { (jump(visit, column)) } }
                #columns.columns { @for column in &columns { (self::column(visit, column)) } }
            }
            (bulk(visit))
        }
    };
    Ok(visit.frame(Tab::Board).around(content))
}

/// A later page of one column.
pub(in crate::page) async fn further(visit: Visit, Path(status): Path<String>) -> Page {
    let columns = columns(&visit, Some(status)).await?;
    Ok(
        html! { @for column in &columns { .further id=(page_id(column, visit.filter.skip)) { (tiles(&visit, column)) } } },
    )
}

fn page_id(column: &Column, skip: Option<usize>) -> String {
    format!("{}-from-{}", column.status, skip.unwrap_or(0))
}

fn filters(visit: &Visit) -> Markup {
    let filter = &visit.filter;
    html! {
        .filters role="search" {
            label.search {
                (icon("search"))
                input #search type="search" name="q" data-filter value=[&filter.q] autocomplete="off" aria-keyshortcuts="/"
                    placeholder=(visit.say("page-search")) aria-label=(visit.say("page-search"));
            }
            select name="assignee" data-filter aria-label=(visit.say("page-assignee")) {
                option value="" { (visit.say("page-anyone")) }
                option value="none" selected[filter.assignee.as_deref() == Some("none")] { (visit.say("page-nobody")) }
                (forms::members(visit.agents().chain(visit.people()), filter.assignee.as_deref()))
            }
            input.wide name="tenant" data-filter value=[&filter.tenant] size="10" autocomplete="off"
                placeholder=(visit.say("page-tenant")) aria-label=(visit.say("page-tenant"));
            label.check {
                input type="checkbox" name="archived" value="1" data-filter checked[filter.archived.is_some()];
                (visit.name("status", Status::Archived.as_str()))
            }
            p.keys.wide {
                kbd { "x" } (visit.say("page-key-select")) kbd { "⇧ ← →" } (visit.say("page-key-move"))
                kbd { "c" } (visit.say("page-key-new"))
            }
        }
    }
}

fn nothing(visit: &Visit) -> Markup {
    let Filter { q, assignee, tenant, .. } = &visit.filter;
    if q.is_some() || assignee.is_some() || tenant.is_some() {
        let clear = html! { a.button href=(visit.link("board")) { (visit.say("page-clear-filters")) } };
        return parts::empty("search", &visit.say("page-no-match"), clear);
    }
    let advice = html! {
        p { (visit.say("page-first-card")) }
        button data-open="new-card" { (icon("plus")) (visit.say("page-new-card")) }
    };
    parts::empty("board", &visit.say("page-no-cards"), advice)
}

fn heading(visit: &Visit, column: &Column) -> Markup {
    let count = column.total.map_or_else(|| format!("{}+", column.tiles.len()), |total| total.to_string());
    html! { (icon(column.status.as_str())) span { (visit.name("status", column.status.as_str())) } span.count { (count) } }
}

/// On a phone, one column fills the screen.
fn jump(visit: &Visit, column: &Column) -> Markup {
    html! { @if !column.tiles.is_empty() { button data-jump={ "column-" (column.status) } { (heading(visit, column)) } } }
}

fn column(visit: &Visit, column: &Column) -> Markup {
    html! {
        section.column.vacant[column.tiles.is_empty()] id={ "column-" (column.status) } data-status=(column.status) {
            h2 { (heading(visit, column)) }
            .tiles { (tiles(visit, column)) }
        }
    }
}

fn tiles(visit: &Visit, column: &Column) -> Markup {
    let is_grouped = column.status == Status::Running;
    let mut tiles = Vec::from_iter(&column.tiles);
    tiles.sort_by_key(|tile| tile.member.as_ref().filter(|_| is_grouped));
    let next = column.next.map(|skip| Filter { skip: Some(skip as usize), ..visit.filter.clone() });
    html! {
        @for group in tiles.chunk_by(|one, other| !is_grouped || one.member == other.member) {
            @if let Some(name) = group[0].member.as_ref().filter(|_| is_grouped) {
                h3 { (member(name)) span.count { (group.len()) } }
            }
            @for tile in group { (self::tile(visit, tile, !is_grouped)) }
        }
        @if let Some(next) = next {
            .further id=(page_id(column, next.skip)) data-src=(next.at(&format!("board/{}", column.status))) {
                button.quiet data-load { (visit.say("page-more")) }
            }
        }
    }
}

fn tile(visit: &Visit, tile: &Tile, names_member: bool) -> Markup {
    // The column says that much already.
    let is_news = |kind| {
        !matches!(kind, ConditionKind::Dependency | ConditionKind::Queued) && kind != column_kind(tile)
    };
    let condition = tile.condition.as_ref().filter(|condition| is_news(condition.kind));
    html! {
        article.tile id={ "tile-" (tile.card.id) } draggable="true" {
            input type="checkbox" value=(tile.card.id) tabindex="-1"
                aria-label=(say!(visit.language, "page-select", title = andon_core::text::clip(&tile.card.title, 40)));
            (title_link(&tile.card))
            @if let Some(condition) = condition { (visit.chip(condition)) }
            @else if tile.gate { span.chip.calm { (visit.name("condition", ConditionKind::Gate.as_str())) } }
            .meta {
                @if tile.priority != 0 {
                    span.priority title=(visit.say("page-priority")) {
                        (if tile.priority > 0 { "↑" } else { "↓" }) (tile.priority.abs())
                    }
                }
                @if let Some(name) = tile.member.as_ref().filter(|_| names_member) { (member(name)) }
                @if visit.mixes_boards() { span.project { (visit.board_name(&tile.board)) } }
                (visit.age(tile.since))
            }
        }
    }
}

fn column_kind(tile: &Tile) -> ConditionKind {
    match tile.card.status {
        Status::Triage => ConditionKind::Triage,
        Status::Scheduled => ConditionKind::Scheduled,
        Status::Review => ConditionKind::Review,
        _ => ConditionKind::Queued,
    }
}

/// What can be done to the selected cards. `assets/board.js` sends it for each in turn.
fn bulk(visit: &Visit) -> Markup {
    let action = |verb: &str, fields: serde_json::Value, label: Markup| {
        html! { button data-bulk=(verb) data-send=(fields) { (label) } }
    };
    let statuses = Status::ALL.iter().filter(|status| !matches!(status, Status::Running | Status::Archived));
    let moves = html! {
        @for status in statuses {
            (action("move", serde_json::json!({"status": status}), html! { (icon(status.as_str())) (visit.name("status", status.as_str())) }))
        }
    };
    let agents = html! {
        @for agent in visit.agents() {
            (action("assign", serde_json::json!({"assignee": agent.name}), html! { (avatar(&agent.name)) (agent.name) }))
        }
        (action("assign", serde_json::json!({}), html! { (visit.say("page-nobody")) }))
    };
    html! {
        #bulk.bulk data-stops-runs=(visit.say("page-stops-runs")) role="toolbar" aria-label=(visit.say("page-selected")) {
            span { b #selected data-own {} span.wide { " " (visit.say("page-selected")) } }
            (forms::menu(html! { (visit.say("page-move")) }, moves))
            (forms::menu(html! { (visit.say("page-assign")) }, agents))
            (action("archive", serde_json::json!({}), html! { (visit.say("page-archive")) }))
            @if visit.filter.archived.is_some() {
                (action("unarchive", serde_json::json!({}), html! { (visit.say("page-unarchive")) }))
            }
            button.quiet data-deselect aria-label=(visit.say("page-deselect")) { (icon("close")) }
        }
    }
}
