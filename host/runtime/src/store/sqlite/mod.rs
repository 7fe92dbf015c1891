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
use super::fault::Cause;
use super::{Fault, Store};
use crate::child::Program;

/// How long a step waits for its turn in this process, and then for another process's lock.
const WAIT: Duration = Duration::from_secs(5);

pub(super) struct Sqlite(Arc<Mutex<Place>>);

/// Which process has the file open.
enum Place {
    Host(StoreFile),
    Worker(Worker),
}

impl Sqlite {
    pub(super) fn open(path: &Path, worker: Option<&Program>) -> Result<Self, Cause> {
        let place = match worker {
            Some(program) => Place::Worker(Worker::open(path, program)?),
            None => Place::Host(StoreFile::open(path)?),
        };
        Ok(Self(Arc::new(Mutex::new(place))))
    }

    /// Does `step` off the executor. Steps queue here, so that they hold one thread between them.
    async fn transact(&self, step: Step) -> Result<Answer, Fault> {
        let mut place = tokio::time::timeout(WAIT, self.0.clone().lock_owned()).await.map_err(Fault::down)?;
        let task = tokio::task::spawn_blocking(move || match &mut *place {
            Place::Host(file) => step.apply(file),
            Place::Worker(worker) => worker.ask(&step),
        });
        task.await.map_err(|panic| Fault::Unconfirmed(panic.into()))?
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, Fault> {
        let step = Step::Admit { meters: meters.to_vec(), spend };
        if let Answer::Admitted(verdict) = self.transact(step).await? { Ok(verdict) } else { Err(wrong_answer()) }
    }

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        let step = Step::Get { space: space.to_owned(), key: key.to_owned() };
        if let Answer::Value(value) = self.transact(step).await? { Ok(value) } else { Err(wrong_answer()) }
    }

    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, Fault> {
        let step = Step::Keys { space: space.to_owned(), prefix: prefix.to_owned() };
        if let Answer::Keys(keys) = self.transact(step).await? { Ok(keys) } else { Err(wrong_answer()) }
    }

    async fn write(&self, space: &str, change: Write) -> Result<Written, Fault> {
        let step = Step::Write { space: space.to_owned(), change };
        if let Answer::Written(written) = self.transact(step).await? { Ok(written) } else { Err(wrong_answer()) }
    }
}

fn wrong_answer() -> Fault {
    Fault::Unconfirmed("its worker answered another step".into())
}
