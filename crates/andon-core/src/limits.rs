//! How large things may be. The manual's table of limits lists these.

use crate::{Error, Result, text};

// In characters.
pub const TITLE: usize = 200;
pub const LABEL: usize = 200;
pub const NAME: usize = 64;
pub const COMMENT: usize = 8_000;
pub const REPORT: usize = 20_000;
pub const BODY: usize = 65_536;

// In bytes.
pub const ATTACHMENT: usize = 25 * 1024 * 1024;
pub const REQUEST: usize = 1024 * 1024;
/// Room for an attachment in base64, or for one batch of an import.
pub const UPLOAD: usize = 48 * 1024 * 1024;
/// How much of a failed worker's output is kept on its card.
pub const OUTPUT_TAIL: usize = 2_000;

pub const PARENTS: usize = 1_000;
pub const PAGE: i64 = 2_000;
pub const PRIORITY: i64 = 1_000_000;
/// The longest that a request may wait for something to happen.
pub const WAIT_SECONDS: u64 = 300;

pub fn at_most(what: &str, text: &str, most: usize) -> Result<()> {
    if text.len() <= most || text.chars().count() <= most {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the {what} has {} characters, and the limit is {most}",
        text.chars().count()
    ))
    .hint("Shorten it, and put long material in an attachment."))
}

pub fn optional(what: &str, text: &Option<String>, most: usize) -> Result<()> {
    text.as_deref().map_or(Ok(()), |text| at_most(what, text, most))
}

pub fn required(what: &str, text: &str, most: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("the {what} is empty")).hint("Write at least a word."));
    }
    at_most(what, text, most)
}

pub fn within(what: &str, value: Option<i64>, least: i64, most: i64) -> Result<()> {
    match value {
        Some(value) if !(least..=most).contains(&value) => Err(Error::invalid(format!("{what} is {value}"))
            .hint(format!("Give a number from {least} to {most}."))),
        _ => Ok(()),
    }
}

/// The stored form of a member's, board's, team's or capability's name. Names appear in the
/// commands that Andon suggests, so they hold nothing that a shell would read.
pub fn name(what: &str, typed: &str) -> Result<String> {
    let name = text::fold(typed.trim());
    let fits = name.len() <= NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if fits && name != "none" {
        return Ok(name);
    }
    Err(Error::invalid(format!("\"{}\" can't be the name of a {what}", text::clip(typed, 80))).hint(format!(
        "Use up to {NAME} letters, digits, dots, dashes and underscores, and a name other than \"none\"."
    )))
}
