//! A client's settings, and where each provider is found.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use toolcell_core::redact::Redactor;

use super::Client;
use super::request::Settings;
use crate::{Format, ModelError, ModelErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Keep-alive lines could otherwise hold a turn open for ever.
const TURN_TIMEOUT: Duration = Duration::from_secs(3600);

struct Provider {
    origin: &'static str,
    version: &'static str,
    key_variables: &'static [&'static str],
    key_header: (&'static str, &'static str),
}

const OPENAI: Provider = Provider {
    origin: "https://api.openai.com",
    version: "v1",
    key_variables: &["OPENAI_API_KEY"],
    key_header: ("authorization", "Bearer "),
};
const ANTHROPIC: Provider = Provider {
    origin: "https://api.anthropic.com",
    version: "v1",
    key_variables: &["ANTHROPIC_API_KEY"],
    key_header: ("x-api-key", ""),
};
const GEMINI: Provider = Provider {
    origin: "https://generativelanguage.googleapis.com",
    version: "v1beta",
    key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    key_header: ("x-goog-api-key", ""),
};

/// The settings for a [`Client`].
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    settings: Settings,
    base_url: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    timeout: Duration,
    retries: u32,
}

impl ClientBuilder {
    pub(super) fn new(format: Format, model: String) -> Self {
        let settings = Settings { format, model, strict: false, max_output_tokens: None, fields: Map::new() };
        Self {
            settings,
            base_url: None,
            api_key: None,
            headers: Vec::new(),
            timeout: Duration::from_secs(300),
            retries: 3,
        }
    }

    /// Another server that speaks the format, such as `http://127.0.0.1:11434/v1`. It may need no key.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// The key, or an empty one to send none. The default is `OPENAI_API_KEY`, `ANTHROPIC_API_KEY`, or
    /// `GEMINI_API_KEY` and then `GOOGLE_API_KEY`; those are never sent to another machine over plain HTTP.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into());
        self
    }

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

    /// The most tokens in one turn. The default is the provider's, or 8,192 for Anthropic, which has none.
    pub fn max_output_tokens(mut self, tokens: u64) -> Self {
        self.settings.max_output_tokens = Some(tokens);
        self
    }

    /// How long the server may be silent. The default is five minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How often a turn is tried again after an error that may pass. The default is 3.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }

    /// Makes the client. Nothing is sent yet.
    ///
    /// # Errors
    /// A format with no client or no strict schemas, a missing key, or a URL or header that is not valid.
    pub fn build(self) -> Result<Client, ModelError> {
        let (provider, url) = self.endpoint()?;
        self.settings.format.define(&[], self.settings.strict)?;
        let key = self.key(provider, &url, |name| std::env::var(name).ok())?;
        let secrets = Vec::from_iter(self.header_secrets().chain([key.as_str()]).filter(|secret| !secret.is_empty()));
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let mut http = reqwest::Client::builder()
            .default_headers(self.headers(provider, &key)?)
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
            http: http.build().map_err(|error| setup(format!("cannot set up HTTP: {}", super::root_cause(&error))))?,
            redactor: Redactor::new(secrets.iter().copied()).map_err(|_| setup("the API key is too long"))?,
            missing_key: secrets.is_empty().then_some(provider.key_variables[0]),
            server: format!("{}{port}", url.host_str().unwrap_or_default()),
            url,
            settings: self.settings,
            retries: self.retries,
        })
    }

    fn endpoint(&self) -> Result<(&'static Provider, Url), ModelError> {
        let Settings { format, model, .. } = &self.settings;
        let method = format!("{}:streamGenerateContent", model.trim_start_matches("models/"));
        let (provider, path) = match format {
            Format::OpenAi | Format::Prompt => (&OPENAI, vec!["chat", "completions"]),
            Format::OpenAiResponses => (&OPENAI, vec!["responses"]),
            Format::Anthropic => (&ANTHROPIC, vec!["messages"]),
            Format::Gemini => (&GEMINI, vec!["models", &method]),
            Format::Bedrock | Format::Pi => {
                return Err(setup(format!(
                    "{format} has no client; use openai, openai-responses, anthropic, gemini or prompt"
                )));
            }
        };
        // The URL is left out of the message, since it may hold a password.
        let invalid = || setup("the base URL must be a whole http or https URL, such as http://127.0.0.1:8080/v1");
        let url = Url::parse(self.base_url.as_deref().unwrap_or(provider.origin)).ok();
        let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(invalid)?;
        // By custom, a base URL ends in the version for OpenAI's clients, and before it for the others.
        let base = url.path().trim_end_matches('/');
        let has_version =
            base.ends_with("/v1") || base.ends_with("/v1beta") || provider.origin == OPENAI.origin && !base.is_empty();
        let version = (!has_version).then_some(provider.version);
        url.path_segments_mut().map_err(|()| invalid())?.pop_if_empty().extend(version).extend(path);
        if *format == Format::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        Ok((provider, url))
    }

    fn key(&self, provider: &Provider, url: &Url, env: impl Fn(&str) -> Option<String>) -> Result<String, ModelError> {
        let is_private = url.scheme() == "https" || is_loopback(url);
        let from_env = || provider.key_variables.iter().filter_map(|name| env(name)).find(|key| !key.trim().is_empty());
        match self.api_key.clone().or_else(|| from_env().filter(|_| is_private)) {
            None if self.base_url.is_none() => Err(setup(format!(
                "there is no API key; set {}, or give the base URL of a server that needs none",
                provider.key_variables[0]
            ))),
            key => Ok(key.unwrap_or_default().trim().to_owned()),
        }
    }

    /// The keys among the added headers, such as Azure's `api-key`, without a scheme such as `Bearer`.
    fn header_secrets(&self) -> impl Iterator<Item = &str> {
        let is_secret = |name: &str| ["auth", "key", "secret", "token"].iter().any(|word| name.contains(word));
        let secret = self.headers.iter().filter(move |(name, _)| is_secret(&name.to_ascii_lowercase()));
        secret.filter_map(|(_, value)| value.split_whitespace().next_back())
    }

    fn headers(&self, provider: &Provider, key: &str) -> Result<HeaderMap, ModelError> {
        let (key_header, prefix) = provider.key_header;
        let key = (!key.is_empty()).then(|| (key_header.to_owned(), format!("{prefix}{key}")));
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if self.settings.format == Format::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        for (name, value) in key.iter().chain(&self.headers) {
            let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(setup(format!("the header {name:?} or its value has a character that HTTP cannot carry")));
            };
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(headers)
    }
}

fn setup(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn builder(format: Format, base_url: Option<&str>) -> ClientBuilder {
        ClientBuilder { base_url: base_url.map(str::to_owned), ..ClientBuilder::new(format, "m".to_owned()) }
    }

    #[test]
    fn a_base_url_works_with_or_without_its_version() {
        let url = |format, base| builder(format, base).endpoint().map(|(_, url)| url.to_string());
        assert_eq!(url(Format::OpenAi, None).unwrap(), "https://api.openai.com/v1/chat/completions");
        assert_eq!(url(Format::Prompt, Some("http://h/api/v1/")).unwrap(), "http://h/api/v1/chat/completions");
        assert_eq!(url(Format::Anthropic, Some("http://h/v1")).unwrap(), "http://h/v1/messages");
        assert_eq!(url(Format::Anthropic, Some("http://h/a")).unwrap(), "http://h/a/v1/messages");
        assert_eq!(
            url(Format::Gemini, Some("http://h")).unwrap(),
            "http://h/v1beta/models/m:streamGenerateContent?alt=sse"
        );
        assert_eq!(url(Format::OpenAi, Some("localhost:80")).unwrap_err().kind, ModelErrorKind::Setup);
        assert_eq!(url(Format::Bedrock, None).unwrap_err().kind, ModelErrorKind::Setup);
    }

    #[test]
    fn a_key_from_the_environment_never_leaves_the_machine_unencrypted() {
        let key = |base, set: bool| {
            let builder = builder(Format::OpenAi, base);
            let (provider, url) = builder.endpoint().unwrap();
            builder.key(provider, &url, |_| set.then(|| "k\r\n".to_owned()))
        };
        for private in [None, Some("https://example.com"), Some("http://127.0.0.1:1"), Some("http://[::1]")] {
            assert_eq!(key(private, true).unwrap(), "k");
        }
        assert_eq!(key(Some("http://example.com"), true).unwrap(), "");
        assert!(key(None, false).unwrap_err().message.contains("OPENAI_API_KEY"));
    }
}
