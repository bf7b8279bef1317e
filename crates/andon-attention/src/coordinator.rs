//! The one elected process that acts on deadlines. Every `serve` runs this loop, and all but one
//! of them stand by.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use andon_core::settings::Settings;
use andon_core::{Error, ErrorKind, Result, Time, say};
use andon_store::{Changes, Store, Term};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::channels::check_url;
use crate::channels::telegram::{Bot, Discovery, Options};
use crate::office::{Office, shrug};
use crate::{backups, courier, listener, panels, pruner, watchdog};

/// The longest time between two passes. Each pass renews the lease.
const RENEW_EVERY: Duration = Duration::from_secs(3);
const STANDBY_TRIES_EVERY: Duration = Duration::from_secs(1);

/// The variable that is set when the bot is another program's to poll.
pub const BOT_IS_SHARED: &str = "ANDON_BOT_IS_SHARED";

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
        is_shared: variable(BOT_IS_SHARED).is_some()
            || settings.telegram.shared_bot.as_deref().is_some_and(|id| Bot::id_in(&token) == Some(id)),
        ..Options::default()
    };
    Bot::new(&token, options.proxy_from(variable)).map(Some)
}

/// Reads one of the environment's variables.
pub type Environment = fn(&str) -> Option<String>;

/// Fails if a coordinator could not work with these settings.
pub fn check(settings: &Settings, environment: Environment) -> Result<()> {
    settings.watchdog.url.as_deref().map(check_url).transpose().map_err(|error| error.at("watchdog.url"))?;
    bot(settings, None, environment).map(drop)
}

/// The settings from which a bot is made.
fn way_to_telegram(settings: &Settings) -> impl PartialEq + use<> {
    let telegram = settings.telegram.clone();
    (telegram.api_url, telegram.fallback_ips, telegram.discover_ips, telegram.shared_bot)
}

/// More work that only the leader does. It is dropped when the term ends.
pub type Chore = fn(Store, Term) -> Pin<Box<dyn Future<Output = ()> + Send>>;

pub struct Coordinator {
    store: Store,
    name: String,
    environment: Environment,
    term: Option<Term>,
    settings: watch::Receiver<Arc<Settings>>,
}

impl Coordinator {
    /// Stands for election once, and makes a first pass if it wins, so that a server is healthy
    /// by the time it listens.
    pub async fn start(store: Store, name: String, environment: Environment) -> Result<Self> {
        let settings = store.settings_changes();
        let mut coordinator = Self { store, name, environment, term: None, settings };
        coordinator.stand().await?;
        Ok(coordinator)
    }

    pub async fn run(mut self, chore: Chore, stop: CancellationToken) -> Result<()> {
        stop.run_until_cancelled(self.work(chore)).await;
        if let Some(term) = self.term {
            // If this fails, the lease lapses instead.
            let _ = self.store.resign(term).await;
        }
        Ok(())
    }

    async fn work(&mut self, chore: Chore) {
        loop {
            if let Some(term) = self.term {
                match self.lead(term, chore).await {
                    Err(error) if error.kind == ErrorKind::Conflict => {
                        tracing::warn!("this process is no longer the coordinator, and stands by");
                        self.term = None;
                    }
                    led => shrug("lead", led).await,
                }
            } else {
                sleep(STANDBY_TRIES_EVERY).await;
                shrug("stand for coordinator", self.stand().await).await;
            }
        }
    }

    async fn stand(&mut self) -> Result<()> {
        self.settings.mark_unchanged();
        self.term = self.store.elect(&self.name).await?;
        let Some(term) = self.term else { return Ok(()) };
        tracing::info!("this process is the coordinator");
        let bot = bot(&self.store.settings(), None, self.environment)?;
        for person in self.store.set_bot(term, bot.map(|_| String::new())).await? {
            tracing::warn!("{}", say!(self.store.settings().language, "setup-unreachable", person = person));
        }
        self.store.pass(term).await.map(drop)
    }

    /// Runs the chores until the term is lost, which is a conflict, or until they need another bot.
    async fn lead(&mut self, term: Term, chore: Chore) -> Result<()> {
        let settings = self.store.settings();
        let bot = bot(&settings, self.store.telegram_path().await?.as_deref(), self.environment)?;
        let (office, passed) = (Office::new(self.store.clone(), term, bot), Notify::new());
        let chores = async {
            tokio::join!(
                backups::run(&office),
                courier::run(&office),
                listener::run(&office),
                panels::run(&office),
                chore(office.store.clone(), term),
                pruner::run(&office),
                watchdog::run(&office, &passed)
            );
        };
        tokio::select! { led = self.keep_passing(&office, &passed, &settings) => led, () = chores => Ok(()) }
    }

    async fn keep_passing(&mut self, office: &Office, passed: &Notify, began_with: &Settings) -> Result<()> {
        let mut changes = self.store.changes().for_a_chore();
        while way_to_telegram(&self.store.settings()) == way_to_telegram(began_with) {
            let passing = office.passing.lock().await;
            let pass = self.pass(office.term).await;
            drop(passing);
            let rested = match pass {
                Err(error) if error.kind == ErrorKind::Conflict => return Err(error),
                Err(error) => Err(error),
                Ok(at) => {
                    passed.notify_waiters();
                    self.rest(at, &mut changes).await
                }
            };
            shrug("make a pass", rested).await;
        }
        Ok(())
    }

    async fn pass(&mut self, term: Term) -> Result<Time> {
        if self.has_new_settings() {
            self.settings.mark_unchanged();
            self.store.review(term).await.inspect_err(|_| self.settings.mark_changed())?;
        }
        self.store.pass(term).await
    }

    fn has_new_settings(&self) -> bool {
        self.settings.has_changed().unwrap_or_default()
    }

    /// Sleeps until the next deadline, looking again after each commit in case it has set an earlier one.
    async fn rest(&self, last_pass: Time, changes: &mut Changes) -> Result<()> {
        let renew_at = Instant::now() + RENEW_EVERY;
        loop {
            let until_due =
                self.store.until_next_deadline(last_pass).await?.map_or(RENEW_EVERY, Duration::from);
            let wake_at = renew_at.min(Instant::now() + until_due.min(RENEW_EVERY));
            if wake_at <= Instant::now() || self.has_new_settings() {
                return Ok(());
            }
            changes.wait_until(wake_at).await;
        }
    }
}
