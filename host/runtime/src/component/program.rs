//! All that follows from a component's bytes alone, and so can be cached and shared.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::manifest::Manifest;
use toolcell_core::text::one_line;
use toolcell_core::{ErrorKind, ToolError};

use super::cache::{Cache, Entry};
use super::code::Code;
use super::code_loader::{CodeLoader, blocking};
use super::compiler::Compiler;
use super::contents::Contents;
use super::kind::{Callable, Kind};
use super::listing::Listing;
use super::optimiser::{Optimiser, load_with_fallback};
use super::source::Source;
use crate::child::Launcher;
use crate::error::LoadError;
use crate::failure::{internal, still_loading};
use crate::sandbox::Sandbox;
use crate::sandbox::settings::Tier;

const MAX_TOOLS: usize = 1_024;
/// Reading code from the cache is not the tool's time, so a short limit does not cut it off.
const MIN_WAIT_FOR_CACHE: Duration = Duration::from_secs(30);

/// Makes programs, from the cache or with the compiler.
pub(crate) struct Programs {
    pub(crate) cache: Arc<Cache>,
    code: Arc<CodeLoader>,
    /// By content hash, so that hosts which load the same bytes share their code.
    loaded: Mutex<HashMap<String, Weak<Program>>>,
}

pub(crate) struct Program {
    code: Arc<CodeLoader>,
    pub(crate) hash: String,
    pub(super) kind: Kind,
    pub(super) listing: Listing,
    /// Loaded at the first call, so that an idle tool costs next to nothing.
    callables: OnceCell<Vec<Callable>>,
    /// The code that listed its tools, until the first call, if the cache could not take it.
    uncached: Mutex<Option<Code>>,
    optimising: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Programs {
    pub(crate) fn new(
        sandbox: Arc<Sandbox>,
        cache_dir: Option<PathBuf>,
        compiler: Compiler,
        cores: usize,
    ) -> Arc<Self> {
        let cache = Arc::new(Cache::open(cache_dir, &sandbox.optimised.wasm));
        let code = Arc::new(CodeLoader::new(sandbox, cache.clone(), compiler, cores));
        Arc::new(Self { cache, code, loaded: Mutex::default() })
    }

    /// How to start a worker under the host's cap on memory, if this engine has child processes.
    pub(crate) fn launcher(&self) -> Option<Launcher> {
        Some(Launcher { program: self.code.compiler.program.clone()?, memory: self.code.sandbox.admission.clone() })
    }

    pub(super) async fn load(&self, contents: Contents) -> Result<Arc<Program>, LoadError> {
        if let Some(shared) = self.loaded.lock().get(&contents.hash).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let (cache, hash) = (self.cache.clone(), contents.hash.clone());
        let cached = blocking(move || Ok(cache.read(&hash, Entry::Tools))).await?;
        let ((kind, listing), uncached) = match cached.and_then(|json| serde_json::from_slice(&json).ok()) {
            Some(listed) => (listed, None),
            None => Box::pin(self.examine(&contents)).await?,
        };
        let program = Arc::new(Program {
            code: self.code.clone(),
            hash: contents.hash,
            callables: OnceCell::new(),
            uncached: Mutex::new(uncached),
            optimising: Mutex::default(),
            kind,
            listing,
        });
        let mut loaded = self.loaded.lock();
        // Another load of the same bytes may have ended meanwhile.
        if let Some(shared) = loaded.get(&program.hash).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        if loaded.len() == loaded.capacity() {
            loaded.retain(|_, known| known.strong_count() > 0);
        }
        loaded.insert(program.hash.clone(), Arc::downgrade(&program));
        Ok(program)
    }

    /// Lists a component's tools. Loaded code holds a descriptor, so it is given only if it is not in the cache.
    async fn examine(&self, contents: &Contents) -> Result<((Kind, Listing), Option<Code>), LoadError> {
        let (code, reader) = (load_with_fallback(&self.code, contents).await?, contents.clone());
        let (kind, wasm) = (Kind::detect(&code), blocking(move || reader.read()).await?);
        let mut listing = Listing { imports: code.imports(), ..kind.list(&code, contents.source.name(), &wasm).await? };
        if listing.offers.len() + listing.refused.len() > MAX_TOOLS {
            return Err(LoadError::new(format_args!("it has more than {MAX_TOOLS} tools"), "Split it into several."));
        }

        let (loader, hash) = (self.code.clone(), contents.hash.clone());
        blocking(move || {
            listing.manifest = Manifest::find(&wasm).ok().flatten();
            listing.drop_refused()?;
            listing.offers.iter().try_for_each(|offer| kind.prepare(&code, offer).map(drop))?;
            let listed = (kind, listing);
            if let Ok(json) = serde_json::to_vec(&listed) {
                loader.cache.write(&hash, Entry::Tools, &json);
            }
            Ok((listed, Some(code).filter(|code| !loader.is_cached(&hash, code))))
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
            Box::pin(self.wait_for_code(source, limit)).await?;
        }
        self.callables.get().and_then(|callables| callables.get(index)).ok_or_else(|| {
            ToolError::of_kind(ErrorKind::Unavailable, "The tool's code could not be loaded.")
                .suggestion("Try again later. The operator's log has the cause.")
                .retryable()
        })
    }

    async fn wait_for_code(self: &Arc<Self>, source: &Source, limit: Duration) -> Result<(), ToolError> {
        let is_cached = [Tier::Optimised, Tier::Quick].map(|tier| self.code.cache.has(&self.hash, Entry::Code(tier)));
        let is_near = is_cached.contains(&true) || self.uncached.lock().is_some();
        let limit = if is_near { limit.max(MIN_WAIT_FOR_CACHE) } else { limit };
        let (program, contents) = (self.clone(), Contents::listed(source.clone(), self.hash.clone()));
        let loading = self.code.sandbox.workers.handle.spawn(async move {
            if let Err(error) = program.load_callables(&contents).await {
                tracing::error!("{}", error.in_file(contents.source.label()));
            }
        });
        tokio::time::timeout(limit, loading).await.map_err(|_| still_loading(limit))?.map_err(internal)
    }

    async fn load_callables(self: &Arc<Self>, contents: &Contents) -> Result<(), LoadError> {
        let mut optimiser = None;
        let load = async {
            let uncached = self.uncached.lock().take();
            let code = match uncached {
                Some(code) => code,
                None => self.code.load(contents).await?,
            };
            if code.tier() == Tier::Quick {
                // Before the call, since this process may end right after it.
                optimiser = Some(Optimiser::start(&self.code, contents).await);
            }
            self.prepare(code).await
        };
        self.callables.get_or_try_init(|| load).await?;
        if let Some(optimiser) = optimiser {
            let switch = switch_to_optimised(Arc::downgrade(self), self.code.clone(), contents.clone(), optimiser);
            *self.optimising.lock() = Some(self.code.sandbox.workers.spawn(switch));
        }
        Ok(())
    }

    async fn prepare(&self, code: Code) -> Result<Vec<Callable>, LoadError> {
        let (kind, offers) = (self.kind, self.listing.offers.clone());
        blocking(move || offers.iter().map(|offer| kind.prepare(&code, offer)).collect()).await
    }
}

/// It holds `program` weakly, so that a file which is replaced is not kept for this.
async fn switch_to_optimised(
    program: Weak<Program>,
    loader: Arc<CodeLoader>,
    contents: Contents,
    optimiser: Optimiser,
) {
    optimiser.finish(&loader, &contents).await;
    let switch = async {
        // What the optimiser has not left in the cache is compiled here.
        let code = loader.load_optimised(&contents).await?;
        let Some(program) = program.upgrade() else { return Ok(()) };
        let optimised = program.prepare(code).await?;
        program.callables.get().into_iter().flatten().zip(optimised).for_each(|(old, new)| old.switch_to(new));
        tracing::debug!("{} now runs on optimised code", contents.source.name());
        Ok(())
    };
    if let Err(LoadError { cause, .. }) = switch.await {
        tracing::warn!("{} stays on slower code: {}", contents.source.label().display(), one_line(&cause));
    }
}
