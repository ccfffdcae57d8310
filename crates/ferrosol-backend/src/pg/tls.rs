//! TLS to PostgreSQL, checked as strictly as `sslmode` says.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::Parameters;
use crate::store::Failure;
use crate::web;

pub fn connector(parameters: &Parameters) -> Result<MakeRustlsConnect, Failure> {
    let mode = parameters.get("sslmode").unwrap_or("require");
    let file = |name, default| {
        let in_home =
            || Some(std::env::home_dir()?.join(".postgresql").join(default)).filter(|path: &PathBuf| path.exists());
        parameters.get(name).map(PathBuf::from).or_else(in_home).filter(|_| mode != "disable")
    };
    // As in libpq, `require` checks the issuer if there is one to check against.
    let roots = match file("sslrootcert", "root.crt") {
        Some(path) if path.as_os_str() != "system" => Some(certificates(&path)?),
        named if named.is_some() || mode.starts_with("verify-") => Some(rustls_native_certs::load_native_certs().certs),
        _ => None,
    };
    let provider = Arc::new(web::tls_provider());
    let verifier =
        Verifier { roots, checks_name: mode == "verify-full", algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder =
        builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let config = match file("sslcert", "postgresql.crt").zip(file("sslkey", "postgresql.key")) {
        None => builder.with_no_client_auth(),
        Some((chain, key)) => {
            let key = PrivateKeyDer::from_pem_file(&key)
                .map_err(|_| format!("there is no private key in {}", key.display()))?;
            builder.with_client_auth_cert(certificates(&chain)?, key).map_err(|error| error.to_string())?
        }
    };
    Ok(MakeRustlsConnect::new(config))
}

fn certificates(path: &PathBuf) -> Result<Vec<CertificateDer<'static>>, Failure> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    read.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| format!("there is no certificate in {}", path.display()))
}

#[derive(Debug)]
struct Verifier {
    /// None to accept any certificate.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A self-signed server's own certificate is often given as the root.
        if !roots.iter().any(|root| root == certificate) {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(&parsed, &store, intermediates, now, self.algorithms.all)?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
