//! Which servers' certificates to believe, for PostgreSQL and for the client of a server alike.

use std::path::Path;
use std::sync::Arc;

use andon_core::error::Attempt;
use andon_core::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

/// How much of a certificate is checked.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

pub fn provider() -> Arc<CryptoProvider> {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let certificates = read.trying(format_args!("read {}", file.display()))?;
    if certificates.is_empty() {
        return Err(Error::invalid(format!("{} holds no certificate", file.display()))
            .hint("Name a PEM file, which has the line -----BEGIN CERTIFICATE-----."));
    }
    Ok(certificates)
}

/// The start of a TLS client that trusts the issuers in `file` or, with none, the system's.
pub fn client(
    file: Option<&Path>,
    check: Check,
) -> Result<ConfigBuilder<ClientConfig, rustls::client::WantsClientCert>> {
    let trusted = match file {
        _ if check == Check::Nothing => Vec::new(),
        Some(file) => read_certificates(file)?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let verifier = Arc::new(Verifier { trusted, roots, check, provider: provider() });
    Ok(builder.trying("set up TLS")?.dangerous().with_custom_certificate_verifier(verifier))
}

#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    check: Check,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.check >= Check::Issuer {
            let (parsed, algorithms) = (own.try_into()?, self.provider.signature_verification_algorithms.all);
            match verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, algorithms) {
                // `openssl req -x509` marks what it signs itself as an issuer, which a server's own may not be.
                Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                    if self.trusted.contains(own) => {}
                result => result?,
            }
        }
        if self.check == Check::IssuerAndName {
            verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, own, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, own, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
