//! Keeps work on large values off the threads that serve other calls.

use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};
use toolcell_core::text::parsed_size;
use toolcell_core::{Arguments, Content, ToolError, ToolOutput};

use crate::failure::internal;

/// Below this, parsing or checking a value takes about a millisecond, and a change of thread is not worth its cost.
pub(crate) const LARGE_BYTES: usize = 64 << 10;
/// What a node of a tree counts for. It also bounds the depth of [`fits`].
const NODE_BYTES: usize = 64;

/// Runs `work` on a thread of its own if `is_large`, and otherwise at once.
pub(crate) async fn offload<T: Send + 'static>(
    is_large: bool,
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    if is_large { tokio::task::spawn_blocking(work).await.map_err(internal)? } else { work() }
}

/// Waits until the process has memory to spare for a result's `json` as a tree. A small one never waits.
pub(crate) async fn reserve_for_result(json: &str) -> Option<SemaphorePermit<'static>> {
    const TOTAL_BYTES: u32 = 256 << 20;
    static PARSED_RESULTS: Semaphore = Semaphore::const_new(TOTAL_BYTES as usize);
    let bytes = u32::try_from(parsed_size(json.as_bytes())).unwrap_or(u32::MAX).min(TOTAL_BYTES);
    if bytes > 1 << 20 { PARSED_RESULTS.acquire_many(bytes).await.ok() } else { None }
}

/// Whether a value is large. Finding out takes no longer for a large one.
pub(crate) trait IsLarge {
    fn is_large(&self) -> bool;
}

impl IsLarge for Value {
    fn is_large(&self) -> bool {
        fits(self, LARGE_BYTES).is_none()
    }
}

impl IsLarge for Arguments {
    fn is_large(&self) -> bool {
        match self {
            Self::Json(value) => value.is_large(),
            Self::Text(text) | Self::CutOff(text) => text.len() > LARGE_BYTES,
            _ => false,
        }
    }
}

impl IsLarge for ToolOutput {
    fn is_large(&self) -> bool {
        let bytes = |block: &Content| block.as_text().map_or(LARGE_BYTES, str::len) + NODE_BYTES;
        self.content.iter().map(bytes).sum::<usize>() > LARGE_BYTES
            || self.structured.as_ref().is_some_and(Value::is_large)
    }
}

/// About how much memory `value` takes.
pub(crate) fn tree_bytes(value: &Value) -> u64 {
    (usize::MAX - fits(value, usize::MAX).unwrap_or(0)) as u64
}

/// What `value` leaves of `room`, if it fits.
fn fits(value: &Value, room: usize) -> Option<usize> {
    let room = room.checked_sub(NODE_BYTES)?;
    match value {
        Value::String(text) => room.checked_sub(text.len()),
        Value::Array(items) => items.iter().try_fold(room, |room, item| fits(item, room)),
        Value::Object(members) => {
            members.iter().try_fold(room, |room, (key, member)| fits(member, room.checked_sub(key.len())?))
        }
        _ => Some(room),
    }
}
