//! The folder that holds the settings, the store and the workspaces.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use andon_core::error::Attempt;
use andon_core::settings::Settings;
use andon_core::settings::layers::Layers;
use andon_core::{Error, Period, Result, limits};
use andon_store::{Clock, Location, Store};
use jiff::tz::TimeZone;

use crate::machine::Machine;

static SYSTEM_ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);

/// The first of the variables that is set and not blank.
pub fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| andon_core::text::filled(std::env::var(name).ok()))
}

/// Reads a file that a person wrote, without the byte-order mark that some editors add.
pub fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).trying(format_args!("read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn lease_minutes() -> Result<Option<i64>> {
    let minutes = variable(&["BOARD_LEASE_MINUTES"]).map(|minutes| minutes.parse()).transpose();
    let minutes = minutes.map_err(|_| {
        Error::invalid("BOARD_LEASE_MINUTES is not a number").hint("Set it to one, such as 60.")
    })?;
    limits::within("BOARD_LEASE_MINUTES", minutes, 1, 1_440).map(|()| minutes)
}

fn refuse_workers() -> Result<()> {
    if !andon_lanes::started_by_a_run() {
        return Ok(());
    }
    Err(Error::forbidden("a process that a run started can't use a home directly, as only a person can")
        .hint("Leave ANDON_URL and ANDON_TOKEN as the lane set them. If you need a person, block your card with an ask."))
}

#[derive(Clone)]
pub struct Home {
    pub path: PathBuf,
}

impl Home {
    pub fn find() -> Result<Self> {
        let named = std::env::var_os("ANDON_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = named.or_else(|| Some(directories::BaseDirs::new()?.data_dir().join("andon")));
        let path =
            path.ok_or_else(|| Error::invalid("this user has no home folder").hint("Set ANDON_HOME."))?;
        Ok(Self { path: std::path::absolute(path).trying("find ANDON_HOME")? })
    }

    pub fn settings_file(&self) -> PathBuf {
        self.path.join("andon.toml")
    }

    /// Nothing opens the store without these, so this is where the local door is closed to workers.
    pub fn settings(&self) -> Result<Settings> {
        refuse_workers()?;
        let file = self.settings_file();
        let exists = file.try_exists().trying(format_args!("read {}", file.display()))?;
        self.read_settings(&if exists { read_text(&file)? } else { String::new() })
    }

    /// The settings that this text of the file and the environment make.
    pub fn read_settings(&self, text: &str) -> Result<Settings> {
        let mut settings = Settings::parse(text).map_err(|error| error.at(self.settings_file().display()))?;
        if let Some(layers) = self.layers()? {
            settings =
                layers.around(text).map_err(|error| error.at("with the plugin's settings in Hermes"))?;
        }
        settings.kanban.lease = lease_minutes()?.map_or(settings.kanban.lease, Period::minutes);
        settings.backups.home = Some(self.path.clone());
        settings.system_zone = Some(&SYSTEM_ZONE);
        Ok(settings)
    }

    /// Named after the settings file, so that it is hidden from workers with it.
    pub fn layers_file(&self) -> PathBuf {
        self.path.join("andon.toml.hermes.json")
    }

    /// The settings that the Hermes plugin last handed over.
    pub fn layers(&self) -> Result<Option<Layers>> {
        let file = self.layers_file();
        let read = || {
            let layers =
                serde_json::from_str(&read_text(&file)?).trying(format_args!("read {}", file.display()));
            layers.map_err(|error| error.hint("Delete it, and restart Hermes' gateway."))
        };
        file.exists().then(read).transpose()
    }

    pub fn location(&self) -> Location {
        variable(&["ANDON_DATABASE_URL"])
            .map_or_else(|| Location::Sqlite(self.path.join("andon.db")), Location::Postgres)
    }

    /// Creates whatever is missing, and leaves the rest as it is.
    pub async fn init(&self) -> Result<Store> {
        self.create_folder()?;
        if !self.settings_file().exists() {
            let settings = Machine::survey(&self.path).first_settings();
            std::fs::write(self.settings_file(), settings).trying("write andon.toml")?;
        }
        Store::init(self.location(), self.settings()?, Clock::Database).await
    }

    pub fn create_folder(&self) -> Result<()> {
        refuse_workers()?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.path)
            .trying(format_args!("create {}", self.path.display()))
    }

    /// The board that `boards switch` chose.
    pub fn current_board(&self) -> Option<String> {
        andon_core::text::filled(std::fs::read_to_string(self.path.join("current-board")).ok())
    }

    pub fn switch_board(&self, slug: Option<&str>) -> Result<()> {
        self.create_folder()?;
        let file = self.path.join("current-board");
        match slug.map_or_else(|| std::fs::remove_file(&file), |slug| std::fs::write(&file, slug)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.trying("remember the board"),
        }
    }
}
