//! `[auth]`: whose JWTs are accepted.

use derive_setters::Setters;
use serde::Deserialize;
use url::{Host, Url};

use super::{Config, ConfigError, Setting, error_at, resolve};

/// Lets callers sign in with JWTs from an OAuth authorization server.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Setters)]
#[setters(into, strip_option)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AuthConfig {
    /// The authorization server's URL, exactly as the `iss` of its tokens has it.
    #[setters(skip)]
    pub issuer: Setting,
    /// This server's URL as clients use it, which the `aud` of a token must have.
    #[setters(skip)]
    pub audience: Setting,
    /// Where the issuer's keys are. Without it, the issuer's metadata says.
    pub jwks_url: Option<Setting>,
    /// The claim that has a caller's roles. Dots lead into a nested one, as in `realm_access.roles`.
    pub role_claim: Option<String>,
    /// The scopes that clients are told to ask for, as some issuers give no token without one. They grant nothing here.
    #[serde(default)]
    pub scopes_supported: Vec<String>,
}

impl AuthConfig {
    /// Accepts the tokens that `issuer` makes for `audience`.
    pub fn new(issuer: impl Into<Setting>, audience: impl Into<Setting>) -> Self {
        let (issuer, audience) = (issuer.into(), audience.into());
        Self { issuer, audience, jwks_url: None, role_claim: None, scopes_supported: Vec::new() }
    }
}

/// An [`AuthConfig`] with its values read and checked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SignIn {
    /// What a token's `iss` must be.
    pub issuer: String,
    /// What its `aud` must have.
    pub audience: String,
    /// Where the issuer's keys are, if the config says.
    pub jwks_url: Option<String>,
    /// The claim that has a caller's roles.
    pub role_claim: Option<String>,
    /// The scopes that clients are told to ask for.
    pub scopes_supported: Vec<String>,
}

/// The `[auth]` of `config`, if it has one.
pub fn sign_in_of(config: &Config) -> Result<Option<SignIn>, ConfigError> {
    let Some(auth) = &config.auth else { return Ok(None) };
    let read = |key: &str, setting: &Setting, holds: fn(&Url) -> bool, rule: &str| {
        let text = resolve(config, &["auth", key], setting)?.trim().to_owned();
        let is_plain = |url: &Url| url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
        match Url::parse(&text) {
            Ok(url) if is_plain(&url) && holds(&url) => Ok(text),
            _ => Err(error_at(config, &["auth", key], rule)),
        }
    };
    let secure = "must be an https:// URL; only loopback may be plain HTTP";
    let own = r#"must be this server's URL as clients use it, such as "https://tools.example.com/mcp""#;
    Ok(Some(SignIn {
        issuer: read("issuer", &auth.issuer, is_secure, secure)?,
        audience: read("audience", &auth.audience, |url| matches!(url.scheme(), "http" | "https"), own)?,
        jwks_url: auth.jwks_url.as_ref().map(|url| read("jwks_url", url, is_secure, secure)).transpose()?,
        role_claim: auth.role_claim.clone(),
        scopes_supported: auth.scopes_supported.clone(),
    }))
}

/// Whether nobody on the way can change what `url` gives.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// Whether `url` leads to this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
