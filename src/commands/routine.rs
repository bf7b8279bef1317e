//! Routines.

use std::path::PathBuf;

use andon_core::request::*;
use andon_core::review::ReviewRule;
use andon_core::{Error, Result, text};
use clap::{Args, Subcommand};

use super::pipeline::{Values, load};
use crate::render::{self, or_dash};
use crate::session::Session;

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
    #[command(alias = "ls", after_help = "Example: andon routine list")]
    List,
    /// Add a routine, or replace the one of that name
    #[command(
        after_help = "Example: andon routine add digest --cron \"0 9 * * MON\" --title \"Write the digest\" --to pen"
    )]
    Add(Box<NewRoutine>),
    /// List a routine's latest due times, each as run or skipped
    #[command(after_help = "Example: andon routine show digest")]
    Show {
        /// The routine
        name: String,
    },
    /// Remove a routine. Its cards stay
    #[command(alias = "rm", after_help = "Example: andon routine remove digest")]
    Remove {
        /// The routine
        name: String,
    },
}

#[derive(Args)]
struct NewRoutine {
    /// What to call it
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
