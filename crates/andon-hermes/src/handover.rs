//! Taking an attached board over. Hermes first puts aside each card that it could start, with a
//! note of where the card stood, and only then is the board imported. So the two never both run a
//! card, wherever an import is cut short.

use std::path::Path;
use std::time::Duration;

use andon_client::Client;
use andon_core::mirror::BoardMirror;
use andon_core::request::{CreateBoard, Import, ListBoards, TakeOver};
use andon_core::settings::Settings;
use andon_core::{Error, Result};

use crate::board::{self, Board};
use crate::dispatcher::Hold;
use crate::python::Python;
use crate::row::Task;
use crate::standing;

pub(crate) const AUTHOR: &str = "andon-import";
pub(crate) const NOTE: &str = "This card has moved to Andon, so don't start it here. Its status was: ";
const CAN_START: [&str; 6] = ["triage", "todo", "ready", "running", "blocked", "review"];

/// A board of the source that is mirrored here.
pub(crate) struct Attached {
    /// Its place among the source's boards.
    pub place: usize,
    pub slug: String,
    mirror: BoardMirror,
}

pub(crate) async fn find(client: &Client, boards: &[Board]) -> Result<Vec<Attached>> {
    let here = client.call(ListBoards { all: true }).await?.boards.into_iter().map(|summary| summary.board);
    let attached = |here: andon_core::board::Board| {
        let mirror = here.mirror?;
        let database = board::database_of(Path::new(&mirror.root), &mirror.slug).canonicalize().ok()?;
        let place =
            boards.iter().position(|board| board.path.canonicalize().is_ok_and(|path| path == database))?;
        Some(Attached { place, slug: here.slug, mirror })
    };
    Ok(here.filter_map(attached).collect())
}

/// Has Hermes give the boards up, and reads them afresh.
pub(crate) async fn begin(
    client: &Client,
    attached: &[Attached],
    boards: &mut [Board],
    settings: &Settings,
) -> Result<()> {
    let mut holds = Vec::new();
    for board in attached {
        let source = &mut boards[board.place];
        source.thaw()?;
        board.python(settings).probe().await?;
        holds.push(hold(&source.path).await?);
        if let Some(id) = source.any_with_status(&["running"])? {
            return Err(Error::conflict(format!("Hermes is still running {id}")).hint(format!(
                "Nothing was imported. Run `andon board-status {} suspended`, let the running cards finish, and import again.",
                board.slug
            )));
        }
        board.step(client, TakeOver::Begin, true).await?;
    }
    for board in attached {
        let path = boards[board.place].path.clone();
        board.step(client, TakeOver::Begin, false).await?;
        board.python(settings).hand_over(&path).await.map_err(|error| error.hint("Then import again."))?;
        boards[board.place] = Board::open(&path)?;
        if let Some(id) = boards[board.place].any_with_status(&CAN_START)? {
            return Err(
                Error::conflict(format!("{id} came or moved in Hermes meanwhile")).hint("Import again.")
            );
        }
    }
    Ok(())
}

impl Attached {
    fn python(&self, settings: &Settings) -> Python {
        Python::find(Path::new(&self.mirror.root), settings)
    }

    pub async fn step(&self, client: &Client, step: TakeOver, check: bool) -> Result<()> {
        let board = CreateBoard { slug: self.slug.clone(), ..CreateBoard::default() };
        client.call(Import { board, check, take_over: Some(step), ..Import::default() }).await.map(drop)
    }
}

async fn hold(database: &Path) -> Result<Hold> {
    for _ in 0..600 {
        match Hold::take(database)? {
            Some(hold) => return Ok(hold),
            None => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
    Err(Error::unavailable("Hermes' dispatcher did not let go of the board")
        .hint("Stop its gateway, and import again."))
}

/// Makes a task that was put aside for an import read as it stood before.
pub(crate) fn look_past(task: &mut Task) -> Option<()> {
    let comment = task.comments.iter().rposition(|row| row.word("author").as_deref() == Some(AUTHOR))?;
    let status = task.comments[comment].text("body")?.strip_prefix(NOTE)?.to_owned();
    let last_move = task.events.iter().rposition(standing::is_move)?;
    let noted =
        last_move.checked_sub(1).filter(|noted| task.events[*noted].json("payload")["author"] == AUTHOR)?;
    task.row.word("status").filter(|status| status == "scheduled" || status == "archived")?;
    task.events.drain(noted..=last_move);
    task.comments.remove(comment);
    task.row.0.insert("status".to_owned(), status.into());
    Some(())
}
