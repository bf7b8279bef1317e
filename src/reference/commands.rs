//! The reference of the command line.

use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory};

use super::{code, prose, table};
use crate::cli::Cli;
use crate::help;

fn built() -> Command {
    let mut andon = Cli::command().disable_help_subcommand(true);
    andon.build();
    andon
}

/// The command, and those below it.
fn family(command: &Command) -> Vec<&Command> {
    let below = command.get_subcommands().filter(|command| !command.is_hide_set()).flat_map(family);
    [command].into_iter().chain(below).collect()
}

fn name(command: &Command) -> &str {
    command.get_bin_name().unwrap()
}

/// The remarks after a command's options, and its examples.
fn after_help(command: &Command) -> (String, Vec<String>) {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (remarks, examples) =
        text.split_once("Example:").or(text.split_once("Examples:")).unwrap_or((&text, ""));
    let mut lines: Vec<String> = Vec::new();
    for line in examples.lines().map(str::trim).filter(|line| !line.is_empty()) {
        // An open quote goes on in the next line.
        match lines.last_mut().filter(|last| shlex::split(last).is_none()) {
            Some(last) => last.extend(["\n", line]),
            None => lines.push(line.to_owned()),
        }
    }
    (remarks.trim().to_owned(), lines)
}

pub fn page() -> String {
    let andon = built();
    let groups = help::groups(&andon);
    let mut page =
        "# Command reference\n\n[The command line](../commands.md) has what they all share.\n".to_owned();
    let link = |command: &&Command| format!("[{0}](#andon-{0})", command.get_name());
    let contents = groups.iter().map(|(heading, commands)| {
        [heading.to_string(), Vec::from_iter(commands.iter().map(link)).join(", ")]
    });
    page += &table(["Group", "Commands"], contents);
    page += &table(
        ["For every command", "Meaning"],
        andon.get_arguments().filter(|it| it.is_global_set()).map(row),
    );
    for (heading, commands) in groups {
        page += &format!("\n## {heading}\n");
        page.extend(commands.into_iter().flat_map(family).map(section));
    }
    page
}

fn section(command: &Command) -> String {
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
    let (remarks, examples) = after_help(command);
    let aliases = Vec::from_iter(command.get_all_aliases().map(code)).join(", ");
    let aliases = if aliases.is_empty() { aliases } else { format!("Also: {aliases}.") };
    let paragraphs = about.split("\n\n").map(sentence).chain([prose(&remarks), aliases]);
    let is_own = |it: &&Arg| !it.is_global_set() && !it.is_hide_set() && it.get_id() != "help";
    format!(
        "\n### `{}`\n\n{}\n{}\n```sh\n{}\n```\n",
        name(command),
        Vec::from_iter(paragraphs.filter(|text| !text.is_empty())).join("\n\n"),
        table(["Argument", "Meaning"], command.get_arguments().filter(is_own).map(row)),
        examples.join("\n"),
    )
}

fn sentence(words: &str) -> String {
    format!("{}.", prose(words).trim_end_matches('.'))
}

fn row(argument: &Arg) -> [String; 2] {
    let mut meaning = prose(&argument.get_help().map(ToString::to_string).unwrap_or_default());
    if argument.get_action().takes_values() {
        let choices =
            Vec::from_iter(argument.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        if !choices.is_empty() {
            meaning += &format!(" ({})", choices.join(", "));
        }
        meaning.extend(
            argument.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())),
        );
    }
    let aliases = argument.get_visible_aliases().into_iter().flatten().map(|alias| format!("--{alias}"));
    let spellings = [argument.to_string()].into_iter().chain(aliases).map(|spelling| code(&spelling));
    [Vec::from_iter(spellings).join(", "), meaning]
}

#[test]
fn every_command_explains_its_arguments_and_has_an_example_that_parses() {
    let (andon, mut faults) = (built(), Vec::new());
    let listed = help::groups(&andon).into_iter().flat_map(|(_, commands)| commands).flat_map(family);
    assert_eq!(listed.count(), family(&andon).len() - 1, "a command is under no heading");
    for command in family(&andon).into_iter().skip(1) {
        let unexplained = command.get_arguments().filter(|it| it.get_help().is_none() && !it.is_hide_set());
        faults.extend(unexplained.map(|argument| format!("{} does not explain {argument}", name(command))));
        let examples = after_help(command).1;
        if !examples.iter().any(|example| example.contains(name(command))) {
            faults.push(format!("{} has no example", name(command)));
        }
        for example in examples {
            let words =
                shlex::split(&example).expect(&example).into_iter().skip_while(|word| word != "andon");
            let parsed =
                Cli::command().try_get_matches_from(words.take_while(|word| word != ">" && word != "|"));
            // An example may name a file that is not here.
            let fault = parsed.err().filter(|error| {
                error.kind() != ErrorKind::ValueValidation || !error.to_string().contains("can't read")
            });
            faults.extend(fault.map(|error| format!("{example}: {error}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
