//! A store in Redis or Valkey, which replicas share. Each step is one script, so it is atomic and reads one clock.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult, Script, ScriptInvocation};
use tokio::sync::Mutex;
use tokio::time::timeout;
use toolcell_core::ToolError;
use toolcell_core::policy::meter::Meter;
use toolcell_core::policy::state::{ENTRY_OVERHEAD, Write, Written};

use super::{Fault, Store};

const PREFIX: &str = "toolcell:v1";
/// The longest that a step takes, connecting included.
const PATIENCE: Duration = Duration::from_secs(2);
/// A step is never sent twice, since it might count twice. So a connection idle for this long is tested first.
const IDLE: Duration = Duration::from_millis(500);

pub(super) struct Redis {
    client: Client,
    /// The connection, and when it was last used.
    link: Mutex<Option<(MultiplexedConnection, Instant)>>,
    admit: Script,
    state: Script,
}

impl Redis {
    /// Checks the URL. The first step connects.
    pub(super) fn open(url: &str) -> RedisResult<Self> {
        if url.starts_with("rediss:") {
            // The client takes the process's provider, and panics if there is none and the build has two.
            let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        Ok(Self {
            client: Client::open(url)?,
            link: Mutex::default(),
            admit: Script::new(include_str!("admit.lua")),
            state: Script::new(include_str!("state.lua")),
        })
    }

    async fn connection(&self) -> RedisResult<MultiplexedConnection> {
        let mut link = self.link.lock().await;
        if let Some((mut connection, used)) = link.clone()
            && (used.elapsed() < IDLE || answers(&mut connection).await)
        {
            return Ok(link.insert((connection, Instant::now())).0.clone());
        }
        *link = None;
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        Ok(link.insert((connection, Instant::now())).0.clone())
    }

    async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, Fault> {
        let step = async { script.invoke_async(&mut self.connection().await?).await };
        let fault: Fault = match timeout(PATIENCE, step).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error.into(),
            Err(_) => format!("no answer in {PATIENCE:?}").into(),
        };
        // After a failover the old server may be silent or read-only, so any fault means a new connection. Whoever
        // holds the lock is already seeing to that.
        if let Ok(mut link) = self.link.try_lock() {
            *link = None;
        }
        Err(fault)
    }

    fn state_step(&self, step: &str, space: &str, key: &str) -> ScriptInvocation<'_> {
        let mut script = self.state.prepare_invoke();
        for part in ["values", "expiries", "used"] {
            script.key(format!("{PREFIX}:{part}:{space}"));
        }
        script.arg(step).arg(ENTRY_OVERHEAD).arg(key);
        script
    }
}

async fn answers(connection: &mut MultiplexedConnection) -> bool {
    matches!(timeout(PATIENCE / 2, redis::cmd("PING").exec_async(connection)).await, Ok(Ok(())))
}

#[async_trait]
impl Store for Redis {
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, Fault> {
        let mut script = self.admit.arg(spend);
        for meter in meters {
            script
                .key(format!("{PREFIX}:{}", meter.key()))
                .arg(meter.is_quota())
                .arg(meter.calls())
                .arg(meter.period());
        }
        match self.run::<Option<(usize, i64)>>(&script).await? {
            Some((index, wait)) => Ok(Err(meters.get(index).ok_or("the answer names no meter")?.refusal(wait))),
            None => Ok(Ok(())),
        }
    }

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        self.run(&self.state_step("get", space, key)).await
    }

    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, Fault> {
        let mut keys: Vec<String> = self.run(&self.state_step("keys", space, prefix)).await?;
        keys.sort_unstable();
        Ok(keys)
    }

    async fn write(&self, space: &str, write: Write) -> Result<Written, Fault> {
        let optional =
            |value: &Option<Vec<u8>>| value.as_ref().map_or(b"-".to_vec(), |value| [b"+", &value[..]].concat());
        let mut script = self.state_step("write", space, &write.key);
        script.arg(write.expected.as_ref().map(optional).unwrap_or_default()).arg(optional(&write.value));
        script.arg(write.lifetime().map(|lifetime| lifetime.to_string()).unwrap_or_default()).arg(write.grant);
        let (verdict, number): (String, u64) = self.run(&script).await?;
        Ok(match verdict.as_str() {
            "mismatch" => Written::Mismatch,
            "full" => Written::Full { needed: number },
            _ => Written::Done { existed: number == 1 },
        })
    }
}
