//! The stages that a server stops in.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

#[derive(Clone, Default)]
pub(crate) struct Shutdown {
    /// First, readiness fails, but requests are still served.
    pub(crate) unready: CancellationToken,
    /// Then nothing more is taken in, and the streams that only listen end.
    pub(crate) closed: CancellationToken,
    /// Last, the calls that are left are cancelled.
    pub(crate) expired: CancellationToken,
    /// What must finish first. Each request or call holds a token.
    pub(crate) work: TaskTracker,
}

impl Shutdown {
    pub(crate) async fn drain(&self, delay: Duration, deadline: Duration) {
        self.unready.cancel();
        self.closed.run_until_cancelled(sleep(delay)).await;
        self.closed.cancel();
        self.work.close();
        if timeout(deadline, self.work.wait()).await.is_err() {
            tracing::warn!("cancelling the calls that did not finish within {deadline:?}");
        }
        self.expired.cancel();
    }
}
