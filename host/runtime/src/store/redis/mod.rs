//! A store in Redis or Valkey, which replicas share. Each step is one script, so it is atomic and reads one clock.

mod link;

use async_trait::async_trait;
use redis::{RedisResult, Script, ScriptInvocation};
use toolcell_core::ToolError;
use toolcell_core::policy::meter::Meter;
use toolcell_core::policy::state::{ENTRY_OVERHEAD, Write, Written};

use self::link::Link;
use super::{Store, StoreError};

const PREFIX: &str = "toolcell:v1";

pub(super) struct Redis {
    link: Link,
    admit: Script,
    state: Script,
}

impl Redis {
    /// Checks the URL. The first step connects.
    pub(super) fn open(url: &str) -> RedisResult<Self> {
        Ok(Self {
            link: Link::new(url)?,
            admit: Script::new(include_str!("admit.lua")),
            state: Script::new(include_str!("state.lua")),
        })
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

#[async_trait]
impl Store for Redis {
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, StoreError> {
        let mut script = self.admit.arg(spend);
        for meter in meters {
            script
                .key(format!("{PREFIX}:{}", meter.key()))
                .arg(meter.is_quota())
                .arg(meter.calls())
                .arg(meter.period());
        }
        match self.link.run::<Option<(usize, i64)>>(&script).await? {
            Some((index, wait)) => {
                Ok(Err(meters.get(index).ok_or_else(|| StoreError::down("the answer names no meter"))?.refusal(wait)))
            }
            None => Ok(Ok(())),
        }
    }

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.link.run(&self.state_step("get", space, key)).await
    }

    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, StoreError> {
        let mut keys: Vec<String> = self.link.run(&self.state_step("keys", space, prefix)).await?;
        keys.sort_unstable();
        Ok(keys)
    }

    async fn write(&self, space: &str, write: Write) -> Result<Written, StoreError> {
        let optional =
            |value: &Option<Vec<u8>>| value.as_ref().map_or(b"-".to_vec(), |value| [b"+", &value[..]].concat());
        let mut script = self.state_step("write", space, &write.key);
        script.arg(write.expected.as_ref().map(optional).unwrap_or_default()).arg(optional(&write.value));
        script.arg(write.lifetime().map(|lifetime| lifetime.to_string()).unwrap_or_default()).arg(write.grant);
        let (verdict, number): (String, u64) = self.link.run(&script).await?;
        Ok(match verdict.as_str() {
            "mismatch" => Written::Mismatch,
            "full" => Written::Full { needed: number },
            _ => Written::Done { existed: number == 1 },
        })
    }
}
