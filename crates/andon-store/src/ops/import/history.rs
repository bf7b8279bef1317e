//! The comments, events, files and runs that come with a card, for imports and mirrors alike.

use std::collections::HashMap;
use std::hash::Hash;
use std::mem::take;

use andon_core::card::Card;
use andon_core::history::{Attachment, Comment, Event, Origin};
use andon_core::mirror::VIA;
use andon_core::request::{ImportedCard, ImportedComment};
use andon_core::run::Run;
use andon_core::{Result, Time};

use crate::db::Stored;
use crate::ops::attachments;
use crate::tx::Tx;

/// What a card already has from an earlier import. Nothing, for a new one.
#[derive(Default)]
pub(crate) struct Known {
    pub(super) is_repeat: bool,
    pub(super) comments: Vec<Comment>,
    events: Vec<Event>,
    runs: Vec<Run>,
    attachments: Vec<Attachment>,
}

impl Known {
    pub(crate) fn load(tx: &Tx, card: &Card) -> Result<Self> {
        let (rest, id) = ("WHERE card_id = $1 ORDER BY id", params![card.id]);
        Ok(Self {
            is_repeat: true,
            comments: tx.all(rest, id)?,
            events: tx.all(rest, id)?,
            runs: tx.all(rest, id)?,
            attachments: tx.all(rest, id)?,
        })
    }

    pub(crate) fn run_count(&self) -> usize {
        self.runs.len()
    }
}

/// Moves the comments, events, files and runs that the card lacks out of `source`.
pub(crate) fn carry(tx: &Tx, card: &Card, source: &mut ImportedCard, known: Known) -> Result<()> {
    add_comments(tx, card, take(&mut source.comments), &known.comments)?;
    let had = known.events.iter().map(|event| (event.kind.clone(), event.at));
    for event in missing(take(&mut source.events), had, |event| (event.kind.clone(), event.at)) {
        let (board, card_id) = (card.board_slug.clone(), Some(card.id.clone()));
        tx.announce();
        tx.append_later(&Event {
            id: 0,
            board,
            card_id,
            kind: event.kind,
            actor: None,
            payload: event.payload,
            at: event.at,
        })?;
    }
    let had = known.attachments.iter().map(|file| (file.filename.clone(), file.created_at));
    for file in missing(take(&mut source.attachments), had, |file| (file.filename.clone(), file.at)) {
        attachments::store(tx, card, file)?;
    }
    add_runs(tx, card, take(&mut source.runs), known.runs)
}

/// The items that are not among `had`. Two equal items count as two.
fn missing<T, K: Hash + Eq>(items: Vec<T>, had: impl Iterator<Item = K>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut left: HashMap<K, i64> = HashMap::new();
    had.for_each(|key| *left.entry(key).or_default() += 1);
    items
        .into_iter()
        .filter(|item| left.get_mut(&key(item)).is_none_or(|left| std::mem::replace(left, *left - 1) <= 0))
        .collect()
}

pub(super) fn add_comments(
    tx: &Tx,
    card: &Card,
    comments: Vec<ImportedComment>,
    had: &[Comment],
) -> Result<()> {
    // One that was made here and written back to Hermes returns with another time.
    let key = |author: &str, body: &str, at: Time| {
        (author.to_owned(), body.trim().to_owned(), Some(at).filter(|_| !author.ends_with(VIA)))
    };
    let had = had.iter().map(|said| match said.origin {
        Origin::Imported => key(&said.author, &said.body, said.created_at),
        _ => key(&format!("{}{VIA}", said.author), &said.body, said.created_at),
    });
    for ImportedComment { author, body, at } in
        missing(comments, had, |new| key(&new.author, &new.body, new.at))
    {
        let comment = Comment {
            id: 0,
            card_id: card.id.clone(),
            author,
            origin: Origin::Imported,
            body,
            created_at: at,
        };
        tx.insert_next(&comment)?;
    }
    Ok(())
}

/// Runs are only ever added at the source, so the known ones are the first ones. The last of them
/// may have ended since.
fn add_runs(tx: &Tx, card: &Card, runs: Vec<Run>, had: Vec<Run>) -> Result<()> {
    let mut had = had.into_iter().map(Stored::new);
    for run in runs {
        let finished_at = Some(run.finished_at.unwrap_or(run.claimed_at));
        let run = Run { card_id: card.id.clone(), finished_at, slot_until: None, ..run };
        match had.next() {
            Some(mut stored) => {
                *stored = Run { id: stored.id, ..run };
                tx.update(&mut stored)?;
            }
            None => tx.insert_next(&run)?,
        }
    }
    Ok(())
}
