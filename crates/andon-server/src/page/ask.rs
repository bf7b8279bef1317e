//! An ask, with the ways to answer it.

use andon_core::ask::{Ask, Offer};
use andon_core::request::{Answer, Reject};
use andon_core::{say, text};
use maud::{Markup, html};

use super::forms::Post;
use super::markdown;
use super::parts::{icon, prose};
use super::visit::Visit;

/// In a list, a longer ask is cut short and answered in its card, so that nobody approves half of it.
const LONGEST_IN_A_LIST: usize = 1_500;

pub(super) struct Asked<'a> {
    pub ask: &'a Ask,
    pub title: &'a str,
    pub is_gate: bool,
    pub in_a_list: bool,
}

impl Asked<'_> {
    /// Its id has the revision, so a new question never takes the place of one that is being answered.
    pub fn render(&self, visit: &Visit) -> Markup {
        let Ask { card_id, revision, question, .. } = self.ask;
        let parts = [&question.why, &question.next_step, &question.how_to_reply];
        let size = question.need.len() + parts.into_iter().flatten().map(String::len).sum::<usize>();
        let size = size + question.options.iter().map(|choice| choice.label.len()).sum::<usize>();
        let is_cut = self.in_a_list && size > LONGEST_IN_A_LIST;
        html! {
            .ask id={ (if self.in_a_list { "listed" } else { "ask" }) "-" (card_id) "-" (revision) } {
                (self.question(visit, if is_cut { 300 } else { usize::MAX }))
                @if is_cut {
                    .actions { a.button.primary href={ "cards/" (card_id) } data-card=(card_id) { (visit.say("page-read-all")) } }
                } @else {
                    (self.form(visit))
                }
            }
        }
    }

    fn question(&self, visit: &Visit, most: usize) -> Markup {
        let question = &self.ask.question;
        // A gate's question begins with its title, which is on show already.
        let need =
            question.need.strip_prefix(self.title).filter(|rest| rest.is_empty() || rest.starts_with('\n'));
        let need = need.unwrap_or(&question.need).trim();
        let labelled = [
            (if self.is_gate { "label-subject" } else { "label-why" }, question.why.as_ref()),
            ("label-next", question.next_step.as_ref()),
            ("label-reply", question.how_to_reply.as_ref().filter(|_| !self.is_gate)),
        ];
        html! {
            @if let Some(subject) = &question.subject { p.subject { (prose(&text::clip(subject, 200))) } }
            @if self.is_gate && !need.is_empty() { (markdown::render(&text::clip(need, most))) }
            @else if !need.is_empty() { p.need { (prose(&text::clip(need, most))) } }
            @for (label, words) in labelled {
                @if let Some(words) = words {
                    p.part.listing[words.starts_with('\n')] { b { (visit.say(label)) } " " (prose(&text::clip(words, most))) }
                }
            }
        }
    }

    fn form(&self, visit: &Visit) -> Markup {
        let (id, revision) = (&self.ask.card_id, Some(self.ask.revision));
        let answer =
            |text: &str| Post::of(Answer { id: id.clone(), text: text.to_owned(), revision, note: None });
        let reject =
            Post::of(Reject { id: id.clone(), revision, ..Reject::default() }).with_text_as("reason");
        let offers = self.ask.question.offers(self.is_gate);
        let decides = self.is_gate || offers.contains(&Offer::Approve);
        let hint = visit.say(if decides { "page-note-or-reason" } else { "page-your-answer" });
        let button = |offer: &Offer| {
            let post = answer(offer.reply()).with_text_as("note");
            match offer {
                Offer::Choice(choice) => post.button(
                    "choice",
                    html! {
                        kbd { (choice.letter) } (prose(&choice.label))
                        @if choice.approves == Some(false) { span.chip.bad { (visit.say("page-rejects")) } }
                    },
                ),
                Offer::Word(word) => {
                    post.button("", html! { (icon("check")) (andon_core::notice::sentence(word)) })
                }
                Offer::Approve => {
                    post.button("primary", html! { (icon("check")) (visit.say("page-approve")) })
                }
                Offer::Reject => html! {},
            }
        };
        let (choices, others): (Vec<_>, Vec<_>) =
            offers.iter().partition(|offer| matches!(offer, Offer::Choice(_)));
        answer("").form(html! {
            @if !choices.is_empty() { .choices { @for offer in choices { (button(offer)) } } }
            .reply {
                textarea name="text" rows="1" required placeholder=(hint) aria-label=(hint) {}
                @if decides {
                    (reject.button("", html! { (visit.say("page-reject")) }))
                } @else {
                    button data-default { (visit.say("page-send")) }
                }
                @for offer in others { (button(offer)) }
            }
            p.gone-note {
                (say!(visit.language, "page-ask-gone")) " "
                button.link type="reset" { (visit.say("page-discard")) }
            }
        })
    }
}
