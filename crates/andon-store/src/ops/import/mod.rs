//! Taking in cards from another board.
//!
//! A card that is already here is brought up to date only if its source has moved on and nobody
//! has touched it here. Otherwise it only gains the comments that it lacks.

pub(super) mod history;

use std::collections::HashSet;

use andon_core::ask::Question;
use andon_core::authority::Caller;
use andon_core::board::BoardStatus;
use andon_core::card::{Card, Status, card_id};
use andon_core::history::EventKind;
use andon_core::request::{Import, ImportReport, ImportedCard, StatusDifference, TakeOver};
use andon_core::{Error, ErrorKind, Result, Time, limits};
use serde_json::json;

use self::history::Known;
use super::{boards, links, mirror, roster};
use crate::attention::watches;
use crate::db::Stored;
use crate::tx::{Tx, words};
use crate::{flow, secret};

/// A batch of this size is likely to be followed by more.
const MANY_CARDS: usize = 100;

/// What a card looked like at its source when it was last imported.
#[derive(Clone)]
struct Mark {
    card_id: String,
    fingerprint: String,
    source_at: Time,
    source_events: i64,
    /// The `imported` event. A member's event after it means that the card was touched here.
    last_event: i64,
}

record!(Mark in "imports" [card_id] fingerprint, source_at, source_events, last_event);

impl Mark {
    /// `links` is part of the fingerprint, so that a parent which arrives later is linked by a repeat.
    fn of(source: &ImportedCard, links: &Links) -> Self {
        let card = &source.card;
        let times =
            source.events.iter().map(|event| event.at).chain(source.comments.iter().map(|said| said.at));
        Self {
            card_id: card.id.clone(),
            fingerprint: secret::hash(serde_json::to_vec(&(source, links.found)).unwrap_or_default()),
            source_at: times.chain(card.started_at).chain(card.completed_at).fold(card.created_at, Ord::max),
            source_events: source.events.len() as i64,
            last_event: 0,
        }
    }
}

/// Those of a card's parents that are here.
struct Links {
    /// Each with its status and, if that is archived, its status before.
    parents: Vec<(String, Status, Option<Status>)>,
    /// How many are here, or were until someone deleted them.
    found: usize,
    /// Unless the source names its parents and all are here, a `todo` card is held, not released.
    are_complete: bool,
}

impl Links {
    fn find(tx: &Tx, source: &ImportedCard) -> Result<Self> {
        let (mut parents, mut found) = (Vec::new(), 0);
        for id in source.parents.iter().flatten() {
            let here = tx.query("SELECT id, status, archived_from FROM cards WHERE id = $1", params![id])?;
            found += usize::from(!here.is_empty() || was_deleted(tx, id)?);
            parents.extend(here);
        }
        let are_complete = source.parents.as_ref().is_some_and(|named| named.len() == found);
        Ok(Self { parents, found, are_complete })
    }

    /// Links made here can turn a new link of the source into a cycle.
    fn close_a_cycle(&self, tx: &Tx, card: &Card) -> Result<bool> {
        let linked: HashSet<String> =
            tx.query("SELECT parent FROM links WHERE child = $1", params![card.id])?.into_iter().collect();
        for (parent, ..) in self.parents.iter().filter(|(id, ..)| !linked.contains(id)) {
            match links::refuse_cycle(tx, &card.id, parent) {
                Err(error) if error.kind == ErrorKind::Invalid => return Ok(true),
                other => other?,
            }
        }
        Ok(false)
    }

    fn store(&self, tx: &Tx, card: &Card) -> Result<()> {
        for (parent, status, archived_from) in &self.parents {
            // The source had let this card go, so a parent that is not done was waived there.
            let was_let_go =
                card.status == Status::Ready || (*status == Status::Archived && card.started_at.is_some());
            let waived = was_let_go && archived_from.unwrap_or(*status) != Status::Done;
            let sql = "INSERT INTO links VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            tx.execute(sql, params![card.id, parent, waived])?;
        }
        Ok(())
    }
}

pub(super) fn import(tx: &Tx, caller: &Caller, request: Import) -> Result<ImportReport> {
    caller.must_be_keeper("import cards", tx.settings)?;
    let slug = limits::name("board", &request.board.slug)?;
    if !request.create_board {
        tx.board(caller, &slug)?;
    } else if !request.check && boards::find(tx, &slug)?.is_none() {
        boards::add(tx, request.board, BoardStatus::Suspended)?;
    }
    let take_over = match (boards::find(tx, &slug)?.filter(|board| board.mirror.is_some()), request.take_over)
    {
        (None, _) => None,
        (Some(board), None) => return Err(only_watched(&board.slug)),
        (Some(board), Some(TakeOver::Cards | TakeOver::Finish)) if !request.check && !board.is_leaving() => {
            return Err(only_watched(&board.slug));
        }
        (Some(board), step) => {
            if step == Some(TakeOver::Begin) {
                mirror::begin_leaving(tx, board, request.check)?;
            }
            step
        }
    };
    let (mut report, mut added) = (ImportReport::default(), Vec::new());
    for source in request.cards {
        let id = source.card.id.clone();
        check(&source.card).map_err(|error| error.at(&id))?;
        match tx.load::<Card>("WHERE id = $1", params![id])? {
            Some(card) if card.mirror.is_none() => repeat(tx, card, source, request.check, &mut report)?,
            Some(card) if take_over != Some(TakeOver::Cards) || card.board_slug != slug => {
                return Err(only_watched(&card.board_slug).at(id));
            }
            Some(_) if request.check => report.updated.push(id),
            Some(card) => replace_mirror(tx, card, source, &mut report)?,
            None if was_deleted(tx, &id)? => report.deleted.push(id),
            None if request.check => report.added.push(id),
            None => added.push(add(tx, &slug, source, &mut report)?),
        }
    }
    index_all(tx, &added)?;
    if take_over == Some(TakeOver::Finish) && !request.check {
        mirror::finish_leaving(tx, &slug)?;
    }
    Ok(report)
}

fn only_watched(board: &str) -> Error {
    Error::conflict(format!("{board} is a copy of an attached Hermes board"))
        .hint("Import the attached folder itself, with no --board, to take it over; or run `andon hermes detach` first.")
}

/// Events outlive their card. One with no actor tells of a mirror that Hermes deleted.
fn was_deleted(tx: &Tx, id: &str) -> Result<bool> {
    let sql = "SELECT id FROM events WHERE card_id = $1 AND kind = 'deleted' AND actor IS NOT NULL LIMIT 1";
    Ok(tx.value::<i64>(sql, params![id])?.is_some())
}

/// SQLite writes its search index out after each statement, so one statement takes a whole batch.
pub(super) fn index_all(tx: &Tx, cards: &[Card]) -> Result<()> {
    if cards.len() >= MANY_CARDS {
        tx.dialect().make_room.map(|sql| tx.batch(sql)).transpose()?;
    } else if cards.is_empty() {
        return Ok(());
    }
    let words = cards.iter().map(|card| (card.id.clone(), words(&card.title, card.body.as_deref())));
    tx.defer(tx.dialect().index_new, params![serde_json::Value::from_iter(words)])
}

fn replace_mirror(
    tx: &Tx,
    mut card: Stored<Card>,
    mut source: ImportedCard,
    report: &mut ImportReport,
) -> Result<()> {
    report.updated.push(card.id.clone());
    let links = Links::find(tx, &source)?;
    let mark = Mark::of(&source, &links);
    date(&mut source, card.created_at);
    let last_event = refresh(tx, &mut card, source, &links, report)?;
    tx.insert(&Mark { last_event, ..mark })
}

/// Brings a card up to date, and gives the id of its `imported` event.
fn refresh(
    tx: &Tx,
    card: &mut Stored<Card>,
    source: ImportedCard,
    links: &Links,
    report: &mut ImportReport,
) -> Result<i64> {
    enrol_assignee(tx, &source.card, report)?;
    let known = Known::load(tx, card)?;
    **card = brought_up_to_date(card, &source);
    tx.save(card)?;
    take_over(tx, card, source, links, known)
}

fn check(card: &Card) -> Result<()> {
    card.check_limits()?;
    let is_sound = card_id(&card.id)? == card.id
        && card.status != Status::Running
        && !card.gate
        && (!card.draft || card.archived_from.unwrap_or(card.status) == Status::Triage)
        && card.mirror.is_none()
        && (card.status == Status::Archived) == card.archived_from.is_some()
        && card.assignee.iter().all(|name| limits::name("member", name).is_ok_and(|stored| stored == *name));
    if is_sound {
        Ok(())
    } else {
        Err(Error::invalid("the card's id, status or assignee is not in the form that Andon stores"))
    }
}

fn add(tx: &Tx, board: &str, mut source: ImportedCard, report: &mut ImportReport) -> Result<Card> {
    report.added.push(source.card.id.clone());
    let links = Links::find(tx, &source)?;
    let mut mark = Mark::of(&source, &links);
    date(&mut source, tx.now);
    source.card.board_slug = board.to_owned();
    source.card.owner = tx.settings.owner_of(board).to_owned();
    enrol_assignee(tx, &source.card, report)?;
    tx.insert(&source.card)?;
    let mut card = Stored::new(source.card.clone());
    mark.last_event = take_over(tx, &mut card, source, &links, Known::default())?;
    tx.insert(&mark).map(|()| card.into_inner())
}

/// Gives a time to whatever the source left without one.
pub(super) fn date(source: &mut ImportedCard, at: Time) {
    let Card { created_at, status_since, updated_at, .. } = &mut source.card;
    let comments = source.comments.iter_mut().map(|comment| &mut comment.at);
    let times = [created_at, status_since, updated_at].into_iter().chain(comments);
    times.filter(|time| **time == Time::default()).for_each(|time| *time = at);
}

/// The mark of a card that is here, provided that `source` is that same card.
fn mark_of(tx: &Tx, card: &Card, source: &Card) -> Result<Stored<Mark>> {
    let is_undated = source.created_at == Time::default();
    let is_same = if is_undated { card.title == source.title } else { card.created_at == source.created_at };
    tx.load::<Mark>("WHERE card_id = $1", params![card.id])?.filter(|_| is_same).ok_or_else(|| {
        Error::conflict(format!(
            "the id {} of “{}” already belongs to a different card, “{}”",
            card.id, source.title, card.title
        ))
        .hint("Import into another ANDON_HOME, or remove one of the two cards first.")
    })
}

fn repeat(
    tx: &Tx,
    mut card: Stored<Card>,
    mut source: ImportedCard,
    check: bool,
    report: &mut ImportReport,
) -> Result<()> {
    let (id, mut mark) = (card.id.clone(), mark_of(tx, &card, &source.card)?);
    let links = Links::find(tx, &source)?;
    let new = Mark::of(&source, &links);
    date(&mut source, card.created_at);
    let sql = "SELECT id FROM events WHERE card_id = $1 AND id > $2 AND actor IS NOT NULL LIMIT 1";
    let is_touched = tx.value::<i64>(sql, params![id, mark.last_event])?.is_some();
    let is_changed = new.fingerprint != mark.fingerprint;
    let is_older = (new.source_at, new.source_events) < (mark.source_at, mark.source_events);
    let status_differs = (is_touched || is_changed) && card.status != source.card.status;
    if status_differs {
        report.status_differs.push(StatusDifference {
            id: id.clone(),
            source: source.source_status,
            andon: card.status,
        });
    }

    if is_changed && !is_touched && !is_older && !links.close_a_cycle(tx, &card)? {
        report.updated.push(id);
        if !check {
            *mark = Mark { last_event: refresh(tx, &mut card, source, &links, report)?, ..new };
            tx.update(&mut mark)?;
        }
    } else if status_differs || (is_changed && !is_older) {
        report.kept.push(id);
        if !check {
            history::add_comments(tx, &card, source.comments, &Known::load(tx, &card)?.comments)?;
        }
    } else {
        report.unchanged += 1;
    }
    Ok(())
}

fn brought_up_to_date(card: &Card, source: &ImportedCard) -> Card {
    let (old, new) = (card.clone(), source.card.clone());
    let new = Card { board_slug: old.board_slug, owner: old.owner, version: old.version, ..new };
    if source.parents.is_some() {
        return new;
    }
    // A source that lacks links is a listing, and its silence on these means nothing either.
    Card {
        contract: old.contract,
        goal: old.goal,
        idempotency_key: old.idempotency_key,
        model: new.model.or(old.model),
        max_runtime_seconds: new.max_runtime_seconds.or(old.max_runtime_seconds),
        ..new
    }
}

pub(super) fn enrol_assignee(tx: &Tx, card: &Card, report: &mut ImportReport) -> Result<()> {
    if let Some(name) = &card.assignee
        && roster::join(tx, name, false)?
    {
        report.new_members.push(name.clone());
    }
    Ok(())
}

/// Gives a stored card the source's history, links and ask. Gives the id of its `imported` event.
fn take_over(
    tx: &Tx,
    card: &mut Stored<Card>,
    mut source: ImportedCard,
    links: &Links,
    known: Known,
) -> Result<i64> {
    let is_repeat = known.is_repeat;
    history::carry(tx, card, &mut source, known)?;
    carry_ask(tx, card, source.asks, is_repeat)?;
    if is_repeat && source.parents.is_some() {
        tx.execute("DELETE FROM links WHERE child = $1", params![card.id])?;
    }
    links.store(tx, card)?;
    if links.are_complete && card.status == Status::Todo {
        flow::settle(tx, card)?;
    }
    if is_repeat || card.status.is_open() {
        watches::arm(tx, card)?;
    }
    if is_repeat {
        flow::settle_children(tx, card)?;
    }
    tx.append(&tx.new_event(
        &card.board_slug,
        Some(&card.id),
        EventKind::Imported,
        json!({"source_status": source.source_status}),
    ))
}

fn carry_ask(tx: &Tx, card: &Card, asks: bool, is_repeat: bool) -> Result<()> {
    let asks = asks && matches!(card.status, Status::Blocked | Status::Triage);
    let question =
        asks.then(|| Question::from_anyone(card.block_reason.as_deref().unwrap_or_default(), &card.title));
    if is_repeat && let Some(open) = tx.open_ask(card)? {
        if Some(&open.question) == question.as_ref() && open.opened_at == card.status_since {
            return Ok(());
        }
        flow::withdraw_ask(tx, card)?;
    }
    question.map_or(Ok(()), |question| flow::open_ask(&tx.as_board(), card, question, card.status_since))
}
