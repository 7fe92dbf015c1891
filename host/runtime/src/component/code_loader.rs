//! Gets a component's code, from the cache or from the compiler.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use futures::future::{try_join, try_join_all};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};
use wasmtime::component::Component;

use super::artifact::{self, Artifact};
use super::cache::{Cache, Entry};
use super::code::{Code, Library};
use super::compiler::{Compiler, Job};
use super::contents::Contents;
use super::parts::{LIBRARY_PREFIX, Part, Parts};
use crate::error::LoadError;
use crate::sandbox::settings::Tier;
use crate::sandbox::{Backend, Sandbox};

/// Files are compiled in a queue for each range of sizes, so that a small one never waits for large ones.
const SIZE_RANGES_END_AT: [usize; 2] = [128 << 10, 4 << 20];
/// With more code than this to optimise, which takes some seconds, a component starts on quick code.
const MAX_BYTES_TO_OPTIMISE_FIRST: usize = 2 << 20;

pub(super) struct CodeLoader {
    pub(super) sandbox: Arc<Sandbox>,
    pub(super) cache: Arc<Cache>,
    pub(super) compiler: Compiler,
    compiling: [Semaphore; 3],
    /// By hash, so that components share a library's code, and wait for one compilation of it.
    libraries: Mutex<HashMap<(String, Tier), Weak<Library>>>,
}

impl CodeLoader {
    pub(super) fn new(sandbox: Arc<Sandbox>, cache: Arc<Cache>, compiler: Compiler, cores: usize) -> Self {
        // More than the cores, so that a few slow files hold up no other.
        let compiling = std::array::from_fn(|_| Semaphore::new(cores + 2));
        Self { sandbox, cache, compiler, compiling, libraries: Mutex::default() }
    }

    /// The code that can be had soonest. Without a child process it is always optimised, since nothing could finish
    /// that work for a program that soon exits.
    pub(super) async fn load(&self, contents: &Contents) -> Result<Code, LoadError> {
        self.load_allowing(contents, self.compiler.program.is_some()).await
    }

    pub(super) async fn load_optimised(&self, contents: &Contents) -> Result<Code, LoadError> {
        self.load_allowing(contents, false).await
    }

    /// Whether the cache holds all of `code`, which is that of the file with `hash`.
    pub(super) fn is_cached(&self, hash: &str, code: &Code) -> bool {
        let libraries = library_hashes(code.component());
        libraries.iter().map(String::as_str).chain([hash]).all(|hash| self.cache.has(hash, Entry::Code(code.tier())))
    }

    async fn load_allowing(&self, contents: &Contents, allows_quick: bool) -> Result<Code, LoadError> {
        for tier in [Tier::Optimised].into_iter().chain(allows_quick.then_some(Tier::Quick)) {
            if let Some(compiled) = self.all_cached(&contents.hash, tier).await {
                return self.link(compiled).await;
            }
        }
        let reader = contents.clone();
        let parts = blocking(move || Parts::of(reader.read()?, reader.hash)).await?;
        let size: usize = parts.iter().map(|part| part.wasm.len()).sum();
        let _permit = self.compiling[SIZE_RANGES_END_AT.partition_point(|end| *end < size)].acquire().await;
        let job = self.compiler.start(contents.source.name());

        if allows_quick
            && self.bytes_to_optimise(&parts) > MAX_BYTES_TO_OPTIMISE_FIRST
            && let Some(quick) = self.sandbox.backend(Tier::Quick)
        {
            match self.compile_all(&job, &parts, quick).await {
                Ok(compiled) => return self.link(compiled).await,
                // The quick compiler lacks some instructions, such as tail calls.
                Err(error) => tracing::debug!("{} has no quick code: {}", contents.source.name(), error.cause),
            }
        }
        let compiled = self.compile_all(&job, &parts, &self.sandbox.optimised).await?;
        self.cache.remove_quick_code(&parts);
        self.link(compiled).await
    }

    fn bytes_to_optimise(&self, parts: &Parts) -> usize {
        let tier = Tier::Optimised;
        let is_done =
            |hash: &str| self.cache.has(hash, Entry::Code(tier)) || self.library(hash, tier).module.initialized();
        parts.iter().filter(|part| !is_done(&part.hash)).map(|part| part.code_bytes).sum()
    }

    async fn all_cached(&self, hash: &str, tier: Tier) -> Option<Compiled> {
        // A backend is started only when there is code for it.
        let backend = self.cache.has(hash, Entry::Code(tier)).then(|| self.sandbox.backend(tier))??;
        let component: Component = self.cached(hash, backend).await?;
        let libraries = library_hashes(&component).into_iter().map(|hash| async move {
            let library = self.library(&hash, tier);
            library.module.get_or_try_init(|| async { self.cached(&hash, backend).await.ok_or(()) }).await?;
            Ok::<_, ()>(library)
        });
        Some(Compiled { backend: backend.clone(), libraries: try_join_all(libraries).await.ok()?, component })
    }

    async fn compile_all(&self, job: &Job, parts: &Parts, backend: &Arc<Backend>) -> Result<Compiled, LoadError> {
        // One after another, since a compiler uses every core and may take much memory.
        let libraries = async {
            let mut libraries = Vec::new();
            for part in &parts.libraries {
                let library = self.library(&part.hash, backend.tier);
                library.module.get_or_try_init(|| self.compile(job, part, backend)).await?;
                libraries.push(library);
            }
            Ok(libraries)
        };
        let (component, libraries) = try_join(self.compile(job, &parts.main, backend), libraries).await?;
        Ok(Compiled { backend: backend.clone(), component, libraries })
    }

    async fn compile<A: Artifact>(&self, job: &Job, part: &Part, backend: &Arc<Backend>) -> Result<A, LoadError> {
        if let Some(cached) = self.cached(&part.hash, backend).await {
            return Ok(cached);
        }
        let compiled = self.compiler.compile(job, part.wasm.clone(), backend).await?;
        let (cache, backend, hash) = (self.cache.clone(), backend.clone(), part.hash.clone());
        blocking(move || artifact::from_compiler(&cache, &backend.wasm, &hash, backend.tier, &compiled)).await
    }

    async fn cached<A: Artifact>(&self, hash: &str, backend: &Arc<Backend>) -> Option<A> {
        let (cache, backend, hash) = (self.cache.clone(), backend.clone(), hash.to_owned());
        blocking(move || Ok(artifact::from_cache(&cache, &backend.wasm, &hash, backend.tier))).await.ok()?
    }

    async fn link(&self, Compiled { backend, component, libraries }: Compiled) -> Result<Code, LoadError> {
        let sandbox = self.sandbox.clone();
        blocking(move || Code::link(sandbox, &backend, &component, libraries)).await
    }

    fn library(&self, hash: &str, tier: Tier) -> Arc<Library> {
        let (mut libraries, key) = (self.libraries.lock(), (hash.to_owned(), tier));
        libraries.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let library = Arc::new(Library { import: format!("{LIBRARY_PREFIX}{hash}"), module: OnceCell::new() });
            libraries.retain(|_, known| known.strong_count() > 0);
            libraries.insert(key, Arc::downgrade(&library));
            library
        })
    }
}

struct Compiled {
    backend: Arc<Backend>,
    component: Component,
    libraries: Vec<Arc<Library>>,
}

fn library_hashes(component: &Component) -> Vec<String> {
    let ty = component.component_type();
    ty.imports(component.engine()).filter_map(|(name, _)| Some(name.strip_prefix(LIBRARY_PREFIX)?.to_owned())).collect()
}

/// Runs file or CPU work off the executor's threads.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| LoadError::new(error, "This is a fault in toolcell."))?
}
