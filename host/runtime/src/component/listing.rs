//! What can be said of a component without its code.

use serde::{Deserialize, Serialize};
use toolcell_core::ToolSpec;
use toolcell_core::manifest::Manifest;

use crate::error::{LoadError, MEND_THE_TOOL};
use crate::schemas::Schemas;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub(super) offers: Vec<Offer>,
    pub(super) imports: Vec<String>,
    pub(super) manifest: Option<Manifest>,
    pub(super) warnings: Vec<String>,
    /// Why each tool whose schema cannot be used is left out.
    pub(super) refused: Vec<String>,
}

impl Listing {
    /// Leaves out each tool whose schema is refused. It is an error if no tool is left.
    pub(super) fn drop_refused(&mut self) -> Result<(), LoadError> {
        self.offers.retain(|Offer { spec, .. }| {
            Schemas::compile(spec)
                .map_err(|fault| self.refused.push(format!("the tool {}: {fault}", spec.name)))
                .is_ok()
        });
        match self.refused.first() {
            Some(first) if self.offers.is_empty() => Err(LoadError::new(first, MEND_THE_TOOL)),
            _ => Ok(()),
        }
    }
}

/// A tool as its component offers it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) spec: ToolSpec,
    pub(crate) export: Export,
    /// Whether its description is more than its signature.
    pub(crate) is_described: bool,
}

/// The function that runs a tool.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Export {
    /// As exported, such as `acme:clock/time@1.0.0`.
    pub(super) interface: Option<String>,
    pub(super) function: String,
    /// Its comment in the component's `package-docs`.
    pub(super) comment: Option<String>,
}

impl Export {
    pub(crate) fn interface_name(&self) -> Option<&str> {
        self.interface.as_deref().map(short_name)
    }
}

/// `time`, from `acme:clock/time@1.0.0`.
pub(super) fn short_name(interface: &str) -> &str {
    let unversioned = interface.split_once('@').map_or(interface, |(name, _)| name);
    unversioned.rsplit_once('/').map_or(unversioned, |(_, name)| name)
}
