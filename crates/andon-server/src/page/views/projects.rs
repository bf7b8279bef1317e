//! The boards, and whether each is active.

use andon_core::board::BoardStatus;
use andon_core::request::{BoardSummary, CreateBoard};
use andon_core::{say, text};
use maud::{Markup, html};

use crate::page::forms::Post;
use crate::page::frame::Tab;
use crate::page::parts::{icon, prose};
use crate::page::remedy::set_board_status;
use crate::page::visit::{Page, Visit};

pub(in crate::page) async fn view(visit: Visit) -> Page {
    let visit = &visit;
    let add = Post::of(CreateBoard::default()).form(html! {
        .fields {
            label { (visit.say("page-slug")) input name="slug" required autocomplete="off" autocapitalize="off"; }
            label { (visit.say("page-name")) input name="name" autocomplete="off"; }
            button.primary { (visit.say("page-create")) }
        }
    });
    let content = html! {
        .sheet-view {
            h1 { (visit.say("page-projects")) }
            p.dim { (visit.say("page-projects-about")) }
            ul.rows { @for board in &visit.boards { (row(visit, board)) } }
            details #add-board.fold data-folds { summary { (icon("plus")) (visit.say("page-new-project")) } (add) }
        }
    };
    Ok(visit.frame(Tab::Projects).around(content))
}

fn row(visit: &Visit, BoardSummary { board, open }: &BoardSummary) -> Markup {
    html! {
        li.roomy.wraps id={ "board-" (board.slug) } {
            .grow {
                a.title href={ "board?board=" (board.slug) } { (text::inert(&board.name)) }
                .meta {
                    code { (board.slug) }
                    span { (say!(visit.language, "page-open-count", count = *open)) }
                    @if let Some(about) = &board.description { (prose(&text::clip(about, 200))) }
                }
            }
            .segments role="group" aria-label=(board.name) {
                @for status in BoardStatus::ALL.iter().copied() {
                    @let name = visit.name("board", status.as_str());
                    @if status == board.status { b.(status) aria-current="true" { (name) } }
                    @else { (set_board_status(&board.slug, status).button("quiet", html! { (name) })) }
                }
            }
        }
    }
}
