//! `serve`, as the child of a Hermes gateway. The two talk in lines of JSON over a socket pair, which
//! is the only way in for the bot's token and its updates. When it closes, Andon stops.

use std::net::{SocketAddr, TcpListener};
use std::os::fd::AsFd;
use std::sync::OnceLock;
use std::time::Duration;

use andon_attention::channels::telegram::Bot;
use andon_attention::coordinator::BOT_IS_SHARED;
use andon_attention::relay;
use andon_core::error::Attempt;
use andon_core::{Error, Result, say};
use andon_hermes::plugin::{Facts, NAME};
use andon_store::Store;
use clap::{Args, FromArgMatches};
use rustix::io::{FdFlags, fcntl_setfd};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::time::timeout;

use super::{Boards, Plugin};
use crate::commands::serve::Serve;
use crate::home::variable;
use crate::service::{Parts, until_reachable};
use crate::session::Session;

const SETTINGS_INCIDENT: &str = "plugin settings";
/// Less than the gateway waits to hear whether an update was taken.
const PATIENCE: Duration = Duration::from_secs(15);

/// It is never written anywhere, nor put in the environment.
static TOKEN: OnceLock<Option<String>> = OnceLock::new();

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    /// Always the first.
    Token(Option<String>),
    /// `config.yaml` has changed.
    Facts(Box<Facts>),
    Offer {
        id: u64,
        update: Value,
    },
}

struct Link(BufReader<UnixStream>);

impl Link {
    fn open() -> std::io::Result<Self> {
        let input = std::io::stdin();
        fcntl_setfd(&input, FdFlags::CLOEXEC)?;
        let socket = std::os::unix::net::UnixStream::from(input.as_fd().try_clone_to_owned()?);
        // Fails on anything but a socket.
        socket.local_addr()?;
        socket.set_nonblocking(true)?;
        Ok(Self(BufReader::new(UnixStream::from_std(socket)?)))
    }

    /// Nothing once the gateway has gone.
    async fn next(&mut self) -> Option<Message> {
        loop {
            let mut line = Vec::new();
            self.0.read_until(b'\n', &mut line).await.ok().filter(|length| *length > 0)?;
            match serde_json::from_slice(&line) {
                Ok(message) => return Some(message),
                // The error could quote the token.
                Err(_) => tracing::warn!("the gateway sent a line that can't be read"),
            }
        }
    }

    /// A gateway that has gone is noticed at the next read.
    async fn send(&mut self, message: Value) {
        let _ = self.0.write_all(format!("{message}\n").as_bytes()).await;
    }

    /// Puts a warning in Hermes' own log.
    async fn warn(&mut self, warning: impl ToString) {
        self.send(json!({"say": warning.to_string()})).await;
    }
}

pub(super) async fn serve(plugin: Plugin) -> Result<()> {
    let open = || Link::open().trying("talk to the gateway");
    let mut link = open()?;
    if !is_wanted(&plugin) {
        link.send(json!({"idle": true})).await;
        return Ok(());
    }
    let served = serve_over(plugin, open()?).await;
    if let Err(error) = &served {
        link.warn(format!("Andon has stopped, and will be started again: {error}")).await;
    }
    served
}

async fn serve_over(plugin: Plugin, mut link: Link) -> Result<()> {
    andon_lanes::guard_memory();
    let Some(Message::Token(token)) = link.next().await else {
        return Err(Error::invalid("the gateway did not introduce itself"));
    };
    let bot = TOKEN.get_or_init(|| token).as_deref().and_then(Bot::id_in);
    Boards::new(&plugin, &plugin.prepare(bot).await?)?.attach().await?;
    let mut session = Session::new(None, false)?;
    session.home = plugin.home.clone();
    let (address, file) = (plugin.settings.listen.map_or_else(free_address, Ok)?, plugin.address_file());
    std::fs::write(&file, format!("http://{address}")).trying(format_args!("write {}", file.display()))?;
    let add = |parts: &mut Parts, store: &Store| parts.add_chore(attend(plugin, link, store.clone()));
    let served = serve_command(address)?.run_with(&session, environment, add).await;
    let _ = std::fs::remove_file(file);
    served
}

/// A `config.yaml` that can't be read says nothing, so it disables nothing.
fn is_wanted(plugin: &Plugin) -> bool {
    let config = &plugin.facts.config;
    plugin.is_coordinator() && (config.enables(NAME) || config.fault.is_some())
}

fn environment(name: &str) -> Option<String> {
    match name {
        "TELEGRAM_BOT_TOKEN" => TOKEN.get().cloned().flatten(),
        BOT_IS_SHARED => Some("1".to_owned()),
        _ => variable(&[name]),
    }
}

/// Nobody is there to choose another port, so if the usual one is taken, any will do.
fn free_address() -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:7700").or_else(|_| TcpListener::bind("127.0.0.1:0"));
    listener.and_then(|listener| listener.local_addr()).trying("find a free port")
}

/// It prints no sign-in link, since agents can read the log.
fn serve_command(address: SocketAddr) -> Result<Serve> {
    let given = Serve::augment_args(clap::Command::new("serve")).try_get_matches_from([
        "serve",
        "--no-link",
        "--listen",
        &address.to_string(),
    ]);
    given.and_then(|given| Serve::from_arg_matches(&given)).trying("start to serve")
}

/// Ends when the gateway has gone, or when new settings need another process.
async fn attend(plugin: Plugin, mut link: Link, store: Store) {
    report(&plugin, &mut link, &store).await;
    while let Some(message) = link.next().await {
        match message {
            Message::Token(_) => {}
            Message::Offer { id, update } => {
                let taken = timeout(PATIENCE, until_reachable(|| relay::take(&store, &update))).await;
                let taken = taken
                    .trying("reach the store in time")
                    .flatten()
                    .inspect_err(|error| tracing::warn!("can't read a reply, so the agent gets it: {error}"));
                link.send(json!({"id": id, "taken": taken.unwrap_or(false)})).await;
            }
            Message::Facts(facts) => {
                let Ok(new) = Plugin::new(*facts) else { continue };
                if new.facts.config.fault.is_none() {
                    if !is_wanted(&new)
                        || (&new.home.path, new.settings.listen)
                            != (&plugin.home.path, plugin.settings.listen)
                    {
                        return;
                    }
                    if let Err(error) = new.hand_over(None) {
                        link.warn(error).await;
                    }
                }
                report(&new, &mut link, &store).await;
            }
        }
    }
}

/// Says what is wrong with the settings: in Hermes' log and, for a fault, to the default owner.
async fn report(plugin: &Plugin, link: &mut Link, store: &Store) {
    let say =
        |fault: &Error| say!(store.settings().language, "plugin-settings-invalid", fault = fault.to_string());
    let trouble = plugin.settings.fault.as_ref().map(say);
    for warning in plugin.settings.conflicts.iter().chain(&trouble) {
        link.warn(warning).await;
    }
    if let Err(error) = store.set_incident(SETTINGS_INCIDENT.to_owned(), trouble).await {
        tracing::warn!("can't record the state of the plugin's settings: {error}");
    }
}
