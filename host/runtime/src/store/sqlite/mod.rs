//! A store in one SQLite file, which the processes of one machine may share.

mod file;
mod format;
mod step;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Mutex;
use toolcell_core::ToolError;
use toolcell_core::policy::meter::Meter;
use toolcell_core::policy::state::{Write, Written};

use self::file::StoreFile;
use self::step::{Answer, Step};
use self::worker::Worker;
pub(crate) use self::worker::serve_if_child;
use super::error::Cause;
use super::{Store, StoreError};
use crate::child::Program;

/// How long a step waits behind this process's other steps, and then for another process's lock.
const WAIT: Duration = Duration::from_secs(5);

pub(super) struct Sqlite(Arc<Mutex<OpenIn>>);

/// Which process has the file open.
enum OpenIn {
    Host(StoreFile),
    Worker(Worker),
}

impl Sqlite {
    pub(super) fn open(path: &Path, worker: Option<&Program>) -> Result<Self, Cause> {
        let open_in = match worker {
            Some(program) => OpenIn::Worker(Worker::open(path, program)?),
            None => OpenIn::Host(StoreFile::open(path)?),
        };
        Ok(Self(Arc::new(Mutex::new(open_in))))
    }

    /// Does `step` off the executor. Steps queue here, so that they hold one thread between them.
    async fn transact(&self, step: Step) -> Result<Answer, StoreError> {
        let mut open_in = tokio::time::timeout(WAIT, self.0.clone().lock_owned()).await.map_err(StoreError::down)?;
        let task = tokio::task::spawn_blocking(move || match &mut *open_in {
            OpenIn::Host(file) => step.apply(file),
            OpenIn::Worker(worker) => worker.ask(&step),
        });
        task.await.map_err(|panic| StoreError::Unconfirmed(panic.into()))?
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, StoreError> {
        let step = Step::Admit { meters: meters.to_vec(), spend };
        if let Answer::Admitted(verdict) = self.transact(step).await? { Ok(verdict) } else { Err(wrong_answer()) }
    }

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let step = Step::Get { space: space.to_owned(), key: key.to_owned() };
        if let Answer::Value(value) = self.transact(step).await? { Ok(value) } else { Err(wrong_answer()) }
    }

    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, StoreError> {
        let step = Step::Keys { space: space.to_owned(), prefix: prefix.to_owned() };
        if let Answer::Keys(keys) = self.transact(step).await? { Ok(keys) } else { Err(wrong_answer()) }
    }

    async fn write(&self, space: &str, change: Write) -> Result<Written, StoreError> {
        let step = Step::Write { space: space.to_owned(), change };
        if let Answer::Written(written) = self.transact(step).await? { Ok(written) } else { Err(wrong_answer()) }
    }
}

fn wrong_answer() -> StoreError {
    StoreError::Unconfirmed("its worker answered another step".into())
}
