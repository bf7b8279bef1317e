//! The first page of help, with the commands under headings.

use clap::builder::StyledStr;
use clap::{Command, CommandFactory};

use crate::cli::Cli;

/// The command that starts each heading, in the order of the table in `cli.rs`.
const HEADINGS: &[(&str, &str)] = &[
    ("demo", "Start"),
    ("status", "What needs you"),
    ("create", "Cards"),
    ("pipeline", "Pipelines and planning"),
    ("move", "Moving cards"),
    ("claim", "For workers and reviewers"),
    ("runs", "History and figures"),
    ("attach", "Files"),
    ("pair", "Notifications"),
    ("boards", "Boards, members and upkeep"),
];

pub fn groups(andon: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for command in andon.get_subcommands().filter(|command| !command.is_hide_set()) {
        let heading = HEADINGS.iter().find(|(first, _)| *first == command.get_name());
        groups.extend(heading.map(|(_, heading)| (*heading, Vec::new())));
        groups.last_mut().into_iter().for_each(|(_, commands)| commands.push(command));
    }
    groups
}

/// clap lists all commands under one heading, so each group is laid out as a program of its own.
pub fn first_page() -> Command {
    let (andon, mut lists) = (Cli::command(), StyledStr::new());
    let bold = *andon.get_styles().get_header();
    for (heading, commands) in groups(&andon) {
        let group = Command::new("andon").subcommands(commands.into_iter().cloned());
        let list = group.disable_help_subcommand(true).help_template("{subcommands}").render_help();
        lists.push_str(&format!("{bold}{heading}:{bold:#}\n{}\n", list.ansi()));
    }
    let options = format!("{bold}Options:{bold:#}\n{{options}}{{after-help}}");
    andon.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}{options}", lists.ansi()))
}
