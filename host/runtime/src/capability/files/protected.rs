//! The host's own files. A guest that could reach them could widen its own grants, or read other callers' state.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcell_core::config::{Config, LOCK_FILE, file_of};

use super::error::MountError;

/// The host's own files that the config does not name directly.
#[derive(Default)]
pub(crate) struct HostPaths {
    /// The tools directory, and any files loaded one by one.
    pub(crate) tools: Vec<PathBuf>,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) store: Option<PathBuf>,
    /// The files that database drivers trust, and the SQLite databases among them.
    pub(crate) databases: Vec<PathBuf>,
    pub(crate) sqlite: Vec<PathBuf>,
}

/// Paths as the config has them. Most components have no mount, so nothing is looked up until one is checked.
#[derive(Default)]
pub(super) struct Protected {
    cache: Option<PathBuf>,
    store: Option<PathBuf>,
    tools: Vec<PathBuf>,
    /// The files that `from_file` names.
    settings: Vec<PathBuf>,
    /// Other files that a guest may read, each with what it is.
    readable: Vec<(&'static str, PathBuf)>,
    /// SQLite databases. A read-only mount may cover one, but no guest may open it.
    databases: Arc<[PathBuf]>,
}

impl Protected {
    pub(super) fn find(config: &Config, paths: &HostPaths) -> Self {
        let lock = file_of(config).map(|path| path.with_file_name(LOCK_FILE));
        let readable = (file_of(config).map(|path| ("the config", path)).into_iter())
            .chain(lock.as_deref().map(|path| ("the lock", path)))
            .chain(config.audit.iter().map(|audit| ("the audit log", &*audit.path)))
            .chain(config.http.ca_certificates.iter().map(|path| ("a CA certificate", &**path)))
            .chain(paths.databases.iter().map(|path| ("a database's file", &**path)));
        Self {
            cache: paths.cache.clone(),
            store: paths.store.clone(),
            tools: paths.tools.clone(),
            settings: config.setting_files.0.keys().cloned().collect(),
            readable: readable.map(|(what, path)| (what, path.to_owned())).collect(),
            databases: paths.sqlite.as_slice().into(),
        }
    }

    /// Whether `path` in `folder` is one of a database's files, under any name. To close such a file would drop every
    /// lock that this process holds on it, for toolcell or for the program that embeds it.
    pub(super) async fn is_database(&self, folder: Arc<File>, path: &str) -> bool {
        if self.databases.is_empty() {
            return false;
        }
        let (databases, path) = (self.databases.clone(), path.to_owned());
        tokio::task::spawn_blocking(move || is_among(&databases, &folder, &path)).await.unwrap_or(true)
    }

    /// Refuses a mount of `folder`, which is a real path, if it covers something that it must not.
    pub(super) fn check(&self, folder: &Path, write: bool) -> Result<(), MountError> {
        let refuse = |what: &'static str, path: &Path, mount: &'static str| {
            Err(MountError::CoversHostFile { folder: folder.to_owned(), what, path: path.to_owned(), mount })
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
        if let Some(path) = self.settings.iter().find(|path| can_replace(folder, path)) {
            return refuse("the file of a setting", path, "mount");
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

#[cfg(unix)]
fn is_among(databases: &[PathBuf], folder: &File, path: &str) -> bool {
    use rustix::fs::{AtFlags, stat, statat};

    let Ok(opened) = statat(folder, path, AtFlags::empty()) else { return false };
    let files = databases.iter().flat_map(|database| database.canonicalize());
    let files =
        files.flat_map(|file| ["", "-wal", "-shm", "-journal"].map(|suffix| crate::file::with_suffix(&file, suffix)));
    files.flat_map(stat).any(|file| (file.st_dev, file.st_ino) == (opened.st_dev, opened.st_ino))
}

/// Elsewhere a lock belongs to its handle, so closing another drops none.
#[cfg(not(unix))]
fn is_among(_: &[PathBuf], _: &File, _: &str) -> bool {
    false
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
