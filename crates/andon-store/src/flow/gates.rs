//! What a gate asks, and what makes it ask again.

use andon_core::ask::Question;
use andon_core::card::{Card, Status};
use andon_core::context::HandOff;
use andon_core::history::EventKind;
use andon_core::{Error, Result, say, text};
use serde_json::json;

use super::{QUEUE, children, enter};
use crate::db::Stored;
use crate::ops::context;
use crate::tx::Tx;

pub(crate) fn only_by_decision(gate: &Card) -> Error {
    let id = &gate.id;
    Error::conflict(format!("{id} is a gate, and moves only by the decision of {}", gate.owner))
        .hint(format!("Use `andon approve {id}`, `andon reject {id} REASON` or `andon waive {id} REASON`."))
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
    children(tx, card)?.iter_mut().filter(|child| child.gate).try_for_each(|gate| ask_again(tx, gate))
}

/// Voids the gate's approval, or its open ask, and stops the runs that the approval let start.
pub(crate) fn ask_again(tx: &Tx, gate: &mut Stored<Card>) -> Result<()> {
    let tx = &tx.as_board();
    if gate.archived_from == Some(Status::Done) {
        gate.archived_from = None;
    } else if !matches!(gate.status, Status::Blocked | Status::Done) {
        return Ok(());
    }
    if !gate.status.is_open() {
        gate.result = None;
        tx.event(gate, EventKind::ApprovalVoided, json!({}))?;
    }
    enter(tx, gate, QUEUE)?;
    for mut child in children(tx, gate)? {
        if child.gate {
            ask_again(tx, &mut child)?;
        } else if child.status == Status::Running && crate::facts::has_open_parent(tx, &child)? {
            enter(tx, &mut child, QUEUE)?;
        }
    }
    Ok(())
}
