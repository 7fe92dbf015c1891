//! What a component says it is and needs. It is a request, and never a grant.

mod check;
mod need;

use std::path::Path;

use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasmparser::BinaryReader;

pub use self::need::Need;
use crate::config::{ConfigError, parse_toml};

/// The file in a project that holds the manifest.
pub const FILE_NAME: &str = "tool.toml";
/// The custom section of a component that holds it, as JSON.
pub const SECTION: &str = "toolcell:manifest";
const FORMAT: u64 = 1;
const MAX_BYTES: usize = 64 << 10;
const HEADER_BYTES: usize = 8;
const CUSTOM_SECTION: u8 = 0;

/// A project's `tool.toml`. One that was read from a component is outside text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// Names the file that a build writes.
    #[serde(deserialize_with = "check::name")]
    pub name: String,
    /// The author's own version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// What the component is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Data files and folders of the project that a build puts in the component. It is left out of the section.
    #[serde(default, skip_serializing)]
    pub include: Vec<String>,
    /// What it asks the operator for.
    #[serde(default)]
    pub needs: Needs,
}

/// The grants that a component asks for, under the keys of `[component.*]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// URLs, written as in an `http` rule.
    #[serde(deserialize_with = "check::urls", skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<String>,
    /// Credentials for the host to add to requests.
    #[serde(deserialize_with = "check::secrets", skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<NeededSecret>,
    /// The names of environment variables.
    #[serde(deserialize_with = "check::variables", skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// Folders.
    #[serde(deserialize_with = "check::mounts", skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<NeededMount>,
    /// A size such as `1MiB`.
    #[serde(deserialize_with = "check::state", skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// The names of databases.
    #[serde(deserialize_with = "check::texts", skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<String>,
    /// Patterns for the tools that it calls.
    #[serde(deserialize_with = "check::texts", skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
}

/// A credential, whose value the operator supplies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NeededSecret {
    /// What the operator knows it by.
    #[serde(deserialize_with = "check::name")]
    pub name: String,
    /// The requests that get it.
    pub url: String,
    /// The header that it goes in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    /// The query parameter that it goes in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// Text around it, with `{}` for the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
}

/// A folder, whose place on the host the operator chooses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NeededMount {
    /// Where the guest sees it.
    pub guest: String,
    /// Whether the guest changes what is in it.
    #[serde(default)]
    pub write: bool,
}

/// Why a section is no manifest.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// It is past the limit.
    #[error("the manifest is larger than {}", crate::text::size(MAX_BYTES as u64))]
    TooLarge,
    /// It is from another release.
    #[error("the manifest has format {0}, and this toolcell reads only format {FORMAT}")]
    Format(u64),
    /// It is not JSON of the right shape.
    #[error("the manifest is malformed")]
    Malformed(#[from] serde_json::Error),
    /// The file has several.
    #[error("there is more than one manifest")]
    Several,
    /// The file is not whole.
    #[error("the file is cut short or damaged")]
    Damaged(#[from] wasmparser::BinaryReaderError),
}

impl Manifest {
    /// Reads the text of the `tool.toml` at `path`.
    pub fn from_toml(text: &str, path: &Path) -> Result<Self, ConfigError> {
        parse_toml(&text.replace("\r\n", "\n"), path)
    }

    /// The manifest of a component or a module, and not that of one which it is composed of.
    pub fn find(wasm: &[u8]) -> Result<Option<Self>, ManifestError> {
        let (mut file, mut found) = (BinaryReader::new(wasm, 0), None);
        file.read_bytes(HEADER_BYTES)?;
        while !file.eof() {
            let (id, mut section) = (file.read_u8()?, file.read_reader()?);
            if id == CUSTOM_SECTION
                && section.read_string()? == SECTION
                && found.replace(section.read_bytes(section.bytes_remaining())?).is_some()
            {
                return Err(ManifestError::Several);
            }
        }
        found.map(Self::from_section).transpose()
    }

    /// Reads the content of the custom section.
    pub fn from_section(bytes: &[u8]) -> Result<Self, ManifestError> {
        if bytes.len() > MAX_BYTES {
            return Err(ManifestError::TooLarge);
        }
        let mut keys: serde_json::Map<String, Value> = serde_json::from_slice(bytes)?;
        let format = keys.remove("format").ok_or_else(|| serde_json::Error::missing_field("format"))?;
        match u64::deserialize(format)? {
            FORMAT => Ok(Self::deserialize(Value::Object(keys))?),
            other => Err(ManifestError::Format(other)),
        }
    }

    /// The content of the custom section.
    pub fn to_section(&self) -> Result<Vec<u8>, ManifestError> {
        let bytes = serde_json::to_vec(&self.versioned())?;
        if bytes.len() > MAX_BYTES { Err(ManifestError::TooLarge) } else { Ok(bytes) }
    }

    /// The manifest with its `format`, as the section has it.
    pub fn versioned(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Versioned<'a> {
            format: u64,
            #[serde(flatten)]
            manifest: &'a Manifest,
        }
        Versioned { format: FORMAT, manifest: self }
    }
}

#[cfg(test)]
mod tests;
