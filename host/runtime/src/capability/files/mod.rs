//! Mounted folders.
//!
//! wasmtime's filesystem keeps paths inside their mount. This layer stands in front of it, to add what it lacks: caps
//! for each call, rules for links and FIFOs, and a record of each refusal.

mod grant;
mod hints;
mod listing;
mod moving;
mod open;
mod path;
mod protected;
mod quota;
mod wasi;

use std::collections::BTreeMap;

use toolcell_core::{ErrorKind, ToolError};
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};

pub(super) use self::grant::Grant;
use self::path::Place;
use self::quota::Spent;
use super::Grants;
use crate::cell::Cell;

pub(super) fn link(linker: &mut Linker<Cell>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |cell| cell)?;
    types::add_to_linker::<_, HasSelf<_>>(linker, |cell| cell)?;
    linker.allow_shadowing(false);
    Ok(())
}

/// One call's use of files. Nothing in it allocates until there is a mount, or the guest asks for one.
pub(super) struct Access {
    /// The folder of each mount, in the grant's order.
    folders: Vec<Dir>,
    /// The host's own descriptor for each of them, once the guest has asked for its mounts.
    roots: Option<Vec<u32>>,
    /// Where each of the guest's descriptors is.
    places: BTreeMap<u32, Place>,
    spent: Spent,
}

impl Access {
    /// Opens each folder afresh, so that one which the operator has replaced is not read through a stale handle.
    pub(super) fn new(grants: &Grants) -> Result<Self, ToolError> {
        let folders = grants.files.open().map_err(|(mount, error)| {
            tracing::error!("cannot open {}, which {} mounts: {error}", mount.configured.display(), grants.component);
            let message = format!("The tool's folder {} is unavailable.", path::shown(&mount.guest));
            ToolError::of_kind(ErrorKind::Unavailable, message)
                .suggestion("Try again later. The operator's log has the cause.")
                .retryable()
        })?;
        Ok(Self { folders, roots: None, places: BTreeMap::new(), spent: Spent::default() })
    }
}
