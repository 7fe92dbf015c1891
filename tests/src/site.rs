//! A directory laid out as an operator would have it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use toolcell::HostBuilder;

use crate::guest;

/// A temporary directory with `tools/` and a `toolcell.toml`.
pub struct Site(TempDir);

impl Site {
    /// Holds the named guests, and `config` as its config file.
    pub fn new(guests: &[&str], config: &str) -> Self {
        let site = Self(TempDir::new().unwrap());
        fs::create_dir(site.path("tools")).unwrap();
        site.write("toolcell.toml", config);
        guests.iter().for_each(|name| site.install(name, &format!("{name}.wasm")));
        site
    }

    /// The place of `relative` in the directory.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    /// Writes a file, and makes its folders.
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The text of a file.
    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Copies the guest `name` to `tools/{file}`.
    pub fn install(&self, name: &str, file: &str) {
        fs::copy(guest(name), self.path("tools").join(file)).unwrap();
    }

    /// A builder for its tools and config, on the shared engine.
    pub fn builder(&self) -> HostBuilder {
        crate::builder().tools_dir(self.path("tools")).config_file(self.path("toolcell.toml"))
    }

    /// The `toolcell` command, to be run in the directory.
    pub fn cli(&self) -> Command {
        let mut command = crate::cli();
        command.current_dir(self.0.path());
        command
    }
}
