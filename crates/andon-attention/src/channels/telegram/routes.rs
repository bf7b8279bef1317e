//! The paths to Telegram, and the order in which to try them.
//!
//! A path that works moves to the front and one that fails to the back, so that a call which runs
//! out of time leaves the untried ones for the next. Within a call, another path is tried only if
//! the last could not connect: after that the request may have arrived.

use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use andon_core::{Error, Result, text};
use reqwest::{Certificate, Client, Proxy, RequestBuilder, Response, Url};
use tokio::time::Instant;

use super::{Discovery, Options};
use crate::channels::Failure;
use crate::channels::http::{self, ATTEMPT, CONNECT};

const DISCOVERY_PATIENCE: Duration = Duration::from_secs(3);
const DISCOVERY_PAUSE: Duration = Duration::from_secs(60);
/// With less time left than this, a slow connection could not be told from a lost answer.
const SHORTEST_ATTEMPT: Duration = CONNECT.saturating_add(Duration::from_secs(1));

/// Written as "host", "proxy" or the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// The host name, as the system resolves it.
    Host,
    /// This address, with the host name kept for TLS.
    Address(Ipv4Addr),
    Proxy,
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Address(address) => address.fmt(f),
            Self::Proxy => f.write_str("proxy"),
        }
    }
}

impl FromStr for Path {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        match written {
            "host" => Ok(Self::Host),
            "proxy" => Ok(Self::Proxy),
            _ => written.parse().map(Self::Address).map_err(|_| {
                Error::invalid(format!("\"{}\" is not a path to Telegram", text::clip(written, 80)))
                    .hint("Write host, proxy or an IPv4 address.")
            }),
        }
    }
}

pub(super) struct Routes {
    url: Url,
    proxy: Option<Proxy>,
    roots: Vec<Certificate>,
    host_address: Option<Ipv4Addr>,
    configured: Vec<Path>,
    discovery: Option<Discovery>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// In the order of trying. A client is built on first use.
    paths: Vec<(Path, Option<Client>)>,
    last_good: Option<Path>,
    discovered_at: Option<Instant>,
}

impl State {
    fn take(&mut self, path: Path) -> (Path, Option<Client>) {
        let place = self.paths.iter().position(|(known, _)| *known == path);
        place.map_or((path, None), |place| self.paths.remove(place))
    }

    fn put_first(&mut self, path: Path) {
        let entry = self.take(path);
        self.paths.insert(0, entry);
    }

    fn put_last(&mut self, path: Path) {
        let entry = self.take(path);
        self.paths.push(entry);
    }
}

impl Routes {
    pub fn new(options: Options) -> Result<Self> {
        let url = options.url()?;
        let proxy =
            options.proxy.filter(|_| !http::is_loopback(&url)).as_deref().map(read_proxy).transpose()?;
        let roots = options.extra_roots.as_deref().map(read_roots).transpose()?.unwrap_or_default();
        let by_name = proxy.is_none() && http::literal_address(&url).is_none();
        let mut configured = vec![if proxy.is_some() { Path::Proxy } else { Path::Host }];
        configured.extend(options.fallback_ips.into_iter().filter(|_| by_name).map(Path::Address));
        // Only TLS makes it safe to send the token to an address that nobody configured.
        let verified = by_name && url.scheme() == "https";
        let discovery = options.discovery.filter(|it| verified && url.host_str() == Some(&it.host));
        let usable = |path: &Path| {
            configured.contains(path) || (discovery.is_some() && matches!(path, Path::Address(_)))
        };

        let mut state = State { last_good: options.last_path.filter(usable), ..State::default() };
        configured.iter().for_each(|path| state.put_last(*path));
        if let Some(path) = state.last_good {
            state.put_first(path);
        }
        let (host_address, state) = (options.host_address, Mutex::new(state));
        Ok(Self { url, proxy, roots, host_address, configured, discovery, state })
    }

    pub fn last_good(&self) -> Option<Path> {
        self.state().last_good
    }

    /// Records whether Telegram answered on a path.
    pub fn judge(&self, path: Path, answered: bool) {
        let mut state = self.state();
        if answered {
            state.last_good = Some(path);
            state.put_first(path);
        } else {
            state.put_last(path);
        }
    }

    /// Posts to the API's URL plus `tail` on the first path that connects. `poll` is how long the
    /// server may hold the request, and comes on top of the deadline.
    pub async fn post(
        &self,
        tail: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
        deadline: Instant,
        poll: Duration,
    ) -> Result<(Path, Response), Failure> {
        let url = format!("{}{tail}", self.url.as_str().trim_end_matches('/'));
        let left = || deadline.saturating_duration_since(Instant::now());
        let (mut tried, mut causes) = (Vec::new(), Vec::new());
        loop {
            let Some(path) = self.untried(&tried).filter(|_| left() >= SHORTEST_ATTEMPT) else {
                if !tried.is_empty() && self.discover(left()).await {
                    continue;
                }
                return Err(Failure::unsent(self.unreachable(&causes)));
            };
            tried.push(path);
            let sent = match self.client(path) {
                Ok(client) => fill(client.post(&url)).timeout(left().min(ATTEMPT) + poll).send().await,
                Err(error) => Err(error),
            };
            let error = match sent {
                Ok(response) => return Ok((path, response)),
                Err(error) => error,
            };
            self.judge(path, false);
            let unsent = error.is_connect() || error.is_builder();
            causes.push(format!("{path}: {}", http::cause(error)));
            if !unsent {
                return Err(Failure::unsure(self.unreachable(&causes)));
            }
        }
    }

    fn unreachable(&self, causes: &[String]) -> String {
        let causes = if causes.is_empty() { "out of time".to_owned() } else { causes.join("; ") };
        format!("no answer from {} ({})", http::origin(&self.url), text::clip(&causes, 600))
    }

    fn untried(&self, tried: &[Path]) -> Option<Path> {
        self.state().paths.iter().map(|(path, _)| *path).find(|path| !tried.contains(path))
    }

    /// Replaces the discovered addresses, at most once a minute. Says whether it found any.
    async fn discover(&self, left: Duration) -> bool {
        let Some(discovery) = &self.discovery else { return false };
        {
            let mut state = self.state();
            if left.is_zero() || state.discovered_at.is_some_and(|at| at.elapsed() < DISCOVERY_PAUSE) {
                return false;
            }
            state.discovered_at = Some(Instant::now());
        }
        let found = discovery.addresses(left.min(DISCOVERY_PATIENCE)).await;
        if found.is_empty() {
            return false;
        }
        let mut state = self.state();
        state.paths.retain(|(path, _)| self.configured.contains(path));
        found.into_iter().rev().for_each(|address| state.put_first(Path::Address(address)));
        true
    }

    fn client(&self, path: Path) -> reqwest::Result<Client> {
        let mut state = self.state();
        match state.paths.iter_mut().find(|(known, _)| *known == path) {
            Some((_, Some(client))) => Ok(client.clone()),
            Some((_, unbuilt)) => Ok(unbuilt.insert(self.build(path)?).clone()),
            None => self.build(path),
        }
    }

    fn build(&self, path: Path) -> reqwest::Result<Client> {
        let mut builder = http::client_for(&self.url).no_proxy().tls_certs_merge(self.roots.clone());
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        let address = if let Path::Address(address) = path { Some(address) } else { self.host_address };
        if let (Some(host), Some(address)) = (self.url.host_str(), address) {
            // Port 0 stands for the URL's port.
            builder = builder.resolve(host, (address, 0).into());
        }
        builder.build()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_proxy(written: &str) -> Result<Proxy> {
    let written = if written.contains("://") { written.to_owned() } else { format!("http://{written}") };
    // reqwest passes over a proxy of any other scheme, and would connect directly.
    let url = Url::parse(&written)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h"));
    url.and_then(|url| Proxy::all(url).ok()).ok_or_else(|| {
        Error::invalid("the proxy for Telegram is not an http, https, socks5 or socks5h URL")
            .hint("Set TELEGRAM_PROXY like socks5h://127.0.0.1:1080.")
    })
}

fn read_roots(pem: &[u8]) -> Result<Vec<Certificate>> {
    Certificate::from_pem_bundle(pem).ok().filter(|roots| !roots.is_empty()).ok_or_else(|| {
        Error::invalid("the extra root for Telegram holds no certificate").hint("Give it in PEM form.")
    })
}
