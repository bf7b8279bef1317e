//! Gathers a worker's briefing.

use andon_core::Result;
use andon_core::authority::{self, Caller};
use andon_core::card::Card;
use andon_core::context::{Context, HandOff};
use andon_core::history::Attachment;
use andon_core::member::Member;
use andon_core::request::{ContextReply, GetContext};
use andon_core::run::{Purpose, Run};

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
        purpose: card.step,
        agents: if card.step.is_planning() { agents(tx, card)? } else { Vec::new() },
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

fn agents(tx: &Tx, card: &Card) -> Result<Vec<Member>> {
    let (board, mut roster) = (tx.board_of(card)?, tx.roster()?.to_vec());
    roster.retain(|member| !member.human && authority::lack_of_access(member, &board, tx.settings).is_none());
    Ok(roster)
}

/// What the card's parents leave for it. A gate does no work, so it passes on what it was shown.
pub(crate) fn hand_offs(tx: &Tx, card: &Card) -> Result<Vec<HandOff>> {
    let (mut found, mut to_visit) = (Vec::<HandOff>::new(), vec![card.id.clone()]);
    while let Some(id) = to_visit.pop() {
        let (parents, _) = tx.all_sound::<Card>(
            "JOIN links ON links.parent = cards.id WHERE links.child = $1 ORDER BY seq",
            params![id],
        )?;
        for parent in parents {
            if found.iter().all(|known| known.parent.id != parent.id) {
                to_visit.extend(parent.gate.then(|| parent.id.clone()));
                found.push(HandOff { run: delivery(tx, &parent)?, attachments: files(tx, &parent)?, parent });
            }
        }
    }
    Ok(found)
}

/// The run that last delivered the card's work.
pub(crate) fn delivery(tx: &Tx, card: &Card) -> Result<Option<Run>> {
    let rest =
        "WHERE card_id = $1 AND outcome IN ('done', 'review') AND purpose = 'work' ORDER BY id DESC LIMIT 1";
    Ok(tx.all_sound(rest, params![card.id])?.0.pop())
}

fn files(tx: &Tx, card: &Card) -> Result<Vec<Attachment>> {
    Ok(tx.all_sound("WHERE card_id = $1 ORDER BY id", params![card.id])?.0)
}
