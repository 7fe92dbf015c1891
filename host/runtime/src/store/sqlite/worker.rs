//! The store's file in a worker process. Two copies of SQLite in one process do not see each other's locks, so a program
//! that merely read the store with its own copy, as Python's `sqlite3` is, would delete the log of writes under it.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout};

use serde::{Deserialize, Serialize};

use super::file::{StoreFile, warn_of_displacement};
use super::step::{Answer, Step};
use super::{Cause, StoreError};
use crate::child::worker::{Process, no_answer};
use crate::child::{self, Program, message};

const JOB_VARIABLE: &str = "TOOLCELL_STORE_JOB";

pub(super) struct Worker {
    program: Program,
    path: OsString,
    running: Option<Running>,
}

struct Running {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    process: Process,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    outcome: Result<Answer, StoreError<String>>,
    /// The worker has no log of its own in which to say so.
    was_displaced: bool,
}

impl Worker {
    pub(super) fn open(path: &Path, program: &Program) -> Result<Self, Cause> {
        let mut worker = Self { program: program.clone(), path: std::path::absolute(path)?.into(), running: None };
        worker.running = Some(worker.start()?);
        Ok(worker)
    }

    /// Blocks until the step is done. A worker that has died is replaced.
    pub(super) fn ask(&mut self, step: &Step) -> Result<Answer, StoreError> {
        let alive = self.running.take().and_then(|mut running| running.process.is_alive().then_some(running));
        let mut running = alive.map_or_else(|| self.start(), Ok).map_err(StoreError::Down)?;
        let died = |error| format!("its worker died: {error}");
        message::write(&mut running.input, step).map_err(|error| StoreError::down(died(error)))?;
        let reply: Reply =
            message::read(&mut running.output).map_err(|error| StoreError::Unconfirmed(died(error).into()))?;
        self.running = Some(running);
        if reply.was_displaced {
            warn_of_displacement(self.path.as_ref());
        }
        reply.outcome.map_err(|error| error.map(Cause::from))
    }

    fn start(&self) -> Result<Running, Cause> {
        let (process, input, output) = Process::start(&self.program, JOB_VARIABLE, "")?;
        let mut running = Running { input, output: BufReader::new(output), process };
        let refusal = message::write(&mut running.input, &self.path).and_then(|()| message::read(&mut running.output));
        match refusal.unwrap_or_else(|_| Some(no_answer(&self.program))) {
            Some(cause) => Err(cause.into()),
            None => Ok(running),
        }
    }
}

/// Does steps until stdin ends, and exits, if this process was started as a store's worker.
pub(crate) fn serve_if_child() {
    child::worker::serve(JOB_VARIABLE, |_| {
        let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
        let opened = StoreFile::open(message::read::<OsString>(&mut input)?.as_ref());
        message::write(&mut output, &opened.as_ref().err().map(ToString::to_string))?;
        let mut file = opened.map_err(io::Error::other)?;
        loop {
            let step: Step = message::read(&mut input)?;
            let outcome = step.apply(&mut file).map_err(|error| error.map(|cause| cause.to_string()));
            let was_displaced = std::mem::take(&mut file.was_displaced);
            message::write(&mut output, &Reply { outcome, was_displaced })?;
        }
    });
}
