//! Which requests a component may make, and which secrets go with them.

mod address;
pub mod asked;
mod pattern;
mod rule;
mod secret;

use http::{HeaderMap, Method};
use url::Url;

use self::address::is_metadata_service;
pub use self::address::is_public;
use self::pattern::{UrlPattern, has_credentials, is_name};
use self::rule::{METHODS, Rule, names_private_address};
pub use self::secret::usable_secret;
use self::secret::{Credential, Source};
use crate::config::{Config, ConfigError, HttpRule, WrittenRule, error_at, snippet};
use crate::text::shorten;

/// Many servers act on these in place of the real method.
const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

const IS_PRIVATE: &str = " (its address is private)";

/// The addresses that an allowed request may be sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only those for which [`is_public`] holds.
    Public,
    /// Private ones too.
    Anywhere,
}

/// Why a request is not sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What was refused, for the model.
    pub what: String,
    /// The component's `http` line with a rule added that allows it, if there is a safe one.
    pub line: Option<String>,
}

/// One component's `http` and `secrets`. The default allows nothing.
#[derive(Default)]
pub struct HttpPolicy {
    rules: Vec<Rule>,
    secrets: Vec<Credential>,
}

impl HttpPolicy {
    /// Reads the grants of `component`, and the environment variables that they name.
    pub fn load(config: &Config, component: &str) -> Result<Self, ConfigError> {
        let mut policy = Self::default();
        let Some(grants) = config.component.get(component) else { return Ok(policy) };
        for (index, rule) in grants.http.iter().enumerate() {
            policy.rules.push(Rule::load(config, &["component", component, "http", &index.to_string()], rule)?);
        }
        for (index, secret) in grants.secrets.iter().enumerate() {
            let keys = ["component", component, "secrets", &index.to_string()];
            let secret = Credential::load(config, &keys, secret)?;
            let fault = |message: &str| error_at(config, &keys, format_args!("{}: {message}", secret.name));
            if !policy.rules.iter().any(|rule| rule.pattern.overlaps(&secret.pattern)) {
                return Err(fault("no `http` rule allows its URL, so it would never be sent"));
            }
            if let Some(other) = policy.secrets.iter().find(|other| other.clashes_with(&secret)) {
                return Err(fault(&format!("{} goes in the same place in the same requests", other.name)));
            }
            policy.secrets.push(secret);
        }
        Ok(policy)
    }

    /// Checks a request by its text alone. What its host resolves to is for the sender to check against the [`Reach`].
    pub fn admit(&self, method: &Method, url: &Url, headers: &HeaderMap) -> Result<Reach, Refusal> {
        let never_allowed = |why| Refusal { what: format!("{} ({why})", describe(method, url)), line: None };
        if has_credentials(url) {
            return Err(never_allowed("a URL may not hold a user or a password"));
        }
        if !url.domain().is_none_or(is_name) {
            return Err(never_allowed("that is not a host name"));
        }
        let methods = methods_of(method, headers).ok_or_else(|| never_allowed("that method is never allowed"))?;
        self.rules.iter().filter_map(|rule| rule.reach(&methods, url)).max().ok_or_else(|| {
            // Looking the name up would carry a message out, so only this one is known to be private.
            let private =
                url.domain().and_then(|name| name.trim_end_matches('.').rsplit('.').next()) == Some("localhost");
            // The operator should know before pasting a rule that opens the private network.
            let opens_more = (private || names_private_address(url))
                && !self.rules.iter().any(|rule| rule.reaches_private() && rule.pattern.matches_host(url));
            let what = format!("{}{}", describe(method, url), if opens_more { IS_PRIVATE } else { "" });
            Refusal { what, line: self.line_allowing(&methods, url, private) }
        })
    }

    /// The refusal for an admitted request whose host turned out to have a private address.
    pub fn refuse_private(&self, method: &Method, url: &Url, headers: &HeaderMap) -> Refusal {
        let line = methods_of(method, headers).and_then(|methods| self.line_allowing(&methods, url, true));
        Refusal { what: describe(method, url) + IS_PRIVATE, line }
    }

    /// Adds the secrets that are meant for `url`, and gives their names. `of_caller` gives the caller's own.
    ///
    /// # Errors
    /// The name of one that the caller lacks. The request must not be sent then.
    pub fn add_secrets<'a>(
        &self,
        url: &mut Url,
        headers: &mut HeaderMap,
        of_caller: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<Vec<&str>, &str> {
        let meant: Vec<_> = self.secrets.iter().filter(|secret| secret.pattern.matches(url)).collect();
        for secret in &meant {
            let value = match &secret.source {
                Source::Shared(value) => Some(value.as_str()),
                Source::Caller(name) => of_caller(name),
            };
            value.and_then(|value| secret.add_to(value, url, headers)).ok_or(secret.name.as_str())?;
        }
        Ok(meant.iter().map(|secret| secret.name.as_str()).collect())
    }

    /// Whether the host of `url` gets a secret with any request, and so could give it back in any reply.
    pub fn sends_secret_to(&self, url: &Url) -> bool {
        self.secrets.iter().any(|secret| secret.pattern.matches_host(url))
    }

    /// Whether any rule allows more than `GET` and `HEAD`.
    pub fn allows_changes(&self) -> bool {
        self.rules.iter().flat_map(|rule| &rule.methods).any(|method| !only_reads(method))
    }

    /// The values that are the same for all callers, to scrub.
    pub fn secret_values(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().filter_map(|secret| match &secret.source {
            Source::Shared(value) => Some(value.as_str()),
            Source::Caller(_) => None,
        })
    }

    /// Whether any secret is each caller's own.
    pub fn has_caller_secrets(&self) -> bool {
        self.secrets.iter().any(|secret| matches!(secret.source, Source::Caller(_)))
    }

    fn line_allowing(&self, methods: &[Method], url: &Url, private: bool) -> Option<String> {
        let origin = url.origin().ascii_serialization();
        if is_metadata_service(url) || UrlPattern::parse(&origin).is_err() {
            return None;
        }
        let mut added = HttpRule::new(&origin);
        // Where the operator has narrowed this origin, the suggestion does not undo that.
        if self.rules.iter().any(|rule| rule.pattern.matches_origin(url) && rule.is_narrowed()) {
            let page = format!("{origin}{}", url.path());
            let usable = page.len() <= 200 && UrlPattern::parse(&page).is_ok_and(|pattern| pattern.matches(url));
            added = HttpRule::new(if usable { page } else { origin }).methods(methods.iter().map(Method::as_str));
        }
        added.private = private;
        let rules = self.rules.iter().map(|rule| &rule.written).chain([&added]);
        Some(snippet::line("http", rules.map(WrittenRule::from).collect::<Vec<_>>()))
    }
}

/// Every method that a server may take the request for, unless one of them cannot be granted.
fn methods_of(method: &Method, headers: &HeaderMap) -> Option<Vec<Method>> {
    let mut methods = vec![METHODS.into_iter().find(|known| known == method)?];
    for value in METHOD_OVERRIDES.into_iter().flat_map(|name| headers.get_all(name)) {
        let claimed = rule::method(value.to_str().ok()?).ok()?;
        if !methods.contains(&claimed) {
            methods.push(claimed);
        }
    }
    Some(methods)
}

/// Whether a server may take the request for more than a `GET` or a `HEAD`.
pub fn can_change(method: &Method, headers: &HeaderMap) -> bool {
    methods_of(method, headers).is_none_or(|methods| !methods.iter().all(only_reads))
}

fn only_reads(method: &Method) -> bool {
    matches!(*method, Method::GET | Method::HEAD)
}

/// A request in a few words. The query is left out, since it may hold a secret.
pub fn describe(method: &Method, url: &Url) -> String {
    let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
    format!("the request {} {}", shorten(method.as_str(), 20), shorten(&place, 200))
}

#[cfg(test)]
mod tests;
