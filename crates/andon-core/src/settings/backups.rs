//! `[backups]`.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Backups {
    /// How many daily backups of a SQLite store are kept. With 0, none is taken.
    pub keep: usize,
    /// The home that they go in, which whoever loads the settings fills in.
    #[serde(skip)]
    pub home: Option<PathBuf>,
}

impl Default for Backups {
    fn default() -> Self {
        Self { keep: 3, home: None }
    }
}
