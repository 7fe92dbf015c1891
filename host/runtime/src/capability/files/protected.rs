//! The host's own files. A guest that could reach them could widen its own grants, or read other callers' state.

use std::path::{Path, PathBuf};

use toolcell_core::config::{Config, file_of};

use crate::capability::Services;

/// Paths as the config has them. Most components have no mount, so nothing is looked up until one is checked.
#[derive(Default)]
pub(super) struct Protected {
    cache: Option<PathBuf>,
    store: Option<PathBuf>,
    tools: Vec<PathBuf>,
    /// Other files that a guest may read, each with what it is.
    readable: Vec<(&'static str, PathBuf)>,
}

impl Protected {
    pub(super) fn find(config: &Config, services: &Services) -> Self {
        let readable = (file_of(config).map(|path| ("the config", path)).into_iter())
            .chain(config.audit.iter().map(|audit| ("the audit log", &*audit.path)))
            .chain(config.http.ca_certificates.iter().map(|path| ("a CA certificate", &**path)))
            .chain(services.sql.files().map(|path| ("a database's file", path)));
        Self {
            cache: services.surroundings.cache_dir.clone(),
            store: services.stores.file().map(Path::to_owned),
            tools: services.surroundings.tool_paths.clone(),
            readable: readable.map(|(what, path)| (what, path.to_owned())).collect(),
        }
    }

    /// Refuses a mount of `folder`, which is a real path, if it covers something that it must not.
    pub(super) fn check(&self, folder: &Path, write: bool) -> Result<(), String> {
        let refuse = |what: &str, path: &Path, mount: &str| {
            Err(format!("{} covers {what} ({}), which no {mount} may", folder.display(), path.display()))
        };
        // The default store has a place beside every config, but is made, at load, only for a config that needs it.
        let store = self.store.iter().map(|path| ("the store", path));
        let cache = self.cache.iter().map(|path| ("the code cache", path));
        for (what, path) in cache.clone().chain(store.clone().filter(|(_, path)| path.exists())) {
            let real = real(path);
            if real.starts_with(folder) || folder.starts_with(&real) {
                return refuse(what, path, "mount");
            }
        }
        if !write {
            return Ok(());
        }
        let linked_tools: Vec<PathBuf> = self.tools.iter().flat_map(|folder| symlinks_in(folder)).collect();
        let mut all = (self.readable.iter().map(|(what, path)| (*what, path)))
            .chain(self.tools.iter().map(|path| ("the tools", path)))
            .chain(linked_tools.iter().map(|path| ("a tool", path)))
            .chain(cache.chain(store));
        all.find(|(_, path)| can_replace(folder, path))
            .map_or(Ok(()), |(what, path)| refuse(what, path, "writable mount"))
    }
}

/// Whether one who can write in `folder` can change `path`, or any step of the way to it.
fn can_replace(folder: &Path, path: &Path) -> bool {
    let path = absolute(path);
    let mut holders = path.ancestors().filter(|step| step.file_name().is_some()).filter_map(Path::parent);
    real(&path).starts_with(folder) || holders.any(|holder| real(holder).starts_with(folder))
}

/// `path` without symlinks, as far as it exists.
fn real(path: &Path) -> PathBuf {
    let path = absolute(path);
    let resolve = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolve).unwrap_or(path)
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

fn symlinks_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path())
}
