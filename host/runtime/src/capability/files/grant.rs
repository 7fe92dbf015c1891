//! A component's `mounts`: checking them at load, and again whenever one leads to another folder.

use std::io;
use std::path::{Path, PathBuf};

use toolcell_core::config::{
    ComponentConfig, Config, ConfigError, Mount, base_dir, error_at, expand_home, file_holds_credentials, file_of,
};
use wasmtime_wasi::filesystem::{Dir, FsPerms, OpenMode};

use super::error::MountError;
use super::path::shown;
use super::protected::{HostPaths, Protected};
use crate::capability::section::Section;

#[derive(Default)]
pub(in crate::capability) struct Grant {
    pub(super) section: Section,
    pub(super) mounts: Vec<Mounted>,
    /// Where the config's relative paths start.
    pub(super) base: PathBuf,
    pub(super) protected: Protected,
    /// The config file, if it spells out a token or a password.
    private_config: Option<PathBuf>,
}

/// A mount that has been checked.
#[derive(Clone)]
pub(super) struct Mounted {
    /// Absolute, and free of symlinks.
    pub(super) host: PathBuf,
    /// Absolute, with its symlinks, which may come to lead elsewhere.
    pub(super) configured: PathBuf,
    /// As the config has it.
    pub(super) written: PathBuf,
    /// A slash before each step, so the root is empty.
    pub(super) guest: String,
    pub(super) write: bool,
}

impl Mounted {
    fn open(&self) -> io::Result<Dir> {
        let folder = cap_std::fs::Dir::open_ambient_dir(&self.host, cap_std::ambient_authority())?.into_std_file();
        Ok(match self.write {
            true => Dir::new(folder, FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE, false),
            false => Dir::new(folder, FsPerms::ReadOnly, OpenMode::READ, false),
        })
    }
}

impl Grant {
    pub(in crate::capability) fn configure(
        config: &Config,
        section: Section,
        own: &ComponentConfig,
        paths: &HostPaths,
    ) -> Result<Self, ConfigError> {
        let mut grant = Self {
            section,
            mounts: Vec::new(),
            base: base_dir(config).to_owned(),
            protected: Protected::find(config, paths),
            private_config: file_of(config).filter(|_| file_holds_credentials(config)).map(Path::to_owned),
        };
        for (index, mount) in own.mounts.iter().enumerate() {
            let checked = grant.resolve(mount).and_then(|mount| grant.check(&mount, &grant.mounts).map(|()| mount));
            let at = |cause| error_at(config, &["component", &grant.section.name, "mounts", &index.to_string()], cause);
            grant.mounts.push(checked.map_err(at)?);
        }
        Ok(grant)
    }

    pub(in crate::capability) fn allows_changes(&self) -> bool {
        self.mounts.iter().any(|mount| mount.write)
    }

    fn resolve(&self, mount: &Mount) -> Result<Mounted, MountError> {
        let steps = || mount.guest.split('/').filter(|step| !matches!(*step, "" | "."));
        if !mount.guest.starts_with('/') || mount.guest.contains('\0') || steps().any(|step| step == "..") {
            return Err(MountError::GuestPath(mount.guest.clone()));
        }
        let cannot = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => MountError::Missing(mount.host.clone()),
            io::ErrorKind::NotADirectory => MountError::NotAFolder(mount.host.clone()),
            _ => MountError::Unopenable(mount.host.clone(), error),
        };
        let written = mount.host.strip_prefix(&self.base).unwrap_or(&mount.host);
        let configured = std::path::absolute(expand_home(&mount.host)).map_err(cannot)?;
        let mounted = Mounted {
            host: configured.canonicalize().map_err(cannot)?,
            configured,
            written: if written.as_os_str().is_empty() { ".".into() } else { written.to_owned() },
            guest: steps().flat_map(|step| ["/", step]).collect(),
            write: mount.write,
        };
        mounted.open().map_err(cannot)?;
        Ok(mounted)
    }

    /// Checks `mount` against the `others` and against the host's own files.
    pub(super) fn check(&self, mount: &Mounted, others: &[Mounted]) -> Result<(), MountError> {
        for other in others {
            if other.guest == mount.guest {
                return Err(MountError::Duplicate(shown(&mount.guest).to_owned()));
            }
            let (outer, inner) = if mount.write { (mount, other) } else { (other, mount) };
            if outer.write && !inner.write && inner.host.starts_with(&outer.host) {
                return Err(MountError::InsideWritable { inner: inner.written.clone(), outer: outer.written.clone() });
            }
        }
        self.protected.check(&mount.host, mount.write)?;
        match self.private_config.as_ref().and_then(|file| file.canonicalize().ok()) {
            Some(file) if file.starts_with(&mount.host) => Err(MountError::CoversCredentials(mount.host.clone())),
            _ => Ok(()),
        }
    }

    /// Opens the folder that each mount leads to now. If any has moved, all must pass the checks again.
    pub(super) fn open(&self) -> Result<Vec<Dir>, (&Mounted, io::Error)> {
        let mut now = Vec::new();
        for mount in &self.mounts {
            let host = mount.configured.canonicalize().map_err(|error| (mount, error))?;
            now.push(Mounted { host, ..mount.clone() });
        }
        let has_moved = now.iter().zip(&self.mounts).any(|(now, before)| now.host != before.host);
        let open = |index: usize| {
            if has_moved {
                self.check(&now[index], &now[..index]).map_err(io::Error::other)?;
            }
            now[index].open()
        };
        self.mounts.iter().enumerate().map(|(index, mount)| open(index).map_err(|error| (mount, error))).collect()
    }
}
