//! Knows the server's own addresses, and keeps other sites' pages from reaching it through the
//! user's browser.

use std::sync::Arc;

use andon_client::wire;
use andon_core::settings::{PublicUrl, is_loopback};
use andon_core::{Error, Result};
use andon_store::Store;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

/// How the caller sees the server. Every request has one as an extension.
#[derive(Clone)]
pub struct Site {
    pub is_https: bool,
    /// Empty, or the path under which a proxy shows the server, such as `/andon`.
    pub prefix: String,
}

pub(crate) struct Guard {
    pub store: Store,
    pub on_loopback: bool,
    pub has_tls: bool,
    pub hosts: Vec<String>,
}

/// It runs before routing, since it may change the path.
pub(crate) async fn check(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let settings = guard.store.settings();
    let public = settings.server.public_url.as_ref();
    let site = guard.site(&request, public);
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    let inner = path.strip_prefix(&site.prefix).filter(|_| !site.prefix.is_empty()).map(str::to_owned);
    if let Some(uri) =
        inner.as_ref().filter(|inner| inner.starts_with('/')).and_then(|inner| inner.parse().ok())
    {
        *request.uri_mut() = uri;
    }
    // A monitor may call by any name.
    let admitted =
        if request.uri().path() == "/healthz" { Ok(()) } else { guard.admit(request.headers(), public) };
    let mut response = match (admitted, inner) {
        (Err(refusal), _) => wire::refuse(refusal),
        // Relative links need the slash.
        (_, Some(query)) if query.is_empty() || query.starts_with('?') => {
            Redirect::temporary(&format!("{}/{query}", site.prefix)).into_response()
        }
        _ => {
            request.extensions_mut().insert(site);
            next.run(request).await
        }
    };
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

impl Guard {
    /// A request counts as the proxy's if anything in it says so. A false claim harms only the caller.
    fn site(&self, request: &Request, public: Option<&PublicUrl>) -> Site {
        let (headers, path) = (request.headers(), request.uri().path());
        let proxied = public.filter(|public| {
            text(headers, "host").is_some_and(|host| is_host(host, public.host()))
                || is_from(headers, public)
                || ["forwarded", "x-forwarded-for", "x-forwarded-proto"]
                    .iter()
                    .any(|name| headers.contains_key(*name))
                || (!public.prefix.is_empty()
                    && path
                        .strip_prefix(&public.prefix)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        });
        match proxied {
            Some(public) => Site { is_https: public.is_https, prefix: public.prefix.clone() },
            None => Site { is_https: self.has_tls, prefix: String::new() },
        }
    }

    fn admit(&self, headers: &HeaderMap, public: Option<&PublicUrl>) -> Result<()> {
        let host = text(headers, "host").unwrap_or("localhost");
        let mut names = self.hosts.iter().map(String::as_str).chain(public.map(PublicUrl::host));
        let is_ours = names.any(|name| is_host(host, name))
            || host.parse().is_ok_and(|host: Authority| is_loopback(host.host()));
        // A site can point its own name at 127.0.0.1, and would then count as the same origin.
        if self.on_loopback && !is_ours {
            return Err(Error::forbidden(format!("this server does not answer to the name {host:?}"))
                .hint("Use its loopback address or, behind a proxy, start it with --public-url URL."));
        }
        let is_same =
            |origin: &str| origin.split_once("://").is_some_and(|(_, from)| from.eq_ignore_ascii_case(host));
        match text(headers, "origin") {
            Some(origin) if !is_same(origin) && !public.is_some_and(|public| is_from(headers, public)) => {
                Err(Error::forbidden(format!("requests from pages of {origin:?} are refused"))
                    .hint("If that is this server's proxy, start it with --public-url URL."))
            }
            _ => Ok(()),
        }
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn is_host(header: &str, name: &str) -> bool {
    header.parse().is_ok_and(|host: Authority| host.host().eq_ignore_ascii_case(name))
}

fn is_from(headers: &HeaderMap, public: &PublicUrl) -> bool {
    text(headers, "origin").is_some_and(|origin| origin.eq_ignore_ascii_case(&public.origin()))
}
