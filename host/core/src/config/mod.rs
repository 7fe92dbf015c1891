//! The operator's settings. Each type here is a section of `toolcell.toml`, and each field is a key.

mod access;
mod auth;
mod component;
mod composite;
mod database;
mod error;
mod files;
mod host;
mod http;
pub mod limits;
mod paths;
mod rate;
mod setting;
mod setting_files;
pub mod snippet;
mod store;
pub mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

pub use self::access::{Approval, CallerConfig, Discovery, ToolConfig};
pub use self::auth::{AuthConfig, SignIn, is_loopback, is_secure, sign_in_of};
pub use self::component::ComponentConfig;
pub use self::composite::{CompositeConfig, Step};
pub use self::database::{DatabaseConfig, SqliteUrlError, sqlite_file};
use self::error::Source;
pub use self::error::{ConfigError, error_at, parse_toml};
pub use self::files::Mount;
pub use self::host::{AuditConfig, HostConfig};
pub(crate) use self::http::Written as WrittenRule;
pub use self::http::{HttpConfig, HttpRule, Secret};
use self::limits::Limits;
pub use self::paths::{can_replace, expand_home, locate, real_path};
pub use self::rate::Rate;
pub use self::setting::{Setting, file_holds_credentials, resolve};
pub use self::setting_files::{FileText, SettingFiles, read_setting_files, shared_setting_files};
pub use self::store::StoreConfig;

/// The file beside a config that says where each installed tool came from.
pub const LOCK_FILE: &str = "toolcell.lock";

/// All of the settings. The default runs every tool under the default limits, with no grants.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The directory of `.wasm` files.
    pub tools_dir: Option<PathBuf>,
    /// What a model should know about the tools as a whole. MCP clients are given it when they connect.
    pub instructions: Option<String>,
    /// Whether a model is given every tool, or a way to search them.
    pub discovery: Discovery,
    /// Whether to mend arguments that have only one reading. On unless this is `false`.
    pub repair: Option<bool>,
    /// Caps for all calls together.
    pub host: HostConfig,
    /// Limits for each call.
    pub limits: Limits,
    /// Limits and grants, by the component's file name without `.wasm`.
    pub component: BTreeMap<String, ComponentConfig>,
    /// Settings by tool name.
    pub tool: BTreeMap<String, ToolConfig>,
    /// Permissions by caller. Once there is one, a caller with no entry has no tools, unless `"*"` stands in for it.
    pub caller: BTreeMap<String, CallerConfig>,
    /// Whose JWTs are accepted, beside the callers' own tokens.
    pub auth: Option<AuthConfig>,
    /// Tools made of tools, by name.
    pub composite: BTreeMap<String, CompositeConfig>,
    /// Databases that components can be granted, by name.
    pub database: BTreeMap<String, DatabaseConfig>,
    /// How granted HTTP requests are sent.
    pub http: HttpConfig,
    /// Where rates, quotas and tool state are kept.
    pub store: Option<StoreConfig>,
    /// Where calls are recorded.
    pub audit: Option<AuditConfig>,
    #[doc(hidden)]
    #[serde(skip)]
    pub setting_files: SettingFiles,
    /// The keys of `caller` in the order that they were written, which the map does not keep.
    #[doc(hidden)]
    #[serde(skip)]
    pub caller_order: Vec<String>,
    #[serde(skip)]
    source: Option<Arc<Source>>,
}

impl Config {
    /// Reads the text of a `toolcell.toml`. `path` names it in errors, and relative paths start in its directory.
    /// `~/` is the home directory.
    ///
    /// # Errors
    /// Bad TOML, an unknown key or a bad value, with its line.
    pub fn from_toml(text: &str, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        // A string of several lines must not depend on how the file was saved.
        let text = text.replace("\r\n", "\n");
        let mut config: Self = parse_toml(&text, path)?;
        config.caller_order = error::keys_in_order(&text, "caller");
        config.source = Some(Arc::new(Source { path: path.to_owned(), text }));
        for CompositeConfig { input, steps, .. } in config.composite.values_mut() {
            input.iter_mut().chain(steps.iter_mut().map(|step| &mut step.arguments)).for_each(composite::dates_to_text);
        }

        let base = base_dir(&config).to_owned();
        let mounts = config.component.values_mut().flat_map(|component| &mut component.mounts);
        let paths = (mounts.map(|mount| &mut mount.host))
            .chain(&mut config.tools_dir)
            .chain(config.audit.as_mut().map(|audit| &mut audit.path))
            .chain(&mut config.http.ca_certificates);
        paths.for_each(|path| *path = locate(&base, &path));
        Ok(config)
    }
}

/// The file that `config` was read from.
pub fn file_of(config: &Config) -> Option<&Path> {
    config.source.as_ref().map(|source| source.path.as_path())
}

/// Where relative paths inside URLs, such as `sqlite:shop.db`, start.
pub fn base_dir(config: &Config) -> &Path {
    file_of(config).and_then(Path::parent).unwrap_or(Path::new(""))
}

#[cfg(test)]
mod tests;
