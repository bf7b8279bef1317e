//! Gathers a worker's briefing.

use andon_core::Result;
use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::context::{Context, HandOff};
use andon_core::request::{ContextReply, GetContext};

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
    let (parents, _) =
        tx.all_sound("JOIN links ON links.parent = cards.id WHERE links.child = $1 ORDER BY seq", id)?;
    let context = Context {
        card,
        repo: card.repo.as_ref().and_then(|repo| tx.settings.repos.get(repo)).map(String::as_str),
        hand_offs: parents.into_iter().map(|parent| hand_off(tx, parent)).collect::<Result<_>>()?,
        runs: tx.all_sound("WHERE card_id = $1 ORDER BY id", id)?.0,
        asks: tx.all_sound("WHERE card_id = $1 ORDER BY revision", id)?.0,
        comments: tx.all_sound("WHERE card_id = $1 ORDER BY id", id)?.0,
        attachments: tx.all_sound("WHERE card_id = $1 ORDER BY id", id)?.0,
    };
    Ok(context.to_string())
}

fn hand_off(tx: &Tx, parent: Card) -> Result<HandOff> {
    let id = params![parent.id];
    let run = tx.all_sound("WHERE card_id = $1 AND outcome = 'done' ORDER BY id DESC LIMIT 1", id)?.0.pop();
    Ok(HandOff { run, attachments: tx.all_sound("WHERE card_id = $1 ORDER BY id", id)?.0, parent })
}
