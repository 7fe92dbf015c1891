//! Where a provider is found, and which key it gets.

use std::net::IpAddr;

use reqwest::Url;

use crate::{Format, ModelError};

struct Provider {
    origin: &'static str,
    version: &'static str,
    url_variable: &'static str,
    /// In order of preference. A key that the caller gives is sent as the first is.
    keys: &'static [KeySource],
}

pub(super) struct KeySource {
    pub(super) variable: &'static str,
    pub(super) header: &'static str,
}

const OPENAI: Provider = Provider {
    origin: "https://api.openai.com",
    version: "v1",
    url_variable: "OPENAI_BASE_URL",
    keys: &[KeySource { variable: "OPENAI_API_KEY", header: "authorization" }],
};
const ANTHROPIC: Provider = Provider {
    origin: "https://api.anthropic.com",
    version: "v1",
    url_variable: "ANTHROPIC_BASE_URL",
    keys: &[
        KeySource { variable: "ANTHROPIC_API_KEY", header: "x-api-key" },
        KeySource { variable: "ANTHROPIC_AUTH_TOKEN", header: "authorization" },
    ],
};
const GEMINI: Provider = Provider {
    origin: "https://generativelanguage.googleapis.com",
    version: "v1beta",
    url_variable: "GOOGLE_GEMINI_BASE_URL",
    keys: &[
        KeySource { variable: "GEMINI_API_KEY", header: "x-goog-api-key" },
        KeySource { variable: "GOOGLE_API_KEY", header: "x-goog-api-key" },
    ],
};

pub(super) struct Endpoint {
    pub(super) url: Url,
    /// Empty if none is sent.
    pub(super) key: String,
    pub(super) key_source: &'static KeySource,
}

impl Endpoint {
    /// What the caller leaves out comes from `env`, under the names that the vendors' own libraries read.
    pub(super) fn new(
        format: Format,
        model: &str,
        base_url: Option<&str>,
        api_key: Option<&str>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelError> {
        let env = |name| env(name).filter(|value| !value.trim().is_empty());
        let method = format!("{}:streamGenerateContent", model.trim_start_matches("models/"));
        let (provider, path) = match format {
            Format::OpenAi | Format::Prompt => (&OPENAI, vec!["chat", "completions"]),
            Format::OpenAiResponses => (&OPENAI, vec!["responses"]),
            Format::Anthropic => (&ANTHROPIC, vec!["messages"]),
            Format::Gemini => (&GEMINI, vec!["models", &method]),
            Format::Bedrock | Format::Pi => {
                let others = "openai, openai-responses, anthropic, gemini or prompt";
                return Err(ModelError::setup(format!("{format} has no client; use {others}")));
            }
        };
        let env_url = env(provider.url_variable).filter(|_| base_url.is_none());
        let base_url = base_url.or(env_url.as_deref());
        // The URL is left out of the message, since it may hold a password.
        let invalid = || {
            let setting = if env_url.is_some() { provider.url_variable } else { "the base URL" };
            ModelError::setup(format!("{setting} must be a whole http or https URL, such as http://127.0.0.1:8080/v1"))
        };
        let url = Url::parse(base_url.unwrap_or(provider.origin)).map_err(|error| invalid().caused_by(error))?;
        let mut url = Some(url).filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(invalid)?;
        let prefix = provider.missing_prefix(url.path(), env_url.is_some());
        url.path_segments_mut().map_err(|()| invalid())?.pop_if_empty().extend(prefix).extend(path);
        if format == Format::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }

        let first = &provider.keys[0];
        let is_private = url.scheme() == "https" || is_loopback(&url);
        let from_env = || provider.keys.iter().find_map(|source| Some((env(source.variable)?, source)));
        let found = api_key.map(|key| (key.to_owned(), first)).or_else(|| from_env().filter(|_| is_private));
        if found.is_none() && base_url.is_none() {
            let advice = format!("set {}, or give the base URL of a server that needs none", first.variable);
            return Err(ModelError::setup(format!("there is no API key; {advice}")));
        }
        let (key, key_source) = found.unwrap_or((String::new(), first));
        Ok(Self { url, key: key.trim().to_owned(), key_source })
    }
}

impl Provider {
    /// The segments that go between a base URL's path and the method's.
    fn missing_prefix(&self, base: &str, is_from_env: bool) -> Vec<&'static str> {
        let segments = Vec::from_iter(base.split('/').filter(|segment| !segment.is_empty()));
        match segments[..] {
            // OpenAI's libraries add nothing to a base URL. The others add the version.
            _ if self.origin == OPENAI.origin && (is_from_env || !segments.is_empty()) => Vec::new(),
            [.., "v1" | "v1alpha" | "v1beta" | "v1beta1"] | [.., "publishers", _] => Vec::new(),
            [.., "projects", _, "locations", _] if self.origin == GEMINI.origin => vec!["publishers", "google"],
            _ => vec![self.version],
        }
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(format: Format, base_url: Option<&str>, env: &[(&str, &str)]) -> Result<Endpoint, ModelError> {
        let env = |name: &str| env.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
        Endpoint::new(format, "m", base_url, None, env)
    }

    #[test]
    fn a_base_url_works_with_or_without_its_version() {
        for (format, base, added) in [
            (Format::OpenAi, "http://h", "/v1/chat/completions"),
            (Format::Prompt, "http://h/api/v1/", "chat/completions"),
            (Format::Anthropic, "http://h/v1", "/messages"),
            (Format::Anthropic, "http://h/v1/team/anthropic", "/v1/messages"),
            (Format::Gemini, "http://h", "/v1beta/models/"),
            (Format::Gemini, "http://h/v1/team/google", "/v1beta/models/"),
            (Format::Gemini, "http://h/v1alpha", "/models/"),
            (Format::Gemini, "http://h/v1beta1/projects/p/locations/l/publishers/google", "/models/"),
            (Format::Gemini, "http://h/v1/projects/p/locations/l", "/publishers/google/models/"),
        ] {
            let method = if format == Format::Gemini { "m:streamGenerateContent?alt=sse" } else { "" };
            assert_eq!(endpoint(format, Some(base), &[]).unwrap().url.as_str(), format!("{base}{added}{method}"));
        }
        assert!(endpoint(Format::OpenAi, Some("localhost:80"), &[]).is_err());
    }

    #[test]
    fn the_base_url_is_the_callers_then_the_environments_then_the_vendors() {
        let url = |base, set| {
            let found = endpoint(Format::OpenAi, base, &[("OPENAI_BASE_URL", set), ("OPENAI_API_KEY", "k")]);
            found.map(|endpoint| endpoint.url.to_string())
        };
        assert_eq!(url(Some("http://a/v1"), "http://b/v1").unwrap(), "http://a/v1/chat/completions");
        assert_eq!(url(None, "http://b/v1").unwrap(), "http://b/v1/chat/completions");
        assert_eq!(url(None, "").unwrap(), "https://api.openai.com/v1/chat/completions");
        assert!(url(None, "b:4000").unwrap_err().message.starts_with("OPENAI_BASE_URL must be"));
    }

    #[test]
    fn a_key_from_the_environment_never_leaves_the_machine_unencrypted() {
        let key = |base| endpoint(Format::OpenAi, base, &[("OPENAI_API_KEY", "k\r\n")]).unwrap().key;
        for private in [None, Some("https://example.com"), Some("http://127.0.0.1:1"), Some("http://[::1]")] {
            assert_eq!(key(private), "k");
        }
        assert_eq!(key(Some("http://example.com")), "");
        assert!(endpoint(Format::OpenAi, None, &[]).is_err_and(|error| error.message.contains("OPENAI_API_KEY")));
    }
}
