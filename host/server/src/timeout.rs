//! A timeout that costs nothing when there is no wait.

use std::time::Duration;

use futures::future::poll_immediate;
use tokio::time::error::Elapsed;

/// Like tokio's `timeout`, but work that is ready at once reads no clock and makes no timer.
pub(crate) async fn timeout_if_pending<F: Future + Unpin>(limit: Duration, mut work: F) -> Result<F::Output, Elapsed> {
    match poll_immediate(&mut work).await {
        Some(output) => Ok(output),
        None => Box::pin(tokio::time::timeout(limit, work)).await,
    }
}
