//! Gathers a worker's briefing.

use andon_core::Result;
use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::context::{Context, HandOff};
use andon_core::history::Attachment;
use andon_core::request::{ContextReply, GetContext};
use andon_core::run::Purpose;

use super::comments;
use crate::tx::Tx;

pub(super) fn get(tx: &Tx, caller: &Caller, request: GetContext) -> Result<ContextReply> {
    let card = tx.card(caller, &request.id)?;
    if let Some(mut run) = tx.open_run(&card)?.filter(|run| run.agent_name == caller.name()) {
        run.read_to = comments::newest(tx, &card)?;
        tx.update(&mut run)?;
    }
    Ok(ContextReply { context: render(tx, &card)? })
}

/// A damaged row is left out, since failing here would stop the claim of every card behind this one.
pub(super) fn render(tx: &Tx, card: &Card) -> Result<String> {
    let id = params![card.id];
    let context = Context {
        card,
        repo: card.repo.as_ref().and_then(|repo| tx.settings.repos.get(repo)).map(String::as_str),
        hand_offs: hand_offs(tx, card)?,
        runs: tx.all_sound("WHERE card_id = $1 ORDER BY id", id)?.0,
        asks: tx.all_sound("WHERE card_id = $1 ORDER BY revision", id)?.0,
        comments: tx.all_sound("WHERE card_id = $1 ORDER BY id", id)?.0,
        attachments: files(tx, card)?,
    };
    Ok(context.to_string())
}

/// The files that a lane puts in the workspace.
pub(super) fn inputs(tx: &Tx, card: &Card, purpose: Purpose) -> Result<Vec<Attachment>> {
    let mut own = files(tx, card)?;
    own.retain(|file| purpose == Purpose::Review || file.uploaded_by != card.assignee);
    Ok(hand_offs(tx, card)?.into_iter().flat_map(|hand_off| hand_off.attachments).chain(own).collect())
}

pub(crate) fn hand_offs(tx: &Tx, card: &Card) -> Result<Vec<HandOff>> {
    let rest = "JOIN links ON links.parent = cards.id WHERE links.child = $1 ORDER BY seq";
    tx.all_sound(rest, params![card.id])?.0.into_iter().map(|parent| hand_off(tx, parent)).collect()
}

fn hand_off(tx: &Tx, parent: Card) -> Result<HandOff> {
    let rest =
        "WHERE card_id = $1 AND outcome IN ('done', 'review') AND purpose = 'work' ORDER BY id DESC LIMIT 1";
    Ok(HandOff {
        run: tx.all_sound(rest, params![parent.id])?.0.pop(),
        attachments: files(tx, &parent)?,
        parent,
    })
}

fn files(tx: &Tx, card: &Card) -> Result<Vec<Attachment>> {
    Ok(tx.all_sound("WHERE card_id = $1 ORDER BY id", params![card.id])?.0)
}
