//! Getting a file's bytes, and checking who signed them. Nothing is compiled or written here.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Response, StatusCode};
use url::Url;

use crate::download::{self, MAX_DOCUMENT_BYTES, MAX_WASM_BYTES};
use crate::files::{read_at_most, read_if_present};
use crate::registry::Repository;
use crate::signature::Key;
use crate::source::Source;

const BUNDLE_ENDING: &str = ".sigstore.json";

pub(crate) struct Fetched {
    pub(crate) wasm: Vec<u8>,
    pub(crate) sha256: String,
    /// Of its manifest, if it came from a registry.
    pub(crate) digest: Option<String>,
}

/// A relative path starts at `base`.
pub(crate) async fn fetch(source: &Source, base: &Path, key: Option<&Key>) -> Result<Fetched> {
    let fetch = async {
        Ok(match source {
            Source::Path(path) => (from_path(&base.join(path), key)?, None),
            Source::Url(url) => (from_url(url, key).await?, None),
            Source::Oci(reference) => {
                let mut repository = Repository::open(reference).await?;
                let (digest, layer) = repository.resolve().await?;
                if let Some(key) = key {
                    repository.verify(&digest, key).await?;
                }
                (repository.wasm(&layer).await?, Some(digest))
            }
        })
    };
    let (wasm, digest) =
        download::in_time(fetch).await.map_err(without_query).with_context(|| format!("cannot get {source}"))?;
    Ok(Fetched { sha256: download::sha256(&wasm), wasm, digest })
}

/// A failed request names its URL, which may have a token of the operator's or from a redirect.
fn without_query(mut error: anyhow::Error) -> anyhow::Error {
    if let Some(url) = error.downcast_mut().and_then(reqwest::Error::url_mut) {
        url.set_query(None);
        url.set_fragment(None);
        let _ = (url.set_username(""), url.set_password(None));
    }
    error
}

fn from_path(path: &Path, key: Option<&Key>) -> Result<Vec<u8>> {
    let wasm = read_at_most(path, MAX_WASM_BYTES)?;
    if let Some(key) = key {
        let places = bundle_places(&path.to_string_lossy());
        let bundles = places.iter().map(|place| read_if_present(place.as_ref(), MAX_DOCUMENT_BYTES));
        check_bundles(&bundles.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?, &wasm, key)?;
    }
    Ok(wasm)
}

async fn from_url(url: &Url, key: Option<&Key>) -> Result<Vec<u8>> {
    let client = download::client(url)?;
    let body = async |response: Response, limit, label| {
        // A server's own words may repeat the query.
        let (status, has_query) = (response.status(), url.query().or(response.url().query()).is_some());
        ensure!(status.is_success() || !has_query, "the server answered {status}");
        download::body(response, limit, label).await
    };
    let wasm = body(client.get(url.clone()).send().await?, MAX_WASM_BYTES, Some(url.path())).await?;
    let Some(key) = key else { return Ok(wasm) };
    let mut bundles = Vec::new();
    for place in bundle_places(url.path()) {
        let mut url = url.clone();
        url.set_path(&place);
        let response = client.get(url).send().await?;
        // Object stores answer 403 for a file that is not there.
        if !matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
            let bundle = body(response, MAX_DOCUMENT_BYTES, None).await;
            bundles.push(bundle.context("its signature cannot be read")?);
        }
    }
    check_bundles(&bundles, &wasm, key).map(|()| wasm)
}

/// `a.wasm.sigstore.json` and `a.sigstore.json`, for `a.wasm`.
fn bundle_places(file: &str) -> Vec<String> {
    [file].into_iter().chain(file.strip_suffix(".wasm")).map(|start| format!("{start}{BUNDLE_ENDING}")).collect()
}

fn check_bundles(bundles: &[Vec<u8>], wasm: &[u8], key: &Key) -> Result<()> {
    if bundles.is_empty() {
        bail!("it is not signed: there is no {BUNDLE_ENDING} file beside it, as `cosign sign-blob --bundle` writes");
    }
    ensure!(
        bundles.iter().any(|bundle| key.signs_file(bundle, wasm)),
        "its signature is not by this key and for this file"
    );
    Ok(())
}
