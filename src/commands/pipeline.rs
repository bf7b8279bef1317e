//! Running, checking and following a pipeline.

use std::path::PathBuf;

use andon_core::card::{Card, Status, card_id};
use andon_core::request::*;
use andon_core::{Error, Result, limits, pipeline};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::home::read_text;
use crate::render;
use crate::session::Session;

/// Run, check and follow a file of stages
#[derive(Args)]
#[command(after_help = "Example: andon pipeline run post.toml --set topic=\"Human gates\"")]
pub struct Pipeline {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// File all of a pipeline's cards, or none
    #[command(after_help = "Example: andon pipeline run post.toml --set topic=\"Human gates\"")]
    Run {
        /// The pipeline, in TOML
        file: PathBuf,
        #[command(flatten)]
        values: Values,
        /// Repeating the command with this key gives the same cards
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
    /// Only validate a file: against the board too, if there is one
    #[command(after_help = "Example: andon pipeline check post.toml")]
    Check {
        /// The pipeline, in TOML
        file: PathBuf,
        #[command(flatten)]
        values: Values,
    },
    /// Draw how far a run has got
    #[command(after_help = "Example: andon pipeline show post-3fa9c2")]
    Show {
        /// The name that `pipeline run` printed, or any of its cards
        run: String,
    },
}

#[derive(Args)]
pub(super) struct Values {
    /// What stands for {KEY} in the file. It can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
}

fn pair(typed: &str) -> Result<(String, String)> {
    let pair = typed.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned()));
    pair.ok_or_else(|| Error::invalid("there is no \"=\" in it").hint("Write it like topic=gates."))
}

pub(super) fn load(
    session: &Session,
    file: &std::path::Path,
    values: Values,
    must_fill: bool,
) -> Result<RunPipeline> {
    let read = pipeline::read(&read_text(file)?, values.set.into_iter().collect(), must_fill);
    Ok(RunPipeline { board: session.board(), ..read.map_err(|error| error.at(file.display()))? })
}

impl Pipeline {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self.action {
            Action::Run { file, values, idempotency_key } => {
                let request = RunPipeline { idempotency_key, ..load(session, &file, values, true)? };
                filed(session, session.call(request).await.map_err(|error| error.at(file.display()))?).await
            }
            Action::Check { file, values } => {
                let request = RunPipeline { dry_run: true, ..load(session, &file, values, false)? };
                let stages = request.stages.len();
                match session.client().await {
                    Ok(client) => drop(client.call(request).await.map_err(|error| error.at(file.display()))?),
                    Err(error) => {
                        render::note(&format!("Its agents were not checked, because {}.", error.message))
                    }
                }
                session.show(&json!({"ok": true, "stages": stages}), || {
                    format!("{} is valid, with {stages} stages.", file.display())
                })
            }
            Action::Show { run } => {
                let stages = stages(session, run).await?;
                session.show(&Vec::from_iter(stages.iter().map(|stage| &stage.card)), || {
                    render::pipeline::draw(&stages)
                })
            }
        }
    }
}

pub(super) async fn filed(session: &Session, run: PipelineRun) -> Result<()> {
    if session.json {
        render::print_json(&run)
    } else {
        render::print(&render::pipeline::draw(&stages(session, run.run).await?))
    }
}

async fn stages(session: &Session, run: String) -> Result<Vec<CardDetail>> {
    let graph = match card_id(&run) {
        Ok(id) => session.call(ShowCard { id }).await?.card.graph.ok_or_else(|| {
            Error::not_found(format!("{run} is not part of a pipeline"))
                .hint(format!("Use: andon show {run}"))
        })?,
        Err(_) => run.clone(),
    };
    let status = Some(Status::list(Status::ALL));
    let list = ListCards {
        graph: Some(graph),
        status,
        done_days: Some(0),
        limit: Some(limits::PAGE),
        ..ListCards::default()
    };
    let mut stages = Vec::new();
    for Card { id, .. } in session.call(list).await?.cards {
        stages.push(session.call(ShowCard { id }).await?);
    }
    stages.sort_by_key(|stage| stage.events.first().map(|event| event.id));
    match stages.is_empty() {
        true => Err(Error::not_found(format!("no pipeline run goes by \"{run}\""))
            .hint("Give the id of one of its cards.")),
        false => Ok(stages),
    }
}
