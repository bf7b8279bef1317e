//! The command line: parse, send, render. It also wires the parts of `serve` together.

mod args;
mod cli;
mod commands;
mod help;
mod home;
mod machine;
#[cfg(test)]
mod reference;
mod render;
mod service;
mod session;

use std::process::ExitCode;

use andon_core::Result;
use andon_core::error::Attempt;
use andon_lanes::keeper;
use tokio::runtime::Builder;

use crate::cli::Cli;
use crate::session::Session;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let [_, verb, rest @ ..] = &arguments[..]
        && verb == keeper::VERB
    {
        return keeper::keep(rest);
    }
    // Laying that page out takes time, which no other command should pay.
    if arguments.iter().skip(1).all(|word| ["-h", "--help", "help"].iter().any(|help| word == help)) {
        help::first_page().get_matches_from(&arguments);
    }
    run(Cli::read(&arguments)).unwrap_or_else(|error| {
        render::complain(&error);
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    let mut runtime =
        if cli.command.is_service() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let runtime = runtime.enable_all().build().trying("start")?;
    let session = Session::new(cli.options.board, cli.options.json)?;
    runtime.block_on(cli.command.run(&session))?;
    Ok(session.exit_code())
}
