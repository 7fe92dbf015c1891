//! Which store a config asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcell_core::config::{Config, ConfigError, base_dir, error_at, resolve, sqlite_file};

use super::error::Cause;
use super::{Memory, Store};
use crate::child::Program;

// No `Debug`: a URL may hold a password.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Location {
    Memory,
    Sqlite(PathBuf),
    Redis(String),
}

impl Location {
    pub(super) fn of(config: &Config, default_file: Option<&Path>) -> Result<Self, ConfigError> {
        const KEYS: &[&str] = &["store", "url"];
        let Some(store) = &config.store else {
            let file = default_file.filter(|_| must_outlast_the_process(config));
            return Ok(file.map_or(Self::Memory, |file| Self::Sqlite(file.to_owned())));
        };
        let url = resolve(config, KEYS, &store.url)?;
        match url.trim().split_once(':') {
            Some(("sqlite", file)) => {
                sqlite_file(base_dir(config), file).map(Self::Sqlite).map_err(|error| error_at(config, KEYS, error))
            }
            Some(("redis" | "rediss", _)) => Ok(Self::Redis(url.trim().to_owned())),
            _ => Err(error_at(config, KEYS, "expected sqlite:FILE, redis://HOST or rediss://HOST")),
        }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        if let Self::Sqlite(file) = self { Some(file) } else { None }
    }

    #[cfg_attr(not(feature = "sqlite"), allow(unused_variables, reason = "only SQLite has workers"))]
    pub(super) fn open(&self, memory: &Arc<Memory>, worker: Option<&Program>) -> Result<Arc<dyn Store>, Cause> {
        match self {
            Self::Memory => Ok(memory.clone()),
            #[cfg(feature = "sqlite")]
            Self::Sqlite(file) => match super::sqlite::Sqlite::open(file, worker) {
                Ok(store) => Ok(Arc::new(store)),
                Err(error) => Err(format!("cannot keep quotas and state in {}: {error}", file.display()).into()),
            },
            #[cfg(not(feature = "sqlite"))]
            Self::Sqlite(_) => Err("this store needs toolcell's `sqlite` cargo feature".into()),
            #[cfg(feature = "redis")]
            Self::Redis(url) => Ok(Arc::new(super::redis::Redis::open(url)?)),
            #[cfg(not(feature = "redis"))]
            Self::Redis(_) => Err("this store needs toolcell's `redis` cargo feature".into()),
        }
    }
}

fn must_outlast_the_process(config: &Config) -> bool {
    config.tool.values().any(|tool| tool.quota.is_some())
        || config.caller.values().any(|caller| caller.quota.is_some())
        || config.component.values().any(|component| component.state.is_some())
}
