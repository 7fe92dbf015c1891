//! What hosts can share: the WebAssembly runtime, its threads, its caps and its compiled code.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use derive_setters::Setters;
use toolcell_core::config::HostConfig;

use crate::admission::Admission;
use crate::component::{Compiler, Component, ComponentInfo, Programs, Source};
use crate::error::{Error, LoadError};
use crate::sandbox::Sandbox;

/// The WebAssembly runtime with its threads, its caps on calls and memory, and its compiled code.
///
/// A [`Host`](crate::Host) makes its own. Build one yourself to share it among many hosts, such as one for each
/// tenant. Clones are cheap and refer to the same engine.
#[derive(Clone)]
pub struct Engine {
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) programs: Arc<Programs>,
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
        let component = Component::load(&self.programs, Source::file(path.into()), None).await?;
        let mut info = component.info();
        info.warnings.extend(component.undescribed_warning());
        Ok(info)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("caps", &self.sandbox.admission.caps()).finish_non_exhaustive()
    }
}

/// Sets up an [`Engine`].
#[derive(Clone, Debug, Default, Setters)]
#[setters(strip_option)]
#[must_use]
pub struct EngineBuilder {
    /// Sets the caps for all calls together, as `[host]` does.
    caps: HostConfig,
    /// Caches compiled code in `dir`, in place of `TOOLCELL_CACHE_DIR` or the user's cache directory.
    ///
    /// Whoever can write there can run code as this process, so a directory that others can write to is not used.
    #[setters(into)]
    cache_dir: Option<PathBuf>,
    /// Sets where components are compiled.
    compiler: Compiler,
}

impl EngineBuilder {
    /// Starts the engine.
    ///
    /// # Errors
    /// The caps cannot hold, or the machine has too little address space or too few threads.
    pub fn build(self) -> Result<Engine, Error> {
        let admission = Admission::new(self.caps).map_err(|(key, fault)| Error::Engine(format!("{key} {fault}")))?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let sandbox = Arc::new(Sandbox::start(admission, cores).map_err(|error| Error::Engine(format!("{error:#}")))?);
        Ok(Engine { programs: Programs::new(sandbox.clone(), self.cache_dir, self.compiler, cores), sandbox })
    }
}
