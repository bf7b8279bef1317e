//! Kinds of argument that several commands share.

use std::path::Path;

use andon_core::card::Contract;
use andon_core::error::unreadable;
use andon_core::run::Metadata;
use andon_core::{Error, Period, Result, Time};
use clap::Args;

use crate::home::{read_text, variable};

/// The card that was named, or else the worker's own.
pub fn card_or_own(id: Option<String>) -> Result<String> {
    id.or_else(|| variable(&["ANDON_CARD"]))
        .ok_or_else(|| Error::invalid("no card was named").hint("Give its id, such as t_3fa9c2d41b07."))
}

#[derive(Args)]
pub struct OneCard {
    /// The card [default: ANDON_CARD]
    id: Option<String>,
}

impl OneCard {
    pub fn id(self) -> Result<String> {
        card_or_own(self.id)
    }
}

#[derive(Args)]
pub struct ManyCards {
    /// The cards [default: ANDON_CARD]
    #[arg(value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
}

impl ManyCards {
    pub fn ids(self) -> Result<Vec<String>> {
        if self.ids.is_empty() { Ok(vec![card_or_own(None)?]) } else { Ok(self.ids) }
    }
}

#[derive(Args)]
pub struct CardAndText {
    /// The card. A worker may leave out its own
    #[arg(value_name = "ID", allow_hyphen_values = true, value_parser = prose)]
    first: Option<String>,
    /// The text, quoted or as several words
    #[arg(value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    second: Option<String>,
    #[arg(hide = true)]
    rest: Vec<String>,
}

impl CardAndText {
    pub fn split(self) -> Result<(String, Option<String>)> {
        let mut words = self.first.into_iter().chain(self.second).chain(self.rest).peekable();
        let id =
            card_or_own(words.next_if(|word| looks_like_an_id(word) || variable(&["ANDON_CARD"]).is_none()))?;
        Ok((id, words.reduce(|text, word| format!("{text} {word}"))))
    }

    /// For commands that take several cards, with `more` among them. Text that is only ids names cards too.
    pub fn split_many(self, more: Vec<String>) -> Result<(Vec<String>, Option<String>)> {
        let (id, mut text) = self.split()?;
        let listed = text.take_if(|text| text.split(' ').all(looks_like_an_id));
        let listed = listed.iter().flat_map(|ids| ids.split(' ')).map(str::to_owned);
        Ok(([id].into_iter().chain(listed).chain(more).collect(), text))
    }
}

fn looks_like_an_id(word: &str) -> bool {
    word.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("t_")) && !word.contains(char::is_whitespace)
}

/// Text may start with a dash, as a Markdown list does. A mistyped option must not pass for text.
pub fn prose(typed: &str) -> Result<String, String> {
    let name = typed.split('=').next().unwrap_or_default();
    match name.starts_with('-')
        && name.trim_start_matches('-').starts_with(char::is_alphabetic)
        && !name.contains(char::is_whitespace)
    {
        true => Err("this command has no such option; see --help".to_owned()),
        false => Ok(typed.to_owned()),
    }
}

pub fn seconds(typed: &str) -> Result<i64> {
    typed.parse().map(Period::as_seconds)
}

pub fn metadata(typed: &str) -> Result<Metadata> {
    serde_json::from_str(typed).map_err(|error| {
        Error::invalid(format!("this is not a JSON object: {error}")).hint("Write it like '{\"tests\": 12}'.")
    })
}

pub fn contract(path: &str) -> Result<Contract> {
    serde_json::from_str(&read_text(Path::new(path))?)
        .map_err(|error| unreadable(&error.to_string()).at("this is not a contract in JSON"))
}

pub fn now() -> Time {
    jiff::Timestamp::now().into()
}

/// One spelling for each folder that exists here, since cards take turns in a folder by its name.
pub fn absolute(path: &str) -> Result<String> {
    let path = std::fs::canonicalize(path)
        .or_else(|_| std::path::absolute(path))
        .map_err(|error| Error::invalid(error.to_string()))?;
    Ok(path.to_string_lossy().into_owned())
}
