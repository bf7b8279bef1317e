//! How a bot reaches Telegram.

use std::net::Ipv4Addr;

use andon_core::{Result, text};
use reqwest::Url;

use super::{Discovery, Path};
use crate::channels::http;

pub(super) const TELEGRAM_HOST: &str = "api.telegram.org";

/// The default goes straight to Telegram. There is no `Debug`, as a proxy's URL may hold a password.
#[derive(Clone, Default)]
pub struct Options {
    pub api_url: Option<String>,
    /// Tried when the host name can't be connected to.
    pub fallback_ips: Vec<Ipv4Addr>,
    /// Where to ask for more addresses when no known one can be connected to.
    pub discovery: Option<Discovery>,
    /// An http, https, socks5 or socks5h URL. It is then the only route, except to loopback.
    pub proxy: Option<String>,
    /// PEM certificates to trust besides the system's.
    pub extra_roots: Option<Vec<u8>>,
    /// What [`super::Bot::path`] gave before a restart.
    pub last_path: Option<Path>,
    /// Stands in for the system's look-up of the host name.
    pub host_address: Option<Ipv4Addr>,
    /// Another program polls this bot.
    pub is_shared: bool,
}

impl Options {
    /// Takes the proxy from `TELEGRAM_PROXY`, or else from `HTTPS_PROXY` or `ALL_PROXY` unless
    /// `NO_PROXY` names the host. Set `api_url` first.
    pub fn proxy_from(self, variable: impl Fn(&str) -> Option<String>) -> Self {
        let read = |name: &str| {
            text::filled(variable(name)).or_else(|| text::filled(variable(&name.to_lowercase())))
        };
        let usual = || {
            // The token would pass through the proxy in the clear without TLS.
            let url = self.url().ok().filter(|url| url.scheme() == "https")?;
            let exempt = exempts(&read("NO_PROXY").unwrap_or_default(), url.host_str()?);
            read("HTTPS_PROXY").or_else(|| read("ALL_PROXY")).filter(|_| !exempt)
        };
        Self { proxy: read("TELEGRAM_PROXY").or_else(usual), ..self }
    }

    pub(super) fn url(&self) -> Result<Url> {
        let own = format!("https://{TELEGRAM_HOST}");
        http::read_url(self.api_url.as_deref().unwrap_or(&own), "telegram.api_url")
    }
}

fn exempts(no_proxy: &str, host: &str) -> bool {
    no_proxy.to_lowercase().split(',').map(str::trim).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']);
        entry == "*" || (!domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}"))))
    })
}
