//! Follows `andon.toml`, so that a change needs no restart.

use std::time::Duration;

use andon_core::error::Attempt;
use andon_core::settings::Settings;
use andon_core::{Error, Result};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{sleep, timeout};

use crate::home::{Home, read_text};

/// Looking works on every file system, and through the links by which a file is often mounted.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A file that is being saved is empty for a moment, and an empty file is valid.
const SETTLE: Duration = Duration::from_millis(200);

/// That of `andon.toml`, and that of the settings from Hermes.
type Texts = (Result<String>, Option<String>);

pub struct SettingsFile {
    home: Home,
    hang_up: Signal,
    seen: Texts,
}

impl SettingsFile {
    pub fn new(home: Home) -> Result<Self> {
        let hang_up = signal(SignalKind::hangup()).trying("catch signals")?;
        Ok(Self { seen: (Ok(String::new()), None), home, hang_up })
    }

    /// The settings to start with. Only here does a missing file mean the defaults.
    pub fn load(&mut self) -> Result<Settings> {
        self.seen = self.read();
        self.home.settings()
    }

    /// Waits for a change or a SIGHUP, and gives what the file says then.
    pub async fn next(&mut self) -> Result<Settings> {
        while timeout(LOOK_EVERY, self.hang_up.recv()).await.is_err() && self.read() == self.seen {}
        loop {
            self.seen = self.read();
            sleep(SETTLE).await;
            if self.read() == self.seen {
                return self.home.read_settings(self.seen.0.as_ref().map_err(Error::clone)?);
            }
        }
    }

    fn read(&self) -> Texts {
        (read_text(&self.home.settings_file()), read_text(&self.home.layers_file()).ok())
    }
}
