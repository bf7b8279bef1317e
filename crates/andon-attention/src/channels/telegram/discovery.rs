//! Finds Telegram's addresses by DNS over HTTPS, for networks whose own DNS hides them.
//!
//! A false answer learns nothing: TLS checks the host name before the token is sent.

use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Url;
use serde_json::Value;

use super::options::TELEGRAM_HOST;
use crate::channels::http;

const MOST_ADDRESSES: usize = 4;
const LONGEST_ANSWER: usize = 16 << 10;

#[derive(Clone, Debug)]
pub struct Discovery {
    /// The only name that is ever asked about, so that a private server's name stays private.
    pub host: String,
    /// Resolvers that answer in `application/dns-json`.
    pub endpoints: Vec<String>,
}

impl Default for Discovery {
    /// Google's and Cloudflare's resolvers, by address, since the local DNS is what is in doubt.
    fn default() -> Self {
        let endpoints = ["https://8.8.8.8/resolve", "https://1.1.1.1/dns-query"];
        Self { host: TELEGRAM_HOST.to_owned(), endpoints: endpoints.map(str::to_owned).into() }
    }
}

impl Discovery {
    pub(super) async fn addresses(&self, patience: Duration) -> Vec<Ipv4Addr> {
        let answers = join_all(self.endpoints.iter().map(|endpoint| self.ask(endpoint, patience))).await;
        answers.into_iter().flatten().flatten().collect()
    }

    async fn ask(&self, endpoint: &str, patience: Duration) -> Option<Vec<Ipv4Addr>> {
        let url = Url::parse_with_params(endpoint, [("name", self.host.as_str()), ("type", "A")]).ok()?;
        let request = http::client_for(&url).no_proxy().build().ok()?.get(url);
        let response =
            request.header("accept", "application/dns-json").timeout(patience).send().await.ok()?;
        let answer: Value =
            serde_json::from_slice(&http::read_body(response, LONGEST_ANSWER).await.ok()?).ok()?;
        let records = answer["Answer"].as_array()?.iter();
        Some(
            records.filter_map(|record| record["data"].as_str()?.parse().ok()).take(MOST_ADDRESSES).collect(),
        )
    }
}
