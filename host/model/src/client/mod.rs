//! A model behind a provider's HTTP API.

mod builder;
mod endpoint;
mod fallbacks;
mod history;
mod request;

use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Response, Url};
use serde_json::Value;
use tokio::sync::Mutex;
use toolcell_core::BoxFuture;
use toolcell_core::redact::Redactor;
use toolcell_core::text::{one_line, shorten};

pub use self::builder::ClientBuilder;
use self::fallbacks::Fallbacks;
use self::request::{Request, Settings};
use crate::{Context, Event, Model, ModelError, ModelErrorKind, OnEvent, StreamReader, ToolChoice, Turn};

/// A provider that asks for a longer wait gets no retry.
const MAX_WAIT: Duration = Duration::from_secs(120);
const MAX_ERROR_BYTES: usize = 64 << 10;

/// A [`Model`] that streams from OpenAI, Anthropic, Gemini or a server that copies one of them.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: Url,
    /// The host and port, by which a turn is known to be this server's own.
    server: String,
    settings: Settings,
    retries: u32,
    /// Those with which the last turn succeeded.
    fallbacks: Arc<Mutex<Fallbacks>>,
    /// The variable that would have held the key, if the requests carry none.
    missing_key: Option<&'static str>,
    /// Masks the key, which servers quote when they refuse it.
    redactor: Redactor,
}

impl Client {
    async fn attempt(&self, request: &Request, on_event: OnEvent<'_>) -> Result<Turn, ModelError> {
        let mut reader = StreamReader::new(self.settings.format)?;
        let mut body = Cow::Borrowed(&request.body);
        self.stream(&body, &mut reader, on_event).await?;
        // Gemini ends a long turn's response early, with a token that asks for the rest.
        while let Some(token) = reader.resume(&mut *on_event)? {
            body.to_mut()["continuationToken"] = token.into();
            self.stream(&body, &mut reader, on_event).await?;
        }
        let mut turn = reader.finish(on_event)?;
        turn.reason.iter_mut().for_each(|reason| self.redactor.text(reason));
        if let Some(original) = &mut turn.original {
            original.server = Some(self.server.clone());
            original.instruction.clone_from(&request.instruction);
        }
        Ok(turn)
    }

    /// Sends one request, and gives its response to `reader`.
    async fn stream(&self, body: &Value, reader: &mut StreamReader, on_event: OnEvent<'_>) -> Result<(), ModelError> {
        let sent = self.http.post(self.url.clone()).body(body.to_string()).send().await;
        let mut response = sent.map_err(|error| self.connection_error(error))?;
        let kind = header(response.headers(), CONTENT_TYPE.as_str()).unwrap_or_default();
        if !response.status().is_success() || kind.contains("json") || kind.starts_with("text/html") {
            return Err(read_error(response).await);
        }
        while !reader.has_ended()
            && let Some(bytes) = response.chunk().await.map_err(|error| self.connection_error(error))?
        {
            reader.push(&bytes, &mut *on_event);
        }
        Ok(())
    }

    /// A hint to add to an error that will not be retried.
    fn hint(&self, error: &ModelError) -> Option<String> {
        match (error.status, self.missing_key, error.retry_after) {
            (Some(300..=399), ..) => Some("redirects are not followed; check the base URL".to_owned()),
            (Some(401 | 403), Some(variable), _) => {
                Some(format!("no key was sent; one in {variable} goes only over HTTPS or to this machine"))
            }
            (.., Some(wait)) if wait > MAX_WAIT => Some(format!("it asks for a wait of {} seconds", wait.as_secs())),
            _ => None,
        }
    }

    fn connection_error(&self, error: reqwest::Error) -> ModelError {
        let origin = self.url.origin().ascii_serialization();
        let error = error.without_url();
        let (kind, message) = match error.is_timeout() {
            true => (ModelErrorKind::Timeout, format!("{origin} took too long to answer")),
            false => (ModelErrorKind::Connection, format!("the connection to {origin} failed: {}", root_cause(&error))),
        };
        ModelError::new(kind, message).caused_by(error)
    }
}

impl Model for Client {
    fn turn<'a>(
        &'a self,
        context: &'a Context,
        choice: &'a ToolChoice,
        on_event: OnEvent<'a>,
    ) -> BoxFuture<'a, Result<Turn, ModelError>> {
        Box::pin(async move {
            let mut fallbacks = self.fallbacks.lock().await.clone();
            let mut request = self.settings.request(context, choice, &self.server, &fallbacks)?;
            let mut retried = 0;
            loop {
                let mut error = match self.attempt(&request, on_event).await {
                    Ok(turn) => {
                        *self.fallbacks.lock().await = fallbacks.lasting();
                        return Ok(turn);
                    }
                    Err(error) => error,
                };
                self.redactor.text(&mut error.message);
                error.message = one_line(&shorten(error.message.trim(), 1_000)).into_owned();
                let more = fallbacks.after(&error);
                if more != fallbacks
                    && let simpler = self.settings.request(context, choice, &self.server, &more)?
                    && simpler != request
                {
                    (fallbacks, request) = (more, simpler);
                    on_event(Event::Retry { reason: error.message, wait_ms: 0 });
                    continue;
                }
                let wait = error.retry_after.unwrap_or_else(|| backoff(retried));
                if !error.retryable || retried == self.retries || wait > MAX_WAIT {
                    error.message.extend(self.hint(&error).map(|hint| format!(" ({hint})")));
                    return Err(error);
                }
                let wait_ms = wait.as_millis().try_into().unwrap_or(u64::MAX);
                on_event(Event::Retry { reason: error.message, wait_ms });
                tokio::time::sleep(wait).await;
                retried += 1;
            }
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("server", &self.server).field("settings", &self.settings).finish_non_exhaustive()
    }
}

/// From half a second to eight, less up to a quarter so that clients spread out.
fn backoff(retried: u32) -> Duration {
    Duration::from_millis(500 << retried.min(4)).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// Reads a response that is not a stream.
async fn read_error(mut response: Response) -> ModelError {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(bytes)) = response.chunk().await
    {
        body.extend(bytes);
    }
    let status = response.status();
    let body = serde_json::from_slice(&body).unwrap_or_else(|_| match String::from_utf8_lossy(&body).trim() {
        "" => Value::from(status.canonical_reason()),
        text => text.into(),
    });
    if status.is_success() && body["error"].is_null() {
        return ModelError::bad_reply("the model's server did not answer with a stream; check the base URL");
    }
    let mut error = ModelError::from_provider((!status.is_success()).then(|| status.as_u16()), &body);
    let headers = response.headers();
    error.retryable = header(headers, "x-should-retry").and_then(|said| said.parse().ok()).unwrap_or(error.retryable);
    error.retry_after = retry_after(headers).or(error.retry_after);
    error
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name, unit: f64| Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * unit).ok();
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

/// The innermost cause, which is the most specific, such as "Connection refused".
fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
