//! Pipelines, swarms and routines.

use std::path::PathBuf;

use andon_core::card::{Card, Kind, Status, card_id};
use andon_core::request::*;
use andon_core::review::ReviewRule;
use andon_core::{Error, Result, limits, pipeline, text};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::home::read_text;
use crate::render::{self, or_dash};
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
    Run {
        file: PathBuf,
        #[command(flatten)]
        values: Values,
        /// Repeating the command with this key gives the same cards
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
    /// Only validate a file: against the board too, if there is one
    Check {
        file: PathBuf,
        #[command(flatten)]
        values: Values,
    },
    /// Draw how far a run has got
    Show {
        /// The name that `pipeline run` printed, or any of its cards
        run: String,
    },
}

#[derive(Args)]
struct Values {
    /// What stands for {KEY} in the file. It can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
}

fn pair(typed: &str) -> Result<(String, String)> {
    let pair = typed.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned()));
    pair.ok_or_else(|| Error::invalid("there is no \"=\" in it").hint("Write it like topic=gates."))
}

fn load(session: &Session, file: &std::path::Path, values: Values, must_fill: bool) -> Result<RunPipeline> {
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

async fn filed(session: &Session, run: PipelineRun) -> Result<()> {
    if session.json {
        render::print_json(&run)
    } else {
        render::print(&render::pipeline::draw(&stages(session, run.run).await?))
    }
}

async fn stages(session: &Session, run: String) -> Result<Vec<CardDetail>> {
    let graph = match card_id(&run) {
        Ok(id) => session.call(ShowCard { id }).await?.card.graph.unwrap_or_default(),
        Err(_) => run.clone(),
    };
    let status = Some(Vec::from_iter(Status::ALL.iter().map(|status| status.as_str())).join(","));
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

/// File workers in parallel, a verifier behind them, and a synthesizer behind that
#[derive(Args)]
#[command(
    after_help = "Example: andon swarm \"Size the market\" --worker scout:Europe --worker scout:Asia --verifier sub --synthesizer pen"
)]
pub struct Swarm {
    /// What they are all working toward
    goal: String,
    /// One worker's card. It can be repeated
    #[arg(long, required = true, value_name = "AGENT:TITLE[:SKILL,SKILL]")]
    worker: Vec<String>,
    /// The agent that checks the workers' results
    #[arg(long, value_name = "AGENT")]
    verifier: String,
    /// The agent that puts them together
    #[arg(long, value_name = "AGENT")]
    synthesizer: String,
    /// The customer or namespace that it is for
    #[arg(long)]
    tenant: Option<String>,
    /// Higher goes first
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    priority: i64,
    /// Repeating the command with this key gives the same cards
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Swarm {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut stages = Vec::new();
        for (index, worker) in self.worker.iter().enumerate() {
            let parts = Vec::from_iter(worker.splitn(3, ':').map(str::trim));
            let [agent, title, skills @ ..] = &parts[..] else {
                return Err(Error::invalid(format!("the worker \"{worker}\" has no title"))
                    .hint("Write it like scout:Europe."));
            };
            let mut stage = self.stage(
                &format!("worker-{}", index + 1),
                agent,
                title,
                "Do your part, and hand on what you found.",
                &[],
            );
            stage.card.skills = skills.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect();
            stages.push(stage);
        }
        let (workers, goal) = (
            Vec::from_iter(stages.iter().map(|stage| stage.id.clone())),
            text::clip(&text::one_line(&self.goal), 150),
        );
        let check = "Check each result handed to you against the goal. Finish only if they hold; otherwise block with what is missing.";
        let mut verifier =
            self.stage("verifier", &self.verifier, &format!("Verify: {goal}"), check, &workers);
        verifier.card.kind = Some(Kind::Verify);
        let (join, all) = (
            "Put the verified results together into one answer.",
            [workers, vec![verifier.id.clone()]].concat(),
        );
        stages.extend([
            verifier,
            self.stage("synthesizer", &self.synthesizer, &format!("Synthesize: {goal}"), join, &all),
        ]);
        let swarm = RunPipeline {
            name: "swarm".into(),
            board: session.board(),
            stages,
            idempotency_key: self.idempotency_key,
            dry_run: false,
        };
        filed(session, session.call(swarm).await?).await
    }

    fn stage(&self, id: &str, agent: &str, title: &str, task: &str, after: &[String]) -> Stage {
        let card = CreateCard {
            title: title.to_owned(),
            body: Some(format!("Goal: {}\n\n{task}", self.goal)),
            assignee: Some(agent.to_owned()),
            tenant: self.tenant.clone(),
            priority: self.priority,
            ..CreateCard::default()
        };
        Stage { id: id.to_owned(), after: after.to_vec(), card, ..Stage::default() }
    }
}

/// File a card or a pipeline on a schedule
#[derive(Args)]
#[command(
    after_help = "Example: andon routine add digest --cron \"0 9 * * MON\" --title \"Write the weekly digest\" --to pen"
)]
pub struct Routine {
    #[command(subcommand)]
    action: Option<RoutineAction>,
}

#[derive(Subcommand)]
enum RoutineAction {
    /// List the routines
    #[command(alias = "ls")]
    List,
    /// Add a routine, or replace the one of that name
    Add(Box<NewRoutine>),
    /// List a routine's latest due times, each as run or skipped
    Show { name: String },
    /// Remove a routine. Its cards stay
    #[command(alias = "rm")]
    Remove { name: String },
}

#[derive(Args)]
struct NewRoutine {
    name: String,
    /// Minute, hour, day, month and weekday, as in "0 9 * * MON-FRI"
    #[arg(long, value_name = "SCHEDULE")]
    cron: String,
    /// Its time zone, such as Europe/Lisbon [default: yours]
    #[arg(long, visible_alias = "tz", value_name = "ZONE")]
    time_zone: Option<String>,
    /// The title of the one card that it files
    #[arg(long, required_unless_present = "pipeline")]
    title: Option<String>,
    /// That card's body
    #[arg(long, requires = "title", allow_hyphen_values = true)]
    body: Option<String>,
    /// That card's agent
    #[arg(long, requires = "title", value_name = "NAME")]
    to: Option<String>,
    /// The review that the card needs: required or other-provider
    #[arg(long, requires = "title", value_name = "RULE")]
    review: Option<ReviewRule>,
    /// The pipeline that it files, as the file reads now
    #[arg(long, conflicts_with = "title", value_name = "FILE")]
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    values: Values,
}

impl Routine {
    pub async fn run(self, session: &Session) -> Result<()> {
        let list = match self.action.unwrap_or(RoutineAction::List) {
            RoutineAction::List => session.call(ListRoutines {}).await?,
            RoutineAction::Add(new) => session.call(new.request(session)?).await?,
            RoutineAction::Show { name } => return show_routine(session, &text::fold(&name)).await,
            RoutineAction::Remove { name } => {
                let reply = session.call(RemoveRoutine { name: name.clone() }).await?;
                return session.show(&reply, || format!("The routine {name} is removed."));
            }
        };
        let row = |routine: &andon_core::routine::Routine| {
            let (zone, next) =
                (or_dash(routine.time_zone.as_ref()), or_dash(routine.next_at.map(render::local)));
            [
                routine.name.clone(),
                routine.cron.clone(),
                zone,
                next,
                routine.pipeline.stages.len().to_string(),
                routine.skips.to_string(),
            ]
        };
        session.show(&list.routines, || {
            render::table(
                ["ROUTINE", "CRON", "ZONE", "NEXT", "CARDS", "SKIPS"],
                list.routines.iter().map(row),
                "No routines.",
            )
        })
    }
}

impl NewRoutine {
    fn request(self, session: &Session) -> Result<AddRoutine> {
        let pipeline = match &self.pipeline {
            Some(file) => load(session, file, self.values, true)?,
            None => {
                let card = CreateCard {
                    title: self.title.unwrap_or_default(),
                    body: self.body,
                    assignee: self.to,
                    review: self.review,
                    ..Default::default()
                };
                let stages = vec![Stage { id: "card".into(), card, ..Stage::default() }];
                RunPipeline {
                    name: self.name.clone(),
                    board: session.board(),
                    stages,
                    ..RunPipeline::default()
                }
            }
        };
        Ok(AddRoutine { name: self.name, cron: self.cron, time_zone: self.time_zone, pipeline })
    }
}

async fn show_routine(session: &Session, name: &str) -> Result<()> {
    let RoutineList { routines, mut occurrences } = session.call(ListRoutines {}).await?;
    if routines.iter().all(|routine| routine.name != name) {
        return Err(Error::unknown("routine", name, routines.iter().map(|routine| &routine.name)));
    }
    occurrences.retain(|occurrence| occurrence.routine == name);
    let rows = occurrences.iter().map(|due| {
        [render::local(due.due_at), if due.ran { "run" } else { "skipped" }.into(), due.detail.clone()]
    });
    session
        .show(&occurrences, || render::table(["DUE", "OUTCOME", "DETAIL"], rows, "It has not come due yet."))
}
