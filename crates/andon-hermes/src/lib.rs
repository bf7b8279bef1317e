//! Everything that knows how Hermes Agent stores its kanban boards.
//!
//! [`open`] reads: it gives each board as one snapshot, and its cards as they should stand in
//! Andon. [`import`] sends them through a client. Nothing here writes to Hermes.

mod attachments;
mod board;
mod card;
mod database;
mod export;
mod history;
mod importer;
mod order;
mod row;
mod standing;

pub use board::{Board, Reading, open};
pub use importer::{Options, Pass, Progress, Skipped, Summary, import};
