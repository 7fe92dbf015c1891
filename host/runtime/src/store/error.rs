//! Why a store gave no answer, and what the model and the operator are told.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolcell_core::policy::state::Written;
use toolcell_core::{ErrorKind, ToolError};

/// It is for the operator's log, and never holds a password.
pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

#[cfg_attr(not(any(feature = "sqlite", feature = "redis")), allow(dead_code, reason = "memory does not fail"))]
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum StoreError<C = Cause> {
    /// The step was not applied.
    Down(C),
    /// The step was not applied, because the store has no room.
    Full(C),
    /// The step may have been applied.
    Unconfirmed(C),
}

#[cfg(any(feature = "sqlite", feature = "redis"))]
impl StoreError {
    pub(super) fn down(cause: impl Into<Cause>) -> Self {
        Self::Down(cause.into())
    }
}

#[cfg(feature = "sqlite")]
impl<C> StoreError<C> {
    pub(super) fn map<D>(self, convert: impl FnOnce(C) -> D) -> StoreError<D> {
        match self {
            Self::Down(cause) => StoreError::Down(convert(cause)),
            Self::Full(cause) => StoreError::Full(convert(cause)),
            Self::Unconfirmed(cause) => StoreError::Unconfirmed(convert(cause)),
        }
    }
}

/// Gives the operator one line as an outage starts and one as it ends.
#[derive(Default)]
pub(super) struct Health {
    is_down: AtomicBool,
    is_full: AtomicBool,
}

impl Health {
    /// Makes a failure retryable, so it is for reads, and for counting a call, whose tool has not run yet.
    pub(super) fn report<T>(&self, answer: Result<T, StoreError>) -> Result<T, ToolError> {
        let message = match answer {
            Ok(answer) => {
                if self.is_down.swap(false, Relaxed) {
                    tracing::warn!("the store is back");
                }
                return Ok(answer);
            }
            Err(StoreError::Full(cause)) => {
                if !self.is_full.swap(true, Relaxed) {
                    tracing::error!("the store is full, so writes that need room are refused: {cause}");
                }
                "The store of rates, quotas and tool state is full."
            }
            Err(StoreError::Down(cause) | StoreError::Unconfirmed(cause)) => {
                if !self.is_down.swap(true, Relaxed) {
                    tracing::error!("the store is down, so calls that need it are refused: {cause}");
                }
                "The store of rates, quotas and tool state is unavailable."
            }
        };
        let error = ToolError::of_kind(ErrorKind::Unavailable, message);
        Err(error.suggestion("Try again shortly.").retry_after(Duration::from_secs(1)))
    }

    pub(super) fn report_write(&self, answer: Result<Written, StoreError>) -> Result<Written, ToolError> {
        if matches!(answer, Ok(Written::Done { existed: false })) {
            self.is_full.store(false, Relaxed);
        }
        let is_unconfirmed = matches!(answer, Err(StoreError::Unconfirmed(_)));
        match self.report(answer) {
            Err(_) if is_unconfirmed => Err(ToolError::of_kind(
                ErrorKind::Unavailable,
                "The store of tool state did not confirm the write, which may have been applied.",
            )),
            outcome => outcome,
        }
    }
}
