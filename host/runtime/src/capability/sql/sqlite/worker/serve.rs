//! The worker's side.

use std::io;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::protocol::{JOB_VARIABLE, Reply, Task};
use crate::capability::sql::sqlite::Target;
use crate::capability::sql::sqlite::connection::{RunsIn, Session};
use crate::child::{self, message};

/// For the program itself, and the answer that it builds.
const MEMORY_BESIDE_SQLITE: u64 = 32 << 20;
/// A check runs while a config loads, under no call's deadline.
const CHECK_TIME: Duration = Duration::from_secs(60);

/// Runs queries until stdin ends, and exits, if this process was started as a worker.
pub(crate) fn serve_if_child() {
    child::worker::serve(JOB_VARIABLE, serve);
}

fn serve(job: &str) -> io::Result<()> {
    let heap: u64 = job.parse().map_err(io::Error::other)?;
    child::limit_memory(heap + MEMORY_BESIDE_SQLITE)?;
    let mut session = Session::new(RunsIn::Worker, heap);
    // The host stops a worker by killing it.
    let never = CancellationToken::new();
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let mut send = |reply: Reply| message::write(&mut output, &reply);
    loop {
        match message::read::<(Target, Task)>(&mut input)? {
            (target, Task::Check { create }) => {
                child::exit_after(CHECK_TIME);
                return send(Reply::Checked(session.check(&target, create)));
            }
            (target, Task::Run(request)) => {
                // With nobody to hear of it, there must be no commit.
                let announce = || send(Reply::Committing).unwrap_or_else(|_| std::process::exit(1));
                let outcome = session.run(&target, &request, &never, announce);
                send(Reply::Done(outcome))?;
            }
        }
    }
}
