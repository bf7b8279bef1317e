//! Settings that come from another program, and lie under and over those of `andon.toml`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Settings, read_toml};
use crate::error::unreadable;
use crate::{ErrorKind, Result};

/// Settings in the shape of `andon.toml`.
pub type Table = Map<String, Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layers {
    /// What applies where the file says nothing.
    pub under: Table,
    /// What applies whatever the file says.
    pub over: Table,
    /// The Telegram id of whoever turns out to be the default owner.
    pub default_owner_id: Option<i64>,
    pub shared_bot: Option<String>,
}

impl Layers {
    /// The settings that the layers make with this text of `andon.toml` between them.
    pub fn around(&self, source: &str) -> Result<Settings> {
        let mut table = self.under.clone();
        merge(&mut table, read_toml(source)?);
        merge(&mut table, self.over.clone());
        let mut settings: Settings = serde_path_to_error::deserialize(Value::Object(table))
            .map_err(|error| unreadable(&error.inner().to_string()).at(error.path()))?;
        if let Some(id) = self.default_owner_id {
            settings.telegram.owner_ids.insert(settings.waits.default_owner.clone(), id);
        }
        settings.telegram.shared_bot.clone_from(&self.shared_bot);
        settings.check().map_err(|error| error.with_kind(ErrorKind::Invalid))?;
        Ok(settings)
    }
}

/// Puts `top` over `base`, key by key. A list is one value.
pub fn merge(base: &mut Table, top: Table) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(inner)), Value::Object(top)) => merge(inner, top),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
