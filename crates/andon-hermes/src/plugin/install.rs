//! Puts the shim in each of Hermes' profiles, and takes it out. Only Hermes writes its `config.yaml`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use andon_core::error::Attempt;
use andon_core::{Error, Result, text};
use serde::{Deserialize, Serialize};

use super::{FORERUNNER, NAME};
use crate::dispatcher::profile_folders;

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../../../plugins/hermes/", $name)))),+]
    };
}

const SHIM: &[(&str, &str)] = files![
    "__init__.py",
    "binary.py",
    "gateway.py",
    "hermes.py",
    "lane.py",
    "plugin.yaml",
    "dashboard/api.py",
    "dashboard/manifest.json",
    "dashboard/tab.js",
    "desktop/plugin.js",
];
const RECORD: &str = "install.json";

/// What the shim has to know of this installation. It lies beside the shim.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub program: PathBuf,
    pub home: PathBuf,
    /// The resource limit with which a worker marks itself, and its value.
    pub mark: (u32, u64),
    /// The member that any other agent acts as.
    pub agent: String,
    /// Whether installing disabled the forerunner.
    pub replaced: bool,
}

pub struct Profile<'a> {
    pub folder: PathBuf,
    /// Hermes' command line.
    program: &'a [OsString],
}

/// The root, which is the profile `default`, and each named profile in it.
pub fn profiles<'a>(root: &Path, program: &'a [OsString]) -> Result<Vec<Profile<'a>>> {
    let mut folders = Vec::from_iter(profile_folders(root));
    if folders.is_empty() && !["config.yaml", ".env", "state.db"].iter().any(|name| root.join(name).exists())
    {
        return Err(Error::invalid(format!("{} is not a Hermes folder", root.display()))
            .hint("Name the one that has its config.yaml, such as ~/.hermes."));
    }
    folders.push(root.to_owned());
    folders.sort();
    Ok(folders.into_iter().map(|folder| Profile { folder, program }).collect())
}

impl Profile<'_> {
    /// Says whether the forerunner had to be disabled: the two would each send every reminder.
    pub fn install(&self, record: &Record) -> Result<bool> {
        let replaces = self.plugin(FORERUNNER).exists() && self.enables(FORERUNNER);
        let replaced = replaces || self.record().is_some_and(|earlier| earlier.replaced);
        let record = serde_json::to_string_pretty(&Record { replaced, ..record.clone() })
            .trying("record the paths")?;
        for (name, text) in SHIM.iter().copied().chain([(RECORD, record.as_str())]) {
            let file = self.plugin(NAME).join(name);
            let written =
                file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, text));
            written.trying(format_args!("write {}", file.display()))?;
        }
        self.run(&["plugins", "enable", NAME, "--allow-tool-override"])?;
        if replaces {
            self.run(&["plugins", "disable", FORERUNNER])?;
        }
        Ok(replaces)
    }

    /// Gives what was recorded, if the plugin was there. Its settings stay in `config.yaml`.
    pub fn uninstall(&self) -> Result<Option<Record>> {
        let Some(record) = self.record() else { return Ok(None) };
        self.run(&["plugins", "disable", NAME])?;
        // It fails only if the leave is gone already.
        let _ = self.run(&["config", "unset", "plugins.entries.andon.allow_tool_override"]);
        if record.replaced && self.plugin(FORERUNNER).exists() {
            self.run(&["plugins", "enable", FORERUNNER, "--no-allow-tool-override"])?;
        }
        let folder = self.plugin(NAME);
        fs::remove_dir_all(&folder).trying(format_args!("remove {}", folder.display()))?;
        Ok(Some(record))
    }

    fn plugin(&self, name: &str) -> PathBuf {
        self.folder.join("plugins").join(name)
    }

    fn record(&self) -> Option<Record> {
        serde_json::from_slice(&fs::read(self.plugin(NAME).join(RECORD)).ok()?).ok()
    }

    fn enables(&self, plugin: &str) -> bool {
        // Hermes fails when there is no such list.
        let listed = self.run(&["config", "get", "plugins.enabled", "--json"]).unwrap_or_default();
        listed.contains(&format!("\"{plugin}\""))
    }

    fn run(&self, words: &[&str]) -> Result<String> {
        let Some((name, arguments)) = self.program.split_first() else { return Ok(String::new()) };
        let mut command = Command::new(name);
        command.args(arguments).env("HERMES_HOME", &self.folder).stdin(Stdio::null());
        // At the root, Hermes would otherwise turn to the profile that was last made the active one.
        if !self.folder.parent().is_some_and(|parent| parent.ends_with("profiles")) {
            command.args(["-p", "default"]);
        }
        let output = command.args(words).output().trying(format_args!("run {}", name.display()));
        let output = output.map_err(|error| error.hint("Name Hermes' program with --program."))?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() {
            return Ok(said);
        }
        let (words, folder) = (words.join(" "), self.folder.display());
        Err(Error::unavailable(format!(
            "`hermes {words}` failed in {folder}: {}",
            text::tail(said.trim(), 600)
        ))
        .hint("Mend that, and run this again."))
    }
}
