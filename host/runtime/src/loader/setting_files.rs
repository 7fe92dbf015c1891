//! Reading the files that `from_file` names, and putting their changes in force.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcell_core::config::{Config, ConfigError, FileText, shared_setting_files};

use crate::component::read_text_at_most;
use crate::file::FileVersion;
use crate::policy::Policy;
use crate::resources::Resources;

type Applied = (Arc<Policy>, Arc<Resources>);

const MAX_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> FileText {
    read_text_at_most(path, MAX_BYTES).map_err(|error| error.to_string())
}

/// Follows the files of one config.
#[derive(Default)]
pub(super) struct SettingWatch {
    /// Each file's version at the last look, and whether that version has been read.
    seen: HashMap<PathBuf, (Option<FileVersion>, bool)>,
    /// What is in force in the place of each change that was refused.
    last_good: BTreeMap<PathBuf, FileText>,
    /// Why a change is not in force.
    pub(super) fault: Option<String>,
}

impl SettingWatch {
    /// What replaces `applied`, if a file has changed. A file that has gone bad holds up no other.
    pub(super) fn follow(
        &mut self,
        mut applied: Applied,
        apply: impl Fn(Config) -> Result<Applied, ConfigError>,
    ) -> Option<Applied> {
        let changes = self.changes(&applied.0.config);
        if changes.is_empty() {
            return None;
        }
        let mut config = applied.0.config.clone();
        let shared = shared_setting_files(&config);
        let is_shared = changes.iter().any(|(path, _)| shared.contains(path));
        for (path, text) in changes {
            let before = config.setting_files.0.insert(path.clone(), text);
            if let Some(before) = before.filter(|_| shared.contains(&path)) {
                self.last_good.entry(path).or_insert(before);
            }
        }
        if is_shared {
            match apply(config.clone()) {
                Ok(whole) => {
                    (self.last_good, self.fault) = Default::default();
                    return Some(whole);
                }
                Err(error) => self.fault = Some(format!("{error}; the last good value stays in force")),
            }
            for path in self.last_good.clone().into_keys() {
                let (mut others, mut trial) = (self.last_good.clone(), config.clone());
                others.remove(&path);
                trial.setting_files.0.extend(others.clone());
                if let Ok(with_this_one) = apply(trial) {
                    (applied, self.last_good) = (with_this_one, others);
                }
            }
        }
        // A caller's key needs no new connections.
        Some((Arc::new(applied.0.with_credentials_of(config).ok()?), applied.1))
    }

    /// The files that no longer hold what `config` has. One is read only once two looks agree, as it may be half written.
    fn changes(&mut self, config: &Config) -> Vec<(PathBuf, FileText)> {
        let mut changes = Vec::new();
        for (path, held) in &config.setting_files.0 {
            let version = FileVersion::of(path);
            match self.seen.get_mut(path).filter(|(seen, _)| *seen == version) {
                // A read may fail for a cause that passes, such as a lack of descriptors, so that one is tried again.
                Some((_, true)) if held.is_ok() => {}
                Some((_, is_read)) => {
                    let text = read(path);
                    *is_read = FileVersion::of(path) == version;
                    if *is_read && text != *held {
                        changes.push((path.clone(), text));
                    }
                }
                None => drop(self.seen.insert(path.clone(), (version, false))),
            }
        }
        changes
    }
}
