//! Running agents without a server.

use std::sync::Arc;

use andon_core::condition::{Condition, ConditionKind};
use andon_core::request::{Explain, ListCards};
use andon_core::settings::Settings;
use andon_core::{Error, Result};
use andon_lanes::Lane;
use clap::Args;
use serde_json::json;
use tokio::sync::watch;

use crate::render;
use crate::service::logging::Logging;
use crate::service::settings::SettingsFile;
use crate::service::{process_name, shutdown_on_signal};
use crate::session::Session;

/// Run the agents in andon.toml, without the API or the coordinator
#[derive(Args)]
#[command(after_help = "Example: andon lane --agent scout")]
pub struct RunLane {
    /// Run only this agent. It can be repeated
    #[arg(long, value_name = "NAME")]
    agent: Vec<String>,
    #[command(flatten)]
    logging: Logging,
}

impl RunLane {
    pub async fn run(self, session: &Session) -> Result<()> {
        self.logging.start();
        let (shutdown, mut file) = (shutdown_on_signal()?, SettingsFile::new(session.home.clone())?);
        let settings = file.load()?;
        let lane = own_lane(session, &settings, &self.agent).await?;
        lane.announce().await?;
        render::print(&format!("The lane runs {}", lane.agents().join(", ")))?;
        let (apply, changes) = watch::channel(Arc::new(settings));
        let follow = async {
            loop {
                match file.next().await {
                    Ok(settings) => drop(apply.send_replace(Arc::new(settings))),
                    Err(error) => tracing::warn!("the old settings stay: {error}"),
                }
            }
        };
        tokio::select! { ran = lane.run(changes, shutdown) => ran, never = follow => never }
    }
}

/// Run the cards that are ready now, wait for their workers, and exit
#[derive(Args)]
#[command(after_help = "Example: andon dispatch --max 2")]
pub struct Dispatch {
    /// Only list the cards that would start
    #[arg(long)]
    dry_run: bool,
    /// Start at most this many
    #[arg(long, value_name = "N")]
    max: Option<usize>,
    /// Override kanban.failure_limit for these runs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    failure_limit: Option<i64>,
}

impl Dispatch {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut settings = session.home.settings()?;
        if let Some(limit) = self.failure_limit {
            session.refuse_remote("dispatch --failure-limit")?;
            settings.kanban.failure_limit = limit;
            session.connect(|| Ok(settings.clone())).await?;
        }
        let most = self.max.unwrap_or(usize::MAX).min(settings.kanban.max_in_progress as usize);
        let lane = own_lane(session, &settings, &[]).await?;
        let (verb, started) = if self.dry_run {
            ("Would start", next_in_line(session, &lane, most).await?)
        } else {
            lane.announce().await?;
            let _spinner = render::spinner("Waiting for the workers");
            ("Ran", lane.run_once(most, shutdown_on_signal()?).await?)
        };
        session.show(&json!({"spawned": started, "dry_run": self.dry_run}), || match started.is_empty() {
            true => "No card can start now; `andon status` says why.".to_owned(),
            false => format!("{verb} {}.", started.join(", ")),
        })
    }
}

async fn next_in_line(session: &Session, lane: &Lane, most: usize) -> Result<Vec<String>> {
    let ready = session
        .call(ListCards { status: Some("ready".into()), board: lane.board.clone(), ..Default::default() })
        .await?;
    let (agents, mut next) = (lane.agents(), Vec::new());
    for card in ready
        .cards
        .into_iter()
        .filter(|card| card.assignee.as_ref().is_some_and(|name| agents.contains(name)))
    {
        let only_lacks_a_claim = |condition: &Condition| {
            matches!(
                condition.kind,
                ConditionKind::Queued | ConditionKind::NoLane | ConditionKind::NoCoordinator
            )
        };
        if next.len() < most
            && session.call(Explain { id: card.id.clone() }).await?.conditions.iter().all(only_lacks_a_claim)
        {
            next.push(card.id);
        }
    }
    Ok(next)
}

async fn own_lane(session: &Session, settings: &Settings, only: &[String]) -> Result<Lane> {
    let mut lane = Lane::new(
        session.client().await?.clone(),
        process_name(),
        session.home.path.clone(),
        settings,
        only,
    )?;
    lane.board.clone_from(&session.named_board);
    if lane.agents().is_empty() {
        return Err(Error::invalid(format!(
            "{} has no agent that a lane can run",
            session.home.settings_file().display()
        ))
        .hint("Add one, as in:\n[agents.scout]\ncommand = [\"./scout.sh\"]"));
    }
    Ok(lane)
}
