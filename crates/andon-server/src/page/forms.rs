//! Forms and buttons that stand for a request. `assets/forms.js` adds what was typed, and sends it.

use andon_client::wire;
use andon_core::member::Member;
use andon_core::request::Operation;
use maud::{Markup, html};

use super::parts::{avatar, icon};
use super::visit::Visit;

#[derive(Default)]
pub(super) struct Post {
    path: String,
    json: String,
    /// What to tell the person once it is done.
    done: Option<String>,
    /// What to ask before it is sent.
    question: Option<String>,
    /// The field that takes the form's text, when it is a button that sends it.
    text_as: Option<&'static str>,
    is_keyed: bool,
    is_edit: bool,
}

impl Post {
    pub fn of(request: impl Operation) -> Self {
        let (path, json) = wire::encode(&request.into_request()).unwrap_or_default();
        let (path, json) =
            (path.trim_start_matches('/').to_owned(), String::from_utf8_lossy(&json).into_owned());
        Self { path, json, ..Self::default() }
    }

    pub fn saying(self, done: String) -> Self {
        Self { done: Some(done), ..self }
    }

    pub fn asking(self, question: String) -> Self {
        Self { question: Some(question), ..self }
    }

    pub fn with_text_as(self, field: &'static str) -> Self {
        Self { text_as: Some(field), ..self }
    }

    /// Sending it again, after a reply was lost, has no second effect.
    pub fn keyed(self) -> Self {
        Self { is_keyed: true, ..self }
    }

    /// Only the fields that were changed are sent.
    pub fn editing(self) -> Self {
        Self { is_edit: true, ..self }
    }

    pub fn form(&self, fields: Markup) -> Markup {
        html! {
            form data-post=(self.path) data-send=(self.json) data-done=[&self.done] data-keyed[self.is_keyed]
                data-edit[self.is_edit] { (fields) }
        }
    }

    /// A button that works alone, or sends the form that it is in.
    pub fn button(&self, class: &str, label: Markup) -> Markup {
        html! {
            button class=(class) type="button" data-post=(self.path) data-send=(self.json) data-done=[&self.done]
                data-confirm=[&self.question] data-text-as=[self.text_as] { (label) }
        }
    }
}

/// A button that opens a list of others.
pub(super) fn menu(label: Markup, items: Markup) -> Markup {
    html! { details.menu { summary.button { (label) (icon("down")) } div { (items) } } }
}

/// A menu with a button for each agent.
pub(super) fn agent_menu(visit: &Visit, label: Markup, post: impl Fn(&str) -> Post, extra: Markup) -> Markup {
    let items = html! {
        @for agent in visit.agents() { (post(&agent.name).button("", html! { (avatar(&agent.name)) (agent.name) })) }
        @if visit.agents().next().is_none() { p { (visit.say("page-no-agents")) } }
        (extra)
    };
    menu(label, items)
}

/// The options of a `select`, from values and their labels.
pub(super) fn options<'a>(all: impl Iterator<Item = (&'a str, &'a str)>, chosen: Option<&str>) -> Markup {
    html! { @for (value, label) in all { option value=(value) selected[chosen == Some(value)] { (label) } } }
}

pub(super) fn members<'a>(all: impl Iterator<Item = &'a Member>, chosen: Option<&str>) -> Markup {
    options(all.map(|member| (member.name.as_str(), member.name.as_str())), chosen)
}
