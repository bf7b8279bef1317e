//! Acts on deadlines, and reaches people.
//!
//! The [`coordinator`] is elected, and while it leads it runs one chore per file: the `courier`
//! empties the outbox, the `listener` reads Telegram, `panels` keeps the pinned panels true, `backups`
//! keeps the daily backups, and the `watchdog` tells the outside that all this is alive. A bot that
//! another program polls is never polled here: that program hands its updates to the [`relay`].

mod backups;
pub mod channels;
pub mod coordinator;
mod courier;
pub mod layout;
mod listener;
mod office;
mod panels;
mod pruner;
pub mod relay;
mod watchdog;
