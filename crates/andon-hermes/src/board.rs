//! Finding the boards at a path, and reading their cards.

use std::path::{Path, PathBuf};

use andon_core::board::DEFAULT_BOARD;
use andon_core::error::Attempt;
use andon_core::request::{CreateBoard, ImportedCard};
use andon_core::{Error, Result, limits, text};

use crate::database::Database;
use crate::export::{self, Export};
use crate::order::{self, Entry};
use crate::row::Row;
use crate::{card, handover};

const DATABASE: &str = "kanban.db";
const DETAILS: &str = "board.json";
const WHAT_TO_NAME: &str = "Name a Hermes home, such as ~/.hermes, one kanban.db, or a JSON export.";

/// One snapshot of a Hermes board. Only its ids and links are held in memory.
pub struct Board {
    pub path: PathBuf,
    /// Its slug, name and looks in Hermes.
    pub details: CreateBoard,
    source: Source,
    entries: Vec<Entry>,
    order: Vec<usize>,
}

enum Source {
    /// With the folder that holds the board's attachments.
    Database(Database, PathBuf),
    Export(Export),
}

/// One card of the source.
pub struct Reading {
    /// Its id or, if it has none, its place in the source.
    pub name: String,
    /// The card as it should stand in Andon, or what is wrong with it.
    pub card: Result<ImportedCard>,
    /// What was changed or left behind on the way.
    pub notes: Vec<String>,
}

/// Opens a Hermes home, one `kanban.db`, or a JSON export.
pub fn open(path: &Path) -> Result<Vec<Board>> {
    let found = std::fs::metadata(path).trying(format_args!("read {}", path.display()));
    let files = match found.map_err(|error| error.hint(WHAT_TO_NAME))?.is_dir() {
        true => Some(databases(path)?).filter(|files| !files.is_empty()).ok_or_else(|| {
            Error::not_found(format!("there is no {DATABASE} in {}", path.display())).hint(WHAT_TO_NAME)
        })?,
        false => vec![path.to_owned()],
    };
    files.iter().map(|file| Board::open(file).map_err(|error| error.at(file.display()))).collect()
}

/// Boards that were removed lie one folder deeper, under `_archived`, and so are not found.
fn databases(home: &Path) -> Result<Vec<PathBuf>> {
    let (boards, mut folders) = (home.join("kanban/boards"), Vec::new());
    if boards.is_dir() {
        let listed = boards.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        folders = listed.trying(format_args!("list {}", boards.display()))?;
        folders.sort();
    }
    folders.insert(0, home.to_owned());
    Ok(folders.iter().map(|folder| folder.join(DATABASE)).filter(|file| file.is_file()).collect())
}

/// The slug and the database of each board that Hermes dispatches.
pub fn live(root: &Path) -> Result<Vec<(String, PathBuf)>> {
    root.metadata().trying(format_args!("read {}", root.display()))?;
    let named = |file: PathBuf| {
        let folder = file.parent()?;
        let slug = if folder == root { DEFAULT_BOARD } else { folder.file_name()?.to_str()? };
        let is_live = folder == root || (slug != DEFAULT_BOARD && !is_archived(&file));
        is_live.then(|| (slug.to_owned(), file.clone()))
    };
    Ok(databases(root)?.into_iter().filter_map(named).collect())
}

fn is_archived(database: &Path) -> bool {
    let details = std::fs::read(database.with_file_name(DETAILS)).unwrap_or_default();
    serde_json::from_slice(&details).is_ok_and(|row: Row| row.flag("archived"))
}

/// Whether Hermes has done away with a board, whose database might otherwise only be out of reach.
/// It never removes its default board, or the folder of the others.
pub(crate) fn is_removed(root: &Path, slug: &str) -> bool {
    let database = database_of(root, slug);
    let is_absent = |file: &Path| file.try_exists().is_ok_and(|exists| !exists);
    slug != DEFAULT_BOARD
        && root.join("kanban/boards").is_dir()
        && (is_archived(&database) || (is_absent(&database) && is_absent(&database.with_file_name(DETAILS))))
}

pub(crate) fn database_of(root: &Path, slug: &str) -> PathBuf {
    if slug == DEFAULT_BOARD {
        root.join(DATABASE)
    } else {
        root.join("kanban/boards").join(slug).join(DATABASE)
    }
}

/// What a Hermes board is called in Andon.
pub(crate) fn slug_here(slug: &str) -> String {
    card::valid_name(&format!("hermes-{slug}"))
}

impl Board {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        let database = if path.is_file() && !is_json { Database::open(path)? } else { None };
        let (entries, details, source) = match database {
            Some(mut database) => {
                database.freeze()?;
                let (details, attachments) = surroundings(path)?;
                (database.entries()?, details, Source::Database(database, attachments))
            }
            None if path.extension().is_some_and(|ending| ending == "db") => {
                return Err(Error::damaged("it is not an SQLite database").hint(WHAT_TO_NAME));
            }
            None => {
                let export = Export::open(path)?;
                let slug = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                (export.entries(), CreateBoard { slug, ..CreateBoard::default() }, Source::Export(export))
            }
        };
        Ok(Self { path: path.to_owned(), details, source, order: order::parents_first(&entries)?, entries })
    }

    /// Ends the snapshot, so that Hermes' changes can be seen. The connection stays open.
    pub(crate) fn thaw(&mut self) -> Result<()> {
        if let Source::Database(database, _) = &mut self.source { database.thaw() } else { Ok(()) }
    }

    /// A card that has one of these statuses in the source.
    pub(crate) fn any_with_status(&self, statuses: &[&str]) -> Result<Option<String>> {
        let Source::Database(database, _) = &self.source else { return Ok(None) };
        statuses.iter().find_map(|status| database.any_with_status(status).transpose()).transpose()
    }

    pub fn card_count(&self) -> usize {
        self.entries.len()
    }

    /// What a source of this form does not hold. A database holds everything.
    pub fn lacks(&self) -> Option<&'static str> {
        match &self.source {
            Source::Database(..) => None,
            Source::Export(export) => Some(export.lacks()),
        }
    }

    /// Each card after its parents, and otherwise oldest first. An error is one of the whole source.
    pub fn cards(&self) -> impl Iterator<Item = Result<Reading>> {
        self.order.iter().map(|place| self.read(*place).map_err(|error| error.at(self.path.display())))
    }

    fn read(&self, place: usize) -> Result<Reading> {
        let (entry, mut notes) = (&self.entries[place], Vec::new());
        let card = match &self.source {
            Source::Database(database, files) => {
                let mut task = database.task(entry)?;
                handover::look_past(&mut task);
                card::read(&task, Some(files), &mut notes)
            }
            Source::Export(export) => export.task(place).and_then(|task| card::read(&task, None, &mut notes)),
        };
        let name =
            if entry.id.is_empty() { format!("card {}", place + 1) } else { text::clip(&entry.id, 80) };
        Ok(Reading { name, card, notes })
    }
}

/// What lies around a database: its board's details, and the folder of its attachments.
pub(crate) fn surroundings(database: &Path) -> Result<(CreateBoard, PathBuf)> {
    let database = database.canonicalize().trying("find its folder")?;
    let folder = database.parent().unwrap_or(&database);
    let is_named = folder.join(DETAILS).is_file() || folder.parent().is_some_and(|up| up.ends_with("boards"));
    if is_named {
        let slug = folder.file_name().unwrap_or_default().to_string_lossy();
        return Ok((details(&slug, folder)?, folder.join("attachments")));
    }
    let own_folder = folder.join("kanban/boards").join(DEFAULT_BOARD);
    Ok((details(DEFAULT_BOARD, &own_folder)?, folder.join("kanban/attachments")))
}

fn details(slug: &str, folder: &Path) -> Result<CreateBoard> {
    let (file, mut row) = (folder.join(DETAILS), Row::default());
    if file.is_file() {
        let text = export::read_text(&file).map_err(|error| error.at(DETAILS))?;
        row = serde_json::from_str(&text).map_err(|error| {
            Error::invalid(format!("its {DETAILS} can't be read: {error}"))
                .hint("Mend that file, or move it aside.")
        })?;
    }
    let field = |name, most| row.word(name).map(|word| text::clip(&word, most));
    Ok(CreateBoard {
        slug: slug.to_owned(),
        name: field("name", limits::LABEL),
        description: field("description", limits::COMMENT),
        icon: field("icon", limits::LABEL),
        color: field("color", limits::LABEL),
        team: None,
        default_workdir: row.word("default_workdir").filter(|path| path.starts_with('/')),
    })
}
