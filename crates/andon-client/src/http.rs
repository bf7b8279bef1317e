//! The door to a server.

use std::path::PathBuf;
use std::time::Duration;

use andon_core::error::{Attempt, with_sources};
use andon_core::request::{Effect, Reply, Request, Route};
use andon_core::settings::is_loopback;
use andon_core::{Error, ErrorKind, Result};
use andon_store::trust::{self, Check};
use reqwest::{StatusCode, Url};

use crate::wire;

const PATIENCE: Duration = Duration::from_secs(60);

/// The start of every HTTP client in Andon.
pub fn web_client() -> reqwest::ClientBuilder {
    // Fails only if it has been done before.
    let _ = (*trust::provider()).clone().install_default();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
}

/// On what terms a token goes to a server.
#[derive(Default)]
pub struct Transport {
    /// The issuers to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether plain HTTP may leave this machine.
    pub allow_http: bool,
}

impl Transport {
    fn client_for(&self, url: &Url) -> Result<reqwest::ClientBuilder> {
        // The server closes a connection that has been idle for a little longer.
        let (builder, host) = (web_client().pool_idle_timeout(PATIENCE), url.host_str().unwrap_or_default());
        match (url.scheme(), &self.ca_file) {
            // Loading the system's certificates takes longer than a whole command, and a proxy
            // must not be shown a token in the clear.
            ("http", _) if self.allow_http || is_loopback(host) || matches!(host, "0.0.0.0" | "[::]") => {
                Ok(builder.tls_certs_only([]).no_proxy())
            }
            ("http", _) => {
                Err(Error::invalid(format!("ANDON_URL would send the token to {host} in the clear"))
                    .hint("Use https://. On a network that you trust, set ANDON_ALLOW_HTTP=1."))
            }
            (_, Some(file)) => Ok(builder.tls_backend_preconfigured(
                trust::client(Some(file), Check::IssuerAndName)?.with_no_client_auth(),
            )),
            (_, None) => Ok(builder),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Server {
    http: reqwest::Client,
    base: String,
    /// The address as messages show it.
    name: String,
    is_lane: bool,
}

impl Server {
    pub fn new(url: &str, transport: &Transport) -> Result<Self> {
        let socket = url.trim().strip_prefix("unix:");
        let base = if socket.is_some() { "http://localhost" } else { url.trim().trim_end_matches('/') };
        let parsed = Url::parse(base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Error::invalid("ANDON_URL is not the address of a server")
                    .hint("Write it like http://127.0.0.1:7700.")
            })?;
        let mut builder = transport.client_for(&parsed)?;
        if let Some(path) = socket {
            builder = builder.unix_socket(path.to_owned());
        }
        let name = socket
            .map_or_else(|| parsed.origin().ascii_serialization(), |path| format!("the lane at {path}"));
        Ok(Self {
            http: builder.build().trying("set up HTTP")?,
            base: base.to_owned(),
            name,
            is_lane: socket.is_some(),
        })
    }

    pub async fn send(&self, token: Option<&str>, request: &Request) -> Result<Reply> {
        let (route, (path, body)) = (request.route(), wire::encode(request)?);
        let url = format!("{}{path}", self.base);
        let mut call = match route.effect() {
            Effect::Read => self.http.get(url),
            Effect::Write | Effect::Create => {
                self.http.post(url).header("content-type", "application/json").body(body)
            }
        };
        if let Some(token) = token {
            call = call.bearer_auth(token);
        }
        // A lane runs the card's check before it answers, and has its own limit for that.
        if !(self.is_lane && route == Route::Finish) {
            call = call.timeout(PATIENCE + request.wait());
        }
        let response = call.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        let bytes = response.bytes().await.map_err(|error| self.unreachable(error))?;
        let reply = match status {
            StatusCode::NO_CONTENT => route.read_reply(b"null").map(Ok),
            _ if status.is_success() => route.read_reply(&bytes).map(Ok),
            _ => serde_json::from_slice(&bytes).map(|refusal: wire::Refusal| Err(refusal.into())),
        };
        reply.map_err(|_| self.foreign(status))?
    }

    fn foreign(&self, status: StatusCode) -> Error {
        let error = Error::unavailable(format!("{} answered {status}, but not as Andon does", self.name));
        match status {
            // Trying again would never end.
            StatusCode::PAYLOAD_TOO_LARGE => {
                error.with_kind(ErrorKind::TooLarge).hint("Raise its proxy's limit on a request's size.")
            }
            _ => error.hint("Check that ANDON_URL names an Andon server of this version."),
        }
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let (is_connect, cause) = (error.is_connect(), with_sources(&error.without_url()));
        let hint = match is_connect {
            true if cause.contains("certificate") => {
                "The certificate must name this host. For a private CA, set ANDON_CA_FILE to its certificate."
            }
            true => "Check ANDON_URL, and that `andon serve` is running there.",
            false => "The request may have arrived, so look at the card before you repeat it.",
        };
        Error::unavailable(format!("can't reach {}: {cause}", self.name)).hint(hint)
    }
}
