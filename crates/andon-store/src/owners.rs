//! Every open card has an owner who can answer for it.

use andon_core::authority::can_own;
use andon_core::board::Board;
use andon_core::card::{Card, Status};
use andon_core::member::Member;
use andon_core::{Error, Result};

use crate::db::Query;
use crate::tx::Tx;

/// Refuses a change of the roster or of a board that has left an open card without such an owner.
pub(crate) fn refuse_orphans(tx: &Tx, people: &[Member], boards: &[Board]) -> Result<()> {
    for person in people.iter().filter(|member| member.human) {
        for board in boards.iter().filter(|board| !can_own(person, board, tx.settings)) {
            let mut query = Query::among("status", &Vec::from_iter(Status::open()));
            query.filter("owner = ?", Some(&person.name)).filter("board_slug = ?", Some(&board.slug));
            if let Some(id) =
                tx.value::<String>(&format!("SELECT id FROM cards {query} LIMIT 1"), &query.params)?
            {
                return Err(Error::conflict(format!(
                    "{} owns open cards on {}, and could no longer answer for them",
                    person.name, board.slug
                ))
                .hint(format!("Start with: andon edit {id} --owner NAME")));
            }
        }
    }
    Ok(())
}

/// A card that is reopened after its owner has left goes to the owner of its board.
pub(crate) fn adopt_if_orphaned(tx: &Tx, card: &mut Card) -> Result<()> {
    if !can_own(&tx.member(&card.owner)?, &tx.board_of(card)?, tx.settings) {
        card.owner = tx.member(tx.settings.owner_of(&card.board_slug))?.name;
        if card.gate {
            card.assignee = Some(card.owner.clone());
        }
    }
    Ok(())
}
