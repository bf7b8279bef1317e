//! The one elected process that acts on deadlines. Every `serve` runs this loop, and all but one
//! of them stand by.

use std::time::Duration;

use andon_core::settings::Settings;
use andon_core::{Error, ErrorKind, Result, Time, say};
use andon_store::{Changes, Store, Term};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::channels::check_url;
use crate::channels::telegram::{Bot, Discovery, Options};
use crate::office::{Office, shrug};
use crate::{courier, listener, panels, watchdog};

/// The longest time between two passes. Each pass renews the lease.
const RENEW_EVERY: Duration = Duration::from_secs(3);
const STANDBY_TRIES_EVERY: Duration = Duration::from_secs(1);

/// The bot that `TELEGRAM_BOT_TOKEN` names, if it is set. `variable` reads the environment.
pub fn bot(
    settings: &Settings,
    last_path: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Bot>> {
    let Some(token) = variable("TELEGRAM_BOT_TOKEN") else { return Ok(None) };
    let mut fallback_ips = settings.telegram.fallback_ips.clone();
    for address in variable("TELEGRAM_FALLBACK_IPS").iter().flat_map(|list| list.split(',')) {
        let bad = |_| {
            Error::invalid("TELEGRAM_FALLBACK_IPS is not a list of IPv4 addresses")
                .hint("Separate them with commas.")
        };
        fallback_ips.push(address.trim().parse().map_err(bad)?);
    }
    let options = Options {
        api_url: settings.telegram.api_url.clone(),
        discovery: (settings.telegram.discover_ips && fallback_ips.is_empty()).then(Discovery::default),
        last_path: last_path.and_then(|path| path.parse().ok()),
        fallback_ips,
        ..Options::default()
    };
    Bot::new(&token, options.proxy_from(variable)).map(Some)
}

pub struct Coordinator {
    store: Store,
    name: String,
    bot: Option<Bot>,
    term: Option<Term>,
}

impl Coordinator {
    /// Stands for election once, and makes a first pass if it wins, so that a server is healthy
    /// by the time it listens.
    pub async fn start(store: Store, name: String, bot: Option<Bot>) -> Result<Self> {
        store
            .settings()
            .watchdog
            .url
            .as_deref()
            .map(check_url)
            .transpose()
            .map_err(|error| error.at("watchdog.url"))?;
        let mut coordinator = Self { store, name, bot, term: None };
        coordinator.stand().await?;
        Ok(coordinator)
    }

    pub async fn run(mut self, stop: CancellationToken) -> Result<()> {
        stop.run_until_cancelled(self.work()).await;
        if let Some(term) = self.term {
            // If this fails, the lease lapses instead.
            let _ = self.store.resign(term).await;
        }
        Ok(())
    }

    async fn work(&mut self) {
        loop {
            if let Some(term) = self.term {
                self.lead(term).await;
                tracing::warn!("this process is no longer the coordinator, and stands by");
                self.term = None;
            }
            sleep(STANDBY_TRIES_EVERY).await;
            shrug("stand for coordinator", self.stand().await).await;
        }
    }

    async fn stand(&mut self) -> Result<()> {
        self.term = self.store.elect(&self.name).await?;
        let Some(term) = self.term else { return Ok(()) };
        tracing::info!("this process is the coordinator");
        for person in self.store.set_bot(term, self.bot.as_ref().map(|_| String::new())).await? {
            tracing::warn!("{}", say!(self.store.settings().language, "setup-unreachable", person = person));
        }
        self.store.pass(term).await.map(drop)
    }

    /// Runs the chores until the term is lost, which stops them all.
    async fn lead(&self, term: Term) {
        let (office, passed) = (Office::new(self.store.clone(), term, self.bot.clone()), Notify::new());
        let chores = async {
            tokio::join!(
                courier::run(&office),
                listener::run(&office),
                panels::run(&office),
                watchdog::run(&office, &passed)
            );
        };
        tokio::select! { () = self.keep_passing(&office, &passed) => {}, () = chores => {} }
    }

    async fn keep_passing(&self, office: &Office, passed: &Notify) {
        let mut changes = self.store.changes();
        loop {
            let passing = office.passing.lock().await;
            let pass = self.store.pass(office.term).await;
            drop(passing);
            let rested = match pass {
                Err(error) if error.kind == ErrorKind::Conflict => return,
                Err(error) => Err(error),
                Ok(at) => {
                    passed.notify_waiters();
                    self.rest(at, &mut changes).await
                }
            };
            shrug("make a pass", rested).await;
        }
    }

    /// Sleeps until the next deadline, looking again after each commit in case it has set an earlier one.
    async fn rest(&self, last_pass: Time, changes: &mut Changes) -> Result<()> {
        let renew_at = Instant::now() + RENEW_EVERY;
        loop {
            let until_due =
                self.store.until_next_deadline(last_pass).await?.map_or(RENEW_EVERY, Duration::from);
            let wake_at = renew_at.min(Instant::now() + until_due.min(RENEW_EVERY));
            if wake_at <= Instant::now() {
                return Ok(());
            }
            changes.wait_until(wake_at).await;
        }
    }
}
