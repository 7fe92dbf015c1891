//! A client's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use derive_setters::Setters;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use toolcell_core::redact::Redactor;

use super::Client;
use super::endpoint::{Endpoint, is_loopback};
use super::request::Settings;
use crate::{Format, ModelError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Keep-alive lines could otherwise hold a turn open for ever.
const TURN_TIMEOUT: Duration = Duration::from_secs(3600);

/// The settings for a [`Client`].
#[derive(Clone, Setters)]
#[setters(strip_option)]
#[must_use]
pub struct ClientBuilder {
    #[setters(skip)]
    settings: Settings,
    /// Another server that speaks the format, such as `http://127.0.0.1:11434/v1`. It may need no key.
    /// The default is `OPENAI_BASE_URL`, `ANTHROPIC_BASE_URL` or `GOOGLE_GEMINI_BASE_URL`, and else the vendor's own.
    #[setters(into)]
    base_url: Option<String>,
    /// The key, or an empty one to send none. The default is `OPENAI_API_KEY`, `ANTHROPIC_API_KEY` and then
    /// `ANTHROPIC_AUTH_TOKEN`, or `GEMINI_API_KEY` and then `GOOGLE_API_KEY`. Those are never sent to another machine
    /// over plain HTTP.
    #[setters(into)]
    api_key: Option<String>,
    #[setters(skip)]
    headers: Vec<(String, String)>,
    /// How long the server may be silent. The default is five minutes.
    timeout: Duration,
    /// How often a turn is tried again after a transient error. The default is 3.
    retries: u32,
}

impl Client {
    /// The settings for a client of `model`. [`Format::Prompt`] speaks Chat Completions, with the tools in the system
    /// prompt.
    pub fn builder(format: Format, model: impl Into<String>) -> ClientBuilder {
        let (model, timeout) = (model.into(), Duration::from_secs(300));
        let settings = Settings { format, model, strict: false, max_output_tokens: None, fields: Map::new() };
        ClientBuilder { settings, base_url: None, api_key: None, headers: Vec::new(), timeout, retries: 3 }
    }
}

impl ClientBuilder {
    /// Adds or replaces a header, such as `anthropic-version`.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets a field of each request, such as `temperature` or `thinking`. An object adds to the one that is there, and
    /// `null` removes the field.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.fields.insert(name.into(), value.into());
        self
    }

    /// Sends [strict definitions](Format::strict_definitions).
    pub fn strict_schemas(mut self, strict: bool) -> Self {
        self.settings.strict = strict;
        self
    }

    /// The most tokens in one turn. The default is the provider's, or up to 64,000 for Anthropic, which has none.
    pub fn max_output_tokens(mut self, tokens: u64) -> Self {
        self.settings.max_output_tokens = Some(tokens);
        self
    }

    /// Makes the client. Nothing is sent yet.
    ///
    /// # Errors
    /// A format with no client or no strict schemas, a missing key, or a URL or header that is not valid.
    pub fn build(self) -> Result<Client, ModelError> {
        let Settings { format, model, strict, .. } = &self.settings;
        let env = |name: &str| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        let Endpoint { url, key, key_source } =
            Endpoint::new(*format, model, self.base_url.as_deref(), self.api_key.as_deref(), env)?;
        format.define(&[], *strict)?;
        let secrets = Vec::from_iter(self.header_secrets().chain([key.as_str()]).filter(|secret| !secret.is_empty()));
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let mut http = reqwest::Client::builder()
            .default_headers(self.headers(key_source.header, &key)?)
            .user_agent(concat!("toolcell/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key to wherever it leads.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.timeout)
            .timeout(TURN_TIMEOUT.max(self.timeout));
        if is_loopback(&url) {
            http = http.no_proxy();
        }
        Ok(Client {
            http: http.build().map_err(|error| ModelError::setup("cannot set up HTTP").caused_by(error))?,
            redactor: Redactor::new(secrets.iter().copied())
                .map_err(|_| ModelError::setup("the API key is too long"))?,
            missing_key: secrets.is_empty().then_some(key_source.variable),
            server: format!("{}{port}", url.host_str().unwrap_or_default()),
            url,
            settings: self.settings,
            retries: self.retries,
            fallbacks: Arc::default(),
        })
    }

    /// The keys among the added headers, such as Azure's `api-key`, without a scheme such as `Bearer`.
    fn header_secrets(&self) -> impl Iterator<Item = &str> {
        let is_secret = |name: &str| ["auth", "key", "secret", "token"].iter().any(|word| name.contains(word));
        let secret = self.headers.iter().filter(move |(name, _)| is_secret(&name.to_ascii_lowercase()));
        secret.filter_map(|(_, value)| value.split_whitespace().next_back())
    }

    fn headers(&self, key_header: &str, key: &str) -> Result<HeaderMap, ModelError> {
        let prefix = if key_header == "authorization" { "Bearer " } else { "" };
        let key = (!key.is_empty()).then(|| (key_header.to_owned(), format!("{prefix}{key}")));
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if self.settings.format == Format::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        for (name, value) in key.iter().chain(&self.headers) {
            let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(ModelError::setup(format!("HTTP cannot carry the header {name:?} or its value")));
            };
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(headers)
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}
