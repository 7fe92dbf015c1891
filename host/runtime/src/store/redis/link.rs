//! The one connection to the server, which every step shares.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, InfoDict, RedisResult, ScriptInvocation};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout, timeout_at};

use crate::store::error::{Cause, StoreError};

/// The longest that a step takes, connecting included.
const TIMEOUT: Duration = Duration::from_secs(2);
/// A step is never sent twice, since it might count twice. So a connection idle for this long is tested first.
const IDLE: Duration = Duration::from_millis(500);

pub(super) struct Link {
    client: Client,
    has_tls: bool,
    /// The connection, and when it was last used.
    current: Mutex<Option<(MultiplexedConnection, Instant)>>,
}

impl Link {
    pub(super) fn new(url: &str) -> RedisResult<Self> {
        let has_tls = url.starts_with("rediss:");
        if has_tls {
            // The client takes the process's provider, and panics if there is none and the build has two.
            let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        Ok(Self { client: Client::open(url)?, has_tls, current: Mutex::default() })
    }

    pub(super) async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, StoreError> {
        let deadline = Instant::now() + TIMEOUT;
        let silence = || format!("no answer in {TIMEOUT:?}").into();
        let mut connection = match timeout_at(deadline, self.connection()).await {
            Ok(connection) => connection.map_err(StoreError::Down)?,
            Err(_) => return Err(StoreError::Down(silence())),
        };
        let error = match timeout_at(deadline, script.invoke_async(&mut connection)).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => match error.code() {
                Some("OOM") => return Err(StoreError::Full(error.into())),
                // The server gives these before a script's first write.
                Some(
                    "BUSY" | "LOADING" | "MASTERDOWN" | "MISCONF" | "NOAUTH" | "NOPERM" | "NOREPLICAS" | "READONLY",
                ) => StoreError::down(error),
                _ => StoreError::Unconfirmed(error.into()),
            },
            Err(_) => StoreError::Unconfirmed(silence()),
        };
        // After a failover the old server may be silent or read-only, so any error means a new connection. Whoever
        // holds the lock is already seeing to that.
        if let Ok(mut current) = self.current.try_lock() {
            *current = None;
        }
        Err(error)
    }

    async fn connection(&self) -> Result<MultiplexedConnection, Cause> {
        let mut current = self.current.lock().await;
        if let Some((mut connection, used)) = current.take()
            && (used.elapsed() < IDLE || answers(&mut connection).await)
        {
            return Ok(current.insert((connection, Instant::now())).0.clone());
        }
        let connect = connect(self.client.clone());
        let mut connection = if self.has_tls {
            // The client reads the system's certificates from the disk as it connects.
            let runtime = Handle::current();
            tokio::task::spawn_blocking(move || runtime.block_on(timeout(TIMEOUT, connect))).await???
        } else {
            connect.await?
        };
        report_eviction(&mut connection).await?;
        Ok(current.insert((connection, Instant::now())).0.clone())
    }
}

async fn connect(client: Client) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    client.get_multiplexed_async_connection_with_config(&config).await
}

async fn answers(connection: &mut MultiplexedConnection) -> bool {
    matches!(timeout(TIMEOUT / 2, redis::cmd("PING").exec_async(connection)).await, Ok(Ok(())))
}

/// It asks with `INFO`, because hosted servers take `CONFIG` away.
async fn report_eviction(connection: &mut MultiplexedConnection) -> RedisResult<()> {
    let info: InfoDict = match redis::cmd("INFO").arg("memory").query_async(connection).await {
        Err(error) if matches!(error.code(), Some("NOPERM" | "ERR")) => {
            tracing::warn!("cannot check that the Redis store's maxmemory-policy is noeviction: {error}");
            return Ok(());
        }
        info => info?,
    };
    if let Some(policy) = info.get::<String>("maxmemory_policy").filter(|policy| policy != "noeviction") {
        tracing::warn!(
            "the Redis store evicts keys when it is full (maxmemory-policy is {policy:?}), which resets quotas and loses \
             tool state; set maxmemory-policy to noeviction"
        );
    }
    Ok(())
}
