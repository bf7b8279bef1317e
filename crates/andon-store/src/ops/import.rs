//! Taking in cards from another board.
//!
//! A card that is already here is brought up to date only if its source has moved on and nobody
//! has touched it here. Otherwise it only gains the comments that it lacks.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use andon_core::ask::Question;
use andon_core::authority::Caller;
use andon_core::board::BoardStatus;
use andon_core::card::{Card, Status, card_id};
use andon_core::history::{Attachment, Comment, Event, EventKind, Origin};
use andon_core::request::{Import, ImportReport, ImportedCard, ImportedComment, StatusDifference};
use andon_core::run::Run;
use andon_core::{Error, ErrorKind, Result, Time, limits};
use serde_json::json;

use super::{attachments, boards, links, roster};
use crate::attention::watches;
use crate::db::Stored;
use crate::tx::Tx;
use crate::{flow, secret};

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
            fingerprint: secret::hash(serde_json::to_vec(&(source, links.parents.len())).unwrap_or_default()),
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
    /// Unless the source names its parents and all are here, a `todo` card is held, not released.
    are_complete: bool,
}

impl Links {
    fn find(tx: &Tx, source: &ImportedCard) -> Result<Self> {
        let mut parents = Vec::new();
        for id in source.parents.iter().flatten() {
            parents
                .extend(tx.query("SELECT id, status, archived_from FROM cards WHERE id = $1", params![id])?);
        }
        let are_complete = source.parents.as_ref().is_some_and(|named| named.len() == parents.len());
        Ok(Self { parents, are_complete })
    }

    /// Links made here can turn a new link of the source into a cycle.
    fn close_a_cycle(&self, tx: &Tx, card: &Card) -> Result<bool> {
        let linked: HashSet<String> =
            tx.column("SELECT parent FROM links WHERE child = $1", params![card.id])?.into_iter().collect();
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
    let mut report = ImportReport::default();
    for source in request.cards {
        check(&source.card).map_err(|error| error.at(&source.card.id))?;
        match tx.load::<Card>("WHERE id = $1", params![source.card.id])? {
            Some(card) => repeat(tx, card, source, request.check, &mut report)?,
            None => {
                report.added.push(source.card.id.clone());
                if !request.check {
                    add(tx, &slug, source, &mut report)?;
                }
            }
        }
    }
    Ok(report)
}

fn check(card: &Card) -> Result<()> {
    card.check_limits()?;
    let is_sound = card_id(&card.id)? == card.id
        && card.status != Status::Running
        && !card.gate
        && (card.status == Status::Archived) == card.archived_from.is_some()
        && card.assignee.iter().all(|name| limits::name("member", name).is_ok_and(|stored| stored == *name));
    if is_sound {
        Ok(())
    } else {
        Err(Error::invalid("the card's id, status or assignee is not in the form that Andon stores"))
    }
}

fn add(tx: &Tx, board: &str, mut source: ImportedCard, report: &mut ImportReport) -> Result<()> {
    let links = Links::find(tx, &source)?;
    let mut mark = Mark::of(&source, &links);
    date(&mut source, tx.now);
    source.card.board_slug = board.to_owned();
    source.card.owner = tx.settings.owner_of(board).to_owned();
    enrol_assignee(tx, &source.card, report)?;
    tx.insert(&source.card)?;
    tx.index(&source.card)?;
    mark.last_event = take_over(tx, Stored::new(source.card.clone()), source, &links, Known::default())?;
    tx.insert(&mark)
}

/// Gives a time to whatever the source left without one.
fn date(source: &mut ImportedCard, at: Time) {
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
            enrol_assignee(tx, &source.card, report)?;
            let known = Known::load(tx, &card)?;
            *card = brought_up_to_date(&card, &source);
            tx.save(&mut card)?;
            *mark = Mark { last_event: take_over(tx, card, source, &links, known)?, ..new };
            tx.update(&mut mark)?;
        }
    } else if status_differs || (is_changed && !is_older) {
        report.kept.push(id);
        if !check {
            add_comments(tx, &card, source.comments, &Known::load(tx, &card)?.comments)?;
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

fn enrol_assignee(tx: &Tx, card: &Card, report: &mut ImportReport) -> Result<()> {
    if let Some(name) = &card.assignee
        && roster::join(tx, name, false)?
    {
        report.new_members.push(name.clone());
    }
    Ok(())
}

/// What a card already has from an earlier import. Nothing, for a new one.
#[derive(Default)]
struct Known {
    is_repeat: bool,
    comments: Vec<Comment>,
    events: Vec<Event>,
    runs: Vec<Run>,
    attachments: Vec<Attachment>,
}

impl Known {
    fn load(tx: &Tx, card: &Card) -> Result<Self> {
        let (rest, id) = ("WHERE card_id = $1 ORDER BY id", params![card.id]);
        Ok(Self {
            is_repeat: true,
            comments: tx.all(rest, id)?,
            events: tx.all(rest, id)?,
            runs: tx.all(rest, id)?,
            attachments: tx.all(rest, id)?,
        })
    }
}

/// Gives a stored card the source's history, links and ask. Gives the id of its `imported` event.
fn take_over(
    tx: &Tx,
    mut card: Stored<Card>,
    source: ImportedCard,
    links: &Links,
    known: Known,
) -> Result<i64> {
    add_comments(tx, &card, source.comments, &known.comments)?;
    let had = known.events.iter().map(|event| (event.kind.clone(), event.at));
    for event in missing(source.events, had, |event| (event.kind.clone(), event.at)) {
        let (board, card_id) = (card.board_slug.clone(), Some(card.id.clone()));
        tx.append(&Event {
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
    for file in missing(source.attachments, had, |file| (file.filename.clone(), file.at)) {
        attachments::store(tx, &card, file)?;
    }
    add_runs(tx, &card, source.runs, known.runs)?;
    carry_ask(tx, &card, source.asks, known.is_repeat)?;
    if known.is_repeat && source.parents.is_some() {
        tx.execute("DELETE FROM links WHERE child = $1", params![card.id])?;
    }
    links.store(tx, &card)?;
    if links.are_complete && card.status == Status::Todo {
        flow::settle(tx, &mut card)?;
    }
    watches::arm(tx, &card)?;
    if known.is_repeat {
        flow::settle_children(tx, &card)?;
    }
    tx.append(&tx.new_event(
        &card.board_slug,
        Some(&card.id),
        EventKind::Imported,
        json!({"source_status": source.source_status}),
    ))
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

fn add_comments(tx: &Tx, card: &Card, comments: Vec<ImportedComment>, had: &[Comment]) -> Result<()> {
    let had = had.iter().map(|comment| (comment.author.clone(), comment.body.clone(), comment.created_at));
    for ImportedComment { author, body, at } in
        missing(comments, had, |new| (new.author.clone(), new.body.clone(), new.at))
    {
        let comment = Comment {
            id: 0,
            card_id: card.id.clone(),
            author,
            origin: Origin::Imported,
            body,
            created_at: at,
        };
        tx.insert_numbered(&comment, Vec::new())?;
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
            None => drop(tx.insert_numbered(&run, Vec::new())?),
        }
    }
    Ok(())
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
