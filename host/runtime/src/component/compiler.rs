//! Compiling components. The compiler has no limits of its own, so only a child process can give it any.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::Instant;
use toolcell_core::text::size;

use super::source::buffer_for;
use crate::child::{self, Program};
use crate::error::LoadError;
use crate::sandbox::Backend;
use crate::sandbox::settings::{self, Layout, Tier};

/// Each holds a child's settings: its tier, its layout, its bytes of memory and its seconds. The code comes on stdin.
const JOB_VARIABLE: &str = "TOOLCELL_COMPILE_JOB";
pub(super) const OPTIMISE_VARIABLE: &str = "TOOLCELL_OPTIMISE_JOB";
/// The child's exit status when the fault is the component's.
const REJECTED: i32 = 65;

type Observer = Arc<dyn Fn(&str) -> Box<dyn Send> + Send + Sync>;

/// Where components are compiled, and where SQLite databases are queried. The default is in this process, which suits
/// components that you trust not to be built to exhaust a compiler.
#[derive(Clone)]
#[must_use]
pub struct Compiler {
    pub(super) program: Option<Program>,
    timeout: Duration,
    memory: u64,
    observer: Option<Observer>,
}

/// The compiling of one file, in all of its parts.
pub(super) struct Job {
    started: Instant,
    _progress: Mutex<Option<Box<dyn Send>>>,
}

impl Default for Compiler {
    fn default() -> Self {
        Self { program: None, timeout: Duration::from_secs(600), memory: 4 << 30, observer: None }
    }
}

impl Compiler {
    /// Compiles in a child process, for at most ten minutes and in at most 4 GiB. Queries of SQLite databases run in
    /// child processes too, under their calls' deadlines and the `[host]` cap on memory.
    ///
    /// On x86-64, a large component then first runs on code that is quick to compile, and moves to optimised code
    /// once it is in use. On Unix the child that makes that code goes on after this process has ended.
    ///
    /// `program` is the `toolcell` command of the same version, or your own program if its `main` starts with
    /// [`Compiler::serve_if_child`].
    pub fn child_process(program: impl Into<PathBuf>) -> Self {
        Self { program: Some(Program { path: program.into(), arguments: Vec::new() }), ..Self::default() }
    }

    /// Like [`Compiler::child_process`], with caps of your own. The one on memory is enforced on Linux only.
    pub fn capped_child_process(program: impl Into<PathBuf>, timeout: Duration, memory: u64) -> Self {
        Self { timeout, memory, ..Self::child_process(program) }
    }

    /// Gives the child process these arguments, for a program that needs them to reach [`Compiler::serve_if_child`],
    /// such as an interpreter.
    pub fn arguments(self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { program: self.program.map(|program| Program { arguments, ..program }), ..self }
    }

    /// Calls `started` with a component's name when its compilation starts, and drops what that returns when it ends.
    pub fn on_start<T: Send + 'static>(self, started: impl Fn(&str) -> T + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(move |name| Box::new(started(name)))), ..self }
    }

    pub(super) fn start(&self, name: &str) -> Job {
        let progress = self.observer.as_ref().map(|started| started(name));
        Job { started: Instant::now(), _progress: Mutex::new(progress) }
    }

    /// What a child needs to know, for [`apply`].
    pub(super) fn settings(&self, Backend { tier, layout, .. }: &Backend) -> String {
        format!("{tier:?} {layout:?} {} {}", self.memory, self.timeout.as_secs())
    }

    pub(super) async fn compile(&self, job: &Job, wasm: Bytes, backend: &Backend) -> Result<Vec<u8>, LoadError> {
        let Some(program) = &self.program else {
            let engine = backend.wasm.clone();
            let compiled = tokio::task::spawn_blocking(move || precompile(&engine, &wasm)).await;
            return compiled.map_err(rejected)?.map_err(|error| rejected(format_args!("{error:#}")));
        };
        let left = self.timeout.saturating_sub(job.started.elapsed());
        tokio::time::timeout(left, self.run_child(program, &wasm, backend)).await.unwrap_or_else(|_| {
            let cause = format!("compiling it took more than {}", humantime::format_duration(self.timeout));
            Err(LoadError::new(cause, "Make the component smaller, or load it when the machine is less busy."))
        })
    }

    async fn run_child(&self, program: &Program, wasm: &[u8], backend: &Backend) -> Result<Vec<u8>, LoadError> {
        let cannot_run = |error: io::Error| {
            LoadError::new(
                format_args!("the compiler {} cannot run: {error}", program.path.display()),
                "Mend that and load it again.",
            )
        };
        let mut child = tokio::process::Command::from(program.command(JOB_VARIABLE, &self.settings(backend)))
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(cannot_run)?;
        let (stdin, stdout, mut code) = (child.stdin.take(), child.stdout.take(), buffer_for(wasm.len()));
        // A child that stops reading has died, which its status tells.
        let feed = async move { stdin?.write_all(wasm).await.ok() };
        let drain = async { stdout.ok_or(io::ErrorKind::BrokenPipe)?.read_to_end(&mut code).await };
        let (_, drained, output) = tokio::join!(feed, drain, child.wait_with_output());
        let output = drained.and(output).map_err(cannot_run)?;
        match output.status.code() {
            Some(0) if wasmtime::Engine::detect_precompiled(&code).is_some() => Ok(code),
            Some(0) => Err(LoadError::new(
                format_args!("the compiler {} gave no compiled code", program.path.display()),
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

pub(super) fn precompile(engine: &wasmtime::Engine, wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    match wasmparser::Parser::is_core_wasm(wasm) {
        true => engine.precompile_module(wasm),
        false => engine.precompile_component(wasm),
    }
}

/// Puts a child's caps on this process, and gives the engine to compile with.
pub(super) fn apply(settings: &str) -> wasmtime::Result<wasmtime::Engine> {
    let [tier, layout, memory, seconds] = settings.split(' ').collect::<Vec<_>>()[..] else {
        wasmtime::bail!("the job comes from another version of toolcell")
    };
    // The parent kills a slow child, but may itself have been stopped.
    child::exit_after(Duration::from_secs(seconds.parse::<u64>()?.saturating_add(5)));
    child::limit_memory(memory.parse()?)?;

    let tier = if tier == "Quick" { Tier::Quick } else { Tier::Optimised };
    let layout = if layout == "Compact" { Layout::Compact } else { Layout::Roomy };
    wasmtime::Engine::new(&settings::config(tier, layout))
}

/// Compiles and exits, if this process was started for that.
pub(super) fn serve_if_compiler() {
    let serve = |settings: &str| -> wasmtime::Result<()> {
        let (engine, mut wasm) = (apply(settings)?, Vec::new());
        io::stdin().read_to_end(&mut wasm)?;
        io::stdout().write_all(&precompile(&engine, &wasm)?)?;
        Ok(io::stdout().flush()?)
    };
    child::serve(JOB_VARIABLE, |job| serve(job).inspect_err(|error| eprintln!("{error:#}")).map_or(REJECTED, |()| 0));
}
