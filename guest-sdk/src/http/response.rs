//! What a server answered.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::after_sending;
use super::url::Url;
use crate::{Result, ToolError};

/// How much of a failed response's body its error quotes.
const EXCERPT_BYTES: usize = 300;

/// A whole response.
#[derive(Clone, Debug)]
pub struct Response {
    pub(super) url: Url,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, Vec<u8>)>,
    pub(super) body: Vec<u8>,
    pub(super) is_idempotent: bool,
}

impl Response {
    /// Where it came from, after any redirects.
    pub fn url(&self) -> String {
        format!("{}{}", self.url.origin(), self.url.target)
    }

    /// The status code, such as 200.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The first header of a name, in any case, if it is UTF-8.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?;
        str::from_utf8(value).ok()
    }

    /// The body.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as UTF-8, with `�` for what is not.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .map_err(|error| ToolError::new(format!("{} did not send the expected JSON: {error}.", self.url.origin())))
    }

    /// Turns a status of 400 or more into an error that quotes the start of the body. It is retryable for 408 and
    /// 429. For 500, 502, 503 and 504 it is too, unless the request was a `POST` or a `PATCH`, which may have been applied.
    pub fn error_for_status(self) -> Result<Self> {
        if self.status < 400 {
            return Ok(self);
        }
        let excerpt = String::from_utf8_lossy(&self.body[..self.body.len().min(EXCERPT_BYTES)]);
        let message = format!("{} answered with status {}. {}", self.url.origin(), self.status, excerpt.trim());
        let error = ToolError::new(message.trim_end());
        Err(match self.status {
            408 | 429 => error.retryable(),
            500 | 502..=504 => after_sending(error, self.is_idempotent),
            _ => error,
        })
    }
}
