//! Compiling components. The compiler has no limits of its own, so only a child process can give it any.

use std::fmt;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use toolcell_core::text::size;

use super::settings::{self, Layout};
use crate::LoadError;

/// Holds the child's job: its layout, its bytes of memory and its seconds. The component comes on stdin.
const JOB_VARIABLE: &str = "TOOLCELL_COMPILE_JOB";
/// The child's exit status when the fault is the component's.
const REJECTED: i32 = 65;

type Observer = Arc<dyn Fn(&str) -> Box<dyn Send> + Send + Sync>;

/// Where components are compiled. The default is in this process, which suits components that you trust not to be
/// built to exhaust a compiler.
#[derive(Clone)]
#[must_use]
pub struct Compiler {
    program: Option<PathBuf>,
    timeout: Duration,
    memory: u64,
    observer: Option<Observer>,
}

impl Default for Compiler {
    fn default() -> Self {
        Self { program: None, timeout: Duration::from_secs(600), memory: 4 << 30, observer: None }
    }
}

impl Compiler {
    /// Compiles in a child process, for at most ten minutes and in at most 4 GiB.
    ///
    /// `program` is the `toolcell` command of the same version, or your own program if its `main` starts with
    /// [`Compiler::serve_if_child`].
    pub fn child_process(program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), ..Self::default() }
    }

    /// Like [`Compiler::child_process`], with caps of your own. The one on memory is enforced on Linux only.
    pub fn capped_child_process(program: impl Into<PathBuf>, timeout: Duration, memory: u64) -> Self {
        Self { timeout, memory, ..Self::child_process(program) }
    }

    /// Calls `started` with a component's name when its compilation starts, and drops what that returns when it ends.
    pub fn on_start<T: Send + 'static>(self, started: impl Fn(&str) -> T + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(move |name| Box::new(started(name)))), ..self }
    }

    /// Does the job and exits if this process was started as a compiler. Otherwise it returns at once.
    pub fn serve_if_child() {
        let Ok(job) = std::env::var(JOB_VARIABLE) else { return };
        let status = serve(&job).map_or_else(
            |error| {
                eprintln!("{error:#}");
                REJECTED
            },
            |()| 0,
        );
        std::process::exit(status);
    }

    pub(super) async fn compile(
        &self,
        name: &str,
        wasm: Arc<[u8]>,
        engine: &wasmtime::Engine,
        layout: Layout,
    ) -> Result<Vec<u8>, LoadError> {
        let _progress = self.observer.as_ref().map(|started| started(name));
        let Some(program) = &self.program else {
            let engine = engine.clone();
            let compiled = tokio::task::spawn_blocking(move || engine.precompile_component(&wasm)).await;
            return compiled.map_err(rejected)?.map_err(|error| rejected(format_args!("{error:#}")));
        };
        tokio::time::timeout(self.timeout, self.run_child(program, &wasm, layout)).await.unwrap_or_else(|_| {
            let cause = format!("compiling it took more than {}", humantime::format_duration(self.timeout));
            Err(LoadError::new(cause, "Make the component smaller, or load it when the machine is less busy."))
        })
    }

    async fn run_child(&self, program: &Path, wasm: &[u8], layout: Layout) -> Result<Vec<u8>, LoadError> {
        let cannot_run = |error: io::Error| {
            LoadError::new(
                format_args!("the compiler {} cannot run: {error}", program.display()),
                "Mend that and load it again.",
            )
        };
        let mut child = tokio::process::Command::new(program)
            .env(JOB_VARIABLE, format!("{layout:?} {} {}", self.memory, self.timeout.as_secs()))
            // Printing a backtrace with no memory left deadlocks, where the child should die at once.
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(cannot_run)?;
        let stdin = child.stdin.take();
        // A child that stops reading has died, which its status tells.
        let feed = async move { stdin?.write_all(wasm).await.ok() };
        let output = tokio::join!(feed, child.wait_with_output()).1.map_err(cannot_run)?;
        match output.status.code() {
            Some(0) if wasmtime::Engine::detect_precompiled(&output.stdout).is_some() => Ok(output.stdout),
            Some(0) => Err(LoadError::new(
                format_args!("the compiler {} gave no compiled code", program.display()),
                "Its `main` must call `Compiler::serve_if_child` before it does anything else.",
            )),
            Some(REJECTED) => Err(rejected(String::from_utf8_lossy(&output.stderr).trim())),
            _ => Err(LoadError::new(
                format_args!("the compiler died ({}); it may use up to {} of memory", output.status, size(self.memory)),
                "Load it again, and if that fails too, make the component smaller.",
            )),
        }
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").field("program", &self.program).finish_non_exhaustive()
    }
}

fn rejected(reason: impl fmt::Display) -> LoadError {
    LoadError::new(
        format_args!("it does not compile: {reason}"),
        "Build it again for wasm32-wasip2, without threads, garbage collection, exceptions, 64-bit memory or async.",
    )
}

fn serve(job: &str) -> wasmtime::Result<()> {
    let [layout, memory, seconds] = job.split(' ').collect::<Vec<_>>()[..] else {
        wasmtime::bail!("{JOB_VARIABLE} comes from another version of toolcell")
    };
    limit_memory(memory.parse()?)?;
    // The parent kills a slow child, but may itself have been killed.
    let patience = Duration::from_secs(seconds.parse::<u64>()?.saturating_add(5));
    std::thread::spawn(move || {
        std::thread::sleep(patience);
        std::process::exit(1);
    });

    let layout = if layout == "Compact" { Layout::Compact } else { Layout::Roomy };
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let code = wasmtime::Engine::new(&settings::config(layout))?.precompile_component(&wasm)?;
    io::stdout().write_all(&code)?;
    Ok(io::stdout().flush()?)
}

#[cfg(target_os = "linux")]
fn limit_memory(bytes: u64) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let cap = Some(getrlimit(Resource::Data).current.map_or(bytes, |inherited| inherited.min(bytes)));
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    Ok(setrlimit(Resource::Data, Rlimit { current: cap, maximum: cap })?)
}

#[cfg(not(target_os = "linux"))]
fn limit_memory(_bytes: u64) -> io::Result<()> {
    Ok(())
}
