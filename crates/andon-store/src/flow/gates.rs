//! What a gate asks, and what makes it ask again.

use andon_core::ask::Question;
use andon_core::card::{Card, Status};
use andon_core::context::HandOff;
use andon_core::history::EventKind;
use andon_core::{Error, Result, say, text};
use serde_json::json;

use super::{QUEUE, children, enter};
use crate::db::Stored;
use crate::facts;
use crate::ops::context;
use crate::tx::Tx;

pub(crate) fn only_by_decision(tx: &Tx, gate: &Card) -> Error {
    let language = tx.settings.language;
    Error::conflict(say!(language, "refusal-gate", id = &gate.id, owner = &gate.owner)).hint(say!(
        language,
        "refusal-gate-hint",
        id = &gate.id
    ))
}

pub(super) fn question(tx: &Tx, gate: &Card) -> Result<Question> {
    let language = tx.settings.language;
    let describe = |HandOff { parent, run, attachments }: HandOff| {
        let summary = run.and_then(|run| run.summary).or(parent.result).unwrap_or_default();
        let names = Vec::from_iter(attachments.iter().map(|file| file.filename.as_str())).join(", ");
        let files = if names.is_empty() {
            names
        } else {
            format!("\n{}", say!(language, "gate-files", names = names))
        };
        format!("\n• {}: {summary}{files}", text::one_line(&parent.title))
    };
    let shown: String = context::hand_offs(tx, gate)?.into_iter().map(describe).collect();
    Ok(Question {
        need: Vec::from_iter([gate.title.as_str()].into_iter().chain(gate.body.as_deref())).join("\n"),
        why: Some(shown).filter(|shown| !shown.is_empty()),
        how_to_reply: Some(if gate.options.is_empty() {
            say!(language, "gate-reply")
        } else {
            say!(language, "gate-reply-options")
        }),
        options: gate.options.clone(),
        reply_words: vec!["approve".into()],
        ..Question::default()
    })
}

/// Something about the card has changed that a gate shows: the card's own, or one that waits for it.
pub(crate) fn subject_changed(tx: &Tx, card: &mut Stored<Card>) -> Result<()> {
    if card.gate {
        return ask_again(tx, card);
    }
    let sql = "SELECT child FROM links JOIN cards ON cards.id = child WHERE parent = $1 AND waived = 0 AND gate = 1";
    tx.query::<String>(sql, params![card.id])?.iter().try_for_each(|id| ask_again(tx, &mut tx.any_card(id)?))
}

/// Voids the gate's approval, or its open ask, and stops the runs that the approval let start.
pub(crate) fn ask_again(tx: &Tx, gate: &mut Stored<Card>) -> Result<()> {
    let tx = &tx.as_board();
    if gate.releases_children() {
        hold_what_is_left(tx, gate)?;
        (gate.archived_from, gate.result) = (None, None);
        tx.event(gate, EventKind::ApprovalVoided, json!({}))?;
    } else if gate.status != Status::Blocked {
        return Ok(());
    }
    enter(tx, gate, QUEUE)?;
    for mut child in children(tx, gate)? {
        if child.status == Status::Running && facts::has_open_parent(tx, &child)? {
            enter(tx, &mut child, QUEUE)?;
        }
    }
    Ok(())
}

/// What was done under the approval stays done, since doing it twice may do harm. But it would let
/// the cards after it go on, so those now wait for the gate itself.
fn hold_what_is_left(tx: &Tx, gate: &Card) -> Result<()> {
    let sql = format!("{FINISHED_BELOW} SELECT id FROM below WHERE standing <> 'done'");
    tx.query::<String>(&sql, params![gate.id])?.iter().try_for_each(|id| hold(tx, id, &gate.id))
}

/// The same for a card that is linked after such work while the approval is still void.
pub(crate) fn hold_if_void_above(tx: &Tx, child: &Card, finished: &Card) -> Result<()> {
    let void = "SELECT id FROM cards WHERE gate = 1 AND completed_at IS NULL
                AND EXISTS (SELECT 1 FROM events WHERE card_id = cards.id AND kind = 'approval_voided')";
    let is_below = format!("{FINISHED_BELOW} SELECT id FROM below WHERE id = $2");
    for gate in tx.query::<String>(void, &[])? {
        if !child.releases_children() && tx.value::<String>(&is_below, params![gate, finished.id])?.is_some()
        {
            hold(tx, &child.id, &gate)?;
        }
    }
    Ok(())
}

/// The cards that the gate `$1` leads to through finished ones.
const FINISHED_BELOW: &str = "WITH RECURSIVE below (id, standing) AS (
    SELECT id, coalesce(archived_from, status) FROM cards WHERE id = $1
    UNION SELECT child, coalesce(archived_from, status)
    FROM below JOIN links ON parent = below.id JOIN cards ON cards.id = child
    WHERE (standing = 'done' OR below.id = $1) AND waived = 0)";

fn hold(tx: &Tx, card_id: &str, gate_id: &str) -> Result<()> {
    match tx
        .execute("INSERT INTO links VALUES ($1, $2, 0) ON CONFLICT DO NOTHING", params![card_id, gate_id])?
    {
        0 => Ok(()),
        _ => tx.event(&*tx.any_card(card_id)?, EventKind::Linked, json!({"depends_on": gate_id})),
    }
}
