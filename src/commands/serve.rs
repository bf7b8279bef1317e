//! Making a board, and the commands that keep running.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use andon_attention::coordinator::{self, Coordinator};
use andon_client::Client;
use andon_core::authority::Credential;
use andon_core::condition::{Condition, ConditionKind};
use andon_core::error::Attempt;
use andon_core::request::{Explain, ListCards};
use andon_core::settings::Settings;
use andon_core::{Error, Result};
use andon_lanes::Lane;
use andon_store::Store;
use clap::Args;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::home::variable;
use crate::render;
use crate::session::Session;

/// Make the store and the settings, and put the people and agents that they name on the roster
#[derive(Args)]
#[command(after_help = "It is safe to repeat.\n\nExample: andon init")]
pub struct Init {}

impl Init {
    pub async fn run(self, session: &Session) -> Result<()> {
        refuse_remote(session, "init")?;
        let store = session.home.init().await?;
        let (owner, settings) = (&*store.settings().waits.default_owner, session.home.settings_file());
        let next = match store.settings().agents.is_empty() {
            true => format!("name an agent in {}, and run `andon serve`", settings.display()),
            false => "run `andon serve`, and `andon create \"Title\" --to AGENT`".to_owned(),
        };
        session.show(&json!({"home": session.home.path, "settings": settings, "owner": owner}), || {
            format!("The board is ready in {}, and you are {owner}.\nNext: {next}.", session.home.location())
        })
    }
}

/// Run the HTTP API, the coordinator and a lane for the agents in andon.toml
#[derive(Args)]
#[command(after_help = "Example: andon serve --listen 127.0.0.1:8080")]
pub struct Serve {
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    listen: String,
    /// Another name that a server on loopback answers to, as behind a proxy
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Override kanban.max_in_progress
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    max: Option<i64>,
    /// Override kanban.failure_limit
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    failure_limit: Option<i64>,
    /// Write the process id to this file
    #[arg(long, value_name = "FILE")]
    pidfile: Option<PathBuf>,
    /// Log more
    #[arg(long, short)]
    verbose: bool,
}

impl Serve {
    pub async fn run(self, session: &Session) -> Result<()> {
        start_logging(self.verbose);
        let stop = stop_on_signal()?;
        let listener =
            TcpListener::bind(&self.listen).await.trying(format_args!("listen on {}", self.listen));
        let listener = listener.map_err(|error| error.hint("Choose another address with --listen."))?;
        let store = self.open_store(session).await?;
        let lane = built_in_lane(session, &store).await?;
        let bot = coordinator::bot(store.settings(), store.telegram_path().await?.as_deref(), |name| {
            variable(&[name])
        })?;
        let coordinator = Coordinator::start(store.clone(), process_name(), bot).await?;
        if let Some(file) = &self.pidfile {
            std::fs::write(file, format!("{}\n", std::process::id()))
                .trying(format_args!("write {}", file.display()))?;
        }
        let url = format!("http://{}", listener.local_addr().trying("listen")?);
        render::print(&if session.json {
            json!({"url": url}).to_string()
        } else {
            format!("Andon is listening on {url}")
        })?;

        // If one part fails, the others wind down too.
        let until_it_ends = async |part: tokio::task::JoinHandle<Result<()>>| {
            let _stop_the_rest = stop.drop_guard_ref();
            part.await.trying("keep serving")?
        };
        let lane = run_if_any(lane, stop.clone());
        let server = give_up_after_stop(
            andon_server::serve(listener, store, self.allow_host, stop.clone()),
            stop.clone(),
        );
        let (served, ran, coordinated) = tokio::join!(
            until_it_ends(tokio::spawn(server)),
            until_it_ends(tokio::spawn(lane)),
            until_it_ends(tokio::spawn(coordinator.run(stop.clone()))),
        );
        served.and(ran).and(coordinated)
    }

    /// A home that exists but has no store may be a disk that did not mount, so only a new home gets one.
    async fn open_store(&self, session: &Session) -> Result<Store> {
        let home = &session.home;
        if !home.path.exists() {
            home.init().await?;
            tracing::info!("made a new board; its settings are in {}", home.settings_file().display());
        }
        let mut settings = home.settings()?;
        settings.kanban.max_in_progress = self.max.unwrap_or(settings.kanban.max_in_progress);
        settings.kanban.failure_limit = self.failure_limit.unwrap_or(settings.kanban.failure_limit);
        let store = Store::open(home.location(), settings).await?;
        store.enrol().await?;
        Ok(store)
    }
}

async fn built_in_lane(session: &Session, store: &Store) -> Result<Option<Lane>> {
    let client = Client::local(store.clone(), Credential::Local(None));
    let lane = Lane::new(client, process_name(), session.home.path.clone(), store.settings(), &[])?;
    if lane.agents().is_empty() || !store.settings().kanban.dispatch_in_gateway {
        tracing::info!("this server runs no agent itself; see {}", session.home.settings_file().display());
        return Ok(None);
    }
    lane.announce().await?;
    Ok(Some(lane))
}

async fn run_if_any(lane: Option<Lane>, stop: CancellationToken) -> Result<()> {
    if let Some(lane) = lane {
        lane.run(stop.clone()).await?;
    }
    stop.cancelled().await;
    Ok(())
}

/// A client that never finishes its request must not keep the server from exiting.
async fn give_up_after_stop(server: impl Future<Output = Result<()>>, stop: CancellationToken) -> Result<()> {
    let patience = async {
        stop.cancelled().await;
        tokio::time::sleep(Duration::from_secs(5)).await;
    };
    tokio::select! { served = server => served, () = patience => Ok(()) }
}

/// Run the agents in andon.toml, without the API or the coordinator
#[derive(Args)]
#[command(after_help = "Example: andon lane --agent scout")]
pub struct RunLane {
    /// Run only this agent. It can be repeated
    #[arg(long, value_name = "NAME")]
    agent: Vec<String>,
}

impl RunLane {
    pub async fn run(self, session: &Session) -> Result<()> {
        start_logging(false);
        let stop = stop_on_signal()?;
        let lane = own_lane(session, &session.home.settings()?, &self.agent).await?;
        lane.announce().await?;
        render::print(&format!("The lane runs {}", lane.agents().join(", ")))?;
        lane.run(stop).await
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
}

impl Dispatch {
    pub async fn run(self, session: &Session) -> Result<()> {
        let settings = session.home.settings()?;
        let most = self.max.unwrap_or(usize::MAX).min(settings.kanban.max_in_progress as usize);
        let lane = own_lane(session, &settings, &[]).await?;
        let (verb, started) = if self.dry_run {
            ("Would start", next_in_line(session, &lane, most).await?)
        } else {
            lane.announce().await?;
            ("Ran", lane.run_once(most, stop_on_signal()?).await?)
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

fn refuse_remote(session: &Session, verb: &str) -> Result<()> {
    match session.server_url() {
        Some(_) => Err(Error::invalid(format!(
            "`{verb}` works on this machine's store, and ANDON_URL names a server"
        ))
        .hint("Unset ANDON_URL.")),
        None => Ok(()),
    }
}

/// A label for people. Nothing ever judges a process by it.
fn process_name() -> String {
    format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id())
}

fn start_logging(verbose: bool) {
    let own = if verbose { Level::DEBUG } else { Level::INFO };
    let filter = Targets::new().with_default(Level::WARN).with_target("andon", own);
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let log = if std::io::stderr().is_terminal() { log.without_time().boxed() } else { log.boxed() };
    tracing_subscriber::registry().with(log.with_filter(filter)).init();
}

fn stop_on_signal() -> Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signal, stop) = (signal(kind).trying("catch signals")?, stop.clone());
        tokio::spawn(async move { signal.recv().await.map(|()| stop.cancel()) });
    }
    Ok(stop)
}
