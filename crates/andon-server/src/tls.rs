//! The server's certificate. One that is renewed on disk is used from the next connection on.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use andon_core::Result;
use andon_core::error::Attempt;
use andon_store::trust;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

/// The certificate's and the key's.
type Files = [PathBuf; 2];

pub struct Tls {
    files: Files,
    written: [Option<SystemTime>; 2],
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn load(certificate: PathBuf, key: PathBuf) -> Result<Self> {
        let files = [certificate, key];
        Ok(Self { written: written(&files), acceptor: read(&files)?, files })
    }

    pub(crate) fn acceptor(&mut self) -> TlsAcceptor {
        let now = written(&self.files);
        if std::mem::replace(&mut self.written, now) != now {
            match read(&self.files) {
                Ok(renewed) => self.acceptor = renewed,
                Err(error) => tracing::warn!("the old certificate stays: {error}"),
            }
        }
        self.acceptor.clone()
    }
}

fn written(files: &Files) -> [Option<SystemTime>; 2] {
    files.each_ref().map(|file| file.metadata().and_then(|file| file.modified()).ok())
}

fn read([certificate, key]: &Files) -> Result<TlsAcceptor> {
    let chain = trust::read_certificates(certificate)?;
    let secret = PrivateKeyDer::from_pem_file(key)
        .trying(format_args!("read a private key from {}", key.display()))?;
    let config = ServerConfig::builder_with_provider(trust::provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret))
        .trying(format_args!("use {} with the key {}", certificate.display(), key.display()))?;
    Ok(Arc::new(config).into())
}
