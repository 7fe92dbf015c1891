//! Remembers values between calls, as JSON. It needs the component's `state` grant.
//!
//! Keys are private to the component and the caller. A value with a `ttl` expires after that long.
//!
//! ```
//! use toolcell_sdk::{Result, state};
//!
//! fn count_visit() -> Result<u64> {
//!     state::update("visits", None, |visits| Ok(visits.unwrap_or(0) + 1))
//! }
//! ```

use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, ToolError, bindings::toolcell::tool::state, error::ask_host};

/// The value under a key, unless it is missing or has expired.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    decode(key, ask_host("state", || state::get(key))?.as_deref())
}

/// Stores a value.
pub fn set<T: Serialize + ?Sized>(key: &str, value: &T, ttl: Option<Duration>) -> Result<()> {
    let bytes = serde_json::to_vec(value)?;
    ask_host("state", || state::set(key, &bytes, ttl.map(millis)))
}

/// Removes a key, and says whether it was there.
pub fn delete(key: &str) -> Result<bool> {
    ask_host("state", || state::delete(key))
}

/// The keys that start with `prefix`, sorted.
pub fn keys(prefix: &str) -> Result<Vec<String>> {
    ask_host("state", || state::keys(prefix))
}

/// Replaces a value with what `change` makes of it, in one atomic step, and returns the new value.
///
/// When another call writes the key in the meantime, `change` runs again on what that call wrote. When it fails,
/// nothing is stored.
pub fn update<T: Serialize + DeserializeOwned>(
    key: &str,
    ttl: Option<Duration>,
    mut change: impl FnMut(Option<T>) -> Result<T>,
) -> Result<T> {
    loop {
        let old = ask_host("state", || state::get(key))?;
        let value = change(decode(key, old.as_deref())?)?;
        let new = serde_json::to_vec(&value)?;
        if ask_host("state", || state::swap(key, old.as_deref(), Some(&new), ttl.map(millis)))? {
            return Ok(value);
        }
    }
}

fn decode<T: DeserializeOwned>(key: &str, bytes: Option<&[u8]>) -> Result<Option<T>> {
    let value = bytes.map(serde_json::from_slice).transpose();
    value.map_err(|error| ToolError::new(format!("The value stored under {key:?} is of another type: {error}.")))
}

fn millis(ttl: Duration) -> u64 {
    ttl.as_millis().try_into().unwrap_or(u64::MAX)
}
