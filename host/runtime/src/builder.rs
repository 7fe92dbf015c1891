//! Setting up a host.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolcell_core::config::{CallerConfig, ComponentConfig, CompositeConfig, Config, ToolConfig, expand_home};
use toolcell_core::{Approver, Limits, ToolError, ToolOutput, ToolResult, ToolSpec};

use crate::component::{Compiler, Source};
use crate::engine::Engine;
use crate::error::Error;
use crate::host::Host;
use crate::loader::{Base, LoadOptions, Loader};
use crate::native::{CallContext, Handler, Native};
use crate::pipeline::{HookCall, Hooks, Pipeline};

/// Sets up a [`Host`]. Whatever `toolcell.toml` can say can be said here too, and is applied on top of it.
/// In every path, `~/` is the home directory.
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    options: LoadOptions,
    natives: Vec<(ToolSpec, Handler)>,
    approver: Option<Approver>,
    hooks: Hooks,
}

impl Host {
    /// Starts with no tools, the default limits and no grants.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }
}

/// Where tools come from.
impl HostBuilder {
    /// Loads every `.wasm` file in `dir`, in place of the config's `tools_dir`.
    pub fn tools_dir(self, dir: impl Into<PathBuf>) -> Self {
        let dir = expand_home(dir);
        self.configure(move |config| config.tools_dir = Some(dir.clone()))
    }

    /// Loads one component, named after its file.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.sources.push(Source::file(expand_home(path)));
        self
    }

    /// Loads a component from memory, as if it were the file `{name}.wasm`.
    pub fn bytes(mut self, name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.options.sources.push(Source::Bytes { name: name.into(), wasm: wasm.into().into() });
        self
    }

    /// Adds a tool written in Rust. It takes the same path as any other, but runs in this process: the deadline and
    /// the limits on input and output bind it, and no sandbox does.
    pub fn native<F, T>(self, spec: ToolSpec, run: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: Into<ToolOutput>,
    {
        self.native_with_context(spec, move |arguments, _| run(arguments))
    }

    /// Like [`native`](Self::native), for a tool that needs its caller, sends events or calls other tools.
    pub fn native_with_context<F, T>(
        mut self,
        spec: ToolSpec,
        run: impl Fn(Value, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: Into<ToolOutput>,
    {
        let handler: Handler = Box::new(move |arguments, context| {
            let running = run(arguments, context);
            Box::pin(async { running.await.map(Into::into) })
        });
        self.natives.push((spec, handler));
        self
    }

    /// Makes a file that cannot be loaded fail [`build`](Self::build), where it would be logged and skipped.
    pub fn strict(mut self, strict: bool) -> Self {
        self.options.strict = strict;
        self
    }

    /// Applies changes to the files and the config for as long as the host lives. The tools directory need not exist
    /// yet.
    pub fn watch(mut self, watch: bool) -> Self {
        self.options.watch = watch;
        self
    }

    /// Lets [`build`](Self::build) return after this long, while files that are still compiling go on in the
    /// background. A call waits for its tool, up to its time limit. A strict host waits for every file all the same.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.options.start_timeout = Some(timeout);
        self
    }
}

/// Policy.
impl HostBuilder {
    /// Starts from `config`.
    pub fn config(mut self, config: Config) -> Self {
        self.options.base = Base::Given(Box::new(config));
        self
    }

    /// Starts from a `toolcell.toml`.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.base = Base::File { path: expand_home(path), required: true };
        self
    }

    /// Like [`config_file`](Self::config_file), with the defaults until there is such a file.
    pub fn optional_config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.base = Base::File { path: expand_home(path), required: false };
        self
    }

    /// Changes any setting. Edits run in the order given, and again whenever the file is reloaded.
    pub fn configure(mut self, edit: impl Fn(&mut Config) + Send + Sync + 'static) -> Self {
        self.options.edits.push(Box::new(edit));
        self
    }

    /// Replaces each limit of `[limits]` that `limits` sets.
    pub fn limits(self, limits: Limits) -> Self {
        self.configure(move |config| config.limits = limits.or(config.limits))
    }

    /// Replaces `[component.{name}]`.
    pub fn component(self, name: impl Into<String>, section: ComponentConfig) -> Self {
        let entry = (name.into(), section);
        self.configure(move |config| config.component.extend([entry.clone()]))
    }

    /// Replaces `[tool.{name}]`.
    pub fn tool(self, name: impl Into<String>, section: ToolConfig) -> Self {
        let entry = (name.into(), section);
        self.configure(move |config| config.tool.extend([entry.clone()]))
    }

    /// Replaces `[caller.{name}]`.
    pub fn caller(self, name: impl Into<String>, section: CallerConfig) -> Self {
        let entry = (name.into(), section);
        self.configure(move |config| {
            config.caller_order.push(entry.0.clone());
            config.caller.extend([entry.clone()]);
        })
    }

    /// Replaces `[composite.{name}]`.
    pub fn composite(self, name: impl Into<String>, section: CompositeConfig) -> Self {
        let entry = (name.into(), section);
        self.configure(move |config| config.composite.extend([entry.clone()]))
    }

    /// Sets who decides on calls of tools that have `approval = "ask"`. With no approver, they are denied.
    pub fn approver(self, approver: Approver) -> Self {
        Self { approver: Some(approver), ..self }
    }

    /// Adds a hook that sees each valid call before it is approved, and gives the arguments to go on with or an error
    /// that ends it. What it gives is validated again.
    pub fn before_call<F>(mut self, hook: impl Fn(HookCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        self.hooks.before.push(Box::new(move |call| Box::pin(hook(call))));
        self
    }

    /// Adds a hook that sees the result of each valid call, with secrets already removed, and gives the one to return.
    pub fn after_call<F>(mut self, hook: impl Fn(HookCall, ToolResult) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ToolResult> + Send + 'static,
    {
        self.hooks.after.push(Box::new(move |call, result| Box::pin(hook(call, result))));
        self
    }

    /// Keeps quotas and tool state in this SQLite file when the config has no `[store]`. It is made only when one of
    /// them is set, and needs the `sqlite` feature.
    pub fn default_store_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.store_file = Some(expand_home(path));
        self
    }

    /// For tests: `answer` replies to each granted request, and nothing is sent. An error fails the request.
    pub fn http_stub(
        mut self,
        answer: impl Fn(http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, String> + Send + Sync + 'static,
    ) -> Self {
        self.options.http_stub = Some(Arc::new(answer));
        self
    }
}

/// The runtime.
impl HostBuilder {
    /// Runs on an engine that other hosts share. The caps, the cache and the compiler are then the engine's to set.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.options.shared_engine = Some(engine);
        self
    }

    /// See [`EngineBuilder::cache_dir`](crate::EngineBuilder::cache_dir).
    pub fn cache_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.options.own_engine = Some(self.options.own_engine.unwrap_or_default().cache_dir(expand_home(dir)));
        self
    }

    /// Sets where components are compiled.
    pub fn compiler(mut self, compiler: Compiler) -> Self {
        self.options.own_engine = Some(self.options.own_engine.unwrap_or_default().compiler(compiler));
        self
    }

    /// Reads the config and loads the tools. A file that cannot be loaded is logged and left out: see
    /// [`Host::load_errors`].
    ///
    /// # Errors
    /// A setting cannot hold, the config or the tools directory cannot be read, or a native tool is malformed.
    pub async fn build(self) -> Result<Host, Error> {
        let Self { options, natives, approver, hooks } = self;
        let open = tokio::task::spawn_blocking(move || Loader::open(options, Native::compile_all(natives)?));
        let loader = open.await.map_err(|panic| Error::Engine(panic.to_string()))??;
        let admission = loader.engine.sandbox.admission.clone();
        let (catalogs, task) = loader.start().await?;
        Ok(Host { pipeline: Arc::new(Pipeline { catalogs, admission, approver, hooks }), _loader: Arc::new(task) })
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder").finish_non_exhaustive()
    }
}
