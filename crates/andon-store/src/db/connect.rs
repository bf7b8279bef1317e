//! From a PostgreSQL URL to a connection. TLS is asked for in libpq's words, but a host
//! other than this one gets `verify-full` unless the URL says otherwise.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use andon_core::error::{Attempt, with_sources};
use andon_core::settings::is_loopback;
use andon_core::{Error, Result};
use percent_encoding::percent_decode_str;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Connection, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::pipeline::{Fault, within};
use crate::trust::{self, Check};

const TLS_KEYS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];
const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/// How long the other end may fail to acknowledge before the connection counts as cut.
const SILENCE: Duration = Duration::from_secs(10);

pub(super) const TLS_HINT: &str = "For a private CA, add ?sslrootcert=FILE to ANDON_DATABASE_URL. \
    For a server with no TLS, on a network that you trust, add ?sslmode=disable.";

type Connected = (Client, Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>);

/// The driver's own timeout ends once a socket is open, so this one covers the greeting too.
pub(super) fn to(url: &str) -> Result<impl Future<Output = Result<Connected, Fault>>> {
    let (config, tls) = options(url)?;
    let each = config.get_connect_timeout().copied().unwrap_or(SILENCE);
    let patience = each.saturating_mul(config.get_hosts().len().max(1) as u32);
    Ok(within(patience, async move { config.connect(tls).await }))
}

fn options(url: &str) -> Result<(Config, MakeRustlsConnect)> {
    let (url, tls) = take_tls_keys(url);
    let mut config: Config = url.parse().map_err(|error| {
        Error::invalid(format!("ANDON_DATABASE_URL can't be read: {}", with_sources(&error)))
            .hint("Write it like postgres://user:password@host/database.")
    })?;
    notice_cuts(&mut config);
    let root = tls.get("sslrootcert").map(String::as_str);
    let default = if is_local(&config) && root.is_none() { "disable" } else { "verify-full" };
    let (mode, check) = read_mode(tls.get("sslmode").map_or(default, String::as_str), root)?;
    config.ssl_mode(mode);
    let file = root.filter(|root| *root != "system").map(PathBuf::from);
    let client = trust::client(file.as_deref(), check)?;
    let mut client = match tls.get("sslcert").zip(tls.get("sslkey")) {
        Some((certificate, key)) => {
            let key = PrivateKeyDer::from_pem_file(key).trying(format_args!("read {key}"))?;
            client
                .with_client_auth_cert(trust::read_certificates(certificate.as_ref())?, key)
                .trying("use sslcert")?
        }
        None => client.with_no_client_auth(),
    };
    client.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((config, MakeRustlsConnect::new(client)))
}

/// The driver knows too few of these, so they are read here: from the URL, or else libpq's variables.
fn take_tls_keys(url: &str) -> (String, HashMap<&'static str, String>) {
    let variable =
        |key: &str| andon_core::text::filled(std::env::var(format!("PG{}", key.to_uppercase())).ok());
    let mut tls = HashMap::from_iter(TLS_KEYS.into_iter().filter_map(|key| Some((key, variable(key)?))));
    let Some((start, query)) = url.rsplit_once('?') else { return (url.to_owned(), tls) };
    let mut others = Vec::new();
    for pair in query.split('&') {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        match TLS_KEYS.into_iter().find(|key| *key == name) {
            Some(key) => drop(tls.insert(key, percent_decode_str(value).decode_utf8_lossy().into_owned())),
            None => others.push(pair),
        }
    }
    (format!("{start}?{}", others.join("&")), tls)
}

fn read_mode(mode: &str, root: Option<&str>) -> Result<(SslMode, Check)> {
    Ok(match (mode, root) {
        ("disable", _) => (SslMode::Disable, Check::Nothing),
        ("allow" | "prefer", _) => (SslMode::Prefer, Check::Nothing),
        ("require", None) => (SslMode::Require, Check::Nothing),
        // Anyone can get a certificate from a public issuer, so with those only the name proves anything.
        ("verify-full", _) | ("require" | "verify-ca", None | Some("system")) => {
            (SslMode::Require, Check::IssuerAndName)
        }
        ("require" | "verify-ca", _) => (SslMode::Require, Check::Issuer),
        _ => return Err(Error::unknown("sslmode", mode, MODES).with_kind(andon_core::ErrorKind::Invalid)),
    })
}

fn is_local(config: &Config) -> bool {
    config.get_hostaddrs().iter().all(|address| address.is_loopback())
        && config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(name) if !is_loopback(name)))
}

/// Left to itself, the system takes hours to notice. What the URL sets stays.
fn notice_cuts(config: &mut Config) {
    config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(SILENCE));
    config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
    config.keepalives_idle(config.get_keepalives_idle().min(SILENCE / 2));
    config.keepalives_interval(config.get_keepalives_interval().unwrap_or(SILENCE / 5));
    config.keepalives_retries(config.get_keepalives_retries().unwrap_or(3));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_reached_without_tls_unasked() {
        let mode = |url| options(url).unwrap().0.get_ssl_mode();
        assert_eq!(mode("postgres://me@localhost/board"), SslMode::Disable);
        assert_eq!(mode("postgres:///board?host=/run/postgresql"), SslMode::Disable);
        assert_eq!(mode("postgres://me@db.example/board"), SslMode::Require);
        assert_eq!(mode("postgres://me@127.0.0.1,db.example/board"), SslMode::Require);
        assert_eq!(mode("postgres://me@localhost/board?hostaddr=192.0.2.1"), SslMode::Require);
        assert_eq!(
            mode("postgres://me@db.example/board?sslmode=disable&application_name=a"),
            SslMode::Disable
        );
    }
}
