//! A small blocking HTTP client. It reaches the addresses in the component's `http` grant.
//!
//! It follows up to ten redirects, and the host checks each of them. The call's deadline covers every wait.
//!
//! ```
//! use toolcell_sdk::{Result, Value, http};
//!
//! fn search(city: &str) -> Result<Value> {
//!     http::get("https://api.example.com/search").query("name", city).send()?.error_for_status()?.json()
//! }
//! ```

mod response;
mod transport;
mod url;

use std::fmt::Display;

use serde::Serialize;

pub use self::response::Response;
use self::url::Url;
use crate::{Result, ToolError, error::require_host};

const MAX_REDIRECTS: usize = 10;

/// The only headers that follow a redirect to another origin. Any other may be a credential, as `X-Api-Key` is.
const PUBLIC_HEADERS: [&str; 5] = ["accept", "accept-language", "content-type", "range", "user-agent"];

/// Starts a `GET` request.
pub fn get(url: &str) -> Request {
    Request::new("GET", url)
}

/// Starts a `POST` request.
pub fn post(url: &str) -> Request {
    Request::new("POST", url)
}

/// Makes a link absolute, as a browser does on the page at `base`.
///
/// ```
/// let url = toolcell_sdk::http::resolve("https://example.com/docs/intro", "../faq#cost")?;
/// assert_eq!(url, "https://example.com/faq#cost");
/// # Ok::<(), toolcell_sdk::ToolError>(())
/// ```
pub fn resolve(base: &str, link: &str) -> Result<String> {
    url::resolve(base, link).ok_or_else(|| format!("The link {link:?} leads nowhere from {base:?}.").into())
}

/// A request that is not yet sent. A mistake in it is reported by [`send`](Self::send).
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request(Result<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    method: String,
    url: Url,
    /// Names are in lower case.
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    /// By the method that it began with, since a redirect can turn a `POST` into a `GET`.
    is_idempotent: bool,
}

impl Request {
    /// Starts a request with any method.
    pub fn new(method: &str, url: &str) -> Self {
        let method = method.to_ascii_uppercase();
        let is_idempotent = matches!(method.as_str(), "GET" | "HEAD" | "OPTIONS" | "PUT" | "DELETE");
        Self(Url::parse(url).map(|url| Parts { method, url, headers: Vec::new(), body: Vec::new(), is_idempotent }))
    }

    /// Adds a parameter to the query string, encoded.
    pub fn query(self, name: &str, value: impl Display) -> Self {
        self.edit(|parts| parts.url.add_query(name, &value.to_string()))
    }

    /// Sets a header, in place of any of that name.
    pub fn header(self, name: &str, value: impl Into<String>) -> Self {
        let name = name.to_ascii_lowercase();
        self.edit(|parts| {
            parts.headers.retain(|(other, _)| *other != name);
            parts.headers.push((name, value.into()));
        })
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        self.edit(|parts| parts.body = body.into())
    }

    /// Sets the body to a value's JSON, and `Content-Type` to match.
    pub fn json<T: Serialize + ?Sized>(self, value: &T) -> Self {
        match serde_json::to_vec(value) {
            Ok(json) => self.header("content-type", "application/json").body(json),
            Err(error) => Self(Err(error.into())),
        }
    }

    /// Sends the request and reads the whole response, whatever its status.
    ///
    /// When the operator has not allowed it, the error's [`kind`](ToolError::kind) is `denied`.
    pub fn send(self) -> Result<Response> {
        let parts = self.0?;
        require_host("http")?;
        parts.follow(transport::exchange)
    }

    fn edit(mut self, edit: impl FnOnce(&mut Parts)) -> Self {
        if let Ok(parts) = &mut self.0 {
            edit(parts);
        }
        self
    }
}

/// `error` for a request that the server may have acted on. It is retryable only if a second one would do no more.
fn after_sending(error: ToolError, is_idempotent: bool) -> ToolError {
    match is_idempotent {
        true => error.retryable(),
        false => error.suggestion("The request may have been applied. Check before you repeat the call."),
    }
}

impl Parts {
    fn follow(mut self, mut exchange: impl FnMut(&Self) -> Result<Response>) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            let response = exchange(&self)?;
            match (response.status(), response.header("location")) {
                (status @ (301..=303 | 307 | 308), Some(location)) => self.redirect(status, location)?,
                _ => return Ok(response),
            }
        }
        Err(ToolError::new(format!("Gave up after {MAX_REDIRECTS} redirects, at {}.", self.url.origin())))
    }

    fn redirect(&mut self, status: u16, location: &str) -> Result<()> {
        let url = self.url.join(location)?;
        if url.origin() != self.url.origin() {
            self.headers.retain(|(name, _)| PUBLIC_HEADERS.contains(&name.as_str()));
        }
        // As browsers do.
        if (status == 303 && self.method != "HEAD") || (matches!(status, 301 | 302) && self.method == "POST") {
            self.method = "GET".into();
            self.body.clear();
            self.headers.retain(|(name, _)| !name.starts_with("content-"));
        }
        self.url = url;
        Ok(())
    }
}

#[cfg(test)]
mod tests;
