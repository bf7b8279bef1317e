//! What this machine has that Andon can work with.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use andon_core::limits;
use serde::Serialize;

/// The program that a lane in `home` would start for this name.
pub fn program(home: &Path, name: &str) -> Option<PathBuf> {
    let can_run = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    match name.contains('/') {
        true => Some(home.join(name)).filter(can_run),
        false => {
            std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(can_run)
        }
    }
}

#[derive(Serialize)]
pub struct AgentProgram {
    pub runtime: &'static str,
    /// The program's name, which is also the name that its first agent gets.
    pub name: &'static str,
    pub path: PathBuf,
}

#[derive(Serialize)]
pub struct HermesHome {
    pub path: PathBuf,
    pub profiles: Vec<String>,
    pub has_boards: bool,
    pub has_plugin: bool,
}

#[derive(Serialize)]
pub struct Machine {
    pub programs: Vec<AgentProgram>,
    pub hermes: Option<HermesHome>,
}

impl Machine {
    /// It only looks at files, and runs nothing.
    pub fn survey(home: &Path) -> Self {
        let find = |(runtime, name)| Some(AgentProgram { runtime, name, path: program(home, name)? });
        Self { programs: andon_lanes::runtime_programs().filter_map(find).collect(), hermes: hermes_home() }
    }

    /// The settings of a new home, with an agent for each program that was found.
    pub fn first_settings(&self) -> String {
        let mut text = include_str!("first_settings.toml").to_owned();
        for AgentProgram { runtime, name, .. } in &self.programs {
            text += &format!("\n[agents.{name}]\nruntime = \"{runtime}\"\n");
        }
        // Left off: an imported card would start here while Hermes still ran it too.
        for profile in self.hermes.iter().flat_map(|hermes| &hermes.profiles) {
            text +=
                &format!("\n# [agents.\"{profile}\"]\n# runtime = \"hermes\"\n# profile = \"{profile}\"\n");
        }
        text
    }
}

fn hermes_home() -> Option<HermesHome> {
    let named = crate::home::variable(&["HERMES_HOME"]).map(PathBuf::from);
    let path = named.or_else(|| Some(std::env::home_dir()?.join(".hermes"))).filter(|path| path.is_dir())?;
    // Inside a profile, Hermes sets the variable to that profile's folder.
    let root =
        path.parent().filter(|above| above.ends_with("profiles")).and_then(Path::parent).unwrap_or(&path);
    let folders = root.join("profiles").read_dir().into_iter().flatten().flatten();
    let names = folders
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut profiles =
        Vec::from_iter(names.filter(|name| limits::name("profile", name).as_ref() == Ok(name)));
    profiles.sort();
    Some(HermesHome {
        profiles,
        has_boards: ["kanban.db", "kanban/boards"].iter().any(|name| root.join(name).exists()),
        has_plugin: root.join("plugins/andon").is_dir(),
        path: root.to_owned(),
    })
}
