//! Wires the parts of a server together.

use std::path::PathBuf;

use andon_attention::coordinator::{self, Coordinator};
use andon_client::Client;
use andon_core::authority::Credential;
use andon_core::error::Attempt;
use andon_core::request::Invite;
use andon_core::settings::Settings;
use andon_core::{Result, say};
use andon_lanes::Lane;
use andon_store::Store;
use clap::Args;
use serde_json::json;

use super::open::SignInLink;
use crate::home::{Home, variable};
use crate::render;
use crate::service::listen::Listen;
use crate::service::logging::{Logging, prints_to_the_journal};
use crate::service::settings::SettingsFile;
use crate::service::{Parts, host_name, process_name, shutdown_on_signal, until_reachable};
use crate::session::Session;

/// Run the page, the HTTP API, the coordinator and a lane for the agents in andon.toml
#[derive(Args, Clone)]
#[command(after_help = "Example: andon serve --listen 127.0.0.1:8080")]
pub struct Serve {
    #[command(flatten)]
    listen: Listen,
    /// Override kanban.max_in_progress
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    max: Option<i64>,
    /// Override kanban.failure_limit
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    failure_limit: Option<i64>,
    /// Write the process id to this file
    #[arg(long, value_name = "FILE")]
    pidfile: Option<PathBuf>,
    /// Taken for `hermes kanban daemon`'s sake. A commit wakes the lane sooner than any interval
    #[arg(long = "interval", hide = true)]
    _interval: Option<f64>,
    /// Taken for the same reason. Any number of servers may run
    #[arg(long = "force", hide = true)]
    _force: bool,
    /// Print no sign-in link, as when the output goes to a log that others can read
    #[arg(long)]
    no_link: bool,
    #[command(flatten)]
    logging: Logging,
}

impl Serve {
    pub async fn run(self, session: &Session) -> Result<()> {
        self.run_with(session, environment, |_, _| {}).await
    }

    /// Serves with the bot that `environment` names, and with the parts that `add_more` adds.
    pub async fn run_with(
        self,
        session: &Session,
        environment: coordinator::Environment,
        add_more: impl FnOnce(&mut Parts, &Store),
    ) -> Result<()> {
        self.logging.start();
        let (home, shutdown) = (&session.home, shutdown_on_signal()?);
        let (mut file, stop) = (SettingsFile::new(home.clone())?, shutdown.stop.clone());
        let (listener, tls, url) = self.listen.bind().await?;
        let store = self.open_store(home, &mut file).await?;
        let lane = built_in_lane(home, &store).await?;
        let coordinator = Coordinator::start(store.clone(), process_name(), environment).await?;
        let options = andon_server::Options {
            hosts: self.listen.allow_host.clone(),
            settings_file: home.settings_file(),
            tls,
        };
        publish_page(&store, &url).await?;
        let link = self.sign_in_link(session, &store).await?;
        self.say_where(session, &url, link)?;

        let mut parts = Parts::new(stop.clone());
        parts.add(andon_server::serve(listener, store.clone(), options, stop.clone()));
        parts.add(coordinator.run(andon_hermes::watch, stop.clone()));
        // The rest goes on serving until the lane has drained.
        parts.add(lane.run(store.settings_changes(), shutdown));
        add_more(&mut parts, &store);
        parts.add_chore(self.follow_settings(file, store, settings_incident(home)));
        parts.finish().await
    }

    /// A home that exists but has no store may be a disk that did not mount, so only a new home gets one.
    async fn open_store(&self, home: &Home, file: &mut SettingsFile) -> Result<Store> {
        if !home.path.exists() {
            home.init().await?;
            tracing::info!("made a new board; its settings are in {}", home.settings_file().display());
        }
        let store = Store::open(home.location(), self.complete(file.load()?)?).await?;
        store.enrol().await?;
        store.set_incident(settings_incident(home), None).await?;
        Ok(store)
    }

    /// Puts the flags over the file's settings, and checks what only a server uses.
    fn complete(&self, mut settings: Settings) -> Result<Settings> {
        settings.kanban.max_in_progress = self.max.unwrap_or(settings.kanban.max_in_progress);
        settings.kanban.failure_limit = self.failure_limit.unwrap_or(settings.kanban.failure_limit);
        self.listen.complete(&mut settings)?;
        coordinator::check(&settings, environment)?;
        Ok(settings)
    }

    async fn follow_settings(self, mut file: SettingsFile, store: Store, incident: String) {
        loop {
            let settings = file.next().await;
            let applied = async {
                let settings = self.complete(settings?)?;
                until_reachable(|| store.apply_settings(settings.clone())).await
            };
            let trouble = applied.await.err().map(|error| {
                say!(
                    store.settings().language,
                    "incident-settings",
                    host = host_name(),
                    fault = error.to_string()
                )
            });
            match &trouble {
                Some(trouble) => tracing::warn!("{trouble}"),
                None => tracing::info!("the new settings apply"),
            }
            if let Err(error) =
                until_reachable(|| store.set_incident(incident.clone(), trouble.clone())).await
            {
                tracing::warn!("can't record the state of the settings: {error}");
            }
        }
    }

    /// Whoever opens it first is the default owner. So none is made for a shell that acts as someone
    /// else, as an agent's does, or for the journal, which the user's workers can read.
    async fn sign_in_link(&self, session: &Session, store: &Store) -> Result<Option<SignInLink>> {
        if self.no_link || !matches!(session.credential(), Credential::Local(None)) || prints_to_the_journal()
        {
            return Ok(None);
        }
        SignInLink::new(store.call(&Credential::Local(None), Invite::default()).await?).map(Some)
    }

    fn say_where(&self, session: &Session, url: &str, link: Option<SignInLink>) -> Result<()> {
        if let Some(file) = &self.pidfile {
            std::fs::write(file, format!("{}\n", std::process::id()))
                .trying(format_args!("write {}", file.display()))?;
        }
        render::print(&if session.json {
            json!({"url": url, "sign_in": link.map(|link| link.url)}).to_string()
        } else {
            let sign_in = link.map(|link| format!("\n{}", link.sentence())).unwrap_or_default();
            format!("Andon is listening on {url}{sign_in}")
        })
    }
}

/// Records where the page is, for `andon open`.
async fn publish_page(store: &Store, url: &str) -> Result<()> {
    let public = store.settings().server.public_url.as_ref().map(ToString::to_string);
    let anywhere = ["0.0.0.0", "[::]"].into_iter().find(|any| url.contains(&format!("//{any}:")));
    let own = anywhere.map_or(url.to_owned(), |any| url.replace(any, &host_name()));
    store.publish_page(public.unwrap_or(own)).await
}

fn environment(name: &str) -> Option<String> {
    variable(&[name])
}

/// Each server has settings of its own.
fn settings_incident(home: &Home) -> String {
    format!("settings {}:{}", host_name(), home.path.display())
}

async fn built_in_lane(home: &Home, store: &Store) -> Result<Lane> {
    let client = Client::local(store.clone(), Credential::Local(None));
    let lane = Lane::built_in(client, process_name(), home.path.clone(), &store.settings())?;
    if lane.agents().is_empty() {
        tracing::info!("this server runs no agent itself; see {}", home.settings_file().display());
    } else {
        lane.announce().await?;
    }
    Ok(lane)
}
