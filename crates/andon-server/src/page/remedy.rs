//! The button that ends a condition.

use andon_core::board::BoardStatus;
use andon_core::card::Status;
use andon_core::condition::{Condition, ConditionKind, Remedy};
use andon_core::member::Standing;
use andon_core::request::*;
use andon_core::say;
use maud::{Markup, html};

use super::forms::{Post, agent_menu, menu};
use super::parts::member;
use super::visit::Visit;

/// The buttons for a condition of the card `id`, which is on `board`.
pub(super) fn buttons(visit: &Visit, condition: &Condition, id: &str, board: &str) -> Markup {
    match (&condition.remedy, visit.profiles(board)) {
        _ if condition.kind == ConditionKind::Pending && !condition.stuck => html! {},
        (Remedy::Release(id), Some(profiles)) => {
            let release =
                |to: &String| Post::of(Release { id: id.clone(), to: to.clone() }).button("", member(to));
            menu(
                html! { (visit.say("page-release")) },
                html! { @for profile in profiles { (release(profile)) } },
            )
        }
        // The command needs a terminal, and another agent would do as well.
        (remedy @ Remedy::Run(_), None) if condition.kind == ConditionKind::NoLane => {
            html! { (button(visit, remedy)) (button(visit, &Remedy::Assign(id.to_owned()))) }
        }
        (remedy, _) => button(visit, remedy),
    }
}

pub(super) fn button(visit: &Visit, remedy: &Remedy) -> Markup {
    let press = |label: &str, post: Post| post.button("", html! { (visit.say(label)) });
    let pick = |label: &str, post: &dyn Fn(&str) -> Post| {
        agent_menu(visit, html! { (visit.say(label)) }, post, html! {})
    };
    let open = |label: &str, id: &str| html! { a.button href={ "cards/" (id) } data-card=(id) { (visit.say(label)) } };
    let edit = |id: &str| EditCard { id: id.to_owned(), ..EditCard::default() };
    match remedy.clone() {
        Remedy::Answer { id, .. } | Remedy::Approve { id, .. } | Remedy::Explain(id) => {
            open("page-open-card", &id)
        }
        Remedy::ReadLog(id) => open("page-see-log", &id),
        Remedy::Submit(id) => press("page-submit", Post::of(Submit { id })),
        Remedy::Promote(id) => press("page-promote", Post::of(Promote { id, ..Promote::default() })),
        Remedy::Unblock(id) => press("page-unblock", Post::of(Unblock { id, reason: None })),
        Remedy::Complete(id) => {
            press("page-complete", Post::of(Move { id, status: Some(Status::Done), note: None }))
        }
        Remedy::Reclaim(id) => {
            let question = say!(visit.language, "page-reclaim-sure", id = &id);
            press("page-reclaim", Post::of(Reclaim { task_id: Some(id), reason: None }).asking(question))
        }
        Remedy::Assign(id) => pick("page-assign", &|agent| assign(&id, agent)),
        Remedy::PickReviewer(id) => pick("page-pick-reviewer", &|agent| {
            Post::of(EditCard { reviewer: Some(agent.into()), ..edit(&id) })
        }),
        Remedy::Release(id) => {
            pick("page-release", &|agent| Post::of(Release { id: id.clone(), to: agent.into() }))
        }
        Remedy::AllowRuns { id, runs } => {
            press("page-allow-runs", Post::of(EditCard { max_runs: Some(runs), ..edit(&id) }))
        }
        Remedy::Prioritise { id, priority } => {
            press("page-prioritise", Post::of(EditCard { priority: Some(priority), ..edit(&id) }))
        }
        Remedy::Unlink { id, parent } => press(
            "page-go-without",
            Post::of(Unlink { id, depends_on: parent }).asking(visit.say("page-go-without-sure")),
        ),
        Remedy::ResumeAgent { agent } => press("page-resume", set_standing(&agent, Standing::Active)),
        Remedy::ResumeProvider { provider } => press("page-resume", Post::of(ResumeProvider { provider })),
        Remedy::Activate { board } => press("page-resume", set_board_status(&board, BoardStatus::Active)),
        Remedy::Unarchive { board } => press(
            "page-unarchive",
            Post::of(EditBoard { slug: board, archived: Some(false), ..EditBoard::default() }),
        ),
        Remedy::Run(command) => html! {
            button.command type="button" data-copy=(command) data-done=(visit.say("page-copied"))
                title=(visit.say("page-copy")) { code { (command) } }
        },
    }
}

pub(super) fn assign(id: &str, agent: &str) -> Post {
    Post::of(Assign { id: id.to_owned(), assignee: Some(agent.to_owned()), ..Assign::default() })
}

pub(super) fn set_standing(name: &str, status: Standing) -> Post {
    Post::of(EditMember { name: name.to_owned(), status: Some(status), ..EditMember::default() })
}

pub(super) fn set_board_status(slug: &str, status: BoardStatus) -> Post {
    Post::of(EditBoard { slug: slug.to_owned(), status: Some(status), ..EditBoard::default() })
}
