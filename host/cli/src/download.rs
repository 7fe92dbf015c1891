//! HTTP for installing: only over TLS or loopback, and within limits on size and time.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use sha2::{Digest, Sha256};
use toolcell_core::config::is_loopback;
use toolcell_core::text::{one_line, shorten, size};
use url::Url;

/// The most that a host loads.
pub(crate) const MAX_WASM_BYTES: u64 = 256 << 20;
/// For a manifest, a signature or a token.
pub(crate) const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
pub(crate) const MAX_SILENCE: Duration = Duration::from_secs(30);
pub(crate) const USER_AGENT: &str = concat!("toolcell/", env!("CARGO_PKG_VERSION"));
const MAX_MINUTES: u64 = 15;
const MAX_REDIRECTS: usize = 10;

/// Whether the server at `from` may send this program on to `to`.
pub(crate) fn may_follow(from: &Url, to: &Url) -> bool {
    if is_loopback(to) { is_loopback(from) } else { to.scheme() == "https" }
}

/// A client for requests that start at `url`. It drops `Authorization` at a redirect to another host or port.
pub(crate) fn client(url: &Url) -> Result<Client> {
    let redirects = Policy::custom(|attempt| match attempt.previous() {
        earlier if earlier.len() > MAX_REDIRECTS => attempt.error("it redirects too many times"),
        [.., from] if may_follow(from, attempt.url()) => attempt.follow(),
        _ => attempt.error("it redirects to plain HTTP, or from the network to this machine"),
    });
    let builder = Client::builder().user_agent(USER_AGENT).redirect(redirects).referer(false);
    let builder = builder.connect_timeout(MAX_SILENCE).read_timeout(MAX_SILENCE);
    Ok(if is_loopback(url) { builder.no_proxy() } else { builder }.build()?)
}

/// Bounds all the requests of one download or upload together.
pub(crate) async fn in_time<T>(transfer: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(Duration::from_secs(MAX_MINUTES * 60), transfer).await;
    outcome.ok().with_context(|| format!("it took more than {MAX_MINUTES} minutes"))?
}

/// The body of a successful `response`. With a `label`, its progress is shown.
pub(crate) async fn body(mut response: Response, limit: u64, label: Option<&str>) -> Result<Vec<u8>> {
    if !response.status().is_success() {
        let (status, said) = (response.status(), response.chunk().await.ok().flatten().unwrap_or_default());
        let said = String::from_utf8_lossy(&said);
        // A page of HTML says nothing that its status does not.
        let said = Some(said.trim()).filter(|said| !said.starts_with('<')).unwrap_or_default();
        bail!("{}", format!("the server answered {status} {}", one_line(&shorten(said, 300))).trim_end());
    }
    let too_large = || format!("it is larger than {}", size(limit));
    ensure!(response.content_length().is_none_or(|bytes| bytes <= limit), too_large());
    let progress = label.map_or_else(ProgressBar::hidden, |label| show_progress(label, response.content_length()));
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        ensure!((bytes.len() + chunk.len()) as u64 <= limit, too_large());
        bytes.extend_from_slice(&chunk);
        progress.inc(chunk.len() as u64);
    }
    Ok(bytes)
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn is_sha256(hex: &str) -> bool {
    hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

fn show_progress(label: &str, bytes: Option<u64>) -> ProgressBar {
    let message = format!("downloading {}", one_line(label));
    let bar = bytes.map_or_else(ProgressBar::no_length, ProgressBar::new);
    if bar.is_hidden() {
        let _ = writeln!(io::stderr(), "{message}");
    }
    let template = if bytes.is_some() { "{msg} {wide_bar} {bytes}/{total_bytes}" } else { "{msg} {bytes}" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_neither_drops_tls_nor_turns_to_this_machine() {
        for (from, to, expected) in [
            ("https://a.example", "https://b.example", true),
            ("http://localhost:1", "http://127.0.0.1:2", true),
            ("http://127.0.0.1", "https://b.example", true),
            ("https://a.example", "http://a.example", false),
            ("https://a.example", "https://localhost", false),
            ("http://127.0.0.1", "http://b.example", false),
        ] {
            assert_eq!(may_follow(&from.parse().unwrap(), &to.parse().unwrap()), expected, "{from} to {to}");
        }
    }
}
