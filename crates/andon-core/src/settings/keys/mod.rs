//! Every key of `andon.toml`, for the settings page and the manual's reference.

mod file;
mod table;
#[cfg(test)]
mod tests;
mod typed;

use self::table::{Form, ROWS, Row};
use super::Settings;
use crate::catalog::{Catalog, FluentArgs, Language};
use crate::{Error, Result, limits};

static SENTENCES: Catalog = Catalog::new(|language| match language {
    Language::English => include_str!("../../../locales/settings/en.ftl"),
    Language::Portuguese => include_str!("../../../locales/settings/pt.ftl"),
    Language::Brazilian => include_str!("../../../locales/settings/pt-BR.ftl"),
});

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// Such as `waits.reminders` or `agents.scout.provider`.
    pub path: String,
    /// One sentence.
    pub about: String,
    /// The effective value as a person would type it, or nothing. What may be a secret is left out.
    pub value: String,
    /// Whether the file has the key.
    pub is_set: bool,
    pub editable: bool,
    pub choices: Vec<&'static str>,
}

/// A row of the table, with the name that stands for its `*`.
struct Place {
    row: &'static Row,
    name: String,
}

impl Row {
    /// The table of named entries that the key is in, if any.
    fn family(&self) -> Option<&'static str> {
        self.pattern.split_once(".*").map(|(family, _)| family)
    }

    fn about(&self, language: Language) -> Option<String> {
        SENTENCES.say(language, &self.pattern.replace(".*", "").replace('.', "-"), &FluentArgs::new())
    }
}

impl Place {
    fn path(&self) -> String {
        self.row.pattern.replace('*', &self.name)
    }

    /// A name may have dots, so the path can't be split.
    fn steps(&self) -> Vec<&str> {
        self.row.pattern.split('.').map(|step| if step == "*" { &self.name } else { step }).collect()
    }

    fn key(&self, value: String, is_set: bool, language: Language) -> Key {
        let form = self.row.form;
        Key {
            path: self.path(),
            about: self.row.about(language).unwrap_or_default(),
            // Nothing would read back as the default.
            value: if is_set && value.is_empty() && matches!(form, Form::List) { "[]".into() } else { value },
            is_set,
            editable: !matches!(form, Form::Fixed),
            choices: match form {
                Form::Switch => vec!["true", "false"],
                Form::Word(words) => words(),
                _ => Vec::new(),
            },
        }
    }
}

/// In the order of the table, with the keys of each named entry together.
fn places(settings: &Settings) -> Vec<Place> {
    let mut places = Vec::new();
    for rows in ROWS.chunk_by(|one, next| one.family() == next.family()) {
        for name in rows[0].family().map_or(vec![String::new()], |family| table::names(settings, family)) {
            places.extend(rows.iter().map(|row| Place { row, name: name.clone() }));
        }
    }
    places
}

/// Every key, with those of each agent, person and board that `effective` names. `source` is the file.
pub fn list(effective: &Settings, source: &str, language: Language) -> Vec<Key> {
    let document = toml_edit::Document::parse(source).ok();
    let key = |place: &Place| {
        let item = document.as_ref().and_then(|document| file::find(document.as_item(), &place.steps()));
        place.key((place.row.value)(effective, &place.name), item.is_some(), language)
    };
    places(effective).iter().map(key).collect()
}

/// Every key with its default, and `NAME` for the name of an entry.
pub fn reference(language: Language) -> Vec<Key> {
    let defaults = Settings::default();
    let key = |row: &'static Row| {
        let value = if row.family().is_some() { String::new() } else { (row.value)(&defaults, "") };
        Place { row, name: "NAME".into() }.key(value, false, language)
    };
    ROWS.iter().map(key).collect()
}

/// The file with one key changed, or back at its default if nothing is typed. The result is valid
/// as a whole, and keeps its comments, its order and its line ends.
pub fn change(source: &str, path: &str, typed: &str) -> Result<String> {
    let places = places(&Settings::parse(source)?);
    let Some(place) = places.iter().find(|place| place.path() == path) else {
        return Err(Error::unknown("setting", path, places.iter().map(Place::path)));
    };
    if matches!(place.row.form, Form::Fixed) {
        return Err(Error::forbidden(format!("{path} can be changed only in the file"))
            .hint("Edit andon.toml on the server's machine."));
    }
    limits::at_most(path, typed, 2000)?;
    let plain = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let changed = match typed.trim() {
        "" => file::remove(&plain, &place.steps())?,
        typed => {
            let value = typed::read(place.row.form, typed).map_err(|error| error.at(path))?;
            file::set(&plain, &place.steps(), value)?
        }
    };
    let changed = if source.contains("\r\n") { changed.replace('\n', "\r\n") } else { changed };
    let changed = if source.starts_with('\u{feff}') { format!("\u{feff}{changed}") } else { changed };
    Settings::parse(&changed).map_err(|error| without_its_line(error, path))?;
    Ok(changed)
}

/// The person typed a value for a key, and has no line in front of them.
fn without_its_line(error: Error, path: &str) -> Error {
    match error.message.split_once(": ").filter(|(place, _)| place.starts_with("line ")) {
        Some((_, cause)) => Error { message: cause.to_owned(), ..error.clone() }.at(path),
        None => error,
    }
}
