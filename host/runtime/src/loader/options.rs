//! What the builder was told, kept so that a reload can follow it again.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use toolcell_core::config::{Config, ConfigError, HostConfig, error_at, read_setting_files};

use super::setting_files;
use crate::admission::{self, InvalidCap};
use crate::audit::Audit;
use crate::capability::{HostPaths, HttpStub, Services};
use crate::component::{Source, read_text_at_most};
use crate::engine::{Engine, EngineBuilder};
use crate::error::Error;
use crate::native::Native;
use crate::policy::Policy;
use crate::resources::Resources;
use crate::store::Stores;

const MAX_CONFIG_BYTES: u64 = 4 << 20;

type Edit = Box<dyn Fn(&mut Config) + Send + Sync>;

#[derive(Default)]
pub(crate) struct LoadOptions {
    pub(crate) base: Base,
    pub(crate) edits: Vec<Edit>,
    pub(crate) sources: Vec<Source>,
    pub(crate) strict: bool,
    pub(crate) watch: bool,
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) store_file: Option<PathBuf>,
    pub(crate) http_stub: Option<HttpStub>,
    pub(crate) shared_engine: Option<Engine>,
    pub(crate) own_engine: Option<EngineBuilder>,
}

/// The config before the builder's edits.
#[derive(Default)]
pub(crate) enum Base {
    #[default]
    Defaults,
    Given(Box<Config>),
    File {
        path: PathBuf,
        required: bool,
    },
}

impl LoadOptions {
    pub(super) fn config_file(&self) -> Option<&Path> {
        match &self.base {
            Base::File { path, .. } => Some(path),
            _ => None,
        }
    }

    /// On a reload even an optional file is required, and must not be empty, as it is while a program writes it anew.
    /// To lose it would lift every restriction in it.
    pub(super) fn read_config(&self, is_reload: bool) -> Result<Config, Error> {
        let mut config = match &self.base {
            Base::Defaults => Config::default(),
            Base::Given(config) => (**config).clone(),
            Base::File { path, required } => match read_text_at_most(path, MAX_CONFIG_BYTES) {
                Ok(text) if is_reload && text.trim().is_empty() => {
                    let cause = io::Error::other("it is empty; for the defaults, leave a comment in it");
                    return Err(Error::Read { path: path.clone(), cause });
                }
                Ok(text) => Config::from_toml(&text, path)?,
                Err(cause)
                    if cause.kind() == io::ErrorKind::NotFound && !(*required || is_reload || path.is_symlink()) =>
                {
                    Config::default()
                }
                Err(cause) => return Err(Error::Read { path: path.clone(), cause }),
            },
        };
        self.edits.iter().for_each(|edit| edit(&mut config));
        read_setting_files(&mut config, setting_files::read);
        Ok(config)
    }

    pub(super) fn start_engine(&mut self, config: &Config) -> Result<Engine, Error> {
        admission::check(config.host).map_err(|cap| cap_error(config, cap))?;
        match (self.shared_engine.clone(), self.own_engine.take()) {
            (Some(_), Some(_)) => Err(Error::Engine("a shared engine has its own cache and compiler".to_owned())),
            (Some(shared), None) => Ok(shared),
            (None, own) => own.unwrap_or_default().caps(config.host).build(),
        }
    }

    /// Checks `config` and opens what it names. Only if all of it holds are its caps applied to `engine`.
    pub(super) fn apply(
        &self,
        config: Config,
        engine: &Engine,
        natives: &[Arc<Native>],
        previous: Option<(&Policy, &Resources)>,
    ) -> Result<(Arc<Policy>, Arc<Resources>), ConfigError> {
        let (previous, opened) = previous.unzip();
        let caps = if self.shared_engine.is_some() { engine.sandbox.admission.caps() } else { config.host };
        if ![caps, HostConfig::default()].contains(&config.host) {
            return Err(error_at(
                &config,
                &["host"],
                "this host shares an engine, so the caps are that engine's to set",
            ));
        }
        if let Some(native) = natives.iter().find(|native| config.composite.contains_key(&native.spec.name)) {
            return Err(error_at(&config, &["composite", &native.spec.name], "a native tool has this name"));
        }
        crate::catalog::check_discovery(&config, natives)?;
        if let Some(dir) = &config.tools_dir
            && previous.is_some_and(|previous| previous.config.tools_dir != config.tools_dir)
            && let Err(cause) = dir.read_dir()
        {
            return Err(error_at(&config, &["tools_dir"], format_args!("cannot read {}: {cause}", dir.display())));
        }
        let files = self.sources.iter().filter_map(Source::path).map(Path::to_owned);
        let paths = HostPaths {
            tools: config.tools_dir.iter().cloned().chain(files).collect(),
            cache: engine.programs.cache.dir.clone(),
            ..HostPaths::default()
        };
        let launcher = engine.programs.launcher();
        let worker = launcher.as_ref().map(|launcher| &launcher.program);
        let stores = Stores::open(&config, self.store_file.as_deref(), worker, opened.map(|it| &it.services.stores))?;
        let services = Services::open(&config, paths, stores, self.http_stub.clone(), launcher.as_ref())?;
        let policy = Policy::new(config, &services, caps.memory, previous)?;
        let audit = Audit::open(&policy.config, opened.and_then(|it| it.audit.as_deref()))?;
        engine.sandbox.admission.set_caps(caps).map_err(|cap| cap_error(&policy.config, cap))?;
        Ok((Arc::new(policy), Arc::new(Resources { services, audit: audit.map(Arc::new) })))
    }
}

fn cap_error(config: &Config, (key, fault): InvalidCap) -> ConfigError {
    error_at(config, &["host", key], fault)
}
