//! The door to a server.

use std::time::Duration;

use andon_core::error::{Attempt, with_sources};
use andon_core::request::{Effect, Reply, Request, Route};
use andon_core::{Error, Result};
use reqwest::{StatusCode, Url};

use crate::wire;

const PATIENCE: Duration = Duration::from_secs(60);

/// The start of every HTTP client in Andon.
pub fn web_client() -> reqwest::ClientBuilder {
    // Fails only if it has been done before.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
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
    pub fn new(url: &str) -> Result<Self> {
        let socket = url.trim().strip_prefix("unix:");
        let base = if socket.is_some() { "http://localhost" } else { url.trim().trim_end_matches('/') };
        let parsed = Url::parse(base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Error::invalid("ANDON_URL is not the address of a server")
                    .hint("Write it like http://127.0.0.1:7700.")
            })?;
        let mut builder = web_client();
        if parsed.scheme() == "http" {
            // Loading the system's certificates takes longer than a whole command, and a proxy
            // must not be shown a token in the clear.
            builder = builder.tls_certs_only([]).no_proxy();
        }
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
        reply.map_err(|_| {
            Error::unavailable(format!("{} answered {status}, but not as Andon does", self.name))
                .hint("Check that ANDON_URL names an Andon server of this version.")
        })?
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let hint = match error.is_connect() {
            true => "Check ANDON_URL, and that `andon serve` is running there.",
            false => "The request may have arrived, so look at the card before you repeat it.",
        };
        Error::unavailable(format!("can't reach {}: {}", self.name, with_sources(&error.without_url())))
            .hint(hint)
    }
}
