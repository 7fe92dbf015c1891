//! Where cosign keeps the signatures of a manifest.

use anyhow::{Context, Result, anyhow, bail};
use oci_client::manifest::{OciDescriptor, OciImageIndex, OciImageManifest};

use super::{Repository, checked};
use crate::download::MAX_DOCUMENT_BYTES;
use crate::signature::Key;

const COSIGN_2_LAYER: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const COSIGN_2_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const COSIGN_3_LAYER: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
/// cosign 3.0 lists its bundle under this type, where the registry does not list referrers itself.
const EMPTY: &str = "application/vnd.oci.empty.v1+json";
const MAX_CANDIDATES: usize = 100;

impl Repository {
    /// Checks that `key` has signed the manifest with `digest`. Any one signature will do, so one that cannot be read
    /// matters only if no other holds.
    pub(crate) async fn verify(&mut self, digest: &str, key: &Key) -> Result<()> {
        let tag = digest.replace(':', "-");
        let (mut manifests, mut layers, mut fault) = (vec![format!("{tag}.sig")], Vec::new(), None);
        for index in [format!("referrers/{digest}"), format!("manifests/{tag}")] {
            manifests.extend(self.bundles_in(&index).await.map_err(|error| fault = Some(error)).unwrap_or_default());
        }
        for manifest in manifests.iter().take(MAX_CANDIDATES) {
            layers.extend(self.signatures_in(manifest).await.map_err(|error| fault = Some(error)).unwrap_or_default());
        }
        for layer in layers.iter().take(MAX_CANDIDATES) {
            let signature = layer.annotations.as_ref().and_then(|annotations| annotations.get(COSIGN_2_ANNOTATION));
            match (self.blob(layer, MAX_DOCUMENT_BYTES, None).await, signature) {
                (Ok(payload), Some(signature)) if key.signs_payload(&payload, signature, digest) => return Ok(()),
                (Ok(bundle), None) if key.signs_bundle(&bundle, digest) => return Ok(()),
                (Ok(_), _) => {}
                (Err(error), _) => fault = Some(error),
            }
        }
        match fault {
            Some(fault) => Err(fault.context(anyhow!("no signature of {digest} by this key could be read"))),
            None if layers.is_empty() => bail!("{digest} is not signed"),
            None => bail!("none of the signatures is by this key and for {digest}"),
        }
    }

    /// The digests of the manifests that may be signatures, in the index at `path`.
    async fn bundles_in(&mut self, path: &str) -> Result<Vec<String>> {
        let Some(bytes) = self.document(path).await? else { return Ok(Vec::new()) };
        let index: OciImageIndex = serde_json::from_slice(&bytes).context("its list of referrers is malformed")?;
        let may_be_bundle = |kind: Option<&str>| matches!(kind, None | Some(COSIGN_3_LAYER | EMPTY));
        let entries = index.manifests.iter().filter(|entry| may_be_bundle(entry.artifact_type.as_deref()));
        entries.map(|entry| checked(&entry.digest).map(str::to_owned)).collect()
    }

    async fn signatures_in(&mut self, manifest: &str) -> Result<Vec<OciDescriptor>> {
        let Some(bytes) = self.document(&format!("manifests/{manifest}")).await? else { return Ok(Vec::new()) };
        let manifest: OciImageManifest =
            serde_json::from_slice(&bytes).context("a signature's manifest is malformed")?;
        let is_signature = |layer: &OciDescriptor| matches!(&*layer.media_type, COSIGN_2_LAYER | COSIGN_3_LAYER);
        Ok(manifest.layers.into_iter().filter(is_signature).take(MAX_CANDIDATES).collect())
    }
}
