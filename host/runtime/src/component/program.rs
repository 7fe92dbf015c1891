//! All that follows from a component's bytes alone, and so can be cached and shared.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use toolcell_core::{ErrorKind, ToolError, ToolSpec};

use super::code::{Callable, Code};
use super::plain::{self, Docs, Export};
use super::{Source, blocking, preflight, sdk, sha256};
use crate::engine::cache::Entry;
use crate::sync::lock;
use crate::{Engine, LoadError};

const MAX_TOOLS: usize = 1_024;

pub(crate) struct Program {
    pub(crate) hash: String,
    pub(super) listing: Listing,
    /// Loaded at the first call, so that an idle tool costs next to nothing.
    callables: OnceCell<Vec<Callable>>,
}

/// What can be said of a component without its code.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub(super) offers: Vec<Offer>,
    pub(super) imports: Vec<String>,
    pub(super) warnings: Vec<String>,
}

/// A tool as its component offers it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) spec: ToolSpec,
    /// The function behind it, in a plain component.
    pub(crate) export: Option<Export>,
}

impl Program {
    pub(super) async fn load(
        engine: &Engine,
        name: &str,
        wasm: Arc<[u8]>,
        hash: String,
    ) -> Result<Arc<Self>, LoadError> {
        if let Some(shared) = lock(&engine.0.programs).get(&hash).and_then(|known| known.upgrade()) {
            return Ok(shared);
        }
        let cached = read_cache(engine, &hash, Entry::Tools).await?.and_then(|json| serde_json::from_slice(&json).ok());
        let program = Arc::new(match cached {
            Some(listing) => Self { hash, listing, callables: OnceCell::new() },
            None => Self::examine(engine, name, wasm, hash).await?,
        });
        let mut programs = lock(&engine.0.programs);
        if programs.len() == programs.capacity() {
            programs.retain(|_, known| known.strong_count() > 0);
        }
        programs.insert(program.hash.clone(), Arc::downgrade(&program));
        Ok(program)
    }

    async fn examine(engine: &Engine, name: &str, wasm: Arc<[u8]>, hash: String) -> Result<Self, LoadError> {
        let checked = wasm.clone();
        let docs = blocking(move || Ok(preflight::check(&checked)?.map(Docs::from_section))).await?;
        let code = load_code(engine, name, &hash, move || Ok(wasm)).await?;
        let mut listing = match sdk::Provider::find(&code)? {
            Some(provider) => Listing { offers: provider.list(engine, &code, name).await?, ..Listing::default() },
            None => plain::list(&code, docs.as_ref())?,
        };
        if listing.offers.len() > MAX_TOOLS {
            return Err(LoadError::new(format_args!("it has more than {MAX_TOOLS} tools"), "Split it into several."));
        }
        listing.imports = code.imports();

        let engine = engine.clone();
        blocking(move || {
            let callables = code.callables(&listing.offers)?;
            if let Ok(json) = serde_json::to_vec(&listing) {
                engine.0.cache.write(&hash, Entry::Tools, &json);
            }
            // Loaded code holds a descriptor, so it is kept only where it would have to be compiled again.
            let callables = OnceCell::new_with((!engine.0.cache.has(&hash, Entry::Code)).then_some(callables));
            Ok(Self { hash, listing, callables })
        })
        .await
    }

    pub(super) async fn callable(
        &self,
        engine: &Engine,
        source: &Source,
        index: usize,
    ) -> Result<&Callable, ToolError> {
        let callables = match self.callables.get() {
            Some(loaded) => Ok(loaded),
            None => Box::pin(self.callables.get_or_try_init(|| self.load_callables(engine, source))).await,
        };
        let callables = callables.inspect_err(|error| tracing::error!("{}", error.clone().in_file(source.label())));
        callables.ok().and_then(|callables| callables.get(index)).ok_or_else(|| {
            ToolError::of_kind(ErrorKind::Unavailable, "The tool's code could not be loaded.")
                .suggestion("Try again later. The operator's log has the cause.")
                .retryable()
        })
    }

    async fn load_callables(&self, engine: &Engine, source: &Source) -> Result<Vec<Callable>, LoadError> {
        let (reader, hash) = (source.clone(), self.hash.clone());
        let read_again = move || {
            let wasm = Some(reader.read()?).filter(|wasm| sha256(wasm) == hash);
            wasm.ok_or_else(|| LoadError::new("it changed after it was listed", "Load it again."))
        };
        let code = load_code(engine, source.name(), &self.hash, read_again).await?;
        let offers = self.listing.offers.clone();
        blocking(move || code.callables(&offers)).await
    }
}

async fn read_cache(engine: &Engine, hash: &str, entry: Entry) -> Result<Option<Vec<u8>>, LoadError> {
    let (engine, hash) = (engine.clone(), hash.to_owned());
    blocking(move || Ok(engine.0.cache.read(&hash, entry))).await
}

/// The code for the bytes that `wasm` gives, which is called only if the cache has none.
async fn load_code(
    engine: &Engine,
    name: &str,
    hash: &str,
    wasm: impl FnOnce() -> Result<Arc<[u8]>, LoadError> + Send + 'static,
) -> Result<Code, LoadError> {
    let (compiled, is_new) = match read_cache(engine, hash, Entry::Code).await? {
        Some(cached) => (cached, false),
        None => (engine.compile(name, blocking(wasm).await?).await?, true),
    };
    let (engine, hash) = (engine.clone(), hash.to_owned());
    blocking(move || {
        // SAFETY: these bytes come from the compiler, or from a cache entry that it wrote, whose checksum holds and
        // whose directory no other user and no guest can write to.
        #[expect(unsafe_code, reason = "loading compiled code cannot be checked")]
        let component = unsafe { wasmtime::component::Component::deserialize(&engine.0.wasm, &compiled) };
        let component = component.map_err(|error| {
            LoadError::new(
                format_args!("{error:#}"),
                "Build it with fewer memories, tables and modules, or smaller tables.",
            )
        })?;
        if is_new {
            engine.0.cache.write(&hash, Entry::Code, &compiled);
        }
        Code::link(&engine, &component)
    })
    .await
}
