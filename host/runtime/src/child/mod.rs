//! Child processes, for work that only a process of its own can be made to stop: compiling, and SQLite.

#[cfg(feature = "sqlite")]
pub(crate) mod message;
#[cfg(feature = "sqlite")]
pub(crate) mod worker;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use crate::admission::Admission;
use crate::file::with_suffix;

/// Holds the parent's process id.
const PARENT_VARIABLE: &str = "TOOLCELL_PARENT";

/// A program that does the job which it finds in its environment.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) arguments: Vec<OsString>,
}

/// How to start a worker, and where its memory comes from.
#[derive(Clone)]
#[cfg_attr(not(feature = "sqlite"), allow(dead_code, reason = "only SQLite has workers"))]
pub(crate) struct Launcher {
    pub(crate) program: Program,
    pub(crate) memory: Arc<Admission>,
}

impl Program {
    /// A command with `job` in `variable`, and pipes for stdin and stdout.
    pub(crate) fn command(&self, variable: &str, job: &str) -> Command {
        let mut command = Command::new(self.current_path());
        command
            .args(&self.arguments)
            .env(variable, job)
            .env(PARENT_VARIABLE, std::process::id().to_string())
            // Printing a backtrace with no memory left deadlocks, where the child should die at once.
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        // Ctrl-C goes to the parent alone, which may choose to let the work finish.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }

    /// An upgrade may replace the file of a running program. Linux can still start the version that is running.
    fn current_path(&self) -> &Path {
        match std::env::current_exe() {
            Ok(running) if running == with_suffix(&self.path, " (deleted)") => Path::new("/proc/self/exe"),
            _ => &self.path,
        }
    }
}

/// If this process was started with a job in `variable`, does it and exits with the status that `work` gives.
pub(crate) fn serve(variable: &str, work: impl FnOnce(&str) -> i32) {
    let Ok(job) = std::env::var(variable) else { return };
    #[cfg(unix)]
    exit_with_parent();
    std::process::exit(work(&job));
}

/// It polls, since Linux's own signal comes when the parent's *thread* ends, and a fork of the parent keeps pipes open.
#[cfg(unix)]
fn exit_with_parent() {
    use rustix::process::{Pid, getppid, test_kill_process};

    let first = getppid();
    // The parent may have died before this process could ask for its id.
    let named = std::env::var(PARENT_VARIABLE).ok().and_then(|id| Pid::from_raw(id.parse().ok()?));
    let is_gone = move || named.is_some_and(|id| test_kill_process(id) == Err(rustix::io::Errno::SRCH));
    std::thread::spawn(move || {
        while getppid() == first && !is_gone() {
            std::thread::sleep(Duration::from_millis(100));
        }
        std::process::exit(1);
    });
}

/// Ends this process after `limit`, whatever it is doing.
pub(crate) fn exit_after(limit: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(limit);
        std::process::exit(1);
    });
}

/// Caps the memory of this process. Only Linux enforces such a cap.
pub(crate) fn limit_memory(bytes: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

        let cap = Some(getrlimit(Resource::Data).current.map_or(bytes, |inherited| inherited.min(bytes)));
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        setrlimit(Resource::Data, Rlimit { current: cap, maximum: cap })?;
    }
    #[cfg(not(target_os = "linux"))]
    let _ = bytes;
    Ok(())
}
