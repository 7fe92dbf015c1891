//! Mounted folders.
//!
//! wasmtime's filesystem keeps paths inside their mount. This layer stands in front of it, to add what it lacks: caps
//! for each call, rules for links and FIFOs, and a record of each refusal.

mod attributes;
mod draft;
mod error;
mod escape;
mod grant;
mod hints;
mod listing;
#[cfg(unix)]
mod locked;
mod moving;
mod no_replace;
mod open;
mod path;
mod protected;
mod quota;
mod wasi;

use std::collections::BTreeMap;
use std::sync::Arc;

use toolcell_core::{ErrorKind, ToolError};
use wasmtime::component::{HasData, Linker, ResourceTable};
use wasmtime_wasi::WasiCtx;
use wasmtime_wasi::filesystem::{Dir, WasiFilesystemCtxView};
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};

pub(super) use self::grant::Grant;
use self::moving::NewFiles;
use self::path::Place;
pub(crate) use self::protected::HostPaths;
use self::quota::Spent;
use crate::call::CallState;

pub(super) fn link<T: Send>(linker: &mut Linker<T>, get: fn(&mut T) -> FilesView<'_>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    preopens::add_to_linker::<_, Files>(linker, get)?;
    types::add_to_linker::<_, Files>(linker, get)?;
    linker.allow_shadowing(false);
    Ok(())
}

/// One call's use of files. Nothing in it allocates until there is a mount, or the guest asks for one.
pub(super) struct Files {
    grant: Arc<Grant>,
    call: Arc<CallState>,
    /// The folder of each mount, in the grant's order.
    folders: Vec<Dir>,
    /// The host's own descriptor for each of them, once the guest has asked for its mounts.
    roots: Option<Vec<u32>>,
    /// Where each of the guest's descriptors is.
    places: BTreeMap<u32, Place>,
    spent: Spent,
    new_files: NewFiles,
}

/// Opens each folder afresh, so that one which the operator has replaced is not read through a stale handle.
pub(super) fn open_folders(grant: &Grant) -> Result<Vec<Dir>, ToolError> {
    grant.open().map_err(|(mount, error)| {
        tracing::error!("cannot open {}, which {} mounts: {error}", mount.configured.display(), grant.section.name);
        let message = format!("The tool's folder {} is unavailable.", path::shown(&mount.guest));
        ToolError::of_kind(ErrorKind::Unavailable, message)
            .suggestion("Try again later. The operator's log has the cause.")
            .retryable()
    })
}

impl Files {
    pub(super) fn prepare(grant: Arc<Grant>, call: Arc<CallState>, folders: Vec<Dir>) -> Self {
        Self {
            grant,
            call,
            folders,
            roots: None,
            places: BTreeMap::new(),
            spent: Spent::default(),
            new_files: NewFiles::default(),
        }
    }

    pub(super) fn view<'a>(&'a mut self, wasi: &'a mut WasiCtx, table: &'a mut ResourceTable) -> FilesView<'a> {
        FilesView { files: self, wasi, table }
    }
}

/// [`Files`], with what it shares with the rest of WASI.
pub(super) struct FilesView<'a> {
    files: &'a mut Files,
    wasi: &'a mut WasiCtx,
    table: &'a mut ResourceTable,
}

impl HasData for Files {
    type Data<'a> = FilesView<'a>;
}

impl FilesView<'_> {
    /// wasmtime's own filesystem, which applies none of this layer's rules.
    fn filesystem(&mut self) -> WasiFilesystemCtxView<'_> {
        WasiFilesystemCtxView { ctx: self.wasi.filesystem(), table: self.table }
    }
}
