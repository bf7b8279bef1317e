//! The files on a card. Hermes stores only their paths.

use std::path::{Path, PathBuf};

use andon_core::card::Card;
use andon_core::request::{Content, ImportedFile};
use andon_core::{Result, limits, text};

use crate::row::Row;

/// A card travels in one request, with its files in base64.
const BYTES_PER_CARD: u64 = 30 << 20;

pub(crate) fn read(
    rows: &[Row],
    folder: &Path,
    card: &Card,
    notes: &mut Vec<String>,
) -> Result<Vec<ImportedFile>> {
    let (mut files, mut room) = (Vec::new(), BYTES_PER_CARD);
    for row in rows {
        let filename = plain_name(&row.word("filename").unwrap_or_default());
        let path = locate(row, folder, card).ok_or_else(|| "its file is missing".to_owned());
        match path.and_then(|path| contents(&path, room)) {
            Ok(bytes) => {
                room = room.saturating_sub(bytes.len() as u64);
                files.push(ImportedFile {
                    filename,
                    content_type: row.word("content_type").map(|kind| text::clip(&kind, limits::LABEL)),
                    uploaded_by: row.word("uploaded_by"),
                    at: row.time("created_at")?.unwrap_or(card.created_at),
                    content: Content(bytes),
                });
            }
            Err(why) => notes.push(format!("the attachment {filename} was not carried: {why}")),
        }
    }
    Ok(files)
}

/// The board's own folder comes first, since a home that was copied still names the old one.
/// Only a folder named for the card is read, so a database can't pull in just any file.
fn locate(row: &Row, folder: &Path, card: &Card) -> Option<PathBuf> {
    let stored = PathBuf::from(row.text("stored_path")?);
    let beside = folder.join(&card.id).join(stored.file_name()?);
    let mut found = [beside, stored].into_iter().filter_map(|path| path.canonicalize().ok());
    found.find(|path| path.is_file() && path.parent().is_some_and(|parent| parent.ends_with(&card.id)))
}

fn contents(path: &Path, room: u64) -> Result<Vec<u8>, String> {
    match path.metadata().map_err(|error| error.to_string())?.len() {
        size if size > limits::ATTACHMENT as u64 => {
            Err(format!("it is over {} MiB", limits::ATTACHMENT >> 20))
        }
        size if size > room => {
            Err(format!("the card's files are over {} MiB together", BYTES_PER_CARD >> 20))
        }
        _ => std::fs::read(path).map_err(|error| error.to_string()),
    }
}

fn plain_name(written: &str) -> String {
    match written.replace(|c: char| c == '/' || c == '\\' || c.is_control(), "_") {
        name if matches!(name.as_str(), "" | "." | "..") => "file".to_owned(),
        name => text::clip(&name, 255),
    }
}
