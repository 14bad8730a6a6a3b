//! TLS. A client accepts exactly the certificate in the connection file, so that needs no authority.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, ServerConfig, SignatureScheme,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build"
)]
fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// Also returns the first certificate as PEM, without a key that may stand in the same file.
pub(super) fn acceptor(certificate: &Path, key: &Path) -> io::Result<(TlsAcceptor, String)> {
    const MARKS: [&str; 2] = ["-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"];
    let about = |path: &Path, cause: &dyn ToString| {
        io::Error::other(format!("{}: {}", path.display(), cause.to_string()))
    };
    let text = std::fs::read_to_string(certificate).map_err(|cause| about(certificate, &cause))?;
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let first = text.split_once(MARKS[0]).and_then(|(_, rest)| rest.split_once(MARKS[1]));
    let (Ok(chain), Some((first, _))) = (chain, first) else {
        return Err(about(certificate, &"it has no certificate in PEM"));
    };
    let private = PrivateKeyDer::from_pem_file(key).map_err(|cause| about(key, &cause))?;
    let config = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions();
    let config =
        config.and_then(|config| config.with_no_client_auth().with_single_cert(chain, private));
    Ok((
        Arc::new(config.map_err(|cause| about(key, &cause))?).into(),
        format!("{}{first}{}\n", MARKS[0], MARKS[1]),
    ))
}

pub(super) fn connector(certificate: &str) -> io::Result<TlsConnector> {
    let provider = provider();
    let certificate =
        CertificateDer::from_pem_slice(certificate.as_bytes()).map_err(io::Error::other)?;
    let pinned =
        Arc::new(Pinned { certificate, algorithms: provider.signature_verification_algorithms });
    let config =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let config =
        config.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(pinned);
    Ok(Arc::new(config.with_no_client_auth()).into())
}

#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match *shown == self.certificate {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, shown, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, shown, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
