//! The host's side of one worker.

use std::io::{self, Write};
use std::process::ExitStatus;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::protocol::{JOB_VARIABLE, Reply};
use crate::capability::sql::driver::SqlError;
use crate::capability::sql::wit::Table;
use crate::child::worker::{Process, no_answer};
use crate::child::{Program, message};

pub(super) struct Worker {
    // The pipes are dropped first, which tells the process to end.
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    process: Process,
    heap: u64,
    is_committing: bool,
}

/// Has a worker of its own do a `Task::Check`, and blocks until it ends.
pub(super) fn check(program: &Program, heap: u64, task: &[u8]) -> Result<(), SqlError> {
    let (mut process, mut input, mut output) =
        Process::start(program, JOB_VARIABLE, &heap.to_string()).map_err(SqlError::unavailable)?;
    let sent = input.write_all(task);
    drop(input);
    match sent.and_then(|()| message::read(&mut output)) {
        Ok(Reply::Checked(outcome)) => with_limit(outcome, heap),
        _ if process.kill().is_ok_and(ran_out_of_memory) => Err(SqlError::OutOfMemory(heap)),
        _ => Err(SqlError::Unavailable(format!("{}; and the database must open within a minute", no_answer(program)))),
    }
}

impl Worker {
    pub(super) fn start(program: &Program, heap: u64) -> Result<Self, SqlError> {
        let (process, input, output) =
            Process::start(program, JOB_VARIABLE, &heap.to_string()).map_err(SqlError::unavailable)?;
        let input = ChildStdin::from_std(input).map_err(SqlError::unavailable)?;
        let output = BufReader::new(ChildStdout::from_std(output).map_err(SqlError::unavailable)?);
        Ok(Self { input, output, process, heap, is_committing: false })
    }

    /// Whether it is alive, and has this much memory.
    pub(super) fn is_ready_for(&mut self, heap: u64) -> bool {
        self.heap == heap && self.process.is_alive()
    }

    /// Has it do a `Task::Run`. The outer error says that the worker is broken.
    pub(super) async fn ask(&mut self, task: &[u8]) -> io::Result<Result<Table, SqlError>> {
        (self.process.is_busy, self.is_committing) = (true, false);
        self.input.write_all(task).await?;
        self.input.flush().await?;
        loop {
            match message::read_async(&mut self.output).await? {
                Reply::Committing => self.is_committing = true,
                Reply::Checked(_) => return Err(io::ErrorKind::InvalidData.into()),
                Reply::Done(outcome) => {
                    self.process.is_busy = false;
                    return Ok(with_limit(outcome, self.heap));
                }
            }
        }
    }

    /// Blocks until it has gone, and gives the error for the query that it did not answer.
    pub(super) fn kill(mut self) -> SqlError {
        let status = self.process.kill();
        let cause =
            format!("its worker died ({})", status.as_ref().map_or_else(ToString::to_string, ToString::to_string));
        match status {
            _ if self.is_committing => SqlError::Unconfirmed(cause),
            Ok(status) if ran_out_of_memory(status) => SqlError::OutOfMemory(self.heap),
            _ => SqlError::Unavailable(cause),
        }
    }
}

/// SQLite's error does not say what the limit was.
fn with_limit<T>(outcome: Result<T, SqlError>, heap: u64) -> Result<T, SqlError> {
    outcome.map_err(|error| if let SqlError::OutOfMemory(_) = error { SqlError::OutOfMemory(heap) } else { error })
}

/// Rust aborts when it is refused memory.
fn ran_out_of_memory(status: ExitStatus) -> bool {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status) == Some(rustix::process::Signal::ABORT.as_raw());
    #[cfg(not(unix))]
    return status.code() == Some(0xC000_0409_u32.cast_signed());
}
