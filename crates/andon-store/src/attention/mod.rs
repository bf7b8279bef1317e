//! The record of who must be told what: ladders, the outbox, incidents, and replies from Telegram.
//!
//! Whatever the coordinator writes here is fenced by its term.

mod inbox;
pub(crate) mod incidents;
mod mail;
pub(crate) mod messages;
pub(crate) mod outbox;
pub(crate) mod reach;
pub(crate) mod watches;
