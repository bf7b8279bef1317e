//! Boards.

use std::collections::HashMap;

use andon_core::authority::Caller;
use andon_core::board::{Board, BoardStatus, DEFAULT_BOARD};
use andon_core::card::{Status, workdir};
use andon_core::history::EventKind;
use andon_core::request::{
    BoardList, BoardReply, BoardSummary, CreateBoard, DeleteBoard, EditBoard, ListBoards, OKAY, Okay,
};
use andon_core::{Error, Result, limits, text};
use serde_json::json;

use super::{set, set_name};
use crate::attention::watches;
use crate::db::{Query, Stored};
use crate::owners;
use crate::tx::Tx;

pub(super) fn list(tx: &Tx, caller: &Caller, request: ListBoards) -> Result<BoardList> {
    let query = Query::among("status", &Vec::from_iter(Status::open()));
    let counts = tx.query(
        &format!("SELECT board_slug, count(*) FROM cards {query} GROUP BY board_slug"),
        &query.params,
    )?;
    let counts: HashMap<String, i64> = counts.into_iter().collect();
    let boards = tx.boards(caller)?.into_iter().filter(|board| request.all || !board.archived);
    let boards =
        boards.map(|board| BoardSummary { open: counts.get(&board.slug).copied().unwrap_or(0), board });
    Ok(BoardList { boards: boards.collect() })
}

pub(super) fn create(tx: &Tx, caller: &Caller, request: CreateBoard) -> Result<BoardReply> {
    caller.must_be_person("create a board")?;
    Ok(BoardReply { board: add(tx, request, BoardStatus::Active)? })
}

pub(super) fn add(tx: &Tx, request: CreateBoard, status: BoardStatus) -> Result<Board> {
    let slug = limits::name("board", &request.slug)?;
    if find(tx, &slug)?.is_some() {
        return Err(
            Error::conflict(format!("there is already a board called {slug}")).hint("Choose another name.")
        );
    }
    let mut board = Board {
        name: text::filled(request.name).unwrap_or_else(|| slug.clone()),
        slug,
        description: text::filled(request.description),
        icon: text::filled(request.icon),
        color: text::filled(request.color),
        default_workdir: text::filled(request.default_workdir),
        status,
        status_since: tx.now,
        created_at: tx.now,
        ..Board::default()
    };
    set_name(&mut board.team_slug, "team", request.team)?;
    check(tx, &mut board)?;
    tx.insert(&board)?;
    Ok(board)
}

pub(super) fn find(tx: &Tx, slug: &str) -> Result<Option<Board>> {
    tx.one("WHERE slug = $1", params![slug])
}

pub(super) fn edit(tx: &Tx, caller: &Caller, request: EditBoard) -> Result<BoardReply> {
    let mut board = Stored::new(tx.board(caller, &request.slug)?);
    caller.must_be_person("change a board")?;
    if request.archived == Some(true) && board.slug == DEFAULT_BOARD {
        return Err(Error::conflict("the default board can't be archived")
            .hint("Suspend it: andon board-status default suspended"));
    }
    if let Some(name) = request.name {
        board.name = name.trim().to_owned();
    }
    set(&mut board.description, request.description);
    set(&mut board.default_workdir, request.default_workdir);
    set_name(&mut board.team_slug, "team", request.team)?;
    board.status = request.status.unwrap_or(board.status);
    board.archived = request.archived.unwrap_or(board.archived);
    if (board.status, board.archived) != (board.stored().status, board.stored().archived) {
        board.status_since = tx.now;
        watches::restart(tx, &board.slug)?;
    }
    if *board != *board.stored() {
        check(tx, &mut board)?;
        if board.team_slug != board.stored().team_slug {
            owners::refuse_orphans(tx, &tx.roster()?, std::slice::from_ref(&board))?;
        }
        tx.update(&mut board)?;
        let payload = json!({"name": board.name, "status": board.status, "archived": board.archived});
        tx.append(&tx.new_event(&board.slug, None, EventKind::BoardChanged, payload))?;
    }
    Ok(BoardReply { board: board.into_inner() })
}

fn check(tx: &Tx, board: &mut Board) -> Result<()> {
    limits::required("board's name", &board.name, limits::LABEL)?;
    limits::optional("description", &board.description, limits::COMMENT)?;
    limits::optional("icon", &board.icon, limits::LABEL)?;
    limits::optional("colour", &board.color, limits::LABEL)?;
    if let Some(path) = &board.default_workdir {
        board.default_workdir = workdir(&format!("dir:{path}"))?;
    }
    let Some(team) = &board.team_slug else { return Ok(()) };
    let teams: Vec<String> = tx.query("SELECT DISTINCT team FROM members WHERE team IS NOT NULL", &[])?;
    if teams.contains(team) {
        return Ok(());
    }
    Err(Error::unknown("team", team, teams)
        .hint("A team exists once it has a member: andon member add NAME --team TEAM"))
}

pub(super) fn delete(tx: &Tx, caller: &Caller, request: DeleteBoard) -> Result<Okay> {
    let Board { slug, archived, mirror, .. } = tx.board(caller, &request.slug)?;
    caller.must_be_keeper("delete a board", tx.settings)?;
    if let Some(mirror) = mirror {
        return Err(Error::conflict(format!("{slug} is a copy of a Hermes board"))
            .hint(format!("Stop watching it: andon hermes detach {}", text::shell_word(&mirror.root))));
    }
    if !archived {
        return Err(Error::conflict(format!("only an archived board can be deleted, and {slug} is not"))
            .hint(format!("Archive it first: andon boards archive {slug}")));
    }
    if tx
        .value::<String>("SELECT id FROM cards WHERE status = 'running' AND board_slug = $1", params![slug])?
        .is_some()
    {
        return Err(Error::conflict(format!("cards are still running on {slug}"))
            .hint("Wait for them, or reclaim them."));
    }
    erase(tx, &slug).map(|()| OKAY)
}

pub(super) fn erase(tx: &Tx, slug: &str) -> Result<()> {
    tx.execute(
        "DELETE FROM search WHERE rowid IN (SELECT seq FROM cards WHERE board_slug = $1)",
        params![slug],
    )?;
    tx.execute("DELETE FROM cards WHERE board_slug = $1", params![slug])?;
    tx.execute("DELETE FROM boards WHERE slug = $1", params![slug])?;
    // A later board of the same name must not show this one's history to another team.
    tx.execute("DELETE FROM events WHERE board = $1", params![slug]).map(drop)
}
