//! Where rates, quotas and tool state are kept.

mod error;
mod location;
mod memory;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use toolcell_core::config::{Config, ConfigError, error_at};
pub(crate) use toolcell_core::policy::meter::{Meter, Subject};
use toolcell_core::policy::state::{Write, Written};
use toolcell_core::{BoxFuture, ToolError};

use self::error::{Health, StoreError};
use self::location::Location;
use self::memory::Memory;
#[cfg(feature = "sqlite")]
pub(crate) use self::sqlite::serve_if_child;
use crate::child::Program;

/// Each method is one atomic step, by the store's own clock.
#[async_trait]
trait Store: Send + Sync {
    /// Refuses a call that any of `meters` has no room for. Otherwise, with `spend`, counts it on them all.
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, StoreError>;

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// The keys that start with `prefix`, sorted.
    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, StoreError>;

    async fn write(&self, space: &str, write: Write) -> Result<Written, StoreError>;

    /// What makes the store's file whole by itself, if state has been written since it last was.
    fn settle(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }
}

/// The stores of one host.
#[derive(Clone)]
pub(crate) struct Stores {
    memory: Arc<Memory>,
    /// Holds quotas and state. It is `memory` unless something outlasts the process.
    main: Arc<dyn Store>,
    location: Location,
    /// Without `[store]`, a rate is not worth a write to disk.
    rates_in_memory: bool,
    /// The SQLite file that no mount may cover, whether or not it exists yet.
    pub(crate) file: Option<PathBuf>,
    health: Arc<Health>,
}

impl Stores {
    /// Opens what `config` asks for, without waiting on the network. `default_file` stands in for `[store]` once a
    /// quota or state is set. Counts and connections carry over from `previous`. With a `worker`, an SQLite file is
    /// open only there.
    pub(crate) fn open(
        config: &Config,
        default_file: Option<&Path>,
        worker: Option<&Program>,
        previous: Option<&Self>,
    ) -> Result<Self, ConfigError> {
        let location = Location::of(config, default_file)?;
        let memory = previous.map(|previous| previous.memory.clone()).unwrap_or_default();
        let main = match previous {
            Some(previous) if previous.location == location => previous.main.clone(),
            _ => location.open(&memory, worker).map_err(|error| error_at(config, &["store", "url"], error))?,
        };
        Ok(Self {
            rates_in_memory: config.store.is_none() && location != Location::Memory,
            file: location.file().or(default_file).map(Path::to_owned),
            health: Arc::default(),
            memory,
            main,
            location,
        })
    }

    /// Whether every meter has room for a call. It spends nothing.
    pub(crate) async fn check(&self, meters: &[Meter]) -> Result<(), ToolError> {
        self.admit(meters, false).await
    }

    /// Counts a call on every meter, or on none.
    pub(crate) async fn charge(&self, meters: &[Meter]) -> Result<(), ToolError> {
        self.admit(meters, true).await
    }

    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<(), ToolError> {
        if meters.is_empty() || !self.rates_in_memory {
            return self.admit_in_main(meters, spend).await;
        }
        let (quotas, rates): (Vec<_>, Vec<_>) = meters.iter().cloned().partition(Meter::is_quota);
        self.memory.count(&rates, spend)?;
        let verdict = self.admit_in_main(&quotas, spend).await;
        if spend && verdict.is_err() {
            self.memory.refund(&rates);
        }
        verdict
    }

    async fn admit_in_main(&self, meters: &[Meter], spend: bool) -> Result<(), ToolError> {
        if meters.is_empty() { Ok(()) } else { self.health.report(self.main.admit(meters, spend).await)? }
    }

    /// The value under a key of tool state.
    pub(crate) async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, ToolError> {
        self.health.report(self.main.get(space, key).await)
    }

    /// The keys of tool state that start with `prefix`, sorted.
    pub(crate) async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, ToolError> {
        self.health.report(self.main.keys(space, prefix).await)
    }

    /// Changes one key of tool state. The error is retryable only if the write cannot have been applied.
    pub(crate) async fn write(&self, space: &str, write: Write) -> Result<Written, ToolError> {
        self.health.report_write(self.main.write(space, write).await)
    }

    /// What to await before a call ends, so that its caller can copy the store's file at once.
    pub(crate) fn settle(&self) -> Option<BoxFuture<'_, ()>> {
        self.main.settle()
    }
}

/// Milliseconds since 1970, by this machine's clock.
fn now() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX)
}
