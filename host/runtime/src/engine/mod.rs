//! What hosts can share: the WebAssembly runtime, its threads, its caps and its compiled code.

pub(crate) mod cache;
pub(crate) mod compiler;
pub(crate) mod gate;
pub(crate) mod settings;
pub(crate) mod ticker;
pub(crate) mod workers;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::Semaphore;
use toolcell_core::config::HostConfig;
use wasmtime::component::Linker;

use self::cache::Cache;
use self::compiler::Compiler;
use self::gate::Gate;
use self::settings::Layout;
use self::ticker::Ticker;
use self::workers::Workers;
use crate::cell::Cell;
use crate::child::Launcher;
use crate::component::{Component, Program, Source};
use crate::{ComponentInfo, Error, LoadError, capability};

/// The WebAssembly runtime with its threads, its caps on calls and memory, and its compiled code.
///
/// A [`Host`](crate::Host) makes its own. Build one yourself to share it among many hosts, such as one for each
/// tenant. Clones are cheap and refer to the same engine.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) wasm: wasmtime::Engine,
    pub(crate) linker: Linker<Cell>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) ticker: Ticker,
    pub(crate) workers: Workers,
    pub(crate) cache: Cache,
    /// By content hash, so that hosts which load the same bytes share their code.
    pub(crate) programs: Mutex<HashMap<String, Weak<Program>>>,
    layout: Layout,
    compiler: Compiler,
    compiling: Semaphore,
}

impl Engine {
    /// Starts with the default caps, the user's cache directory, and compilation in this process.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Loads the component at `path` to see what it offers and asks for. It is granted nothing.
    ///
    /// # Errors
    /// It cannot be loaded.
    pub async fn inspect(&self, path: impl Into<PathBuf>) -> Result<ComponentInfo, LoadError> {
        let component = Component::load(self, Source::file(path.into()), None).await?;
        let mut info = component.info();
        info.warnings.extend(component.lack_of_comments());
        Ok(info)
    }

    /// How to start a worker under the host's cap on memory, if this engine has child processes.
    pub(crate) fn launcher(&self) -> Option<Launcher> {
        Some(Launcher { program: self.0.compiler.program()?, memory: self.0.gate.clone() })
    }

    /// Machine code for the component `name`.
    pub(crate) async fn compile(&self, name: &str, wasm: Arc<[u8]>) -> Result<Vec<u8>, LoadError> {
        let _turn = self.0.compiling.acquire().await;
        self.0.compiler.compile(name, wasm, &self.0.wasm, self.0.layout).await
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("caps", &self.0.gate.caps()).finish_non_exhaustive()
    }
}

/// Sets up an [`Engine`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineBuilder {
    caps: HostConfig,
    cache_dir: Option<PathBuf>,
    compiler: Compiler,
}

impl EngineBuilder {
    /// Sets the caps for all calls together, as `[host]` does.
    pub fn caps(self, caps: HostConfig) -> Self {
        Self { caps, ..self }
    }

    /// Caches compiled code in `dir`, in place of `TOOLCELL_CACHE_DIR` or the user's cache directory.
    ///
    /// Whoever can write there can run code as this process, so a directory that others can write to is not used.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }
    }

    /// Sets where components are compiled.
    pub fn compiler(self, compiler: Compiler) -> Self {
        Self { compiler, ..self }
    }

    /// Starts the engine.
    ///
    /// # Errors
    /// The caps cannot hold, or the machine has too little address space or too few threads.
    pub fn build(self) -> Result<Engine, Error> {
        let failed = |error: wasmtime::Error| Error::Engine(format!("{error:#}"));
        let gate = Gate::new(self.caps).map_err(|(key, fault)| Error::Engine(format!("{key} {fault}")))?;
        let (wasm, layout) = settings::start(gate.slots()).map_err(failed)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Engine(Arc::new(Parts {
            linker: capability::link(&wasm).map_err(failed)?,
            gate: Arc::new(gate),
            ticker: Ticker::start(wasm.clone()).map_err(|error| failed(error.into()))?,
            workers: Workers::start(cores).map_err(|error| failed(error.into()))?,
            cache: Cache::open(self.cache_dir, &wasm),
            programs: Mutex::default(),
            layout,
            compiler: self.compiler,
            // More than the cores, so that a few slow files hold up no other.
            compiling: Semaphore::new(cores + 2),
            wasm,
        })))
    }
}
