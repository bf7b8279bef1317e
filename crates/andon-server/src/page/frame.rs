//! What surrounds every view.

use andon_core::card::Status;
use andon_core::catalog::Language;
use andon_core::request::CreateCard;
use andon_core::say;
use maud::{DOCTYPE, Markup, html};

use super::forms::{self, Post};
use super::parts::{avatar, icon};
use super::visit::{Trouble, Visit};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tab {
    NeedsYou,
    Board,
    Flow,
    Projects,
    People,
    Settings,
}

/// Each tab with its address, its icon and its name.
const TABS: [(Tab, &str, &str, &str); 6] = [
    (Tab::NeedsYou, "./", "inbox", "page-needs-you"),
    (Tab::Board, "board", "board", "page-board"),
    (Tab::Flow, "flow", "flow", "page-flow"),
    (Tab::Projects, "projects", "projects", "page-projects"),
    (Tab::People, "people", "people", "page-people"),
    (Tab::Settings, "settings", "settings", "page-settings"),
];

pub(super) struct Frame<'a> {
    visit: &'a Visit,
    tab: Tab,
    title: Option<&'a str>,
    count: Option<i64>,
}

impl Visit {
    pub fn frame(&self, tab: Tab) -> Frame<'_> {
        Frame { visit: self, tab, title: None, count: None }
    }

    /// The default owner may settle anyone's wait, and so sees them all.
    pub fn own_waits(&self) -> Option<String> {
        (!self.me.is_keeper).then(|| self.me.member.name.clone())
    }
}

impl<'a> Frame<'a> {
    pub fn titled(self, title: &'a str) -> Self {
        Self { title: Some(title), ..self }
    }

    /// How many cards need the person. A view that doesn't know leaves it to the script to ask.
    pub fn counting(self, count: i64) -> Self {
        Self { count: Some(count), ..self }
    }

    pub fn around(self, content: Markup) -> Markup {
        let visit = self.visit;
        let tab_name = TABS.iter().find(|(tab, ..)| *tab == self.tab).map(|(.., name)| visit.say(name));
        let name = format!("{} · Andon", self.title.or(tab_name.as_deref()).unwrap_or_default());
        let title =
            self.count.filter(|count| *count > 0).map_or(name.clone(), |count| format!("({count}) {name}"));
        let asks = [
            ("limit", Some("0".to_owned())),
            ("owner", visit.own_waits()),
            ("board", visit.filter.board.clone()),
        ];
        let count_at = format!("api/board/status?{}", serde_urlencoded::to_string(asks).unwrap_or_default());
        let body = html! {
            #app data-title=(name) data-count=[self.count] data-count-at=(count_at) {
                (self.bar())
                @if !visit.me.coordinator.present {
                    p.banner role="status" { (icon("alert")) (visit.say("page-no-coordinator")) }
                }
                main { (content) }
                (new_card(visit))
            }
            p #stale.banner role="status" hidden {
                (icon("alert")) (visit.say("page-stale")) " " time {}
            }
            dialog #drawer aria-label=(visit.say("page-card")) {}
            #toasts data-own aria-live="polite" data-offline=(visit.say("page-unsent")) {}
            script type="module" src="assets/page.js" {}
        };
        document(visit.language, &visit.root, &title, body)
    }

    fn bar(&self) -> Markup {
        let visit = self.visit;
        let tabs = TABS.iter().filter(|(tab, ..)| *tab != Tab::Settings || visit.me.is_keeper);
        html! {
            header.bar {
                a.brand href=(visit.link("./")) { img src="assets/lamp.svg" alt="" width="20" height="20"; "Andon" }
                nav aria-label=(visit.say("page-views")) {
                    @for (tab, path, picture, name) in tabs {
                        a href=(visit.link(path)) aria-current=[(*tab == self.tab).then_some("page")] {
                            (icon(picture)) span { (visit.say(name)) }
                            @if *tab == Tab::NeedsYou { b #count.badge data-own {} }
                        }
                    }
                }
                .tools {
                    @if matches!(self.tab, Tab::NeedsYou | Tab::Board | Tab::Flow) && self.title.is_none() {
                        (board_picker(visit))
                    }
                    button.primary data-open="new-card" aria-keyshortcuts="c" {
                        (icon("plus")) span.wide { (visit.say("page-new-card")) }
                    }
                    (account(visit))
                }
            }
        }
    }
}

fn board_picker(visit: &Visit) -> Markup {
    let boards = visit.boards.iter().map(|known| (known.board.slug.as_str(), known.board.name.as_str()));
    html! {
        @if visit.boards.len() > 1 {
            select name="board" data-filter aria-label=(visit.say("page-project")) {
                option value="" { (visit.say("page-all-projects")) }
                (forms::options(boards, visit.filter.board.as_deref()))
            }
        }
    }
}

fn account(visit: &Visit) -> Markup {
    let name = &visit.me.member.name;
    html! {
        details.menu.right.account {
            summary aria-label=(name) { (avatar(name)) }
            form data-post="sign-out" data-then="./" {
                p { (say!(visit.language, "page-signed-in-as", name = name)) }
                button { (visit.say("page-sign-out")) }
            }
        }
    }
}

fn new_card(visit: &Visit) -> Markup {
    let own = visit.boards.iter().map(|known| &known.board).filter(|board| board.mirror.is_none());
    let boards = own.map(|board| (board.slug.as_str(), board.name.as_str()));
    let board = visit.filter.board.as_deref().unwrap_or(andon_core::board::DEFAULT_BOARD);
    let fields = html! {
        header {
            h2 #new-card-title { (visit.say("page-new-card")) }
            button.quiet type="button" data-close aria-label=(visit.say("page-close")) { (icon("close")) }
        }
        input.title name="title" required autofocus autocomplete="off" maxlength=(andon_core::limits::TITLE)
            placeholder=(visit.say("page-title-hint")) aria-label=(visit.say("page-title"));
        textarea name="body" rows="4" placeholder=(visit.say("page-body-hint")) aria-label=(visit.say("page-body")) {}
        .fields {
            label { (visit.say("page-assignee"))
                select name="assignee" {
                    option value="" { (visit.say("page-nobody")) }
                    (forms::members(visit.agents(), None))
                    optgroup label=(visit.say("page-for-a-gate")) { (forms::members(visit.people(), None)) }
                }
            }
            label { (visit.say("page-project")) select name="board" { (forms::options(boards, Some(board))) } }
            label { (visit.say("page-starts-in"))
                select name="status" {
                    option value="" { (visit.say("page-the-queue")) }
                    option value=(Status::Triage) { (visit.name("status", Status::Triage.as_str())) }
                }
            }
            label { (visit.say("page-priority")) input name="priority" type="number" value="0"; }
            label.whole { (visit.say("page-after")) input name="deps" data-list placeholder="t_…, t_…" autocomplete="off"; }
        }
        footer {
            label.check { input name="gate" type="checkbox"; (visit.say("page-make-gate")) }
            button.primary data-default { (visit.say("page-create")) }
        }
    };
    html! {
        dialog #new-card.sheet aria-labelledby="new-card-title" {
            (Post::of(CreateCard::default()).keyed().saying(visit.say("page-created")).form(fields))
        }
    }
}

fn document(language: Language, root: &str, title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang=(language) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover";
                meta name="color-scheme" content="light dark";
                base href=(root);
                title { (title) }
                link rel="icon" href="assets/lamp.svg";
                link rel="stylesheet" href="assets/base.css";
                link rel="stylesheet" href="assets/views.css";
            }
            body { (body) }
        }
    }
}

/// A page with one thing to say, for when there is no view to show.
fn notice(trouble: &Trouble, title: &str, content: Markup) -> Markup {
    let body = html! {
        main.notice {
            img src="assets/lamp.svg" alt="" width="44" height="44";
            h1 { (title) }
            (content)
        }
    };
    document(trouble.language, &trouble.root, &format!("{title} · Andon"), body)
}

pub(super) fn signed_out(trouble: &Trouble) -> Markup {
    let language = trouble.language;
    let content = html! {
        @if trouble.had_link { p.bad role="alert" { (say!(language, "page-link-used")) } }
        #trouble { p { (say!(language, "page-sign-in-how")) } " " code.command { "andon open" } }
        form action="sign-in" {
            input name="code" required autocomplete="off" autocapitalize="off" spellcheck="false"
                placeholder=(say!(language, "page-paste-link")) aria-label=(say!(language, "page-paste-link"));
            button.primary { (say!(language, "page-sign-in")) }
        }
    };
    notice(trouble, &say!(language, "page-sign-in"), content)
}

pub(super) fn trouble(trouble: &Trouble) -> Markup {
    let content = html! {
        p #trouble { (andon_core::notice::sentence(&trouble.error.to_string())) }
        a.button href="./" { (say!(trouble.language, "page-back")) }
    };
    notice(trouble, &say!(trouble.language, "page-cant-show"), content)
}
