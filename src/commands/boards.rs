//! Boards.

use andon_core::board::{Board, BoardStatus, DEFAULT_BOARD};
use andon_core::request::{BoardSummary, CreateBoard, DeleteBoard, EditBoard, ListBoards};
use andon_core::{Error, Result, text};
use clap::{Args, Subcommand};

use crate::session::Session;
use crate::{args, render};

/// List, create, switch between and archive boards
#[derive(Args)]
#[command(after_help = "Example: andon boards create shop --name \"Web shop\" --switch")]
pub struct Boards {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List the boards, each with its number of open cards
    #[command(alias = "ls", after_help = "Example: andon boards list --all")]
    List {
        /// Include archived boards
        #[arg(long)]
        all: bool,
    },
    /// Create a board
    #[command(alias = "new", after_help = "Example: andon boards create shop --name \"Web shop\" --switch")]
    Create(NewBoard),
    /// Make a board the one that commands use when none is named
    #[command(alias = "use", after_help = "Example: andon boards switch shop")]
    Switch {
        /// The board
        slug: String,
    },
    /// Show a board [default: the current one]
    #[command(alias = "current", after_help = "Example: andon boards show shop")]
    Show {
        /// The board
        slug: Option<String>,
    },
    /// Change the name that a board is shown with. Its slug stays
    #[command(after_help = "Example: andon boards rename shop \"Web shop\"")]
    Rename {
        /// The board
        slug: String,
        /// Its new name
        name: String,
    },
    /// Let only this team see a board or, with no team, everyone
    #[command(after_help = "Example: andon boards set-team shop web")]
    SetTeam {
        /// The board
        slug: String,
        /// The team
        team: Option<String>,
    },
    /// Set the folder in which a board's new cards are worked on or, with no path, clear it
    #[command(after_help = "Example: andon boards set-default-workdir shop /srv/shop")]
    SetDefaultWorkdir {
        /// The board
        slug: String,
        /// The folder
        #[arg(value_parser = args::absolute)]
        path: Option<String>,
    },
    /// Hide a board and hold its cards. `unarchive` brings it back
    #[command(aliases = ["rm", "remove", "delete"], after_help = "Example: andon boards archive shop")]
    Archive {
        /// The board
        slug: String,
        /// Delete a board that is already archived, with all its cards, for good
        #[arg(long)]
        delete: bool,
    },
    /// Bring an archived board back
    #[command(after_help = "Example: andon boards unarchive shop")]
    Unarchive {
        /// The board
        slug: String,
    },
}

#[derive(Args)]
struct NewBoard {
    /// Its short name, as commands take it
    slug: String,
    /// The name to show [default: the slug]
    #[arg(long)]
    name: Option<String>,
    /// What it is for
    #[arg(long)]
    description: Option<String>,
    /// An emoji
    #[arg(long)]
    icon: Option<String>,
    /// A colour, such as #2f855a
    #[arg(long)]
    color: Option<String>,
    /// Let only this team see it
    #[arg(long)]
    team: Option<String>,
    /// The folder in which its cards are worked on, one at a time
    #[arg(long, value_name = "PATH", value_parser = args::absolute)]
    default_workdir: Option<String>,
    /// Also switch to it
    #[arg(long)]
    switch: bool,
}

impl Boards {
    pub async fn run(self, session: &Session) -> Result<()> {
        let of = |slug| EditBoard { slug, ..EditBoard::default() };
        match self.action.unwrap_or(Action::List { all: false }) {
            Action::List { all } => list(session, all).await,
            Action::Create(board) => create(session, board).await,
            Action::Switch { slug } => switch(session, &slug).await,
            Action::Show { slug } => {
                show(session, &slug.or(session.board()).unwrap_or(DEFAULT_BOARD.into())).await
            }
            Action::Rename { slug, name } => edit(session, EditBoard { name: Some(name), ..of(slug) }).await,
            Action::SetTeam { slug, team } => {
                edit(session, EditBoard { team: Some(team.unwrap_or_default()), ..of(slug) }).await
            }
            Action::SetDefaultWorkdir { slug, path } => {
                edit(session, EditBoard { default_workdir: Some(path.unwrap_or_default()), ..of(slug) }).await
            }
            Action::Archive { slug, delete: false } => {
                edit(session, EditBoard { archived: Some(true), ..of(slug) }).await
            }
            Action::Unarchive { slug } => {
                edit(session, EditBoard { archived: Some(false), ..of(slug) }).await
            }
            Action::Archive { slug, delete: true } => {
                let reply = session.call(DeleteBoard { slug: slug.clone() }).await?;
                session.show(&reply, || format!("The board {slug} is deleted."))
            }
        }
    }
}

fn standing(board: &Board) -> &'static str {
    if board.archived { "archived" } else { board.status.as_str() }
}

fn table(boards: &[BoardSummary], current: Option<String>) -> String {
    let row = |BoardSummary { board, open }: &BoardSummary| {
        let mark = if current.as_ref() == Some(&board.slug) { " *" } else { "" };
        [
            format!("{}{mark}", board.slug),
            board.name.clone(),
            standing(board).into(),
            open.to_string(),
            render::or_dash(board.team_slug.as_ref()),
        ]
    };
    render::table(["BOARD", "NAME", "STATUS", "OPEN", "TEAM"], boards.iter().map(row), "No boards.")
}

async fn list(session: &Session, all: bool) -> Result<()> {
    let boards = session.call(ListBoards { all }).await?.boards;
    session.show(&boards, || table(&boards, session.board()))
}

async fn find(session: &Session, slug: &str) -> Result<BoardSummary> {
    let boards = session.call(ListBoards { all: true }).await?.boards;
    let found = boards.iter().find(|summary| summary.board.slug == text::fold(slug.trim())).cloned();
    found.ok_or_else(|| Error::unknown("board", slug, boards.iter().map(|summary| &summary.board.slug)))
}

async fn show(session: &Session, slug: &str) -> Result<()> {
    let summary = find(session, slug).await?;
    session.show(&summary, || {
        let notes = [&summary.board.description, &summary.board.default_workdir].into_iter().flatten();
        notes.fold(table(std::slice::from_ref(&summary), None), |text, note| format!("{text}\n{note}"))
    })
}

async fn create(session: &Session, board: NewBoard) -> Result<()> {
    let NewBoard { slug, name, description, icon, color, team, default_workdir, switch } = board;
    let board = session
        .call(CreateBoard { slug, name, description, icon, color, team, default_workdir })
        .await?
        .board;
    if switch {
        session.home.switch_board(Some(&board.slug))?;
    }
    session.show(&board, || {
        format!(
            "The board {} is ready{}.",
            board.slug,
            if switch { ", and is now the current one" } else { "" }
        )
    })
}

async fn switch(session: &Session, slug: &str) -> Result<()> {
    let board = find(session, slug).await?.board;
    session.home.switch_board(Some(&board.slug))?;
    session.show(&board, || format!("The current board is {}.", board.slug))
}

async fn edit(session: &Session, edit: EditBoard) -> Result<()> {
    let board = session.call(edit).await?.board;
    if board.archived && session.home.current_board().as_ref() == Some(&board.slug) {
        session.home.switch_board(None)?;
    }
    session.show(&board, || format!("The board {} ({}) is {}.", board.slug, board.name, standing(&board)))
}

/// Show or set whether boards are active, suspended or done. Only an active one starts runs
#[derive(Args)]
#[command(after_help = "Example: andon board-status shop suspended")]
pub struct SetStatus {
    /// The board [default: list them all]
    #[arg(value_name = "BOARD")]
    slug: Option<String>,
    /// active, suspended or done
    status: Option<BoardStatus>,
}

impl SetStatus {
    pub async fn run(self, session: &Session) -> Result<()> {
        match (self.slug, self.status) {
            (None, _) => list(session, false).await,
            (Some(slug), None) => show(session, &slug).await,
            (Some(slug), status) => edit(session, EditBoard { slug, status, ..EditBoard::default() }).await,
        }
    }
}
