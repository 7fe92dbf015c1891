//! SQLite in worker processes, one for each query that runs.
//!
//! A process can be killed at any point, gives all its memory back when it ends, and holds its file locks apart from
//! the host's, which may have another copy of SQLite and loses its own locks whenever it closes the same file.

mod process;
mod protocol;
mod serve;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_blocking};

use self::process::Worker;
use self::protocol::Task;
pub(crate) use self::serve::serve_if_child;
use super::{Driver, MAX_HEAP, Query, SqlError, Target};
use crate::admission::{Admission, Reservation};
use crate::capability::sql::driver::Pool;
use crate::capability::sql::wit::Table;
use crate::child::Launcher;
use crate::child::message::encode;

/// A query starts with little memory, so that many fit under the host's cap. One that runs out is rolled back, and
/// starts again in a larger worker.
const FIRST_HEAP: u64 = 16 << 20;
const HEAP_GROWTH: u64 = 8;

pub(super) struct Workers {
    target: Target,
    launcher: Launcher,
    /// What a query starts with, which is enough to open the database.
    usual_heap: u64,
    idle: Pool<Worker>,
}

impl Workers {
    pub(super) fn open(target: Target, launcher: Launcher) -> Result<Self, SqlError> {
        let mut workers = Self { target, launcher, usual_heap: FIRST_HEAP, idle: Pool::new() };
        loop {
            match workers.check(true) {
                Err(SqlError::OutOfMemory(heap)) if heap < workers.max_heap() => workers.usual_heap *= HEAP_GROWTH,
                outcome => return outcome.map(|()| workers),
            }
        }
    }

    /// No query may take all the memory from the guests.
    fn max_heap(&self) -> u64 {
        MAX_HEAP.min(self.launcher.memory.memory_cap().div_ceil(2))
    }

    fn check(&self, create: bool) -> Result<(), SqlError> {
        let task = encode(&(&self.target, Task::Check { create })).map_err(SqlError::unavailable)?;
        process::check(&self.launcher.program, self.usual_heap.min(self.max_heap()), &task)
    }

    async fn run(self: Arc<Self>, mut query: Query) -> Result<Table, SqlError> {
        let task = encode(&(&self.target, Task::Run(mem::take(&mut query.request)))).map_err(SqlError::unavailable)?;
        let mut heap = self.usual_heap;
        loop {
            match self.attempt(&task, heap.min(self.max_heap()), &query).await {
                Err(SqlError::OutOfMemory(had)) if had < self.max_heap() => heap = had * HEAP_GROWTH,
                outcome => return outcome,
            }
        }
    }

    async fn attempt(self: &Arc<Self>, task: &[u8], heap: u64, query: &Query) -> Result<Table, SqlError> {
        let reserving = wait_for_memory(&self.launcher.memory, heap);
        let _memory = query.stop.run_until_cancelled(reserving).await.ok_or(SqlError::Stopped)?;
        let is_usual = heap <= self.usual_heap;
        let mut idle = std::iter::from_fn(|| if is_usual { self.idle.take() } else { None });
        let mut worker = match idle.find_map(|mut worker| worker.is_ready_for(heap).then_some(worker)) {
            Some(worker) => worker,
            None => Worker::start(&self.launcher.program, heap)?,
        };
        let reply = query.stop.run_until_cancelled(worker.ask(task)).await;
        let was_stopped = reply.is_none();
        if let Some(Ok(outcome)) = reply {
            if is_usual && !matches!(outcome, Err(SqlError::OutOfMemory(_))) {
                self.idle.keep(worker);
            } else {
                // Its memory counts until it has gone.
                let _ = spawn_blocking(move || drop(worker)).await;
            }
            return outcome;
        }
        let workers = self.clone();
        let error = spawn_blocking(move || {
            let error = worker.kill();
            // A reader that may not write could not roll back what the worker left.
            if workers.target.has_journal()
                && let Err(cause) = workers.check(false)
            {
                tracing::debug!("the next query will roll back the one that was killed: {cause:?}");
            }
            if was_stopped { SqlError::Stopped } else { error }
        });
        Err(error.await.unwrap_or_else(|error| SqlError::Unconfirmed(error.to_string())))
    }
}

impl Driver for Workers {
    fn dialect(&self) -> &'static str {
        "sqlite"
    }

    fn start(self: Arc<Self>, query: Query) -> JoinHandle<Result<Table, SqlError>> {
        tokio::spawn(self.run(query))
    }
}

async fn wait_for_memory(memory: &Admission, bytes: u64) -> Reservation<'_> {
    loop {
        match memory.reserve(bytes, false) {
            Some(reserved) => return reserved,
            None => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}
