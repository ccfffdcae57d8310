//! The mutual TLS that Terraform and OpenTofu start. Each side trusts just the one certificate that it was given.

use std::io;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use p521::ecdsa::signature::Verifier;
use p521::ecdsa::{Signature, VerifyingKey};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, PrivateKeyDer, SignatureVerificationAlgorithm, UnixTime,
    alg_id,
};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme};
use tokio_rustls::TlsAcceptor;

/// Accepts only the holder of `client_pem`. Also returns our own certificate, as the handshake line has it.
pub fn acceptor(client_pem: &str) -> io::Result<(TlsAcceptor, String)> {
    let client = CertificateDer::from_pem_slice(client_pem.as_bytes())
        .map_err(|error| io::Error::other(format!("the engine's certificate cannot be read: {error}")))?;
    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).map_err(io::Error::other)?;
    let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    let mut config = ServerConfig::builder_with_provider(Arc::new(cryptography()))
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(io::Error::other)?
        .with_client_cert_verifier(Arc::new(Pinned(client)))
        .with_single_cert(vec![own.cert.der().clone()], key)
        .map_err(io::Error::other)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok((TlsAcceptor::from(Arc::new(config)), STANDARD_NO_PAD.encode(own.cert.der())))
}

#[expect(deprecated, reason = "it lacks only post-quantum key exchange, which a local socket can do without")]
fn cryptography() -> CryptoProvider {
    ring::default_provider()
}

/// The engines' certificates are flagged as authorities, which path validation refuses; so compare the bytes.
#[derive(Debug)]
struct Pinned(CertificateDer<'static>);

type Verified = Result<HandshakeSignatureValid, Error>;

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        own: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if *own == self.0 { Ok(ClientCertVerified::assertion()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified {
        verify_tls12_signature(message, own, signed, &ALGORITHMS)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified {
        verify_tls13_signature(message, own, signed, &ALGORITHMS)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}

/// Those of `ring`, and the one that the engines use, which it lacks.
static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> = LazyLock::new(|| {
    static ONLY_P521: [&dyn SignatureVerificationAlgorithm; 1] = [&P521];
    let usual = cryptography().signature_verification_algorithms;
    WebPkiSupportedAlgorithms {
        all: [usual.all, &ONLY_P521].concat().leak(),
        mapping: [usual.mapping, &[(SignatureScheme::ECDSA_NISTP521_SHA512, &ONLY_P521[..])]].concat().leak(),
    }
});

#[derive(Debug)]
struct P521;

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let key = VerifyingKey::from_sec1_bytes(public_key).map_err(|_| InvalidSignature)?;
        let signature = Signature::from_der(signature).map_err(|_| InvalidSignature)?;
        key.verify(message, &signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}

#[cfg(test)]
mod tests {
    use p521::ecdsa::SigningKey;
    use p521::ecdsa::signature::Signer;
    use rustls::sign::{CertifiedKey, SingleCertAndKey};

    use super::*;

    #[test]
    fn a_p521_signature_is_really_checked() {
        let key = SigningKey::from_slice(&[1; 66]).unwrap();
        let public = key.verifying_key().to_sec1_point(false);
        let signature: Signature = key.sign(b"hello");
        let verify = |message: &[u8]| P521.verify_signature(public.as_bytes(), message, signature.to_der().as_bytes());
        assert!(verify(b"hello").is_ok() && verify(b"jello").is_err());
    }

    #[tokio::test]
    async fn only_the_holder_of_the_pinned_certificate_gets_in() {
        let [engine, stranger] =
            [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
        let (acceptor, announced) = acceptor(&engine.cert.pem()).unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(STANDARD_NO_PAD.decode(announced).unwrap().into()).unwrap();
        for (shown, signer, accepted) in
            [(&engine, &engine, true), (&stranger, &stranger, false), (&engine, &stranger, false)]
        {
            let key = ring::sign::any_supported_type(&PrivateKeyDer::Pkcs8(signer.signing_key.serialize_der().into()));
            let identity = SingleCertAndKey::from(CertifiedKey::new(vec![shown.cert.der().clone()], key.unwrap()));
            let config = rustls::ClientConfig::builder_with_provider(Arc::new(cryptography()))
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_root_certificates(roots.clone())
                .with_client_cert_resolver(Arc::new(identity));
            let (client, server) = tokio::io::duplex(1 << 16);
            let connect =
                tokio_rustls::TlsConnector::from(Arc::new(config)).connect("localhost".try_into().unwrap(), client);
            let (_client, server) = tokio::join!(connect, acceptor.accept(server));
            assert_eq!(server.is_ok(), accepted);
        }
    }
}
