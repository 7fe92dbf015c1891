//! Publishing a file in the CNCF's layout for Wasm.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use oci_client::annotations::{ORG_OPENCONTAINERS_IMAGE_DESCRIPTION, ORG_OPENCONTAINERS_IMAGE_VERSION};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError::{AuthenticationFailure, ServerError, UnauthorizedError};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::{Client, RegistryOperation};
use reqwest::header::HeaderValue;
use serde_json::{Value, json};
use toolcell_core::config::is_loopback;
use toolcell_core::manifest::Manifest;
use wasmparser::{Parser, Payload};

use super::auth::Login;
use super::{Repository, TITLE, WASM_LAYER, digest_of};
use crate::download::{MAX_SILENCE, USER_AGENT};

const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";

impl Repository {
    /// Publishes `wasm` as the file `name`, and gives the manifest's digest.
    pub(crate) async fn push(&self, name: &str, wasm: Vec<u8>, created: SystemTime) -> Result<String> {
        let config = Config::new(describe(&wasm, created)?.to_string(), WASM_CONFIG.to_owned(), None);
        let Manifest { version, description, .. } = Manifest::find(&wasm)?.unwrap_or_default();
        let about = [(ORG_OPENCONTAINERS_IMAGE_VERSION, version), (ORG_OPENCONTAINERS_IMAGE_DESCRIPTION, description)];
        let about: BTreeMap<_, _> = about.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?))).collect();
        let title = BTreeMap::from([(TITLE.to_owned(), format!("{name}.wasm"))]);
        let layer = ImageLayer::new(wasm, WASM_LAYER.to_owned(), Some(title));
        let manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.to_owned()),
            ..OciImageManifest::build(std::slice::from_ref(&layer), &config, Some(about).filter(|it| !it.is_empty()))
        };
        let manifest = serde_json::to_vec(&manifest)?;
        let digest = digest_of(&manifest);

        // A proxy cannot reach this machine's loopback, and would see the password. The only way to keep `oci-client`
        // from the environment's proxy is to give it one that applies to no host.
        let unused_proxy = is_loopback(&self.base).then(|| self.base.to_string());
        let client = Client::try_from(ClientConfig {
            http_proxy: unused_proxy,
            no_proxy: Some("*,0.0.0.0/0,::/0".to_owned()),
            protocol: if self.base.scheme() == "http" { ClientProtocol::Http } else { ClientProtocol::Https },
            // Several large registries refuse an upload in chunks.
            use_monolithic_push: true,
            connect_timeout: Some(MAX_SILENCE),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        })?;
        let login = Login::find(&self.reference);
        let upload = async {
            client.auth(&self.reference, &login.for_push(), RegistryOperation::Push).await?;
            for blob in [layer.data, config.data] {
                client.push_blob(&self.reference, blob.clone(), &digest_of(&blob)).await?;
            }
            client.push_manifest_raw(&self.reference, manifest, HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE)).await
        };
        match upload.await {
            Ok(_) => Ok(digest),
            Err(AuthenticationFailure(_) | UnauthorizedError { .. } | ServerError { code: 401 | 403, .. }) => {
                Err(anyhow!(login.refused()))
            }
            Err(other) => Err(other.into()),
        }
    }
}

/// The artifact's config.
fn describe(wasm: &[u8], created: SystemTime) -> Result<Value> {
    let mut config = json!({
        "created": humantime::format_rfc3339_seconds(created.max(SystemTime::UNIX_EPOCH)).to_string(),
        "architecture": "wasm",
        "os": "wasip1",
        "layerDigests": [digest_of(wasm)],
    });
    if Parser::is_core_wasm(wasm) {
        return Ok(config);
    }
    let (mut depth, mut imports, mut exports) = (0_usize, Vec::new(), Vec::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                imports.extend(section.into_iter().map_while(Result::ok).map(|import| import.name.name));
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                exports.extend(section.into_iter().map_while(Result::ok).map(|export| export.name.name));
            }
            _ => {}
        }
    }
    config["os"] = "wasip2".into();
    config["component"] = json!({"exports": exports, "imports": imports});
    Ok(config)
}
