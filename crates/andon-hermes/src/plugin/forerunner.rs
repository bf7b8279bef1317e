//! What kanban-empowered kept for itself, and would be missed: which projects are not active.

use std::path::Path;

use andon_core::board::BoardStatus;
use rusqlite::{Connection, OpenFlags};

use super::FORERUNNER;
use super::settings::PluginSettings;

/// Each board's slug in Hermes, and its status. There are none if that plugin was never used.
pub fn statuses(root: &Path, settings: &PluginSettings) -> Vec<(String, BoardStatus)> {
    let profile = match settings.coordinator_profile.as_str() {
        "default" => root.to_owned(),
        name => root.join("profiles").join(name),
    };
    let folder =
        settings.shared_state_dir.clone().unwrap_or_else(|| profile.join("plugin-data").join(FORERUNNER));
    let read = || -> rusqlite::Result<Vec<(String, String)>> {
        Connection::open_with_flags(folder.join("state.db"), OpenFlags::SQLITE_OPEN_READ_ONLY)?
            .prepare("SELECT board, status FROM board_status")?
            .query_map((), |row| row.try_into())?
            .collect()
    };
    read().into_iter().flatten().filter_map(|(slug, status)| Some((slug, status.parse().ok()?))).collect()
}
