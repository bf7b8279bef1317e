//! The roster, and the tokens and browsers that act for its members.

use andon_core::fleet::{Lane, SILENCE};
use andon_core::member::{Member, Standing, Token};
use andon_core::request::{AddMember, GetActivity, ListTokens, RevokeToken};
use andon_core::{say, text};
use maud::{Markup, html};

use crate::page::forms::{self, Post};
use crate::page::frame::Tab;
use crate::page::parts::{avatar, icon, prose, section};
use crate::page::remedy::set_standing;
use crate::page::visit::{Page, Visit};

const MOST_TOKENS: usize = 200;

pub(in crate::page) async fn view(visit: Visit) -> Page {
    let visit = &visit;
    let (tokens, activity) = tokio::try_join!(visit.call(ListTokens {}), visit.call(GetActivity::default()))?;
    let is_live =
        |token: &&Token| token.revoked_at.is_none() && token.expires_at.is_none_or(|at| at > visit.now);
    let tokens = Vec::from_iter(tokens.tokens.iter().rev().filter(is_live));
    let (people, agents): (Vec<_>, Vec<_>) = visit.members.iter().partition(|member| member.human);
    let list = |members: &[&Member]| html! { ul.rows { @for member in members { (row(visit, member, &activity.lanes)) } } };
    let content = html! {
        .sheet-view {
            h1 { (visit.say("page-people-and-agents")) }
            (section(&visit.say("page-people"), Some(people.len()), list(&people)))
            (section(&visit.say("page-agents"), Some(agents.len()), html! {
                @if agents.is_empty() { p.dim { (visit.say("page-first-agent")) } }
                (list(&agents))
                @if visit.me.is_keeper { (add(visit)) }
            }))
            (section(&visit.say("page-tokens"), Some(tokens.len()), html! {
                ul.rows { @for token in tokens.iter().take(MOST_TOKENS) { (self::token(visit, token)) } }
                p.dim { (visit.say("page-tokens-how")) " " code { "andon token create NAME" } }
            }))
        }
    };
    Ok(visit.frame(Tab::People).around(content))
}

fn row(visit: &Visit, member: &Member, lanes: &[Lane]) -> Markup {
    let in_lanes = lanes.iter().filter(|lane| lane.agents.contains(&member.name)).map(|lane| lane.seen_at);
    let seen = in_lanes.chain(member.asked_at).max();
    let standing = visit.name("standing", member.status.as_str());
    let changes = html! {
        @for other in Standing::ALL.iter().copied().filter(|other| *other != member.status) {
            (set_standing(&member.name, other).button("", html! { (visit.name("make", other.as_str())) }))
        }
    };
    html! {
        li.roomy id={ "member-" (member.name) } {
            (avatar(&member.name))
            .grow {
                b { (member.name) }
                .meta {
                    @if member.name == *visit.settings.waits.default_owner { span { (visit.say("page-keeper")) } }
                    @if let Some(about) = &member.description { (prose(&text::clip(about, 200))) }
                    @for word in member.runtime.iter().chain(&member.team).chain(&member.capabilities) { span.tag { (word) } }
                }
            }
            @if !member.human {
                span.dim.wide {
                    @match seen {
                        Some(at) if visit.now - at < SILENCE => { i.dot.good {} (visit.say("page-online")) }
                        Some(at) => { (visit.say("page-seen")) " " (visit.ago(at)) }
                        None => { (visit.say("page-never-seen")) }
                    }
                }
            }
            @if visit.me.is_keeper && member.name != visit.me.member.name {
                .right { (forms::menu(html! { (standing) }, changes)) }
            } @else if member.status != Standing::Active { span.chip.calm { (standing) } }
        }
    }
}

fn add(visit: &Visit) -> Markup {
    let form = Post::of(AddMember::default()).form(html! {
        .fields {
            label { (visit.say("page-name")) input name="name" required autocomplete="off" autocapitalize="off"; }
            label { (visit.say("page-capabilities")) input name="capabilities" data-list placeholder="code, review"; }
            label.check { input type="checkbox" name="human"; (visit.say("page-is-person")) }
            button.primary { (visit.say("page-add")) }
        }
    });
    html! { details #add-member.fold data-folds { summary { (icon("plus")) (visit.say("page-add-member")) } (form) } }
}

fn token(visit: &Visit, token: &Token) -> Markup {
    let question = say!(visit.language, "page-revoke-sure", name = &token.agent_name);
    let revoke = Post::of(RevokeToken { token_id: token.id }).asking(question);
    html! {
        li.roomy id={ "token-" (token.id) } {
            (avatar(&token.agent_name))
            .grow {
                b { (token.agent_name) }
                .meta {
                    @if token.expires_at.is_some() { span.tag { (visit.say("page-browser")) } }
                    @else if let Some(label) = &token.label { span.tag { (text::inert(label)) } }
                    span { "#" (token.id) " · " (visit.ago(token.created_at)) }
                    span { @match token.last_seen_at {
                        Some(at) => { (visit.say("page-seen")) " " (visit.ago(at)) }
                        None => { (visit.say("page-never-seen")) }
                    } }
                }
            }
            (revoke.button("", html! { (visit.say("page-revoke")) }))
        }
    }
}
