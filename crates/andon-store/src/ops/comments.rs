//! Comments. One never moves a card, wakes an agent or ends an ask.

use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::history::{Comment, EventKind, Origin};
use andon_core::request::{AddComment, CommentReply};
use andon_core::{Result, limits};
use serde_json::json;

use crate::desk::Ties;
use crate::tx::Tx;

pub(super) fn add(tx: &Tx, caller: &Caller, request: AddComment) -> Result<CommentReply> {
    let card = tx.card(caller, &request.id)?;
    Ok(CommentReply { comment: post(tx, caller, &card, request.body)? })
}

pub(super) fn post(tx: &Tx, caller: &Caller, card: &Card, body: String) -> Result<Comment> {
    let comment = record(tx, caller, card, body)?;
    if card.mirror.is_some() {
        super::mirror::actions::comment(tx, card, &comment.body)?;
    }
    Ok(comment)
}

/// Puts a comment on the thread here, and nowhere else.
pub(super) fn record(tx: &Tx, caller: &Caller, card: &Card, body: String) -> Result<Comment> {
    limits::required("comment", &body, limits::COMMENT)?;
    let origin = if caller.is_person() { Origin::Person } else { Origin::Agent };
    let mut comment = Comment {
        id: 0,
        card_id: card.id.clone(),
        author: caller.name().to_owned(),
        origin,
        body,
        created_at: tx.now,
    };
    comment.id = tx.insert_numbered(&comment, Vec::new())?;
    tx.event(card, EventKind::Commented, json!({"comment": comment.id}))?;
    Ok(comment)
}

pub(super) fn newest(tx: &Tx, card: &Card) -> Result<i64> {
    if let Some(ties) = Ties::known(tx, card)? {
        return Ok(ties.newest_comment);
    }
    Ok(tx.value("SELECT max(id) FROM comments WHERE card_id = $1", params![card.id])?.unwrap_or(0))
}
