//! A store in one SQLite file, which the processes of one machine may share.
//!
//! `cp` ignores SQLite's locks, and SQLite would mix its log into the copy. A host that has the file open notices the
//! copy (`overwrite`) and drops the old log (`open`). Where that comes too late, the store is refused (`mixed`).

mod file;
mod format;
mod mixed;
mod open;
mod overwrite;
mod step;
#[cfg(test)]
mod tests;
mod worker;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::policy::meter::Meter;
use toolcell_core::policy::state::{Write, Written};
use toolcell_core::{BoxFuture, ToolError};

use self::file::StoreFile;
use self::step::{Answer, Step};
use self::worker::Worker;
pub(crate) use self::worker::serve_if_child;
use super::error::Cause;
use super::{Store, StoreError};
use crate::child::Program;

/// How long a step waits behind this process's other steps, and then for another process's lock.
const WAIT: Duration = Duration::from_secs(5);

/// After this long without a step the file is closed. While it is open its latest changes are in a log beside it, which
/// a copy of the file would lack.
const IDLE: Duration = Duration::from_millis(50);

fn error_code(cause: &Cause) -> Option<rusqlite::ErrorCode> {
    cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code)
}

pub(super) struct Sqlite {
    open_in: Arc<Mutex<OpenIn>>,
    close_when_idle: parking_lot::Mutex<Option<AbortOnDropHandle<()>>>,
    has_written: AtomicBool,
}

/// Which process has the file open.
enum OpenIn {
    Host(Box<StoreFile>),
    Worker(Worker),
}

impl Sqlite {
    pub(super) fn open(path: &Path, worker: Option<&Program>) -> Result<Self, Cause> {
        let open_in = match worker {
            Some(program) => OpenIn::Worker(Worker::open(path, program)?),
            None => OpenIn::Host(StoreFile::open(path)?.into()),
        };
        Ok(Self {
            open_in: Arc::new(Mutex::new(open_in)),
            close_when_idle: parking_lot::Mutex::default(),
            has_written: false.into(),
        })
    }

    /// Does `step` off the executor. Steps queue here, so that they hold one thread between them.
    async fn transact(&self, step: Step) -> Result<Answer, StoreError> {
        let open_in = tokio::time::timeout(WAIT, self.open_in.clone().lock_owned()).await.map_err(StoreError::down)?;
        let close = tokio::spawn(close_when_idle(Arc::downgrade(&self.open_in)));
        *self.close_when_idle.lock() = Some(AbortOnDropHandle::new(close));
        apply(open_in, step).await
    }
}

async fn apply(mut open_in: OwnedMutexGuard<OpenIn>, step: Step) -> Result<Answer, StoreError> {
    let task = tokio::task::spawn_blocking(move || match &mut *open_in {
        OpenIn::Host(file) => step.apply(file),
        OpenIn::Worker(worker) => worker.ask(&step),
    });
    task.await.map_err(|panic| StoreError::Unconfirmed(panic.into()))?
}

/// Each step aborts this task, and starts another.
async fn close_when_idle(open_in: Weak<Mutex<OpenIn>>) {
    loop {
        tokio::time::sleep(IDLE).await;
        let Some(open_in) = open_in.upgrade() else { return };
        if let Ok(open_in) = open_in.try_lock_owned() {
            // It fails only if the worker has died, which closed the file too.
            _ = apply(open_in, Step::Close).await;
            return;
        }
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
        self.has_written.store(true, Relaxed);
        if let Answer::Written(written) = self.transact(step).await? { Ok(written) } else { Err(wrong_answer()) }
    }

    fn settle(&self) -> Option<BoxFuture<'_, ()>> {
        self.has_written.load(Relaxed).then(|| -> BoxFuture<'_, ()> {
            Box::pin(async {
                let open_in = self.open_in.clone().lock_owned().await;
                self.has_written.store(false, Relaxed);
                _ = apply(open_in, Step::Close).await;
            })
        })
    }
}

fn wrong_answer() -> StoreError {
    StoreError::Unconfirmed("its worker answered another step".into())
}
