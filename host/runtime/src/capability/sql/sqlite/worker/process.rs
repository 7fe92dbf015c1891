//! The host's side of one worker.

use std::io::{self, Write};
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::protocol::{JOB_VARIABLE, Reply, VERSION, read, receive};
use crate::capability::sql::driver::Fault;
use crate::capability::sql::wit::Table;
use crate::child::Program;

/// How long an idle worker has to close its database, which tidies the write-ahead log away.
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

pub(super) struct Worker {
    // The pipes are dropped first, which tells the process to end.
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    process: Process,
    heap: u64,
    is_committing: bool,
}

/// Dropping it waits until the process has gone.
struct Process {
    child: Child,
    is_busy: bool,
}

/// Has a worker of its own do a `Task::Check`, and blocks until it ends.
pub(super) fn check(program: &Program, heap: u64, task: &[u8]) -> Result<(), Fault> {
    let mut child = spawn(program, heap)?;
    // A worker that stops reading has died, which its status tells.
    let _ = child.stdin.take().map(|mut input| input.write_all(task));
    let output = child.wait_with_output().map_err(|error| cannot_run(program, &error))?;
    match read(&mut &output.stdout[..]) {
        Ok(Reply::Checked(outcome)) => with_limit(outcome, heap),
        _ if ran_out_of_memory(output.status) => Err(Fault::OutOfMemory(heap)),
        _ => Err(Fault::Unavailable(format!(
            "the worker {} gave no answer ({}). It must be of toolcell {VERSION}, call `Compiler::serve_if_child` \
             first, and open the database within a minute",
            program.path.display(),
            output.status
        ))),
    }
}

impl Worker {
    pub(super) fn start(program: &Program, heap: u64) -> Result<Self, Fault> {
        let mut process = Process { child: spawn(program, heap)?, is_busy: false };
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let pipes = (pipes.ok_or_else(|| io::ErrorKind::BrokenPipe.into()))
            .and_then(|(input, output)| Ok((ChildStdin::from_std(input)?, ChildStdout::from_std(output)?)));
        let (input, output) = pipes.map_err(|error| cannot_run(program, &error))?;
        Ok(Self { input, output: BufReader::new(output), process, heap, is_committing: false })
    }

    /// Whether it is alive, and has this much memory.
    pub(super) fn is_ready_for(&mut self, heap: u64) -> bool {
        self.heap == heap && matches!(self.process.child.try_wait(), Ok(None))
    }

    /// Has it do a `Task::Run`. The outer error says that the worker is broken.
    pub(super) async fn ask(&mut self, task: &[u8]) -> io::Result<Result<Table, Fault>> {
        (self.process.is_busy, self.is_committing) = (true, false);
        self.input.write_all(task).await?;
        self.input.flush().await?;
        loop {
            match receive(&mut self.output).await? {
                Reply::Committing => self.is_committing = true,
                Reply::Checked(_) => return Err(io::ErrorKind::InvalidData.into()),
                Reply::Done(outcome) => {
                    self.process.is_busy = false;
                    return Ok(with_limit(outcome, self.heap));
                }
            }
        }
    }

    /// Blocks until it has gone, and gives the fault for the query that it did not answer.
    pub(super) fn kill(mut self) -> Fault {
        let _ = self.process.child.kill();
        let status = self.process.child.wait();
        let cause =
            format!("its worker died ({})", status.as_ref().map_or_else(ToString::to_string, ToString::to_string));
        match status {
            _ if self.is_committing => Fault::Unconfirmed(cause),
            Ok(status) if ran_out_of_memory(status) => Fault::OutOfMemory(self.heap),
            _ => Fault::Unavailable(cause),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let started = Instant::now();
        while let Ok(None) = self.child.try_wait() {
            if self.is_busy || started.elapsed() > TIME_TO_CLOSE {
                let _ = self.child.kill().and_then(|()| self.child.wait());
                return;
            }
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

fn spawn(program: &Program, heap: u64) -> Result<Child, Fault> {
    let mut command = program.command(JOB_VARIABLE, &format!("{VERSION} {heap}"));
    command.stderr(Stdio::null()).spawn().map_err(|error| cannot_run(program, &error))
}

fn cannot_run(program: &Program, error: &io::Error) -> Fault {
    Fault::Unavailable(format!("the worker {} cannot run: {error}", program.path.display()))
}

/// SQLite's error does not say what the limit was.
fn with_limit<T>(outcome: Result<T, Fault>, heap: u64) -> Result<T, Fault> {
    outcome.map_err(|fault| if let Fault::OutOfMemory(_) = fault { Fault::OutOfMemory(heap) } else { fault })
}

/// Rust aborts when it is refused memory.
fn ran_out_of_memory(status: ExitStatus) -> bool {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status) == Some(rustix::process::Signal::ABORT.as_raw());
    #[cfg(not(unix))]
    return status.code() == Some(0xC000_0409_u32.cast_signed());
}
