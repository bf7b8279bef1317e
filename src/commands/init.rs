//! Making a board.

use andon_core::settings::Settings;
use andon_core::{Result, text};
use clap::Args;
use serde_json::json;

use crate::home::variable;
use crate::machine::Machine;
use crate::session::Session;

/// Make your board, with an agent for each agent program on this machine
///
/// It looks for Claude Code, Codex and Hermes, writes andon.toml if there is none, and puts the
/// people and agents that the file names on the roster. It is safe to repeat.
#[derive(Args)]
#[command(after_help = "Example: andon init")]
pub struct Init {}

impl Init {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.refuse_remote("init")?;
        let home = &session.home;
        let (settings, machine) = (home.init().await?.settings(), Machine::survey(&home.path));
        let (owner, file) = (&*settings.waits.default_owner, home.settings_file());
        let facts = json!({"home": home.path, "settings": file, "owner": owner, "found": machine});
        session.show(&facts, || {
            let ready = format!("The board is ready in {}, and you are {owner}.", home.location());
            let parts = [
                format!("{ready}\nIts settings are in {}.", file.display()),
                findings(&machine, &settings).join("\n"),
                format!("Next:\n{}", next_steps(&machine, &settings).join("\n")),
            ];
            Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
        })
    }
}

fn findings(machine: &Machine, settings: &Settings) -> Vec<String> {
    let mut lines = Vec::new();
    for found in &machine.programs {
        let user = settings.agents.iter().find(|(_, agent)| agent.runtime() == found.runtime);
        let role = match user {
            Some((name, _)) => format!("it is the agent {}", name.0),
            None => format!("to use it, add an agent with runtime = \"{}\"", found.runtime),
        };
        lines.push(format!("Found {}: {role}.", found.path.display()));
    }
    if let Some(hermes) = &machine.hermes {
        let profiles = match hermes.profiles.is_empty() {
            true => String::new(),
            false => format!(" (profiles: {})", hermes.profiles.join(", ")),
        };
        lines.push(format!("Found a Hermes home in {}{profiles}.", hermes.path.display()));
    }
    if lines.is_empty() && settings.agents.is_empty() {
        lines.push("Claude Code, Codex and Hermes are not on PATH. Any script can be an agent too.".into());
    }
    lines
}

fn next_steps(machine: &Machine, settings: &Settings) -> Vec<String> {
    let mut steps = Vec::new();
    let mut step = |why: &str, command: String| steps.push(format!("  # {why}\n  {command}"));
    let first = settings.agents.iter().find(|(_, agent)| andon_lanes::can_run(agent));
    if let Some(hermes) = &machine.hermes {
        let root = text::shell_word(&hermes.path.to_string_lossy());
        if !hermes.has_plugin && settings.agents.values().any(|agent| agent.runtime() == "hermes") {
            step("Give Hermes the board's tools", format!("andon hermes install {root}"));
        }
        if hermes.has_boards {
            step("If you like, watch over Hermes' own boards", format!("andon hermes attach {root}"));
        }
    }
    let serve = match first {
        Some(_) => "Run the agents and the page, and leave it running",
        None => "Name an agent in the settings, and then leave this running",
    };
    step(serve, "andon serve".into());
    let pair = match variable(&["TELEGRAM_BOT_TOKEN"]) {
        Some(_) => "Connect your phone",
        None => "To be asked on Telegram, start serve with a bot's TELEGRAM_BOT_TOKEN, and then",
    };
    step(pair, "andon pair".into());
    let agent = first.map_or("AGENT", |(name, _)| name);
    step(
        "Hand over some work",
        format!("andon create \"Ask me for a topic, and write a haiku on it\" --to {agent}"),
    );
    steps
}
