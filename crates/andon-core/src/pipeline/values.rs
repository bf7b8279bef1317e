//! The values of `--set`, and how they are put in place of `{key}`.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Error, ErrorKind, Result, text};

pub(super) struct Values {
    values: BTreeMap<String, String>,
    given: Vec<String>,
    used: BTreeSet<String>,
    must_fill: bool,
}

/// The key of the placeholder at the start of `text`.
fn placeholder(text: &str) -> Option<&str> {
    let (key, _) = text.strip_prefix('{')?.split_once('}')?;
    let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_key.then_some(key)
}

impl Values {
    pub fn new(mut values: BTreeMap<String, String>, set: BTreeMap<String, String>, must_fill: bool) -> Self {
        let given = set.keys().cloned().collect();
        values.extend(set);
        Self { values, given, used: BTreeSet::new(), must_fill }
    }

    /// Fills prose. `{{key}}` stands for the text `{key}`.
    pub fn fill(&mut self, template: &str) -> Result<String> {
        let (mut filled, mut rest) = (String::new(), template);
        while let Some(c) = rest.chars().next() {
            let escaped = rest
                .strip_prefix('{')
                .and_then(placeholder)
                .filter(|key| rest[key.len() + 3..].starts_with('}'));
            let (text, length) = match (escaped, placeholder(rest)) {
                (Some(key), _) => (format!("{{{key}}}"), key.len() + 4),
                (_, Some(key)) => (self.value(key)?, key.len() + 2),
                _ => (c.to_string(), c.len_utf8()),
            };
            filled.push_str(&text);
            rest = &rest[length..];
        }
        Ok(filled)
    }

    /// Whether the text has a `{key}` with no value, which is allowed for now.
    pub fn is_pending(&self, template: &str) -> bool {
        let mut keys = template.match_indices('{').filter_map(|(at, _)| placeholder(&template[at..]));
        !self.must_fill && keys.any(|key| !self.values.contains_key(key))
    }

    fn value(&mut self, key: &str) -> Result<String> {
        self.used.insert(key.to_owned());
        match self.values.get(key) {
            Some(value) => Ok(value.clone()),
            None if self.must_fill => Err(Error::invalid(format!("{{{key}}} has no value"))
                .hint(format!("Add --set {key}=VALUE, or write {{{{{key}}}}} if you mean the braces."))),
            None => Ok(key.to_owned()),
        }
    }

    /// Fills a shell command. Each value is put in a variable, and the command only ever names
    /// that, so the shell never reads a value as code. Other braces are the shell's own.
    pub fn fill_command(&mut self, template: &str) -> String {
        let (mut command, mut rest, mut quote, mut needed) = (String::new(), template, None, BTreeMap::new());
        // The quote that was open at each `(` that has not been closed.
        let mut outer = Vec::new();
        while let Some(c) = rest.chars().next() {
            let found = placeholder(rest)
                .filter(|_| !command.ends_with('$'))
                .and_then(|key| self.values.get_key_value(key));
            if let Some((key, value)) = found {
                needed.insert(key.clone(), text::shell_word(value));
                let (open, close) = match quote {
                    Some('\'') => ("'\"", "\"'"),
                    Some(_) => ("", ""),
                    None => ("\"", "\""),
                };
                command.push_str(&format!("{open}${{andon_{key}}}{close}"));
                rest = &rest[key.len() + 2..];
                continue;
            }
            let starts_word = command.is_empty() || command.ends_with(char::is_whitespace);
            let mut length = c.len_utf8();
            match (c, quote) {
                ('\'' | '"', None) => quote = Some(c),
                (_, Some(open)) if open == c => quote = None,
                (_, Some('\'')) => {}
                ('\\', _) => length += rest[1..].chars().next().map_or(0, char::len_utf8),
                ('#', None) if starts_word => length = rest.find('\n').unwrap_or(rest.len()),
                ('(', _) if quote.is_none() || command.ends_with('$') => outer.push(quote.take()),
                (')', None) => quote = outer.pop().flatten(),
                _ => {}
            }
            command.push_str(&rest[..length]);
            rest = &rest[length..];
        }
        self.used.extend(needed.keys().cloned());
        needed.iter().map(|(key, value)| format!("andon_{key}={value}; ")).chain([command]).collect()
    }

    pub fn refuse_unused(&self) -> Result<()> {
        match self.given.iter().find(|key| !self.used.contains(*key)) {
            Some(key) => Err(Error::unknown("key for --set", key, &self.used).with_kind(ErrorKind::Invalid)),
            None => Ok(()),
        }
    }
}
