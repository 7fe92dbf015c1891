//! The `mounts` line that would allow what was refused. A model may have chosen the path, so a line is offered only if
//! it would load, and would open none of the host's own files, nor a place where credentials are kept.

use std::iter::successors;
use std::path::Path;

use serde::Serialize;
use toolcell_core::config::snippet;
use toolcell_core::text::one_line;

use super::grant::{Grant, Mounted};
use super::path::{parent, shown};

const SYSTEM_FOLDERS: [&str; 12] =
    ["/bin", "/boot", "/dev", "/etc", "/Library", "/private", "/proc", "/run", "/sys", "/System", "/usr", "/var"];

impl Grant {
    /// The line that makes one of the mounts writable.
    pub(super) fn line_to_write(&self, index: usize) -> Option<String> {
        let mut others = self.mounts.clone();
        let mount = Mounted { write: true, ..others.remove(index) };
        self.line(others, index, mount)
    }

    /// The line that adds the guest's `path`: from the nearest folder on the way to it that is beside the config, else
    /// from the same folder on the host.
    pub(super) fn line_to_add(&self, path: &str, is_folder: bool, write: bool) -> Option<String> {
        let mount = |guest: &str, written: &str| {
            let configured = self.base.join(written);
            let host = configured.canonicalize().ok().filter(|host| host.read_dir().is_ok())?;
            Some(Mounted { host, configured, written: written.into(), guest: guest.to_owned(), write })
        };
        let mut upwards = successors(Some(path), |path| Some(parent(path))).map_while(|path| {
            let relative = path.strip_prefix('/')?;
            Some((path, relative))
        });
        let folder = if is_folder { path } else { parent(path) };
        let beside = upwards.find_map(|(guest, relative)| mount(guest, relative));
        let mount =
            beside.or_else(|| mount(folder, shown(folder))).filter(|mount| one_line(&mount.guest) == mount.guest)?;
        self.line(self.mounts.clone(), self.mounts.len(), mount)
    }

    fn line(&self, mut mounts: Vec<Mounted>, index: usize, mount: Mounted) -> Option<String> {
        #[derive(Serialize)]
        struct Written<'a> {
            host: &'a str,
            guest: &'a str,
            write: Option<bool>,
        }

        self.check(&mount, &mounts).ok()?;
        // The operator may choose to show a tool the config, the audit log or a database. No hint chooses that.
        self.protected.check(&mount.host, true).ok()?;
        let (base, home) = (self.base.join(".").canonicalize().ok()?, std::env::home_dir());
        let home = home.and_then(|home| home.canonicalize().ok());
        if !is_ordinary(&mount.host, &base, home.as_deref()) {
            return None;
        }
        mounts.insert(index, mount);
        let written = mounts.iter().map(|mount| {
            let write = mount.write.then_some(true);
            Some(Written { host: mount.written.to_str()?, guest: shown(&mount.guest), write })
        });
        Some(snippet::line("mounts", written.collect::<Option<Vec<_>>>()?))
    }
}

/// Whether `folder` is none of the system's, no whole home and not hidden, as `.ssh` and `.git` are. Of a folder in the
/// config's own directory, `base`, only the steps from there count.
fn is_ordinary(folder: &Path, base: &Path, home: Option<&Path>) -> bool {
    let is_deep = |path: &Path| path.components().count() > 2;
    let is_hidden = |path: &Path| path.iter().any(|step| step.as_encoded_bytes().starts_with(b"."));
    let is_a_home = home.is_some_and(|home| home.starts_with(folder))
        || folder.parent().is_some_and(|parent| parent == Path::new("/home") || parent == Path::new("/Users"));
    match folder.strip_prefix(base).ok().filter(|_| is_deep(base)) {
        _ if is_a_home => false,
        Some(rest) => rest.components().next().is_some() && !is_hidden(rest),
        None => is_deep(folder) && !is_hidden(folder) && !SYSTEM_FOLDERS.iter().any(|top| folder.starts_with(top)),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn no_folder_of_the_system_no_home_and_no_hidden_one_is_ordinary() {
        let is_ordinary =
            |folder: &str, base: &str| is_ordinary(folder.as_ref(), base.as_ref(), Some("/home/me".as_ref()));
        for base in ["/", "/etc", "/home/me", "/var/lib/app"] {
            for folder in ["/", "/etc", "/etc/ssh", "/proc/1", "/home", "/home/me", "/home/you", "/home/me/.ssh", base]
            {
                assert!(!is_ordinary(folder, base), "{folder} from {base}");
            }
            assert!(is_ordinary("/home/me/notes", base) && is_ordinary("/srv/reports", base), "{base}");
        }
        assert!(is_ordinary("/var/lib/app/notes", "/var/lib/app") && !is_ordinary("/var/lib/app/.git", "/var/lib/app"));
    }
}
