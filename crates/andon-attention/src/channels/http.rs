//! What the channels share of HTTP, and the one-way post behind Slack, Discord and webhooks.

use std::net::IpAddr;
use std::time::Duration;

use andon_core::error::with_sources;
use andon_core::{Error, text};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::{ClientBuilder, Response, Url};
use serde_json::Value;

use super::Failure;

pub(super) const ATTEMPT: Duration = Duration::from_secs(10);
/// Well under `ATTEMPT`, so that a silent route fails as a connection, with nothing sent.
pub(super) const CONNECT: Duration = Duration::from_secs(4);
const LONGEST_COMPLAINT: usize = 4096;

/// Checks a webhook's address, and gives the part of it that is safe to show.
pub fn check_url(url: &str) -> Result<String, Error> {
    Ok(origin(&read_url(url, "the webhook's URL")?))
}

pub(super) fn read_url(url: &str, what: &str) -> Result<Url, Error> {
    Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::invalid(format!("{what} is not a web address"))
            .hint("Write it in full, starting with https://.")
    })
}

pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The host, if it is written as an address rather than a name.
pub(super) fn literal_address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || literal_address(url).is_some_and(|ip| ip.is_loopback())
}

pub(super) fn client_for(url: &Url) -> ClientBuilder {
    let builder = andon_client::web_client().connect_timeout(CONNECT).user_agent("andon");
    match url.scheme() {
        // The system's certificates are slow to load, and a proxy must not see a secret in the clear.
        "http" => builder.tls_certs_only([]).no_proxy(),
        _ if is_loopback(url) => builder.no_proxy(),
        _ => builder,
    }
}

/// A library's error without the URL, whose path is the secret.
pub(super) fn cause(error: reqwest::Error) -> String {
    with_sources(&error.without_url())
}

/// The first `most` bytes of the body. The rest is never read.
pub(super) async fn read_body(mut response: Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < most
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(most);
    Ok(body)
}

/// The `Retry-After` header in seconds, whether it is written as a number or as a date.
pub(super) fn retry_after(response: &Response) -> Option<f64> {
    let written = response.headers().get("retry-after")?.to_str().ok()?;
    written.parse().ok().or_else(|| {
        let moment = DateTimeParser::new().parse_timestamp(written).ok()?;
        Some((moment.as_second() - Timestamp::now().as_second()) as f64)
    })
}

pub(super) fn hook_url(url: &str) -> Result<Url, Failure> {
    read_url(url, "the webhook's URL").map_err(|error| Failure::Dead(error.to_string()))
}

/// Posts JSON once. An https address is reached through the usual proxy variables.
pub(super) async fn post(url: Url, headers: &[(&str, &str)], body: String) -> Result<(), Failure> {
    let failed = |error: reqwest::Error| Failure::Transient {
        may_have_arrived: !error.is_connect() && !error.is_builder(),
        cause: format!("can't reach {}: {}", origin(&url), cause(error)),
    };
    let request = client_for(&url).build().map_err(failed)?.post(url.clone());
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let request = request.header("content-type", "application/json").body(body).timeout(ATTEMPT);
    let response = request.send().await.map_err(failed)?;
    if response.status().is_success() { Ok(()) } else { Err(refusal(&url, response).await) }
}

async fn refusal(url: &Url, response: Response) -> Failure {
    let (status, pause) = (response.status(), retry_after(&response));
    let body = read_body(response, LONGEST_COMPLAINT).await.unwrap_or_default();
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let body = String::from_utf8_lossy(&body);
    let mut cause = format!("{} answered {status}", origin(url));
    if let Some(complaint) = quotable(json["message"].as_str().unwrap_or(&body), url) {
        cause = format!("{cause}: {complaint}");
    }
    match status.as_u16() {
        429 => Failure::retry_after(pause.or(json["retry_after"].as_f64())),
        503 if pause.is_some() => Failure::retry_after(pause),
        408 => Failure::unsent(cause),
        500.. => Failure::unsure(cause),
        401 | 403 | 404 | 410 => Failure::Dead(cause),
        _ if status.is_redirection() => {
            Failure::Dead(format!("{cause}. Redirects are not followed, so give the new address"))
        }
        _ => Failure::Refused(cause),
    }
}

/// A short complaint, unless it repeats any piece of the address, as error pages often do.
fn quotable(complaint: &str, url: &Url) -> Option<String> {
    let secrets =
        [url.path(), url.query().unwrap_or_default(), url.username(), url.password().unwrap_or_default()];
    let pieces = secrets.iter().flat_map(|secret| secret.split(|c: char| !c.is_ascii_alphanumeric()));
    let repeats = pieces
        .filter(|piece| piece.len() >= 4)
        .chain(secrets.into_iter().filter(|secret| secret.len() > 1))
        .any(|piece| complaint.contains(piece));
    let complaint = text::one_line(&text::inert(complaint));
    (!repeats && (1..=200).contains(&complaint.len())).then_some(complaint)
}
