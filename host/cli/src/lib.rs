//! Internal to toolcell: the `toolcell` command.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod approver;
mod commands;
mod connect;
mod download;
mod files;
mod imports;
mod install;
mod lock;
mod log;
mod manifest;
mod options;
mod program;
mod project;
mod registry;
mod signature;
mod source;
mod terminal;
mod units;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use toolcell::Compiler;

use self::commands::Command;
use self::options::Options;

const BAD_USAGE: u8 = 2;

/// Run a language model's tools as sandboxed WebAssembly components
#[derive(Parser)]
#[command(name = "toolcell", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 done, 1 the call, a test, a build or an install failed, 2 bad usage or config.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

/// Runs the command line.
pub fn main() -> ExitCode {
    main_with(std::env::args_os().collect())
}

/// Runs the command line of `script`, which an interpreter is running.
pub fn main_of_script(script: PathBuf, arguments: Vec<OsString>) -> ExitCode {
    program::set_script(script);
    main_with(arguments)
}

fn main_with(arguments: Vec<OsString>) -> ExitCode {
    Compiler::serve_if_child();
    run(Cli::parse_from(arguments)).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            // The reader has all that it wants, as `head` does.
            return ExitCode::SUCCESS;
        }
        terminal::show_error(&error);
        ExitCode::from(BAD_USAGE)
    })
}

/// Every command and flag.
pub fn definition() -> clap::Command {
    Cli::command()
}

fn run(Cli { command, options }: Cli) -> anyhow::Result<ExitCode> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::give_back_freed_memory()?;
    let _export = log::start(options.verbose, command.is_server());
    #[cfg(unix)]
    allow_all_descriptors();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let status = runtime.block_on(command.run(&options));
    // A read of stdin cannot be interrupted, so an ordinary drop could wait for good.
    runtime.shutdown_background();
    status
}

/// Components, connections and guests' files each take descriptors, and the usual soft limit is only 1,024.
#[cfg(unix)]
fn allow_all_descriptors() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!("the limit on descriptors stays as it is: {error}");
    }
}
