//! Key-value state, private to a component and a caller.

use toolcell_core::config::{ComponentConfig, Config, ConfigError, error_at, snippet};
use toolcell_core::policy::state::{ENTRY_OVERHEAD, MAX_KEY_BYTES, Write, Written, space};
use toolcell_core::text::size;
use toolcell_core::{ErrorKind, ToolError};

use super::{Grants, Services};
use crate::bindings::state::{Failure, Host};
use crate::cell::{Cell, Trail};
use crate::store::Stores;

type Reply<T> = wasmtime::Result<Result<T, Failure>>;

/// The store, and the bytes that each caller may keep there.
#[derive(Default)]
pub(super) struct Grant(Option<(Stores, u64)>);

impl Grant {
    pub(super) fn configure(
        config: &Config,
        name: &str,
        section: &ComponentConfig,
        services: &Services,
    ) -> Result<Self, ConfigError> {
        if section.state.is_some_and(|bytes| bytes <= ENTRY_OVERHEAD) {
            let fault = format!("is too small to hold anything, since an entry itself costs {ENTRY_OVERHEAD} bytes");
            return Err(error_at(config, &["component", name, "state"], fault));
        }
        Ok(Self(section.state.map(|bytes| (services.stores.clone(), bytes))))
    }
}

/// The part of the store that one call may use.
struct Space<'a> {
    stores: &'a Stores,
    name: String,
    grant: u64,
    grants: &'a Grants,
    trail: &'a Trail,
}

impl Cell {
    /// The call's space, if it has one in which `key` could be.
    fn space_for(&self, key: &str) -> Result<Space<'_>, ToolError> {
        let Some((stores, grant)) = &self.grants.state.0 else {
            self.trail.refuse("state", self.grants.setting(snippet::line("state", "1MiB")));
            return Err(ToolError::of_kind(ErrorKind::Denied, "This tool has no state."));
        };
        if key.len() > MAX_KEY_BYTES {
            let message = format!("A key is at most {MAX_KEY_BYTES} bytes, and this one is {}.", key.len());
            return Err(ToolError::of_kind(ErrorKind::InvalidArguments, message).suggestion("Use a shorter key."));
        }
        let name = space(&self.grants.component, self.caller());
        Ok(Space { stores, name, grant: *grant, grants: &self.grants, trail: &self.trail })
    }
}

impl Space<'_> {
    async fn get(self, key: String) -> Result<Option<Vec<u8>>, ToolError> {
        self.noting_outage(self.stores.get(&self.name, &key).await)
    }

    async fn keys(self, prefix: String) -> Result<Vec<String>, ToolError> {
        self.noting_outage(self.stores.keys(&self.name, &prefix).await)
    }

    async fn write(
        self,
        key: String,
        expected: Option<Option<Vec<u8>>>,
        value: Option<Vec<u8>>,
        ttl_ms: Option<u64>,
    ) -> Result<Written, ToolError> {
        let write = Write { key, expected, value, ttl_ms, grant: self.grant };
        let change = self.trail.begin_change();
        let outcome = self.stores.write(&self.name, write).await;
        // A store's error is retryable only if the write cannot have been applied.
        if outcome.as_ref().map_or_else(|error| error.retryable, |written| !matches!(written, Written::Done { .. })) {
            change.rule_out();
        }
        match self.noting_outage(outcome)? {
            Written::Full { needed } => {
                let grant = size(self.grant);
                let setting = self.grants.setting(snippet::line("state", size(needed.next_multiple_of(1024))));
                self.trail.refuse(format!("more than {grant} of state"), setting);
                let message = format!("Its state would take {needed} bytes. Deleting entries makes room.");
                Err(ToolError::of_kind(ErrorKind::Denied, message))
            }
            written => Ok(written),
        }
    }

    fn noting_outage<T>(&self, answer: Result<T, ToolError>) -> Result<T, ToolError> {
        answer.inspect_err(|error| self.trail.outage(error.clone()))
    }
}

/// A failure is the guest's to handle, and never a trap.
async fn reply<T>(step: Result<impl Future<Output = Result<T, ToolError>>, ToolError>) -> Reply<T> {
    Ok(async { step?.await }.await.map_err(Failure::from))
}

impl Host for Cell {
    async fn get(&mut self, key: String) -> Reply<Option<Vec<u8>>> {
        reply(self.space_for(&key).map(|space| space.get(key))).await
    }

    async fn set(&mut self, key: String, value: Vec<u8>, ttl_ms: Option<u64>) -> Reply<()> {
        let step = self.space_for(&key).map(|space| space.write(key, None, Some(value), ttl_ms));
        Ok(reply(step).await?.map(drop))
    }

    async fn delete(&mut self, key: String) -> Reply<bool> {
        let step = self.space_for(&key).map(|space| space.write(key, None, None, None));
        Ok(reply(step).await?.map(|written| written == Written::Done { existed: true }))
    }

    async fn keys(&mut self, prefix: String) -> Reply<Vec<String>> {
        reply(self.space_for(&prefix).map(|space| space.keys(prefix))).await
    }

    async fn swap(
        &mut self,
        key: String,
        expected: Option<Vec<u8>>,
        value: Option<Vec<u8>>,
        ttl_ms: Option<u64>,
    ) -> Reply<bool> {
        let step = self.space_for(&key).map(|space| space.write(key, Some(expected), value, ttl_ms));
        Ok(reply(step).await?.map(|written| written != Written::Mismatch))
    }
}
