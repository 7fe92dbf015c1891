//! A child that answers messages until its stdin ends.

use std::io;
use std::process::{Child, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::Program;

/// Messages have no version of their own, so both ends must be of this one.
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How long a worker has to close its database, which tidies the write-ahead log away.
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

/// Dropping it waits until the process has gone. Drop its pipes first, which tells it to end.
pub(crate) struct Process {
    child: Child,
    /// It is at work, and so would not notice that its pipes have closed.
    pub(crate) is_busy: bool,
}

impl Process {
    pub(crate) fn start(program: &Program, variable: &str, job: &str) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let cannot_run = |error| io::Error::other(format!("the worker {} cannot run: {error}", program.path.display()));
        let mut command = program.command(variable, &format!("{VERSION} {job}"));
        let mut child = command.stderr(Stdio::null()).spawn().map_err(cannot_run)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { child, is_busy: false }, input, output))
    }

    pub(crate) fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Blocks until it has gone.
    pub(crate) fn kill(&mut self) -> io::Result<ExitStatus> {
        self.child.kill()?;
        self.child.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let started = Instant::now();
        while self.is_alive() {
            if self.is_busy || started.elapsed() > TIME_TO_CLOSE {
                let _ = self.kill();
                return;
            }
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

/// What to tell the operator when a new worker does not answer its first message.
pub(crate) fn no_answer(program: &Program) -> String {
    let program = program.path.display();
    format!(
        "the worker {program} gave no answer. It must be of toolcell {VERSION}, and call `Compiler::serve_if_child`"
    )
}

/// If this process was started as a worker for `variable`, does `work` with its job, and exits.
pub(crate) fn serve(variable: &str, work: impl FnOnce(&str) -> io::Result<()>) {
    super::serve(variable, |job| match job.split_once(' ') {
        Some((VERSION, job)) => i32::from(work(job).is_err()),
        _ => 1,
    });
}
