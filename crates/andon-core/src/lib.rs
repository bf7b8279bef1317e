//! Andon's words and rules. Nothing here does I/O or reads a clock: facts and the time go in,
//! decisions come out.

#[macro_use]
mod words;
#[macro_use]
pub mod catalog;

pub mod ask;
pub mod authority;
pub mod board;
pub mod budget;
pub mod card;
pub mod condition;
pub mod context;
pub mod ending;
pub mod error;
pub mod fleet;
pub mod history;
pub mod hours;
pub mod ladder;
pub mod limits;
pub mod member;
pub mod mirror;
pub mod notice;
pub mod pipeline;
pub mod reply;
pub mod request;
pub mod review;
pub mod routine;
pub mod run;
pub mod settings;
pub mod stretch;
pub mod text;
pub mod time;

pub use error::{Error, ErrorKind, Result};
pub use time::{Period, Time};
