//! Servers and lanes on many hosts, and their bad days.

mod lanes;
mod limits;
mod operations;
mod postgres;
mod refusals;
mod relay;
mod transport;

use std::path::Path;
use std::process::Command;

use reqwest::blocking::{Client, ClientBuilder};

use crate::harness::PATIENCE;

const ANY_PORT: [&str; 2] = ["--listen", "127.0.0.1:0"];

fn http() -> Client {
    let builder = andon_client::web_client().tls_certs_only([]).no_proxy();
    ClientBuilder::from(builder).timeout(PATIENCE).build().unwrap()
}

/// Makes `NAME.pem` and `NAME.key` for 127.0.0.1, as a user would. It signs itself unless `more` names an issuer.
fn certify(folder: &Path, name: &str, more: &str) {
    let words = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} \
         -addext subjectAltName=IP:127.0.0.1 -out {name}.pem -keyout {name}.key {more}"
    );
    let made = Command::new("openssl").args(words.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
}
