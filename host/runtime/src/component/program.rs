//! All that follows from a component's bytes alone, and so can be cached and shared.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};
use toolcell_core::{ErrorKind, ToolError};

use super::cache::{Cache, Entry};
use super::code::Code;
use super::compiler::Compiler;
use super::kind::{Callable, Kind};
use super::listing::Listing;
use super::source::{Source, sha256};
use super::{preflight, wasip1};
use crate::child::Launcher;
use crate::error::LoadError;
use crate::failure::{internal, still_loading};
use crate::sandbox::Sandbox;

const MAX_TOOLS: usize = 1_024;
/// Files are compiled in a queue for each range of sizes, so that a small one never waits for large ones.
const SIZE_RANGES_END_AT: [usize; 2] = [128 << 10, 4 << 20];
/// Reading code from the cache is not the tool's time, so a short limit does not cut it off.
const MIN_WAIT_FOR_CACHE: Duration = Duration::from_secs(30);

/// Makes programs, from the cache or with the compiler.
pub(crate) struct Programs {
    sandbox: Arc<Sandbox>,
    pub(crate) cache: Cache,
    compiler: Compiler,
    compiling: [Semaphore; 3],
    /// By content hash, so that hosts which load the same bytes share their code.
    loaded: Mutex<HashMap<String, Weak<Program>>>,
}

pub(crate) struct Program {
    programs: Arc<Programs>,
    pub(crate) hash: String,
    pub(super) kind: Kind,
    pub(super) listing: Listing,
    /// Loaded at the first call, so that an idle tool costs next to nothing.
    callables: OnceCell<Vec<Callable>>,
}

impl Programs {
    pub(crate) fn new(
        sandbox: Arc<Sandbox>,
        cache_dir: Option<PathBuf>,
        compiler: Compiler,
        cores: usize,
    ) -> Arc<Self> {
        let cache = Cache::open(cache_dir, &sandbox.wasm);
        // More than the cores, so that a few slow files hold up no other.
        let compiling = std::array::from_fn(|_| Semaphore::new(cores + 2));
        Arc::new(Self { sandbox, cache, compiler, compiling, loaded: Mutex::default() })
    }

    /// How to start a worker under the host's cap on memory, if this engine has child processes.
    pub(crate) fn launcher(&self) -> Option<Launcher> {
        Some(Launcher { program: self.compiler.program.clone()?, memory: self.sandbox.admission.clone() })
    }

    pub(super) async fn load(
        self: &Arc<Self>,
        name: &str,
        wasm: Arc<[u8]>,
        hash: String,
    ) -> Result<Arc<Program>, LoadError> {
        if let Some(shared) = self.loaded.lock().get(&hash).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let cached = self.read_cache(&hash, Entry::Tools).await?.and_then(|json| serde_json::from_slice(&json).ok());
        let program = Arc::new(match cached {
            Some((kind, listing)) => {
                Program { programs: self.clone(), hash, kind, listing, callables: OnceCell::new() }
            }
            None => self.examine(name, wasm, hash).await?,
        });
        let mut loaded = self.loaded.lock();
        if loaded.len() == loaded.capacity() {
            loaded.retain(|_, known| known.strong_count() > 0);
        }
        loaded.insert(program.hash.clone(), Arc::downgrade(&program));
        Ok(program)
    }

    async fn examine(self: &Arc<Self>, name: &str, wasm: Arc<[u8]>, hash: String) -> Result<Program, LoadError> {
        let checked = wasm.clone();
        let code = self.load_code(name, &hash, move || preflight::check(&checked).map(|()| checked)).await?;
        let kind = Kind::detect(&code);
        let mut listing = Listing { imports: code.imports(), ..kind.list(&code, name, &wasm).await? };
        if listing.offers.len() + listing.refused.len() > MAX_TOOLS {
            return Err(LoadError::new(format_args!("it has more than {MAX_TOOLS} tools"), "Split it into several."));
        }

        let programs = self.clone();
        blocking(move || {
            listing.drop_refused()?;
            let callables = listing.offers.iter().map(|offer| kind.prepare(&code, offer)).collect::<Result<_, _>>()?;
            if let Ok(json) = serde_json::to_vec(&(kind, &listing)) {
                programs.cache.write(&hash, Entry::Tools, &json);
            }
            // Loaded code holds a descriptor, so it is kept only where it would have to be compiled again.
            let callables = OnceCell::new_with((!programs.cache.has(&hash, Entry::Code)).then_some(callables));
            Ok(Program { programs, hash, kind, listing, callables })
        })
        .await
    }

    async fn read_cache(self: &Arc<Self>, hash: &str, entry: Entry) -> Result<Option<Vec<u8>>, LoadError> {
        let (programs, hash) = (self.clone(), hash.to_owned());
        blocking(move || Ok(programs.cache.read(&hash, entry))).await
    }

    /// The code for the bytes that `wasm` gives, which is called only if the cache has none.
    async fn load_code(
        self: &Arc<Self>,
        name: &str,
        hash: &str,
        wasm: impl FnOnce() -> Result<Arc<[u8]>, LoadError> + Send + 'static,
    ) -> Result<Code, LoadError> {
        let (compiled, is_new) = match self.read_cache(hash, Entry::Code).await? {
            Some(cached) => (cached, false),
            None => {
                let wasm = blocking(|| wasip1::to_component(wasm()?)).await?;
                let _permit =
                    self.compiling[SIZE_RANGES_END_AT.partition_point(|end| *end < wasm.len())].acquire().await;
                (self.compiler.compile(name, wasm, &self.sandbox.wasm, self.sandbox.layout).await?, true)
            }
        };
        let (programs, hash) = (self.clone(), hash.to_owned());
        blocking(move || {
            // SAFETY: these bytes come from the compiler, or from a cache entry that it wrote, whose checksum holds and
            // whose directory no other user and no guest can write to.
            #[expect(unsafe_code, reason = "loading compiled code cannot be checked")]
            let component = unsafe { wasmtime::component::Component::deserialize(&programs.sandbox.wasm, &compiled) };
            let hint = "Build it with fewer memories, tables and modules, or smaller tables.";
            let component = component.map_err(|error| LoadError::new(format_args!("{error:#}"), hint))?;
            if is_new {
                programs.cache.write(&hash, Entry::Code, &compiled);
            }
            Code::link(programs.sandbox.clone(), &component)
        })
        .await
    }
}

impl Program {
    /// Waits at most `limit` for the code to be compiled again. The work goes on when the wait ends or is dropped.
    pub(super) async fn callable(
        self: &Arc<Self>,
        source: &Source,
        index: usize,
        limit: Duration,
    ) -> Result<&Callable, ToolError> {
        if !self.callables.initialized() {
            let (program, source) = (self.clone(), source.clone());
            let loading = self.programs.sandbox.workers.handle.spawn(async move {
                if let Err(error) = program.callables.get_or_try_init(|| program.load_callables(&source)).await {
                    tracing::error!("{}", error.in_file(source.label()));
                }
            });
            let limit =
                if self.programs.cache.has(&self.hash, Entry::Code) { limit.max(MIN_WAIT_FOR_CACHE) } else { limit };
            tokio::time::timeout(limit, loading).await.map_err(|_| still_loading(limit))?.map_err(internal)?;
        }
        self.callables.get().and_then(|callables| callables.get(index)).ok_or_else(|| {
            ToolError::of_kind(ErrorKind::Unavailable, "The tool's code could not be loaded.")
                .suggestion("Try again later. The operator's log has the cause.")
                .retryable()
        })
    }

    async fn load_callables(&self, source: &Source) -> Result<Vec<Callable>, LoadError> {
        let (reader, hash) = (source.clone(), self.hash.clone());
        let read_again = move || {
            let wasm = Some(reader.read()?).filter(|wasm| sha256(wasm) == hash);
            wasm.ok_or_else(|| LoadError::new("it changed after it was listed", "Load it again."))
        };
        let code = self.programs.load_code(source.name(), &self.hash, read_again).await?;
        let (kind, offers) = (self.kind, self.listing.offers.clone());
        blocking(move || offers.iter().map(|offer| kind.prepare(&code, offer)).collect()).await
    }
}

/// Runs file or CPU work off the executor's threads.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| LoadError::new(error, "This is a fault in toolcell."))?
}
