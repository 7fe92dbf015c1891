//! Reading the files that `from_file` names, and noticing when one changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use toolcell_core::config::{Config, FileText};

use crate::component::read_text_at_most;
use crate::file::FileVersion;

const MAX_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> FileText {
    read_text_at_most(path, MAX_BYTES).map_err(|error| error.to_string())
}

/// Each file's version at the last look, and whether that version has been read.
#[derive(Default)]
pub(super) struct SeenVersions(HashMap<PathBuf, (Option<FileVersion>, bool)>);

impl SeenVersions {
    /// The files that no longer hold what `config` has. One is read only once two looks agree, as it may be half written.
    pub(super) fn changes(&mut self, config: &Config) -> Vec<(PathBuf, FileText)> {
        let known = &config.setting_files.0;
        self.0.retain(|path, _| known.contains_key(path));
        let mut changes = Vec::new();
        for (path, held) in known {
            let version = FileVersion::of(path);
            match self.0.get_mut(path).filter(|(seen, _)| *seen == version) {
                Some((_, true)) => {}
                Some((_, is_read)) => {
                    let text = read(path);
                    *is_read = FileVersion::of(path) == version;
                    if *is_read && text != *held {
                        changes.push((path.clone(), text));
                    }
                }
                None => drop(self.0.insert(path.clone(), (version, false))),
            }
        }
        changes
    }
}
