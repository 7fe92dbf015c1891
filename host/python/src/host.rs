//! The host, with each slow method as a [`Job`].

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use toolcell::model::{Answer, Format, parse_reply};
use toolcell::{
    Approver, Arguments, Compiler, Decision, HostBuilder, ToolCall, ToolEvent, ToolSpec, ToolStream, Toolbox,
    validate_tool_call,
};

use crate::job::{Job, Outbox, is_fork};
use crate::serve::{ServeOptions, Serving};
use crate::session::{Session, Terms, approve, run_function};
use crate::{ConfigError, Text, from_json, to_json, value_error};

/// Empty until it is opened, and once it is closed.
#[pyclass(frozen)]
#[derive(Default)]
pub(crate) struct Host {
    opened: Arc<Mutex<Option<toolcell::Host>>>,
    serving: Serving,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    tools: Option<PathBuf>,
    config: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    /// The program of the child processes, and its arguments.
    child: (PathBuf, Vec<OsString>),
    /// The specs of the Python tools, as JSON.
    functions: String,
    has_approver: bool,
    strict: bool,
    watch: bool,
}

impl Options {
    fn builder(self, serving: &Serving) -> PyResult<HostBuilder> {
        let compiler = Compiler::child_process(self.child.0).arguments(self.child.1);
        let mut builder = toolcell::Host::builder().compiler(compiler).strict(self.strict).watch(self.watch);
        if let Some(tools) = self.tools {
            builder = builder.tools_dir(tools);
        }
        if let Some(config) = self.config {
            builder = builder.default_store_file(config.with_file_name(".toolcell/state.db")).config_file(config);
        }
        if let Some(cache_dir) = self.cache_dir {
            builder = builder.cache_dir(cache_dir);
        }
        for spec in from_json::<Vec<ToolSpec>>(&self.functions)? {
            let (name, serving) = (spec.name.clone(), serving.clone());
            builder = builder.native_with_context(spec, move |input, context| {
                run_function(name.clone(), input, context.data::<Outbox>().cloned().or_else(|| serving.outbox()))
            });
        }
        if self.has_approver {
            // A call from Python brings its own approver, so this one is for the server's clients.
            let serving = serving.clone();
            builder = builder.approver(Approver::new(move |request| {
                let approval = serving.outbox().map(|outbox| approve(outbox, request));
                async { OptionFuture::from(approval).await.unwrap_or(Decision::Deny(None)) }
            }));
        }
        Ok(builder)
    }
}

impl Host {
    fn get(&self) -> PyResult<toolcell::Host> {
        self.opened.lock().clone().ok_or_else(|| PyRuntimeError::new_err("this Host is closed"))
    }

    fn job<F>(&self, terms: Terms, work: impl FnOnce(Session, Outbox) -> F) -> PyResult<Job>
    where
        F: Future<Output = PyResult<String>> + Send + 'static,
    {
        Job::new(|outbox| Ok(work(Session::new(self.get()?, outbox.clone(), terms)?, outbox)))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if is_fork() {
            std::mem::forget(self.opened.clone());
        }
    }
}

#[pymethods]
impl Host {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn open(&self, options: Options) -> PyResult<Job> {
        let (slot, builder) = (self.opened.clone(), options.builder(&self.serving)?);
        Job::new(|_| {
            Ok(async move {
                let host = builder.build().await.map_err(|error| ConfigError::new_err(error.to_string()))?;
                *slot.lock() = Some(host);
                to_json(&())
            })
        })
    }

    fn close(&self, py: Python<'_>) {
        if !is_fork() {
            self.serving.stop();
            let host = self.opened.lock().take();
            py.detach(|| drop(host));
        }
    }

    fn serve(&self, options: ServeOptions) -> PyResult<Job> {
        self.serving.start(self.get()?, options)
    }

    fn stop_serving(&self) {
        self.serving.stop();
    }

    fn tools(&self, caller: Option<&str>) -> PyResult<String> {
        to_json(&Vec::from_iter(self.get()?.tools_for(caller).into_iter().map(toolcell::model::without_large_bounds)))
    }

    fn load_errors(&self) -> PyResult<Vec<String>> {
        Ok(self.get()?.load_errors().iter().map(ToString::to_string).collect())
    }

    fn definitions(&self, format: &str, caller: Option<&str>, strict: bool) -> PyResult<String> {
        let (format, tools) = (parse(format)?, self.get()?.tools_for(caller));
        let definitions = if strict { format.strict_definitions(&tools) } else { format.definitions(&tools) };
        to_json(&definitions.map_err(value_error)?)
    }

    fn validate(&self, py: Python<'_>, call: Request<'_>, caller: Option<&str>) -> PyResult<String> {
        let (host, call) = (self.get()?, tool_call(&call));
        let verdict = py.detach(|| validate_tool_call(&host.all_tools_for(caller), &call));
        to_json(&verdict.err().map(|error| error.violations).unwrap_or_default())
    }

    fn call(&self, call: Request<'_>, terms: Terms) -> PyResult<Job> {
        let call = tool_call(&call);
        self.job(terms, |session, _| async move { to_json(&session.execute(call).await) })
    }

    fn stream(&self, call: Request<'_>, terms: Terms) -> PyResult<Job> {
        let call = tool_call(&call);
        self.job(terms, |session, outbox| async move {
            let mut events = ToolStream::new(session, call);
            loop {
                match events.next().await {
                    last @ (Some(ToolEvent::Done { .. }) | None) => return to_json(&last),
                    Some(event) => outbox.give(to_json(&event)).await,
                }
            }
        })
    }

    fn chain(&self, first: Request<'_>, terms: Terms) -> PyResult<Job> {
        let first = tool_call(&first);
        self.job(terms, |session, _| async move { to_json(&session.chain(first).await) })
    }

    fn answer(&self, format: &str, reply: Text<'_>, with_turn: bool, terms: Terms) -> PyResult<Job> {
        let answer = Answer::new(parse(format)?).with_turn(with_turn);
        let reply = parse_reply(&reply.to_string_lossy()).map_err(value_error)?;
        self.job(terms, |session, _| async move { to_json(&answer.run(&session, &reply).await.map_err(value_error)?) })
    }
}

/// A tool's name, and its arguments as JSON.
type Request<'py> = (Text<'py>, Text<'py>);

fn tool_call((name, arguments): &Request<'_>) -> ToolCall {
    ToolCall::new(name.to_string_lossy(), Arguments::Text(arguments.to_string_lossy().into_owned()))
}

fn parse(format: &str) -> PyResult<Format> {
    format.parse().map_err(value_error)
}
