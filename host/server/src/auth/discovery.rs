//! The well-known URLs of OAuth, and fetching an issuer's keys.

use std::error::Error;
use std::iter::successors;

use http::StatusCode;
use http::header::ACCEPT;
use reqwest::{Client, redirect};
use serde_json::Value;
use toolcell_core::config::{is_loopback, is_secure};
use toolcell_core::text::brief;
use url::Url;

use super::token::Key;

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    #[error("it took too long to answer")]
    TooSlow,
    #[error("{0:?} is not an https:// URL")]
    Insecure(String),
    #[error("{}", with_causes(.0))]
    Network(#[from] reqwest::Error),
    #[error("{0} answered {1}")]
    Status(String, StatusCode),
    #[error("{0} is not JSON of at most 1MiB")]
    NotJson(String),
    #[error("its metadata gives the issuer as {0}, which `issuer` must equal exactly")]
    OtherIssuer(String),
    #[error("its metadata has no `jwks_uri`; set `jwks_url`")]
    NoJwksUri,
    #[error("{0} has no public key to check a signature with")]
    NoKeys(String),
    #[error(transparent)]
    Stopped(#[from] tokio::task::JoinError),
}

fn with_causes(error: &reqwest::Error) -> String {
    let causes = successors(Some(error as &(dyn Error + 'static)), |&cause| cause.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Where RFC 9728 puts the metadata of the resource `audience`.
pub(crate) fn metadata_url(audience: &str) -> String {
    well_known(audience, METADATA_PATH)
}

/// `url` with `name` between its host and its path.
fn well_known(url: &str, name: &str) -> String {
    let insert = |url: Url| format!("{}{name}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    Url::parse(url).map(insert).unwrap_or_default()
}

/// The places of an issuer's metadata, in the order in which MCP's clients try them.
fn issuer_metadata_urls(issuer: &str) -> Vec<String> {
    const OPENID: &str = "/.well-known/openid-configuration";
    let appended = format!("{}{OPENID}", issuer.trim_end_matches('/'));
    let mut urls =
        vec![well_known(issuer, "/.well-known/oauth-authorization-server"), well_known(issuer, OPENID), appended];
    urls.dedup();
    urls
}

pub(super) async fn fetch_keys(issuer: &str, jwks_url: Option<&str>) -> Result<Vec<Key>, FetchError> {
    let url = match jwks_url {
        Some(url) => url.to_owned(),
        None => find_jwks_url(issuer).await?,
    };
    let set = fetch_json(&url).await?;
    // An empty set is an answer: the issuer has withdrawn every key.
    let keys = set["keys"].as_array().ok_or(FetchError::NoKeys(url))?;
    Ok(keys.iter().filter_map(Key::from_jwk).collect())
}

async fn find_jwks_url(issuer: &str) -> Result<String, FetchError> {
    let mut fault = FetchError::NoJwksUri;
    for url in issuer_metadata_urls(issuer) {
        match fetch_json(&url).await {
            Ok(metadata) if metadata["issuer"] != issuer => fault = FetchError::OtherIssuer(brief(&metadata["issuer"])),
            Ok(metadata) => match metadata["jwks_uri"].as_str() {
                Some(url) => return Ok(url.to_owned()),
                None => fault = FetchError::NoJwksUri,
            },
            // This says more than that the next place has nothing.
            Err(_) if matches!(fault, FetchError::OtherIssuer(_)) => {}
            Err(error) => fault = error,
        }
    }
    Err(fault)
}

async fn fetch_json(place: &str) -> Result<Value, FetchError> {
    let url = Url::parse(place).ok().filter(is_secure).ok_or_else(|| FetchError::Insecure(place.to_owned()))?;
    let mut builder = Client::builder().tls_backend_rustls().redirect(redirect::Policy::none());
    builder = builder.user_agent(concat!("toolcell/", env!("CARGO_PKG_VERSION")));
    if is_loopback(&url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    // Loading the system's roots reads files.
    let client = tokio::task::spawn_blocking(|| builder.build()).await??;
    let mut response = client.get(url).header(ACCEPT, "application/json").send().await?;
    if !response.status().is_success() {
        return Err(FetchError::Status(place.to_owned(), response.status()));
    }
    let mut body = Vec::new();
    while body.len() <= MAX_DOCUMENT_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).map_err(|_| FetchError::NotJson(place.to_owned()))
}
