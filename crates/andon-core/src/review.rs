//! Who may review a card.

use crate::authority::{self, Lack};
use crate::board::Board;
use crate::card::{Card, Kind};
use crate::member::Member;
use crate::settings::Settings;
use crate::{Error, Result};

/// The capability of agents that review when no reviewer is named.
const REVIEW: &str = "review";
/// After so many failed rounds, a person decides.
pub const ROUNDS: i64 = 2;

words! {
    /// What review a card needs before it is done. A later word is stricter.
    #[derive(Default)]
    pub enum ReviewRule as "review rule" {
        /// Only if its worker asks for one.
        #[default]
        Optional = "optional" | "none",
        Required = "required",
        /// By an agent whose provider is known, and is none of its builders'.
        OtherProvider = "other-provider",
    }
}

/// The `builders` of a review card are those of the work that it judges, so nothing would keep its
/// own worker from reviewing it.
pub fn refuse_review_card(card: &Card) -> Result<()> {
    if card.kind != Kind::Review {
        return Ok(());
    }
    Err(Error::invalid("a card of the kind \"review\" is not itself reviewed")
        .hint("Finish it as done, or put a second review card after it."))
}

/// What keeps a member from reviewing the card.
pub fn lack(card: &Card, member: &Member, board: &Board, settings: &Settings) -> Option<Lack> {
    if card.builders.contains(&member.name) {
        return Some(Lack::Distance);
    }
    let differs = |builder: &String| {
        settings.provider_of(builder).zip(settings.provider_of(&member.name)).is_some_and(|(a, b)| a != b)
    };
    if card.review == ReviewRule::OtherProvider && !member.human && !card.builders.iter().all(differs) {
        return Some(Lack::OtherProvider);
    }
    authority::lack_of_access(member, board, settings)
}

/// The card's own reviewer if it may review, or else the first agent with the capability that may.
pub fn pick<'a>(card: &Card, roster: &'a [Member], board: &Board, settings: &Settings) -> Option<&'a Member> {
    let is_wanted =
        |member: &&Member| card.reviewer.as_ref().map_or(member.can(REVIEW), |name| *name == member.name);
    let able = roster
        .iter()
        .filter(is_wanted)
        .filter(|member| !member.human && lack(card, member, board, settings).is_none());
    able.min_by_key(|member| member.status)
}
