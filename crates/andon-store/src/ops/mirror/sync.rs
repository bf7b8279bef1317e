//! Copying Hermes' cards in. Hermes always wins, and no rule of ours moves a mirrored card.

use std::collections::HashMap;

use andon_core::ask::Question;
use andon_core::card::{Card, Status};
use andon_core::history::EventKind;
use andon_core::mirror::CardMirror;
use andon_core::request::{ImportReport, ImportedCard};
use andon_core::run::{Outcome, Payer};
use andon_core::{Result, Time};
use serde_json::json;

use super::{actions, watched};
use crate::attention::{incidents, watches};
use crate::db::Stored;
use crate::ops::cards;
use crate::ops::import;
use crate::ops::import::history::{self, Known};
use crate::tx::Tx;
use crate::{Store, Term, flow, secret};

/// One batch of a board's changes. Every id in it is Hermes'.
#[derive(Clone, Default)]
pub struct MirrorSync {
    /// Each after its parents.
    pub cards: Vec<ImportedCard>,
    pub gone: Vec<String>,
    /// Every event up to this one has now been read.
    pub read_to: Option<i64>,
}

impl Store {
    pub async fn mirror_cards(&self, term: Term, slug: String, sync: MirrorSync) -> Result<()> {
        self.lead(term, move |tx| {
            let Some(mut board) = watched(tx, &slug)?.map(Stored::new) else { return Ok(()) };
            let (ids, mut added) = (Ids::of(&slug), Vec::new());
            for source in sync.cards {
                added.extend(copy(tx, &ids, source)?);
            }
            import::index_all(tx, &added)?;
            for id in sync.gone {
                ids.find(tx, &id)?.1.iter().try_for_each(|card| remove(tx, card))?;
            }
            board.mirror.iter_mut().for_each(|mirror| mirror.read_to = sync.read_to.or(mirror.read_to));
            tx.update(&mut board)
        })
        .await
    }

    /// The status of each card, by its id in Hermes.
    pub async fn mirrored_cards(&self, slug: String) -> Result<HashMap<String, Status>> {
        self.read(move |tx| {
            let ids = Ids::of(&slug);
            let cards: Vec<(String, Status)> =
                tx.query("SELECT id, status FROM cards WHERE board_slug = $1", params![slug])?;
            Ok(cards.into_iter().map(|(id, status)| (ids.in_hermes(id), status)).collect())
        })
        .await
    }
}

/// Hermes' ids are short, and unique only on their board. One that is taken here gets an ending.
struct Ids<'a> {
    board: &'a str,
    ending: String,
}

impl<'a> Ids<'a> {
    fn of(board: &'a str) -> Self {
        Self { board, ending: secret::hash(board)[..8].to_owned() }
    }

    fn in_hermes(&self, id: String) -> String {
        id.strip_suffix(&self.ending).filter(|rest| rest.len() > 2).map(str::to_owned).unwrap_or(id)
    }

    /// The id that the card has or would get here, and the card if it is here.
    fn find(&self, tx: &Tx, id: &str) -> Result<(String, Option<Card>)> {
        let longer = format!("{id}{}", self.ending);
        let found: Vec<Card> = tx.all("WHERE id IN ($1, $2)", params![id, longer])?;
        let free = if found.is_empty() { id.to_owned() } else { longer };
        Ok(match found.into_iter().find(|card| card.board_slug == self.board) {
            Some(card) => (card.id.clone(), Some(card)),
            None => (free, None),
        })
    }
}

/// Gives the card if it is new.
fn copy(tx: &Tx, ids: &Ids, mut source: ImportedCard) -> Result<Option<Card>> {
    let (id, old) = ids.find(tx, &source.card.id)?;
    import::date(&mut source, old.as_ref().map_or(tx.now, |card| card.created_at));
    let mut new = Card { id, board_slug: ids.board.to_owned(), ..source.card.clone() };
    new.mirror.iter_mut().flat_map(|mirror| &mut mirror.run).for_each(|run| run.card_id.clone_from(&new.id));
    import::enrol_assignee(tx, &new, &mut ImportReport::default())?;
    let (card, known) = match &old {
        Some(old) => (update(tx, old, new)?, Known::load(tx, old)?),
        None => {
            new.owner = tx.settings.owner_of(ids.board).to_owned();
            tx.insert(&new)?;
            (new, Known::default())
        }
    };
    if old.as_ref().is_none_or(|old| standing(old) != standing(&card)) {
        follow_move(tx, &card, source.asks, old.is_some())?;
    }
    link(tx, ids, &card, source.parents.take().unwrap_or_default(), old.is_some())?;
    let host_error = blame_the_host(tx, &mut source, known.run_count());
    history::carry(tx, &card, &mut source, known)?;
    host_error.map(|error| incidents::check_host(tx, &error)).transpose()?;
    if old.is_some() || card.status.is_open() {
        watches::arm(tx, &card)?;
    }
    Ok(old.is_none().then_some(card))
}

fn standing(card: &Card) -> (Status, Option<i64>) {
    (card.status, card.mirror.as_ref().map(|mirror| mirror.last_move))
}

fn update(tx: &Tx, old: &Card, new: Card) -> Result<Card> {
    let pending = old.mirror.as_ref().map(|mirror| mirror.pending.clone()).unwrap_or_default();
    let mirror = new.mirror.clone().map(|mirror| Box::new(CardMirror { pending, ..*mirror }));
    let mut card = Stored::new(old.clone());
    *card =
        Card { owner: old.owner.clone(), version: old.version, updated_at: old.updated_at, mirror, ..new };
    tx.save(&mut card)?;
    if old.status != card.status {
        // A child that waited quietly may now be the root of its chain.
        flow::children(tx, &card)?.iter().try_for_each(|child| watches::arm(tx, child))?;
    }
    Ok(card.into_inner())
}

/// Each block is a question of its own, even in the same words as the last.
fn follow_move(tx: &Tx, card: &Card, asks: bool, was_here: bool) -> Result<()> {
    if was_here {
        flow::withdraw_ask(tx, card)?;
        incidents::close(tx, &actions::spent_cause(card))?;
    }
    if asks || card.block_kind.is_some_and(|kind| tx.settings.waits.human_kinds.contains(&kind)) {
        let question = Question::from_anyone(card.block_reason.as_deref().unwrap_or_default(), &card.title);
        flow::open_ask(tx, card, question, card.status_since)?;
    }
    Ok(())
}

fn link(tx: &Tx, ids: &Ids, card: &Card, parents: Vec<String>, was_here: bool) -> Result<()> {
    if was_here {
        tx.execute("DELETE FROM links WHERE child = $1", params![card.id])?;
        // In Hermes a parent that is archived lets its children go, done or not.
        let sql = "UPDATE links SET waived = $1 WHERE parent = $2 AND waived <> $1";
        tx.execute(sql, params![card.status == Status::Archived, card.id])?;
    }
    for id in parents {
        if let (_, Some(parent)) = ids.find(tx, &id)? {
            let sql = "INSERT INTO links VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            tx.execute(sql, params![card.id, parent.id, parent.status == Status::Archived])?;
        }
    }
    Ok(())
}

/// Books the failures that were the host's as such, and gives the error of a fresh one.
fn blame_the_host(tx: &Tx, source: &mut ImportedCard, known: usize) -> Option<String> {
    let (rules, mut fresh) = (&tx.settings.infra_failures, None);
    for (place, run) in source.runs.iter_mut().enumerate() {
        let has_failed = run.outcome.and_then(Outcome::payer) == Some(Payer::Card);
        if has_failed && run.error.as_ref().is_some_and(|error| rules.blames_the_host(error)) {
            run.outcome = Some(Outcome::HostFailed);
            if place >= known && tx.now - run.finished_at.unwrap_or(Time(0)) < rules.alert_window {
                fresh.clone_from(&run.error);
            }
        }
    }
    fresh
}

pub(super) fn remove(tx: &Tx, card: &Card) -> Result<()> {
    actions::abandon(tx, card)?;
    incidents::close(tx, &actions::spent_cause(card))?;
    flow::children(tx, card)?.iter().try_for_each(|child| watches::arm(tx, child))?;
    cards::erase(tx, &card.id)?;
    actions::close_if_mended(tx, &card.board_slug)?;
    let event = tx.as_board().new_event(
        &card.board_slug,
        Some(&card.id),
        EventKind::Deleted,
        json!({"title": card.title}),
    );
    tx.append(&event).map(drop)
}
