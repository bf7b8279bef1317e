//! The record of who must be told what: ladders, the outbox, incidents, and replies from Telegram.
//!
//! Whatever the coordinator writes here is fenced by its term.

mod inbox;
pub(crate) mod incidents;
mod mail;
pub(crate) mod messages;
pub(crate) mod outbox;
pub(crate) mod reach;
mod shared_bot;
pub(crate) mod watches;

/// How many cards or notices one transaction takes on, so that a large backlog neither holds up
/// other writers nor outlasts the leader's lease.
const BATCH: usize = 200;
