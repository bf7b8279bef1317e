//! Mirrored Hermes boards. `sync` copies their cards in, and `actions` holds what goes back.
//!
//! Attaching names a folder and so a Python to run, so it is not in the table of operations: only
//! the owner's local door leads here. All the rest is the coordinator's, and fenced by its term.

pub(crate) mod actions;
pub(crate) mod owners;
mod sync;

use andon_core::authority::Credential;
use andon_core::board::{Board, BoardStatus};
use andon_core::card::Card;
use andon_core::history::EventKind;
use andon_core::mirror::{BoardMirror, Root};
use andon_core::request::{CreateBoard, Route};
use andon_core::{Error, Result, limits, say};
use serde_json::{Value as Json, json};
pub use sync::MirrorSync;

use super::boards;
use crate::attention::{incidents, watches};
use crate::db::Stored;
use crate::tx::Tx;
use crate::{Store, Term, auth};

record!(Root in "roots" [path] has_veto, is_read);

/// What the coordinator has to watch.
#[derive(Default)]
pub struct Watchlist {
    pub roots: Vec<Root>,
    pub boards: Vec<Board>,
    /// The boards with an action that is due to be tried.
    pub due: Vec<String>,
}

/// Every change of a card writes an event, so this one check keeps all operations off mirrored
/// cards, but for those that write back and for what is Andon's own: the owner and the reminders.
pub(crate) fn refuse_change(card: &Card, kind: EventKind, payload: &Json) -> Result<()> {
    let Some(mirror) = &card.mirror else { return Ok(()) };
    match kind {
        EventKind::Commented | EventKind::Answered | EventKind::Snoozed => Ok(()),
        EventKind::WriteQueued | EventKind::WrittenBack | EventKind::WriteStale => Ok(()),
        EventKind::Edited if payload["fields"] == json!(["owner"]) => Ok(()),
        _ => Err(mirror.refusal(card, kind)),
    }
}

impl Store {
    /// Has the coordinator watch a Hermes folder.
    pub async fn attach(&self, credential: Credential, root: String, has_veto: bool) -> Result<()> {
        self.write(move |tx| {
            auth::identify(tx, &credential, Route::Import)?.caller.must_be_keeper("attach Hermes", tx.settings)?;
            tx.announce();
            let sql = "INSERT INTO roots VALUES ($1, $2, 0) ON CONFLICT (path) DO UPDATE SET has_veto = $2, is_read = 0";
            tx.execute(sql, params![root, has_veto]).map(drop)
        })
        .await
    }

    /// Stops watching a folder, and deletes the copies of its boards. Gives their slugs.
    pub async fn detach(&self, credential: Credential, root: String, force: bool) -> Result<Vec<String>> {
        self.write(move |tx| {
            auth::identify(tx, &credential, Route::Import)?
                .caller
                .must_be_keeper("detach Hermes", tx.settings)?;
            if tx.execute("DELETE FROM roots WHERE path = $1", params![root])? == 0 {
                let attached: Vec<String> = tx.query("SELECT path FROM roots", &[])?;
                return Err(Error::unknown("attached folder", &root, attached));
            }
            incidents::close(tx, &fault_cause(&root))?;
            let mut slugs = Vec::new();
            for (board, mirror) in mirrored(tx)?.into_iter().filter(|(_, mirror)| mirror.root == root) {
                if mirror.leaving {
                    return Err(Error::conflict(format!("an import has begun to take {} over", board.slug))
                        .hint(format!("Finish it: andon import {root}")));
                }
                if !force {
                    actions::refuse_pending(tx, &board.slug)
                        .map_err(|error| error.hint("--force drops it."))?;
                }
                forget(tx, &board.slug)?;
                slugs.push(board.slug);
            }
            Ok(slugs)
        })
        .await
    }

    pub async fn watchlist(&self) -> Result<Watchlist> {
        self.read(|tx| {
            let roots: Vec<Root> = tx.all("ORDER BY path", &[])?;
            if roots.is_empty() {
                return Ok(Watchlist::default());
            }
            let due =
                tx.query("SELECT DISTINCT board FROM write_backs WHERE due_at <= $1", params![tx.now])?;
            Ok(Watchlist { roots, boards: mirrored(tx)?.into_iter().map(|(board, _)| board).collect(), due })
        })
        .await
    }

    /// Records what is seen around a Hermes board, and makes its mirror if it is new. There is none
    /// if its name belongs to a board of Andon's own, as it does after an import.
    pub async fn mirror_board(
        &self,
        term: Term,
        details: CreateBoard,
        seen: BoardMirror,
    ) -> Result<Option<Board>> {
        self.lead(term, move |tx| {
            let is_attached = tx.one::<Root>("WHERE path = $1", params![seen.root])?.is_some();
            let same = |known: &BoardMirror| (&known.root, &known.slug) == (&seen.root, &seen.slug);
            let (board, known) = match mirrored(tx)?.into_iter().find(|(_, known)| same(known)) {
                Some(found) => found,
                None => match free_slug(tx, &details.slug)?.filter(|_| is_attached) {
                    Some(slug) => {
                        let board = boards::add(tx, CreateBoard { slug, ..details }, BoardStatus::Active)?;
                        // Ladders count from this, and its waits are as old as they are in Hermes.
                        tx.execute(
                            "UPDATE boards SET status_since = 0 WHERE slug = $1",
                            params![board.slug],
                        )?;
                        (board, BoardMirror::default())
                    }
                    None => return Ok(None),
                },
            };
            let mut board = Stored::new(board);
            board.mirror = Some(BoardMirror { read_to: known.read_to, leaving: known.leaving, ..seen });
            tx.announce();
            tx.update(&mut board)?;
            Ok(Some(board.into_inner()))
        })
        .await
    }

    /// Deletes the mirror of a board that Hermes has removed.
    pub async fn forget_board(&self, term: Term, slug: String) -> Result<()> {
        self.lead(term, move |tx| {
            if watched(tx, &slug)?.is_none() {
                return Ok(());
            }
            actions::waiting(tx, &slug)?.iter().try_for_each(|card| actions::abandon(tx, card))?;
            forget(tx, &slug)
        })
        .await
    }

    /// Says that a folder has been read, with whatever is wrong there.
    pub async fn root_read(&self, term: Term, root: String, fault: Option<String>) -> Result<()> {
        self.lead(term, move |tx| {
            tx.announce();
            let is_attached = tx.execute("UPDATE roots SET is_read = 1 WHERE path = $1", params![root])? > 0;
            let Some(fault) = fault.filter(|_| is_attached) else {
                return incidents::close(tx, &fault_cause(&root));
            };
            let message = say!(tx.settings.language, "incident-mirror", root = &root, fault = fault);
            incidents::open_or_reword(tx, &fault_cause(&root), message)
        })
        .await
    }
}

/// The cause of the incident of a folder that can't be watched in full.
pub fn fault_cause(root: &str) -> String {
    format!("mirror {root}")
}

fn mirrored(tx: &Tx) -> Result<Vec<(Board, BoardMirror)>> {
    let boards: Vec<Board> = tx.all("WHERE mirror IS NOT NULL ORDER BY slug", &[])?;
    Ok(boards.into_iter().filter_map(|board| board.mirror.clone().map(|mirror| (board, mirror))).collect())
}

/// The board, unless it has been detached or is being taken over since the coordinator last looked.
fn watched(tx: &Tx, slug: &str) -> Result<Option<Board>> {
    Ok(boards::find(tx, slug)?.filter(|board| board.mirror.is_some() && !board.is_leaving()))
}

/// Two folders may each have a board of one name.
fn free_slug(tx: &Tx, wanted: &str) -> Result<Option<String>> {
    let stem = &wanted[..wanted.floor_char_boundary(limits::NAME - 4)];
    for slug in [wanted.to_owned()].into_iter().chain((2..1000).map(|number| format!("{stem}-{number}"))) {
        match boards::find(tx, &slug)? {
            None => return Ok(Some(slug)),
            Some(board) if board.mirror.is_none() => break,
            Some(_) => {}
        }
    }
    Ok(None)
}

fn forget(tx: &Tx, slug: &str) -> Result<()> {
    tx.announce();
    incidents::close(tx, &actions::failure_cause(slug))?;
    boards::erase(tx, slug)
}

/// Stops the mirror of a board that an import is about to take over.
pub(super) fn begin_leaving(tx: &Tx, board: Board, check: bool) -> Result<()> {
    let mut board = Stored::new(board);
    actions::refuse_pending(tx, &board.slug)?;
    if check {
        return Ok(());
    }
    board.mirror.iter_mut().for_each(|mirror| mirror.leaving = true);
    if board.status == BoardStatus::Active {
        (board.status, board.status_since) = (BoardStatus::Suspended, tx.now);
        watches::restart(tx, &board.slug)?;
    }
    tx.announce();
    tx.update(&mut board)
}

/// Makes the board Andon's own. A card that is still a mirror is one that Hermes no longer has.
pub(super) fn finish_leaving(tx: &Tx, slug: &str) -> Result<()> {
    let left: Vec<Card> = tx.all("WHERE board_slug = $1 AND mirror IS NOT NULL", params![slug])?;
    left.iter().try_for_each(|card| sync::remove(tx, card))?;
    tx.execute("UPDATE boards SET mirror = NULL WHERE slug = $1", params![slug]).map(drop)
}
