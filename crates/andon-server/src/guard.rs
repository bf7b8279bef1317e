//! Keeps other sites' pages from reaching the server through the user's browser.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use andon_client::wire;
use andon_core::{Error, Result};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;

#[derive(Clone)]
pub(crate) struct Guard {
    on_loopback: bool,
    hosts: Arc<[String]>,
}

impl Guard {
    pub fn new(address: SocketAddr, hosts: Vec<String>) -> Self {
        Self { on_loopback: address.ip().is_loopback(), hosts: hosts.into() }
    }

    fn admit(&self, headers: &HeaderMap) -> Result<()> {
        let text = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or("localhost");
        // A site can point its own name at 127.0.0.1, and would then count as the same origin.
        if self.on_loopback && !host.parse().is_ok_and(|host: Authority| self.is_ours(host.host())) {
            return Err(Error::forbidden(format!("this server does not answer to the name {host:?}"))
                .hint("Use its loopback address or, behind a proxy, start it with --allow-host NAME."));
        }
        match text(header::ORIGIN) {
            Some(origin)
                if origin.split_once("://").is_none_or(|(_, from)| !from.eq_ignore_ascii_case(host)) =>
            {
                Err(Error::forbidden(format!("requests from pages of {origin:?} are refused")))
            }
            _ => Ok(()),
        }
    }

    fn is_ours(&self, name: &str) -> bool {
        name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
            || name.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|host| host.eq_ignore_ascii_case(name))
    }
}

pub(crate) async fn check(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let mut response = match guard.admit(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => wire::refuse(refusal),
    };
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
