//! Hermes Kanban's command line. Each verb is Andon's own, and most run as a process; where Hermes prints
//! JSON, this reads Andon's and prints it in Hermes' shape.

mod dispatch;
mod plans;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use andon_core::board::DEFAULT_BOARD;
use andon_core::card::Card;
use andon_core::error::Attempt;
use andon_core::request::{BoardSummary, GetStats, ListEvents, PipelineRun, Promote, ShowCard, StuckCard};
use andon_core::{Error, Result};
use andon_server::shapes;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::list::List;
use crate::args::{self, CardAndText};
use crate::cli::Cli;
use crate::render;
use crate::session::Session;

/// Run a verb of `hermes kanban`, with Hermes' JSON shapes
#[derive(Args)]
#[command(after_help = "Example: andon kanban list --assignee pen --json")]
pub struct Kanban {
    /// The verb and its arguments, as for Hermes
    #[arg(value_name = "VERB", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

impl Kanban {
    pub async fn run(self, outer: &Session) -> Result<()> {
        let parsed = self.parse()?;
        let Some((verb, arguments)) = parsed.subcommand() else { return Ok(()) };
        let board = parsed.get_one::<String>("board").or(outer.named_board.as_ref());
        let session = Session::new(board.cloned(), outer.json || parsed.get_flag("json"))?;
        let mut native = self.native(&session, verb, arguments, &parsed)?;
        let action = arguments.subcommand_name();
        match (verb, action) {
            ("list", _) => {
                let list = List::from_arg_matches(arguments).trying("read the filters")?;
                list.with_done().run_as(&session, |card| shapes::task(&card)).await
            }
            ("promote", _) if session.json => promote(&session, outer, arguments).await,
            ("boards", None | Some("list")) | (_, None) if session.json && HAS_A_SHAPE.contains(&verb) => {
                let after =
                    if verb == "dispatch" { session.call(ListEvents::default()).await?.next } else { 0 };
                let output =
                    native.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output().trying("run andon")?;
                outer.fail(u8::from(!output.status.success()));
                if output.stdout.is_empty() {
                    Ok(())
                } else {
                    reshape(&session, verb, &output.stdout, after).await
                }
            }
            _ => Err(native.exec()).trying("run andon"),
        }
    }

    fn parse(&self) -> Result<ArgMatches> {
        let words = ["andon kanban"].into_iter().chain(self.words.iter().map(String::as_str));
        Cli::command().try_get_matches_from(words).map_err(|error| {
            let is_author =
                |word: &String| matches!(word.split('=').next(), Some("--author" | "--created-by"));
            match self.words.iter().find(|word| is_author(word)) {
                Some(flag) => {
                    Error::invalid(format!("{flag} is not taken, since nobody signs with another's name"))
                        .hint("Leave it out. To act as an agent, set ANDON_AGENT or ANDON_TOKEN.")
                }
                None => error.exit(),
            }
        })
    }

    fn native(
        &self,
        session: &Session,
        verb: &str,
        arguments: &ArgMatches,
        parsed: &ArgMatches,
    ) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe().trying("find this program")?);
        command.envs(session.named_board.iter().map(|board| ("ANDON_BOARD", board)));
        command.args((session.json && !parsed.get_flag("json")).then_some("--json")).args(&self.words);
        // Hermes plans on the spot.
        if matches!(verb, "specify" | "decompose") && !arguments.get_flag("wait") {
            command.arg("--wait");
        }
        Ok(command)
    }
}

const HAS_A_SHAPE: &[&str] = &[
    "create",
    "show",
    "runs",
    "attachments",
    "stats",
    "assignees",
    "boards",
    "swarm",
    "specify",
    "decompose",
    "dispatch",
    "diagnostics",
    "notify-list",
];

/// `after` is the last event before a `dispatch`.
async fn reshape(session: &Session, verb: &str, json: &[u8], after: i64) -> Result<()> {
    let shaped = match verb {
        "create" => shapes::task(&read(json)?),
        "show" => shapes::detail(&read(json)?),
        "runs" => each(json, shapes::run)?,
        "attachments" => each(json, shapes::attachment)?,
        "notify-list" => each(json, shapes::subscription)?,
        "stats" => shapes::stats(&read(json)?, args::now()),
        "assignees" => each(
            json,
            |agent: &Value| json!({"name": agent["name"], "on_disk": true, "counts": agent["counts"]}),
        )?,
        "boards" => boards(session, read(json)?).await?,
        "swarm" => swarm(read(json)?),
        "dispatch" => dispatch::shape(session, read(json)?, after).await?,
        "diagnostics" => diagnostics(session, read(json)?).await?,
        _ => return plans::print(session, verb, json).await,
    };
    render::print_json(&shaped)
}

fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).trying("read Andon's own output")
}

fn each<T: DeserializeOwned>(json: &[u8], shape: impl Fn(&T) -> Value) -> Result<Value> {
    Ok(read::<Vec<T>>(json)?.iter().map(shape).collect())
}

async fn card(session: &Session, id: &str) -> Result<Card> {
    Ok(session.call(ShowCard { id: id.to_owned() }).await?.card)
}

async fn boards(session: &Session, boards: Vec<BoardSummary>) -> Result<Value> {
    let (current, mut shaped) = (session.board().unwrap_or(DEFAULT_BOARD.into()), Vec::new());
    for BoardSummary { board, .. } in boards {
        let stats = session.call(GetStats { board: Some(board.slug.clone()) }).await?;
        shaped.push(shapes::board(&board, &stats, board.slug == current));
    }
    Ok(shaped.into())
}

/// Andon's swarm has no root card: its cards share a `graph` instead.
fn swarm(PipelineRun { cards, .. }: PipelineRun) -> Value {
    let workers = Vec::from_iter((1..).map_while(|number| cards.get(&format!("worker-{number}"))));
    json!({
        "root_id": null, "worker_ids": workers, "verifier_id": cards.get("verifier"),
        "synthesizer_id": cards.get("synthesizer"),
    })
}

async fn diagnostics(session: &Session, stuck: Vec<StuckCard>) -> Result<Value> {
    let mut shaped = Vec::new();
    for causes in stuck.chunk_by(|a, b| a.card.id == b.card.id) {
        let card = card(session, &causes[0].card.id).await?;
        let found = causes.iter().map(|cause| shapes::diagnostic(&cause.condition, args::now()));
        shaped.push(json!({
            "task_id": card.id, "title": card.title, "status": card.status, "assignee": card.assignee,
            "diagnostics": Value::from_iter(found),
        }));
    }
    Ok(shaped.into())
}

/// Hermes prints a refusal as JSON too, which Andon's own `promote` does not.
async fn promote(session: &Session, outer: &Session, arguments: &ArgMatches) -> Result<()> {
    let more = Vec::from_iter(arguments.get_many::<String>("ids").into_iter().flatten().cloned());
    let (ids, reason) =
        CardAndText::from_arg_matches(arguments).trying("read the cards")?.split_many(more)?;
    let (force, dry_run, mut results) =
        (arguments.get_flag("force"), arguments.get_flag("dry_run"), Vec::new());
    for id in ids {
        let error =
            session.call(Promote { id: id.clone(), reason: reason.clone(), force, dry_run }).await.err();
        error.iter().for_each(|_| outer.fail(1));
        results.push(json!({
            "task_id": id, "promoted": error.is_none(), "dry_run": dry_run, "forced": force, "reason": reason,
            "error": error.map(|error| error.to_string()),
        }));
    }
    match &results[..] {
        [one] => render::print_json(one),
        many => render::print_json(&many),
    }
}
