//! A component's `mounts`: checking them at load, and wording the setting that would allow more.

use std::io;
use std::iter::successors;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolcell_core::config::{ComponentConfig, Config, ConfigError, Mount, base_dir, error_at};
use wasmtime_wasi::filesystem::{Dir, FsPerms, OpenMode};

use super::path::{parent, shown};
use super::protected::Protected;
use crate::capability::Services;

#[derive(Default)]
pub(in crate::capability) struct Grant {
    pub(super) mounts: Vec<Mounted>,
    /// Where the config's relative paths start.
    base: PathBuf,
    protected: Protected,
}

/// A mount that has been checked.
#[derive(Clone)]
pub(super) struct Mounted {
    /// Absolute, and free of symlinks.
    pub(super) host: PathBuf,
    /// `host` as the config has it.
    written: PathBuf,
    /// A slash before each step, so the root is empty.
    pub(super) guest: String,
    pub(super) write: bool,
}

impl Mounted {
    pub(super) fn open(&self) -> io::Result<Dir> {
        let folder = cap_std::fs::Dir::open_ambient_dir(&self.host, cap_std::ambient_authority())?.into_std_file();
        Ok(match self.write {
            true => Dir::new(folder, FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE, false),
            false => Dir::new(folder, FsPerms::ReadOnly, OpenMode::READ, false),
        })
    }

    fn to_toml(&self) -> String {
        // A JSON string is also a TOML string.
        let (host, guest) = (Value::from(self.written.to_string_lossy()), Value::from(shown(&self.guest)));
        format!("{{ host = {host}, guest = {guest}{} }}", if self.write { ", write = true" } else { "" })
    }
}

impl Grant {
    pub(in crate::capability) fn configure(
        config: &Config,
        name: &str,
        section: &ComponentConfig,
        services: &Services,
    ) -> Result<Self, ConfigError> {
        let mut grant = Self {
            mounts: Vec::new(),
            base: base_dir(config).to_owned(),
            protected: Protected::find(config, services),
        };
        for (index, mount) in section.mounts.iter().enumerate() {
            let checked = grant.resolve(mount).and_then(|mount| grant.check(&mount, &grant.mounts).map(|()| mount));
            let at = |cause| error_at(config, &["component", name, "mounts", &index.to_string()], cause);
            grant.mounts.push(checked.map_err(at)?);
        }
        Ok(grant)
    }

    fn resolve(&self, mount: &Mount) -> Result<Mounted, String> {
        let steps = || mount.guest.split('/').filter(|step| !matches!(*step, "" | "."));
        if !mount.guest.starts_with('/') || mount.guest.contains('\0') || steps().any(|step| step == "..") {
            return Err(format!(r#"`guest` must be a full path such as "/notes", not {:?}"#, mount.guest));
        }
        let cannot = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => format!("the folder {} does not exist", mount.host.display()),
            io::ErrorKind::NotADirectory => format!("{} is not a folder", mount.host.display()),
            _ => format!("cannot open the folder {}: {error}", mount.host.display()),
        };
        let written = mount.host.strip_prefix(&self.base).unwrap_or(&mount.host);
        let mounted = Mounted {
            host: mount.host.canonicalize().map_err(cannot)?,
            written: if written.as_os_str().is_empty() { ".".into() } else { written.to_owned() },
            guest: steps().flat_map(|step| ["/", step]).collect(),
            write: mount.write,
        };
        mounted.open().map_err(cannot)?;
        Ok(mounted)
    }

    /// Whether `mount` can hold beside `others`.
    fn check(&self, mount: &Mounted, others: &[Mounted]) -> Result<(), String> {
        for other in others {
            if other.guest == mount.guest {
                return Err(format!("two mounts are at {}", shown(&mount.guest)));
            }
            let (outer, inner) = if mount.write { (mount, other) } else { (other, mount) };
            if outer.write && !inner.write && inner.host.starts_with(&outer.host) {
                let (inner, outer) = (inner.written.display(), outer.written.display());
                return Err(format!("{inner} cannot be read-only, since the writable mount {outer} covers it"));
            }
        }
        self.protected.check(&mount.host, mount.write)
    }

    /// The `mounts` line that makes one of them writable, unless that line would be refused.
    pub(super) fn line_to_write(&self, index: usize) -> Option<String> {
        let mut others = self.mounts.clone();
        let mount = Mounted { write: true, ..others.remove(index) };
        self.line(others, index, mount)
    }

    /// The `mounts` line that adds the guest's `path`: from the nearest folder on the way to it that is beside the
    /// config, else from the same path on the host.
    ///
    /// The guest chose the path, so nothing is looked up anywhere but beside the config.
    pub(super) fn line_to_add(&self, path: &str, is_folder: bool, write: bool) -> Option<String> {
        let beside = |path: &str| self.base.join(format!(".{path}")).canonicalize().ok().filter(|host| host.is_dir());
        let mut upwards = successors(Some(path), |path| Some(parent(path))).take_while(|path| !path.is_empty());
        let nearest = upwards.find(|path| beside(path).is_some());
        let guest = nearest.unwrap_or(if is_folder { path } else { parent(path) });
        let (host, written) = match beside(guest) {
            Some(host) => (host, Path::new(guest.strip_prefix('/').unwrap_or(".")).to_owned()),
            None => (guest.into(), guest.into()),
        };
        self.line(self.mounts.clone(), self.mounts.len(), Mounted { host, written, guest: guest.to_owned(), write })
    }

    fn line(&self, mut mounts: Vec<Mounted>, index: usize, mount: Mounted) -> Option<String> {
        self.check(&mount, &mounts).ok()?;
        mounts.insert(index, mount);
        Some(format!("mounts = [{}]", mounts.iter().map(Mounted::to_toml).collect::<Vec<_>>().join(", ")))
    }
}
