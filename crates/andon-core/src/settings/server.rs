//! The settings for reaching the server.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::{Error, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub public_url: Option<PublicUrl>,
}

/// The address at which people and lanes reach the server, as through a proxy. It is shown with no
/// slash at its end.
#[derive(Clone, Debug, PartialEq)]
pub struct PublicUrl {
    pub is_https: bool,
    /// The host, with its port unless that is the usual one.
    pub authority: String,
    /// Empty, or a path such as `/andon`.
    pub prefix: String,
}

impl PublicUrl {
    /// As browsers send it.
    pub fn origin(&self) -> String {
        format!("{}://{}", if self.is_https { "https" } else { "http" }, self.authority)
    }

    pub fn host(&self) -> &str {
        let named = self.authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        named.map_or(&self.authority, |(host, _)| host)
    }
}

/// Whether what is sent to this name or address stays on this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

impl FromStr for PublicUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain =
            |part: &str, marks: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
        let read = || {
            let (scheme, rest) = text.trim().trim_end_matches('/').split_once("://")?;
            let (authority, prefix) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (is_https, usual_port) = match &*scheme.to_ascii_lowercase() {
                "https" => (true, ":443"),
                "http" => (false, ":80"),
                _ => return None,
            };
            let authority = authority.trim_end_matches(usual_port).to_ascii_lowercase();
            let fits = !authority.is_empty() && is_plain(&authority, ".-_:[]");
            (fits && is_plain(prefix, "/.-_~") && !prefix.contains("//")).then(|| Self {
                is_https,
                authority,
                prefix: prefix.to_owned(),
            })
        };
        read().ok_or_else(|| {
            Error::invalid("the public URL is not a plain web address")
                .hint("Write it like https://board.example.com or https://example.com/andon.")
        })
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.prefix)
    }
}

impl<'de> Deserialize<'de> for PublicUrl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_url_is_kept_as_a_browser_would_send_it() {
        let url: PublicUrl = "HTTPS://Board.Example:443/Andon/".parse().unwrap();
        assert_eq!(url.to_string(), "https://board.example/Andon");
        assert_eq!("http://[::1]:81".parse::<PublicUrl>().unwrap().host(), "[::1]");
        for bad in
            ["board.example", "ftp://a", "https://", "https://me:pw@a", "https://a/b?c", "https://a//b"]
        {
            assert!(bad.parse::<PublicUrl>().is_err(), "{bad}");
        }
    }
}
