//! Which certificates a server may present.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

/// `names_must_match` is about a certificate that is itself in `roots`. Any other must always name the host.
pub(super) fn config(
    encrypted: bool,
    roots: Option<&Path>,
    names_must_match: bool,
) -> Result<ClientConfig, Box<dyn Error>> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let builder = match roots {
        None if encrypted => builder.with_platform_verifier()?,
        None => builder.with_root_certificates(RootCertStore::empty()),
        Some(file) => {
            let listed = CertificateDer::pem_file_iter(file)?.collect::<Result<Vec<_>, _>>()?;
            if listed.is_empty() {
                return Err("sslrootcert holds no PEM certificate".into());
            }
            let mut trusted = RootCertStore::empty();
            listed.iter().try_for_each(|certificate| trusted.add(certificate.clone()))?;
            let algorithms = provider.signature_verification_algorithms;
            let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(trusted), provider).build()?;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(RootFile {
                listed,
                chains,
                algorithms,
                names_must_match,
            }))
        }
    };
    Ok(builder.with_no_client_auth())
}

/// Trusts what the certificates in `sslrootcert` have signed, and those certificates themselves. The rules of the web
/// alone would refuse a self-signed one as OpenSSL makes it: marked as a CA, and with its host in the common name.
#[derive(Debug)]
struct RootFile {
    listed: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
    algorithms: WebPkiSupportedAlgorithms,
    names_must_match: bool,
}

impl ServerCertVerifier for RootFile {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.listed.iter().any(|listed| listed == presented) {
            return self.chains.verify_server_cert(presented, intermediates, host, ocsp, now);
        }
        let certificate = Certificate::from_der(presented).map_err(|_| CertificateError::BadEncoding)?;
        let validity = certificate.tbs_certificate.validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet.into());
        } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired.into());
        }
        if self.names_must_match && !common_name_matches(&certificate, host) {
            verify_server_name(&ParsedCertificate::try_from(presented)?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // By its key alone, since a self-signed certificate may be of version 1, which the usual parser refuses.
        let key = Certificate::from_der(certificate)
            .and_then(|certificate| certificate.tbs_certificate.subject_public_key_info.to_der())
            .map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// As in libpq, the common name counts only if no alternative name is of the host's kind, an address or a DNS name.
fn common_name_matches(certificate: &Certificate, host: &ServerName<'_>) -> bool {
    let Ok(alternatives) = certificate.tbs_certificate.get::<SubjectAltName>() else { return false };
    let is_superseded = alternatives.iter().flat_map(|(_, names)| &names.0).any(|name| {
        matches!(
            (name, host),
            (GeneralName::DnsName(_), ServerName::DnsName(_)) | (GeneralName::IpAddress(_), ServerName::IpAddress(_))
        )
    });
    let mut subject = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let name = subject.find(|attribute| attribute.oid == COMMON_NAME).map(|attribute| attribute.value.value());
    !is_superseded && name.is_some_and(|name| name.eq_ignore_ascii_case(host.to_str().as_bytes()))
}
