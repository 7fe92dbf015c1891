//! Wasm artifacts in an OCI registry.
//!
//! `oci-client` reads a manifest, a token or an error whole, however long it is. A stranger's registry is not trusted
//! that far, so pulls use its types and make their own requests.

mod auth;
mod push;
mod signatures;

use anyhow::{Context, Result, bail, ensure};
use oci_client::Reference;
use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_TITLE as TITLE;
use oci_client::manifest::{self, OciDescriptor, OciImageManifest, OciManifest};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderValue};
use reqwest::{Client, Response, StatusCode};
use toolcell_core::config::is_loopback;
use toolcell_core::text::size;
use url::Url;

use crate::download::{self, MAX_DOCUMENT_BYTES, MAX_WASM_BYTES, is_sha256, sha256};

const WASM_LAYER: &str = "application/wasm";
const OLDER_WASM_LAYERS: [&str; 3] = [
    manifest::WASM_LAYER_MEDIA_TYPE,
    "application/vnd.wasm.component.v1",
    "application/vnd.bytecodealliance.wasm.component.layer.v0+wasm",
];
const MANIFESTS: [&str; 3] =
    [manifest::OCI_IMAGE_MEDIA_TYPE, manifest::OCI_IMAGE_INDEX_MEDIA_TYPE, manifest::IMAGE_MANIFEST_MEDIA_TYPE];

/// One repository, at the tag or the digest that a source names.
pub(crate) struct Repository {
    reference: Reference,
    /// It ends in `/v2/REPO/`.
    base: Url,
    client: Client,
    authorization: Option<HeaderValue>,
}

impl Repository {
    pub(crate) async fn open(reference: &Reference) -> Result<Self> {
        let at = |scheme| Url::parse(&format!("{scheme}://{}/v2/", reference.resolve_registry()));
        let (plain, secure) = (at("http")?, at("https")?);
        let client = download::client(&secure)?;
        // A server for TLS answers plain HTTP with 400, or hangs up.
        let is_plain = is_loopback(&plain)
            && client.get(plain.clone()).send().await.is_ok_and(|reply| reply.status() != StatusCode::BAD_REQUEST);
        let base = if is_plain { plain } else { secure }.join(&format!("{}/", reference.repository()))?;
        Ok(Self { reference: reference.clone(), base, client, authorization: None })
    }

    /// The manifest's digest, as it was received, and the layer in it that is the `.wasm` file.
    pub(crate) async fn resolve(&mut self) -> Result<(String, OciDescriptor)> {
        let version = self.reference.digest().or(self.reference.tag()).unwrap_or("latest").to_owned();
        let bytes = self.document(&format!("manifests/{version}")).await?.context("the registry does not have it")?;
        let digest = digest_of(&bytes);
        let is_named = self.reference.digest().is_none_or(|named| named.eq_ignore_ascii_case(&digest));
        ensure!(is_named, "the registry sent a manifest with another digest, {digest}");
        match serde_json::from_slice(&bytes).context("its manifest is malformed")? {
            OciManifest::Image(manifest) => Ok((digest, wasm_layer(manifest)?)),
            OciManifest::ImageIndex(_) => bail!("it is a list of images; name one of them, as REPO@sha256:HEX"),
        }
    }

    pub(crate) async fn wasm(&mut self, layer: &OciDescriptor) -> Result<Vec<u8>> {
        let label = self.reference.to_string();
        self.blob(layer, MAX_WASM_BYTES, Some(&label)).await
    }

    async fn blob(&mut self, layer: &OciDescriptor, limit: u64, label: Option<&str>) -> Result<Vec<u8>> {
        let stated = u64::try_from(layer.size).unwrap_or(u64::MAX);
        ensure!(stated <= limit, "it is larger than {}", size(limit));
        let response = self.get(&format!("blobs/{}", checked(&layer.digest)?)).await?;
        let bytes = download::body(response, stated, label).await.context("its layer cannot be read")?;
        ensure!(digest_of(&bytes) == layer.digest, "the bytes that arrived do not have the digest {}", layer.digest);
        Ok(bytes)
    }

    /// A manifest or an index, if there is one at `path`.
    async fn document(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let response = self.get(path).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        download::body(response, MAX_DOCUMENT_BYTES, None).await.map(Some)
    }

    /// Signs in if the registry asks for that, as it does again when a token has run out.
    async fn get(&mut self, path: &str) -> Result<Response> {
        let url = self.base.join(path)?;
        let is_from_registry = |response: &Response| response.url().origin() == url.origin();
        let first = self.send(&url).await?;
        if first.status() != StatusCode::UNAUTHORIZED || !is_from_registry(&first) {
            return Ok(first);
        }
        let login = auth::Login::find(&self.reference);
        self.authorization = Some(login.answer(&self.client, &first).await?);
        let second = self.send(&url).await?;
        ensure!(!(auth::is_refusal(second.status()) && is_from_registry(&second)), login.refused());
        Ok(second)
    }

    async fn send(&self, url: &Url) -> reqwest::Result<Response> {
        let request = self.client.get(url.clone()).header(ACCEPT, MANIFESTS.join(", "));
        self.authorization.iter().fold(request, |request, value| request.header(AUTHORIZATION, value)).send().await
    }
}

fn wasm_layer(manifest: OciImageManifest) -> Result<OciDescriptor> {
    // Unless it is told a type, oras calls any file a tar archive, and keeps its name.
    let is_wasm = |layer: &OciDescriptor| {
        let title = layer.annotations.as_ref().and_then(|annotations| annotations.get(TITLE));
        layer.media_type == WASM_LAYER
            || OLDER_WASM_LAYERS.contains(&&*layer.media_type)
            || title.is_some_and(|title| title.ends_with(".wasm"))
    };
    let mut layers = manifest.layers.into_iter().filter(is_wasm);
    let first = layers.next().with_context(|| format!("it has no {WASM_LAYER} layer, so it is not a tool"))?;
    ensure!(layers.next().is_none(), "it holds several .wasm files, where a tool is one");
    Ok(first)
}

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

/// A digest from the registry, which is about to be part of a URL.
fn checked(digest: &str) -> Result<&str> {
    ensure!(digest.strip_prefix("sha256:").is_some_and(is_sha256), "its manifest has a digest that is not sha256");
    Ok(digest)
}
