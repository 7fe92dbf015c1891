//! The files that `from_file` names. The host reads them, and the config keeps what they held.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use super::{Config, Setting, base_dir, locate};

/// A file's text, or why it could not be read.
pub type FileText = Result<String, String>;

/// What each file held when it was last read.
#[derive(Clone, Default)]
pub struct SettingFiles(pub BTreeMap<PathBuf, FileText>);

impl fmt::Debug for SettingFiles {
    // The texts are credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

/// Has `read` give the text of each file that `config` names.
pub fn read_setting_files(config: &mut Config, read: impl Fn(&Path) -> FileText) {
    let paths = files_in(config, shared_settings(config).chain(callers_settings(config)));
    config.setting_files.0 = paths.into_iter().map(|path| (path.clone(), read(&path))).collect();
}

/// The files that hold more than a caller's own token or secret.
pub fn shared_setting_files(config: &Config) -> BTreeSet<PathBuf> {
    files_in(config, shared_settings(config))
}

fn files_in<'a>(config: &Config, settings: impl Iterator<Item = &'a Setting>) -> BTreeSet<PathBuf> {
    let file = |setting: &Setting| match setting {
        Setting::FromFile(path) => Some(locate(base_dir(config), path)),
        _ => None,
    };
    settings.filter_map(file).collect()
}

pub(super) fn callers_settings(config: &Config) -> impl Iterator<Item = &Setting> {
    config.caller.values().flat_map(|caller| caller.token.iter().chain(caller.secrets.values()))
}

fn shared_settings(config: &Config) -> impl Iterator<Item = &Setting> {
    let grants = config.component.values().flat_map(|component| {
        let secrets = component.secrets.iter().flat_map(|secret| [&secret.value, &secret.url]);
        component.env.values().chain(component.http.iter().map(|rule| &rule.url)).chain(secrets)
    });
    let auth = config.auth.iter().flat_map(|auth| [&auth.issuer, &auth.audience].into_iter().chain(&auth.jwks_url));
    (grants.chain(auth))
        .chain(config.database.values().map(|database| &database.url))
        .chain(config.store.iter().map(|store| &store.url))
        .chain(&config.http.proxy)
}
