//! Where a tool is installed from.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use oci_client::Reference;
use serde::{Deserialize, Serialize};
use toolcell_core::config::is_loopback;
use url::Url;

/// Stands for a URL's query wherever a source is shown or saved, since a query may hold a token.
const REDACTED: &str = "REDACTED";
/// Queries that only ask a site for the file in place of a page about it.
const PLAIN_QUERIES: &[&str] = &["raw=true", "raw=1", "download=true", "download=1", "dl=1", "inline=false"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Source {
    Path(PathBuf),
    Url(Url),
    Oci(Reference),
}

impl Source {
    /// Its last part, without `.wasm`.
    pub(crate) fn name(&self) -> &str {
        let last = match self {
            Self::Path(path) => path.file_name().and_then(|name| name.to_str()),
            Self::Url(url) => url.path().rsplit('/').next(),
            Self::Oci(reference) => reference.repository().rsplit('/').next(),
        };
        let last = last.unwrap_or_default();
        last.rsplit_once('.').filter(|(_, ending)| ending.eq_ignore_ascii_case("wasm")).map_or(last, |(stem, _)| stem)
    }

    pub(crate) fn may_hold_token(&self) -> bool {
        matches!(self, Self::Url(url) if url.query().is_some_and(|query| !PLAIN_QUERIES.contains(&query)))
    }

    /// Whether it was saved without its query, and so cannot be fetched.
    pub(crate) fn is_redacted(&self) -> bool {
        matches!(self, Self::Url(url) if url.query() == Some(REDACTED))
    }

    /// Whether both give versions of one tool. A query may choose the file, and is not kept to compare.
    pub(crate) fn is_same_place(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Oci(a), Self::Oci(b)) => (a.registry(), a.repository()) == (b.registry(), b.repository()),
            _ => self == other && !self.may_hold_token(),
        }
    }
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) {
            None => Ok(Self::Path(text.into())),
            Some(("oci", rest)) => reference(rest).map(Self::Oci),
            Some(("https" | "http", _)) => {
                let mut url = Url::parse(text)?;
                // No server is sent it.
                url.set_fragment(None);
                ensure!(url.scheme() == "https" || is_loopback(&url), "only this machine may serve it as plain HTTP");
                let has_user = !url.username().is_empty() || url.password().is_some();
                ensure!(!has_user, "a URL may not hold a user or a password, which the lock would record");
                Ok(Self::Url(url))
            }
            Some(_) => bail!("expected a path, an https:// URL or oci://HOST/REPO:TAG"),
        }
    }
}

fn reference(text: &str) -> Result<Reference> {
    const SHAPE: &str = "expected oci://HOST/REPO:TAG, with the repository in lower case";
    let reference = Reference::from_str(text).context(SHAPE)?;
    // Docker's rules take a name that has no host for one on Docker Hub, where anybody may have taken it.
    let host = text.split_once('/').map(|(host, _)| host);
    let names_host = host.is_some_and(|host| [reference.registry(), reference.resolve_registry()].contains(&host));
    ensure!(names_host, "{SHAPE}, and a dot or a port in the host");
    ensure!(reference.digest().is_none_or(|digest| digest.starts_with("sha256:")), "a digest must be sha256");
    Ok(reference)
}

impl TryFrom<String> for Source {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => write!(f, "{}", path.display()),
            Self::Url(url) => match url.as_str().split_once('?') {
                Some((place, _)) if self.may_hold_token() => write!(f, "{place}?{REDACTED}"),
                _ => write!(f, "{url}"),
            },
            Self::Oci(reference) => write!(f, "oci://{reference}"),
        }
    }
}
