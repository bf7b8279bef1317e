//! One file for each view.

pub(super) mod board;
pub(super) mod card;
pub(super) mod flow;
pub(super) mod flows;
mod health;
pub(super) mod needs_you;
pub(super) mod people;
pub(super) mod projects;
pub(super) mod settings;
