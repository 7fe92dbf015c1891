//! The Rust half of the toolcell Python package. Values cross as JSON text, and `python/toolcell` gives them types.

mod host;
mod job;
mod notice;
mod serve;
mod session;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Text from a model or a tool. It may hold lone surrogates, which a `&str` parameter would refuse.
type Text<'py> = Bound<'py, PyString>;

pyo3::create_exception!(
    toolcell,
    ConfigError,
    PyException,
    "A host could not be built: a setting, a file or a Python tool is at fault."
);

#[pymodule]
fn _toolcell(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("ConfigError", module.py().get_type::<ConfigError>())?;
    module.add_class::<host::Host>()?;
    module.add_class::<job::Job>()?;
    module.add_class::<job::Reply>()?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(serve_if_child, module)?)?;
    module.add_function(wrap_pyfunction!(notice::next_notice, module)?)?;
    module.add_function(wrap_pyfunction!(notice::post, module)?)?;
    module.add_function(wrap_pyfunction!(notice::set_log_level, module)?)
}

/// Runs the `toolcell` command and gives its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, script: PathBuf, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| toolcell_cli::main_of_script(script, arguments));
    // Only a Rust program's own exit does this by itself. A reader that has left is no failure.
    let _ = std::io::Write::flush(&mut std::io::stdout());
    // `ExitCode` does not give up its number.
    (0..=u8::MAX).find(|number| ExitCode::from(*number) == status).unwrap_or(1)
}

/// Never returns in a process that a host started as its compiler or as an SQLite worker.
#[pyfunction]
fn serve_if_child() {
    toolcell::Compiler::serve_if_child();
}

fn from_json<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(value_error)
}

fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(value_error)
}

fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}
