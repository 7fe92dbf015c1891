//! cosign's signatures by a key, in the formats of its versions 2 and 3. Nothing here touches the network.

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files::read_at_most;

/// The DER before the point in a P-256 public key.
const P256_PREFIX: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const POINT_BYTES: usize = 65;
const MAX_KEY_FILE_BYTES: u64 = 64 << 10;
const IN_TOTO: &str = "application/vnd.in-toto+json";

/// An ECDSA P-256 public key, which is the kind that `cosign generate-key-pair` makes. It is stored as the base64 of
/// its PEM file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Key {
    point: Vec<u8>,
}

impl Key {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || Self::from_pem(&toolcell_core::text::read_text(&*read_at_most(path, MAX_KEY_FILE_BYTES)?)?);
        read().with_context(|| format!("cannot use the key {}", path.display()))
    }

    fn from_pem(text: &str) -> Result<Self> {
        let body = text.split_once("-----BEGIN PUBLIC KEY-----").and_then(|(_, rest)| rest.split_once("-----END"));
        let (body, _) = body.context("it is not a public key in PEM, such as cosign.pub")?;
        Self::try_from(body.split_whitespace().collect::<String>())
    }

    /// Whether `payload`, in cosign 2's format, has this key's `signature` and names the manifest with `digest`.
    pub(crate) fn signs_payload(&self, payload: &[u8], signature: &str, digest: &str) -> bool {
        let claims = &parse(payload)["critical"];
        self.signs(payload, signature)
            && claims["type"] == "cosign container image signature"
            && claims["image"]["docker-manifest-digest"] == digest
    }

    /// Whether `bundle`, in cosign 3's format, has this key's signature and names the manifest with `digest`.
    pub(crate) fn signs_bundle(&self, bundle: &[u8], digest: &str) -> bool {
        let envelope = &parse(bundle)["dsseEnvelope"];
        let Ok(payload) = BASE64_STANDARD.decode(text(&envelope["payload"])) else { return false };
        let signed = [format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len()).as_bytes(), &payload].concat();
        let (statement, hex) = (parse(&payload), digest.strip_prefix("sha256:"));
        items(&envelope["signatures"]).any(|signature| self.signs(&signed, text(&signature["sig"])))
            // The same key may attest to anything about an artifact, even that it is unsafe.
            && statement["predicateType"] == "https://sigstore.dev/cosign/sign/v1"
            && items(&statement["subject"]).any(|subject| Some(text(&subject["digest"]["sha256"])) == hex)
    }

    /// Whether `bundle`, from `cosign sign-blob` of either version, has this key's signature of `file`.
    pub(crate) fn signs_file(&self, bundle: &[u8], file: &[u8]) -> bool {
        let bundle = parse(bundle);
        let signatures = [&bundle["messageSignature"]["signature"], &bundle["base64Signature"]];
        signatures.into_iter().any(|signature| self.signs(file, text(signature)))
    }

    fn signs(&self, message: &[u8], signature: &str) -> bool {
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &self.point);
        BASE64_STANDARD.decode(signature).is_ok_and(|signature| key.verify(message, &signature).is_ok())
    }
}

impl TryFrom<String> for Key {
    type Error = Error;

    fn try_from(base64: String) -> Result<Self> {
        let der = BASE64_STANDARD.decode(base64).context("the key is not base64")?;
        let point = der.strip_prefix(P256_PREFIX).unwrap_or_default();
        ensure!(point.len() == POINT_BYTES, "only an ECDSA P-256 key is supported, which is what cosign makes");
        Ok(Self { point: point.to_vec() })
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        BASE64_STANDARD.encode([P256_PREFIX, &key.point].concat())
    }
}

/// What is not JSON has none of the keys that are looked for.
fn parse(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// cosign writes one. Each signature costs a pass over what is signed, so a long list is not read to its end.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().take(16)
}

#[cfg(test)]
mod properties;
