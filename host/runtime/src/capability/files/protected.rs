//! The host's own files. A guest that could reach them could widen its own grants, or read other callers' state.

use std::path::{Path, PathBuf};

use toolcell_core::config::{Config, LOCK_FILE, can_replace, file_of, real_path};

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
    #[cfg_attr(not(unix), expect(dead_code, reason = "elsewhere a lock belongs to its handle"))]
    databases: Vec<PathBuf>,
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
            databases: paths.sqlite.clone(),
        }
    }

    /// Whether `found` is one of a database's files, under any name. To close such a file would drop every lock
    /// that this process holds on it, for toolcell or for the program that embeds it.
    #[cfg(unix)]
    pub(super) fn is_database(&self, found: &rustix::fs::Stat) -> bool {
        let files = self.databases.iter().flat_map(|database| database.canonicalize());
        let files = files
            .flat_map(|file| ["", "-wal", "-shm", "-journal"].map(|suffix| crate::file::with_suffix(&file, suffix)));
        files.flat_map(rustix::fs::stat).any(|file| (file.st_dev, file.st_ino) == (found.st_dev, found.st_ino))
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
            let real = real_path(path);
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

fn symlinks_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path())
}
