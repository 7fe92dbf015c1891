//! Why an allowed request got no response.

use std::error::Error as StdError;
use std::io::{self, ErrorKind};
use std::iter::successors;

use wasmtime_wasi_http::Error;

use super::dns::LookupError;

#[derive(Debug)]
pub(super) enum Failure {
    /// The name led to an address that the rule does not reach.
    Private,
    /// The guest's own body broke off or passed the cap.
    Guest(Error),
    /// The `code` is for the guest, and the `cause` for the operator.
    Network { code: Error, cause: String },
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // A secret may be in the query.
        let error = error.without_url();
        let causes: Vec<_> = successors(Some(&error as &(dyn StdError + 'static)), |&cause| within(cause)).collect();
        if causes.iter().any(|cause| matches!(cause.downcast_ref(), Some(LookupError::Private))) {
            return Self::Private;
        }
        match causes.iter().find_map(|cause| cause.downcast_ref()) {
            Some(Error::HttpRequestBodySize(size)) => return Self::Guest(Error::HttpRequestBodySize(*size)),
            Some(_) => return Self::Guest(Error::HttpProtocolError),
            None => {}
        }

        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let is_malformed = causes.iter().any(|cause| cause.downcast_ref().is_some_and(hyper::Error::is_parse));
        let code = match causes.iter().rev().find_map(|cause| cause.downcast_ref().map(io::Error::kind)) {
            _ if error.is_dns() => Error::DnsError { rcode: None, info_code: None },
            _ if error.is_timeout() => Error::ConnectionTimeout,
            _ if is_malformed => Error::HttpProtocolError,
            _ if !error.is_connect() => Error::ConnectionTerminated,
            Some(ErrorKind::ConnectionRefused) => Error::ConnectionRefused,
            // This is how the TLS library's errors arrive.
            Some(ErrorKind::InvalidData) if cause.contains("certificate") => Error::TlsCertificateError,
            Some(ErrorKind::InvalidData) => Error::TlsProtocolError,
            _ => Error::DestinationUnavailable,
        };
        Self::Network { code, cause }
    }
}

/// The next cause down. An I/O error's own `source` would skip the error that it wraps.
fn within<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => Some(error.get_ref()?),
        None => error.source(),
    }
}
