//! Everything that knows how Hermes Agent stores its kanban boards.
//!
//! [`open`] reads: it gives each board as one snapshot, and its cards as they should stand in
//! Andon. [`import`] sends them through a client. [`watch`] keeps a copy of each attached
//! board. Hermes' databases are only ever opened read-only; changes go through its own [`Python`].

mod attachments;
mod board;
mod card;
mod checkpoints;
mod cli_board;
mod database;
mod dispatcher;
mod export;
mod handover;
mod history;
mod importer;
mod mirror;
mod order;
mod pace;
pub mod plugin;
mod python;
mod row;
mod standing;

pub use board::{Board, Reading, live, open};
pub use importer::{Options, Pass, Progress, Skipped, Summary, import};
pub use mirror::{attach, root_of, watch};
pub use python::Python;
