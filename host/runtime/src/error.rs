//! Why a host, or one of its files, could not be loaded.

use std::fmt;
use std::path::PathBuf;

use toolcell_core::ErrorKind;
use toolcell_core::config::ConfigError;
use toolcell_core::text::{one_line, shorten};

pub(crate) const MEND_THE_TOOL: &str = "Mend the tool and build it again.";

/// Why a host or an engine could not be built. Calls never give one of these: they end in a result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is unknown, malformed or cannot hold.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The config file or the tools directory cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file or directory.
        path: PathBuf,
        /// Why not.
        #[source]
        cause: std::io::Error,
    },
    /// Components could not be loaded, and the host is strict.
    #[error("{}", .0.iter().map(LoadError::to_string).collect::<Vec<_>>().join("\n"))]
    Load(Vec<LoadError>),
    /// A native tool's name or schema cannot be used.
    #[error("native tool {name:?}: {cause}")]
    #[non_exhaustive]
    Native {
        /// The tool.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The WebAssembly runtime cannot start on this machine.
    #[error("cannot start the WebAssembly runtime: {0}")]
    Engine(String),
}

/// A component that could not be loaded, or a config that could not be reloaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadError {
    /// Its file, or the name that its bytes were given.
    pub file: PathBuf,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub cure: String,
    /// How its own code failed, if it did so while listing its tools.
    pub kind: Option<ErrorKind>,
}

impl LoadError {
    /// An error whose file is filled in later, by [`Self::in_file`].
    pub(crate) fn new(cause: impl fmt::Display, hint: impl Into<String>) -> Self {
        let cause = shorten(cause.to_string().trim_end_matches('.'), 600).into_owned();
        Self { file: PathBuf::new(), cause, cure: hint.into(), kind: None }
    }

    pub(crate) fn in_file(self, file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), ..self }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, cause, cure, .. } = self;
        let stop = if cause.ends_with('?') { "" } else { "." };
        f.write_str(&one_line(&format!("cannot load {}: {cause}{stop} {cure}", file.display())))
    }
}

impl std::error::Error for LoadError {}
