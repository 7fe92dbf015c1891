//! Key-value state, private to a component and a caller.

use std::sync::Arc;

use toolcell_core::config::{ComponentConfig, Config, ConfigError, error_at, snippet};
use toolcell_core::policy::state::{ENTRY_OVERHEAD, MAX_KEY_BYTES, Write, Written, space};
use toolcell_core::text::size;
use toolcell_core::{ErrorKind, ToolError};

use super::section::Section;
use crate::bindings::state::{Failure, Host};
use crate::call::CallState;
use crate::store::Stores;

/// A failure is the guest's to handle, and never a trap.
type Reply<T> = wasmtime::Result<Result<T, Failure>>;

/// A component's `state`.
#[derive(Default)]
pub(super) struct Grant {
    section: Section,
    stores: Option<Stores>,
    /// What each caller may keep.
    bytes: u64,
}

impl Grant {
    pub(super) fn configure(
        config: &Config,
        section: Section,
        own: &ComponentConfig,
        stores: &Stores,
    ) -> Result<Self, ConfigError> {
        if own.state.is_some_and(|bytes| bytes <= ENTRY_OVERHEAD) {
            let fault = format!("is too small to hold anything, since an entry itself costs {ENTRY_OVERHEAD} bytes");
            return Err(error_at(config, &["component", &section.name, "state"], fault));
        }
        Ok(Self { section, stores: own.state.map(|_| stores.clone()), bytes: own.state.unwrap_or(0) })
    }

    pub(super) fn allows_changes(&self) -> bool {
        self.stores.is_some()
    }
}

pub(super) struct State {
    pub(super) grant: Arc<Grant>,
    pub(super) call: Arc<CallState>,
}

impl State {
    /// The store, and the name of the part of it that this call may use, if `key` could be there.
    fn open(&self, key: &str) -> Result<(&Stores, String), ToolError> {
        let Some(stores) = &self.grant.stores else {
            self.call.log().refuse("state", self.grant.section.setting(snippet::line("state", "1MiB")));
            return Err(ToolError::of_kind(ErrorKind::Denied, "This tool has no state."));
        };
        if key.len() > MAX_KEY_BYTES {
            let message = format!("A key is at most {MAX_KEY_BYTES} bytes, and this one is {}.", key.len());
            return Err(ToolError::of_kind(ErrorKind::InvalidArguments, message).suggestion("Use a shorter key."));
        }
        Ok((stores, space(&self.grant.section.name, self.call.request.caller.as_deref())))
    }

    async fn write(
        &self,
        key: String,
        expected: Option<Option<Vec<u8>>>,
        value: Option<Vec<u8>>,
        ttl_ms: Option<u64>,
    ) -> Result<Written, Failure> {
        let (stores, space) = self.open(&key)?;
        let change = self.call.begin_change();
        let outcome = stores.write(&space, Write { key, expected, value, ttl_ms, grant: self.grant.bytes }).await;
        // A store's error is retryable only if the write cannot have been applied.
        if outcome.as_ref().map_or_else(|error| error.retryable, |written| !matches!(written, Written::Done { .. })) {
            change.rule_out();
        }
        match self.noting_outage(outcome)? {
            Written::Full { needed } => {
                let setting = self.grant.section.setting(snippet::line("state", size(needed.next_multiple_of(1024))));
                self.call.log().refuse(format!("more than {} of state", size(self.grant.bytes)), setting);
                let message = format!("Its state would take {needed} bytes. Deleting entries makes room.");
                Err(ToolError::of_kind(ErrorKind::Denied, message).into())
            }
            written => Ok(written),
        }
    }

    fn noting_outage<T>(&self, answer: Result<T, ToolError>) -> Result<T, Failure> {
        Ok(answer.inspect_err(|error| self.call.log().outage = Some(error.clone()))?)
    }
}

impl Host for State {
    async fn get(&mut self, key: String) -> Reply<Option<Vec<u8>>> {
        Ok(match self.open(&key) {
            Ok((stores, space)) => self.noting_outage(stores.get(&space, &key).await),
            Err(refusal) => Err(refusal.into()),
        })
    }

    async fn keys(&mut self, prefix: String) -> Reply<Vec<String>> {
        Ok(match self.open(&prefix) {
            Ok((stores, space)) => self.noting_outage(stores.keys(&space, &prefix).await),
            Err(refusal) => Err(refusal.into()),
        })
    }

    async fn set(&mut self, key: String, value: Vec<u8>, ttl_ms: Option<u64>) -> Reply<()> {
        Ok(self.write(key, None, Some(value), ttl_ms).await.map(drop))
    }

    async fn delete(&mut self, key: String) -> Reply<bool> {
        Ok(self.write(key, None, None, None).await.map(|written| written == Written::Done { existed: true }))
    }

    async fn swap(
        &mut self,
        key: String,
        expected: Option<Vec<u8>>,
        value: Option<Vec<u8>>,
        ttl_ms: Option<u64>,
    ) -> Reply<bool> {
        Ok(self.write(key, Some(expected), value, ttl_ms).await.map(|written| written != Written::Mismatch))
    }
}
