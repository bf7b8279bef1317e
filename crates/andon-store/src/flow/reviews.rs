//! Finding a card's reviewer, or asking its owner in place of one.

use andon_core::ask::Question;
use andon_core::card::{Card, Kind};
use andon_core::{Result, review, say};

use crate::ops::context;
use crate::tx::Tx;

/// Gives the card a reviewer, or else the question for its owner.
pub(super) fn find_reviewer(tx: &Tx, card: &mut Card) -> Result<Option<Question>> {
    if let Some(reviewer) = review::pick(card, &tx.roster()?, &tx.board_of(card)?, tx.settings) {
        card.reviewer = Some(reviewer.name.clone());
        return Ok(None);
    }
    let summary = context::delivery(tx, card)?.and_then(|run| run.summary).unwrap_or_default();
    Ok(Some(question(tx, say!(tx.settings.language, "review-nobody", summary = summary))))
}

/// An ask that makes the card's owner its reviewer.
pub(crate) fn question(tx: &Tx, why: String) -> Question {
    let language = tx.settings.language;
    Question {
        need: say!(language, "review-need"),
        why: Some(why),
        how_to_reply: Some(say!(language, "review-reply")),
        reply_words: vec!["approve".into()],
        ..Question::default()
    }
}

/// A card of the kind `review` judges its parents' work, so their builders can't take it.
pub(crate) fn bar_builders_of_parents(tx: &Tx, card: &mut Card) -> Result<()> {
    if card.kind != Kind::Review {
        return Ok(());
    }
    let sql =
        "SELECT builders FROM links JOIN cards ON cards.id = parent WHERE child = $1 AND kind <> 'review'";
    card.builders.extend(tx.query::<Vec<String>>(sql, params![card.id])?.into_iter().flatten());
    card.builders.sort();
    card.builders.dedup();
    Ok(())
}
