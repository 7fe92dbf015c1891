//! The flags that every command takes, and the host that they describe.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::builder::{PathBufValueParser, TypedValueParser};
use toolcell::{Compiler, Error, Host, HostBuilder};
use toolcell_core::config::expand_home;

use crate::{approver, program, terminal};

pub(crate) const DEFAULT_TOOLS: &str = "tools";
pub(crate) const DEFAULT_CONFIG: &str = "toolcell.toml";
pub(crate) const STORE_BESIDE_CONFIG: &str = ".toolcell/state.db";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Host")]
pub(crate) struct Options {
    /// The directory of .wasm files [default: the config's tools_dir, or tools beside the config]
    #[arg(long, global = true, value_name = "DIR", value_parser = path())]
    pub(crate) tools: Option<PathBuf>,
    /// The config file [default: ./toolcell.toml if there is one, but none with --tools]
    #[arg(long, global = true, value_name = "FILE", value_parser = path())]
    pub(crate) config: Option<PathBuf>,
    /// Stop if any file cannot be loaded
    #[arg(long, global = true)]
    strict: bool,
    /// List and call as this caller, with its permissions and rates
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) caller: Option<String>,
    /// Log what tools print, and given twice, the host's own detail
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub(crate) verbose: u8,
}

fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path: PathBuf| expand_home(path))
}

impl Options {
    /// A host that asks at the terminal for approvals, if there is one.
    pub(crate) async fn host(&self) -> anyhow::Result<Host> {
        let builder = approver::at_terminal().into_iter().fold(self.builder()?, HostBuilder::approver);
        builder.build().await.map_err(|error| match &error {
            Error::Read { path, .. } if self.config_path() != Some(path.as_path()) => {
                anyhow!("{error}. It should be a directory of .wasm files: make it, or name another with --tools.")
            }
            _ => error.into(),
        })
    }

    pub(crate) fn builder(&self) -> anyhow::Result<HostBuilder> {
        let store = self.config_path().map(|config| config.with_file_name(STORE_BESIDE_CONFIG));
        Ok(store.into_iter().fold(self.builder_without_store()?, HostBuilder::default_store_file))
    }

    pub(crate) fn builder_without_store(&self) -> anyhow::Result<HostBuilder> {
        let builder = Host::builder().compiler(compiler()?).strict(self.strict);
        let builder = match (&self.config, &self.tools) {
            (Some(file), _) => builder.config_file(file),
            (None, None) => builder.optional_config_file(DEFAULT_CONFIG),
            (None, Some(_)) => {
                if Path::new(DEFAULT_CONFIG).exists() {
                    tracing::warn!("./{DEFAULT_CONFIG} is not read: with --tools, only --config names a config file");
                }
                builder
            }
        };
        let (tools, caller) = (self.tools.clone(), self.caller.clone());
        let beside_config = self.config_path().map(|config| config.with_file_name(DEFAULT_TOOLS));
        Ok(builder.configure(move |config| {
            config.tools_dir = tools.clone().or(config.tools_dir.take()).or_else(|| beside_config.clone());
            let is_known = |name: &str| config.caller.is_empty() || config.caller.contains_key(name);
            if let Some(caller) = caller.as_deref().filter(|caller| !is_known(caller) && !is_known("*")) {
                tracing::warn!("the caller {caller:?} has no section in the config, and so no tools");
            }
        }))
    }

    /// The config file that is read, or would be if it existed.
    pub(crate) fn config_path(&self) -> Option<&Path> {
        self.config.as_deref().or_else(|| self.tools.is_none().then_some(Path::new(DEFAULT_CONFIG)))
    }
}

/// This program as a child process, so that no file can exhaust the parent.
pub(crate) fn compiler() -> anyhow::Result<Compiler> {
    Ok(Compiler::child_process(program::path()?).on_start(terminal::show_compiling))
}
