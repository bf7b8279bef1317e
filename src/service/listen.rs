//! Where a server listens, and how tokens are kept from crossing a network in the clear.

use std::path::PathBuf;

use andon_core::error::Attempt;
use andon_core::settings::{PublicUrl, Settings, is_loopback};
use andon_core::{Error, Result};
use andon_server::Tls;
use clap::Args;
use tokio::net::TcpListener;

use crate::session::transport;

#[derive(Args, Clone)]
pub struct Listen {
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    listen: String,
    /// Speak HTTPS, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The address at which a proxy shows this server. It overrides server.public_url
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
    /// Allow plain HTTP beyond this machine, on a network that you trust [env: ANDON_ALLOW_HTTP=1]
    #[arg(long)]
    allow_http: bool,
    /// Another name that a server on loopback answers to
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
}

impl Listen {
    /// Gives the listener, its certificate and its URL.
    pub async fn bind(&self) -> Result<(TcpListener, Option<Tls>, String)> {
        let files = self.tls_cert.clone().zip(self.tls_key.clone());
        let tls = files.map(|(certificate, key)| Tls::load(certificate, key)).transpose()?;
        let listener =
            TcpListener::bind(&self.listen).await.trying(format_args!("listen on {}", self.listen));
        let listener = listener.map_err(|error| error.hint("Choose another address with --listen."))?;
        let address = listener.local_addr().trying("listen")?;
        if tls.is_none() && !address.ip().is_loopback() {
            self.refuse_http(
                &self.listen,
                "Give --tls-cert and --tls-key, or listen on 127.0.0.1 behind a proxy.",
            )?;
        }
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        Ok((listener, tls, url))
    }

    /// Puts the flag over the file's public URL, and checks it.
    pub fn complete(&self, settings: &mut Settings) -> Result<()> {
        let public = &mut settings.server.public_url;
        *public = self.public_url.clone().or(public.take());
        match public {
            Some(url) if !url.is_https && !is_loopback(url.host()) => {
                self.refuse_http(&url.to_string(), "Make the public URL an https:// one.")
            }
            _ => Ok(()),
        }
    }

    fn refuse_http(&self, place: &str, remedy: &str) -> Result<()> {
        if self.allow_http || transport().allow_http {
            return Ok(());
        }
        Err(Error::invalid(format!("tokens would cross the network to {place} in the clear"))
            .hint(remedy)
            .hint("On a network that you trust, add --allow-http."))
    }
}
