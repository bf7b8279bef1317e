//! The plugin's settings, from the entries in a profile's `config.yaml`.
//!
//! Hermes' form saves flat keys, and people write nested ones. A flat key wins over the nested key
//! that it stands for, the `andon` entry wins over the forerunner's, and a blank value is unset.

use std::net::SocketAddr;
use std::path::PathBuf;

use andon_core::catalog::Language;
use andon_core::settings::layers::{Layers, Table, merge};
use andon_core::{Error, ErrorKind, Period, Result, text};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Config, FORERUNNER, Facts, NAME};
use crate::board::slug_here;

/// The member that an agent in a Hermes chat acts as, when its shell runs `andon`.
pub const CHAT_AGENT: &str = "hermes-chat";

/// Each key of the form, and the nested key that it stands for.
const FLAT: [(&str, &str); 11] = [
    ("default_owner", "waits.default_owner"),
    ("reminders", "waits.reminders"),
    ("escalate_after", "waits.escalate_after"),
    ("digest", "waits.digest"),
    ("blocking_digest_every", "waits.blocking_digest_every"),
    ("escalate_to", "waits.escalate_to"),
    ("require_structured_ask", "waits.require_structured_ask"),
    ("pin_live_panel", "telegram.pin_live_panel"),
    ("guard_alert_after", "guards.alert_after"),
    ("undo_budget_count", "infra_failures.undo_budget.count"),
    ("undo_budget_window", "infra_failures.undo_budget.window"),
];
const OWNER_ID: &str = "telegram_owner_id";
/// The parts of `andon.toml` that can be set here. None of them names a command to run.
const SHARED: [&str; 9] = [
    "language",
    "time_zone",
    "telegram",
    "watchdog",
    "waits",
    "guards",
    "infra_failures",
    "boards",
    "people",
];
const OWN: [&str; 7] = [
    "mode",
    "coordinator_profile",
    "shared_state_dir",
    "listen",
    "show_sidebar_menu",
    "show_kanban_button",
    OWNER_ID,
];

#[derive(Clone, Debug)]
pub struct PluginSettings {
    pub coordinator_profile: String,
    pub shared_state_dir: Option<PathBuf>,
    pub listen: Option<SocketAddr>,
    pub show_sidebar_menu: bool,
    pub show_kanban_button: bool,
    /// Nothing lies over `andon.toml` if there is a fault.
    pub layers: Layers,
    /// A sentence for each value that is written down but has no effect.
    pub conflicts: Vec<String>,
    pub fault: Option<Error>,
}

impl PluginSettings {
    /// Never fails, since the coordinator and the home must be found whatever else is wrong.
    pub fn of(config: &Config) -> Self {
        let mut reader = Reader { fault: config.fault.clone().map(Error::invalid), ..Reader::default() };
        for entry in [FORERUNNER, NAME] {
            reader.add(entry, config.entries.get(entry).cloned().unwrap_or_default());
        }
        reader.finish()
    }

    /// With what Hermes itself says under them: its language, its Python, and where its bot is reached.
    pub fn with_defaults(facts: &Facts) -> Self {
        let mut settings = Self::of(&facts.config);
        let description = "An agent in a Hermes chat, when its shell runs andon. It takes no cards.";
        let mut under = json!({"agents": {CHAT_AGENT: {"runtime": "external", "description": description}}});
        if let Some(language) = facts.languages.iter().find_map(|code| code.parse::<Language>().ok()) {
            under["language"] = json!(language);
        }
        if let Some(python) = &facts.python {
            under["hermes"] = json!({"python": python});
        }
        if let Some(url) = &facts.bot_url {
            under["telegram"] = json!({"api_url": url.strip_suffix("/bot").unwrap_or(url)});
        }
        settings.layers.under = under.as_object().cloned().unwrap_or_default();
        settings
    }
}

#[derive(Default)]
struct Reader {
    table: Table,
    conflicts: Vec<String>,
    fault: Option<Error>,
}

impl Reader {
    fn refuse(&mut self, fault: Error) {
        self.fault.get_or_insert(fault.with_kind(ErrorKind::Invalid));
    }

    fn add(&mut self, entry: &str, written: Value) {
        let table = match without_blanks(written) {
            None => return,
            Some(Value::Object(table)) => self.unfold(entry, table),
            Some(_) => {
                return self
                    .refuse(Error::invalid(format!("plugins.entries.{entry}.settings is not a mapping")));
            }
        };
        for (key, old, new) in differences(&self.table, &table) {
            self.conflicts.push(format!("{key} is {new} for {NAME}, which hides {old} for {FORERUNNER}."));
        }
        merge(&mut self.table, table);
    }

    fn unfold(&mut self, entry: &str, mut written: Table) -> Table {
        if let Some(reminders) = written.get_mut("waits").and_then(|waits| waits.get_mut("reminders")) {
            *reminders = as_list(reminders.take());
        }
        for (flat, nested) in FLAT {
            let Some(value) = written.remove(flat) else { continue };
            let value = if flat == "reminders" { as_list(value) } else { value };
            let Value::Object(top) = nested.rsplit('.').fold(value, |inner, key| json!({key: inner})) else {
                continue;
            };
            for (_, old, new) in differences(&written, &top) {
                self.conflicts.push(format!("{flat} is {new} in the form, which hides {nested}: {old}."));
            }
            merge(&mut written, top);
        }
        let known = || SHARED.into_iter().chain(OWN).chain(FLAT.map(|(flat, _)| flat));
        written.retain(|key, _| {
            let is_known = known().any(|name| name == key);
            match entry {
                _ if is_known => {}
                // Its later versions have settings that mean nothing here.
                FORERUNNER => {
                    self.conflicts.push(format!("{key} for {FORERUNNER} is not a setting of Andon's."))
                }
                _ => self.refuse(Error::unknown("setting", key, known())),
            }
            is_known
        });
        written
    }

    fn take<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        let value = serde_json::from_value(self.table.remove(key)?);
        value.map_err(|error| self.refuse(Error::invalid(error.to_string()).at(key))).ok()
    }

    /// The form's id, unless `owner_ids` is there to win.
    fn owner_id(&mut self) -> Option<i64> {
        self.table.get_mut(OWNER_ID).into_iter().for_each(unquote);
        let id: Option<i64> = self.take(OWNER_ID);
        let owner = self.table.get("waits").and_then(|waits| waits["default_owner"].as_str());
        let owner = text::fold(owner.unwrap_or(&andon_core::settings::Waits::default().default_owner));
        let ids = self.table.get_mut("telegram").and_then(|telegram| telegram.get_mut("owner_ids"));
        let Some(Value::Object(ids)) = ids else { return id };
        ids.values_mut().for_each(unquote);
        let id = id?;
        if !ids.iter().any(|(name, listed)| text::fold(name) == owner && *listed == id) {
            self.conflicts.push(format!(
                "{OWNER_ID} {id} is unused: telegram.owner_ids wins, and does not give {owner} that id."
            ));
        }
        None
    }

    fn finish(mut self) -> PluginSettings {
        let modes = ["enforce", "cooperative-only"];
        if let Some(mode) = self.take::<String>("mode").filter(|mode| !modes.contains(&mode.as_str())) {
            self.refuse(Error::unknown("mode", &mode, modes));
        }
        let shared_state_dir = self.take("shared_state_dir").and_then(|folder| {
            absolute(folder).map_err(|fault| self.refuse(fault.at("shared_state_dir"))).ok()
        });
        let coordinator_profile = self.take("coordinator_profile").unwrap_or_else(|| "default".to_owned());
        let listen = self.take("listen");
        let show_sidebar_menu = self.take("show_sidebar_menu").unwrap_or(true);
        let show_kanban_button = self.take("show_kanban_button").unwrap_or(true);
        let default_owner_id = self.owner_id();
        if let Some(Value::Object(boards)) = self.table.get_mut("boards") {
            *boards = std::mem::take(boards).into_iter().map(|(slug, own)| (slug_here(&slug), own)).collect();
        }
        let layers = Layers { default_owner_id, over: self.table, ..Layers::default() };
        let fault = self.fault.or_else(|| layers.around("").err());
        PluginSettings {
            coordinator_profile: coordinator_profile.trim().to_lowercase(),
            shared_state_dir,
            listen,
            show_sidebar_menu,
            show_kanban_button,
            layers: if fault.is_some() { Layers::default() } else { layers },
            conflicts: self.conflicts,
            fault,
        }
    }
}

/// Each key that both tables set, to values that mean different things: its name, and the two values.
pub fn differences(base: &Table, top: &Table) -> Vec<(String, Value, Value)> {
    let differ = |(key, new): (&String, &Value)| match (base.get(key), new) {
        (Some(Value::Object(old)), Value::Object(new)) => differences(old, new)
            .into_iter()
            .map(|(inner, old, new)| (format!("{key}.{inner}"), old, new))
            .collect(),
        (Some(old), _) if !mean_the_same(old, new) => vec![(key.clone(), old.clone(), new.clone())],
        _ => Vec::new(),
    };
    top.iter().flat_map(differ).collect()
}

fn mean_the_same(one: &Value, other: &Value) -> bool {
    let period = |value: &Value| serde_json::from_value::<Period>(value.clone()).ok();
    match (one, other) {
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| mean_the_same(one, other))
        }
        _ => one == other || period(one).is_some_and(|length| period(other) == Some(length)),
    }
}

fn without_blanks(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::String(words) => text::filled(Some(words)).map(Value::String),
        Value::Object(table) => {
            let table = Table::from_iter(
                table.into_iter().filter_map(|(key, value)| Some((key, without_blanks(value)?))),
            );
            (!table.is_empty()).then_some(Value::Object(table))
        }
        other => Some(other),
    }
}

fn as_list(value: Value) -> Value {
    match value {
        Value::String(words) => words.split(',').map(str::trim).filter(|word| !word.is_empty()).collect(),
        Value::Number(_) => json!([value]),
        other => other,
    }
}

fn unquote(id: &mut Value) {
    if let Some(number) = id.as_str().and_then(|digits| digits.parse::<i64>().ok()) {
        *id = number.into();
    }
}

/// Hermes' processes each have their own working directory, so a relative path would name several folders.
fn absolute(folder: PathBuf) -> Result<PathBuf> {
    let from_home = folder.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    Some(from_home.unwrap_or(folder))
        .filter(|folder| folder.is_absolute())
        .ok_or_else(|| Error::invalid("it is not a full path").hint("Start it with / or ~/."))
}

#[cfg(test)]
mod tests;
