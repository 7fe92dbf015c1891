//! One module for each command.

mod add;
mod answer;
mod build;
mod call;
mod connect;
mod dev;
mod inspect;
mod list;
mod new;
mod push;
mod remove;
mod run;
mod serve;
mod sync;
mod test;
mod update;

use std::io::{self, Write};
use std::process::ExitCode;

use crate::{Options, install};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the tools, for people or in a provider's format
    List(list::Args),
    /// Call one tool
    Call(call::Args),
    /// Run the tool calls in a model's response, read from stdin, and print the messages that answer them
    Answer(answer::Args),
    /// Serve the tools over MCP on stdio, or over HTTP, and reload them as their files change
    Serve(serve::Args),
    /// Send a prompt to a model and run the tools that it calls, until it answers
    Run(run::Args),
    /// Show a component's tools, imports and hash, and the grants that it could use
    Inspect(inspect::Args),
    /// Start a tool in Rust, Python or JavaScript
    New(new::Args),
    /// Build a tool's project into a .wasm file, and compile that into the cache
    Build(build::Args),
    /// Build a tool's project and run its cases, each time that a file is saved
    Dev(dev::Args),
    /// Run a tool's cases in the sandbox
    Test(test::Args),
    /// Install a tool from a file, a URL or a registry, and ask about each thing that it needs
    Add(add::Args),
    /// Restore the files that toolcell.lock names
    Sync(sync::Args),
    /// Fetch installed tools again, show what changed, and ask about new needs
    Update(update::Args),
    /// Remove a component's file, its sections and its entry in the lock
    Remove(remove::Args),
    /// Publish a .wasm file in an OCI registry
    Push(push::Args),
    /// Add this server to an MCP client's own config
    Connect(connect::Args),
    /// Print a script that completes commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub(crate) fn is_server(&self) -> bool {
        matches!(self, Self::Serve(_))
    }

    pub(crate) async fn run(self, options: &Options) -> anyhow::Result<ExitCode> {
        if matches!(self, Self::List(_) | Self::Call(_) | Self::Answer(_) | Self::Serve(_) | Self::Run(_)) {
            install::recover(options);
        }
        match self {
            Self::List(args) => list::run(args, options).await,
            Self::Call(args) => call::run(args, options).await,
            Self::Answer(args) => answer::run(args, options).await,
            Self::Serve(args) => serve::run(args, options).await,
            Self::Run(args) => run::run(args, options).await,
            Self::Inspect(args) => inspect::run(args).await,
            Self::New(args) => new::run(args),
            Self::Build(args) => build::run(args).await,
            Self::Dev(args) => dev::run(args, options).await,
            Self::Test(args) => test::run(args, options).await,
            Self::Add(args) => add::run(args, options).await,
            Self::Sync(args) => sync::run(args, options).await,
            Self::Update(args) => update::run(args, options).await,
            Self::Remove(args) => remove::run(args, options).await,
            Self::Push(args) => push::run(args).await,
            Self::Connect(args) => connect::run(args, options),
            Self::Completions { shell } => {
                // The generator panics if its reader has left, so it writes to memory.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::definition(), "toolcell", &mut script);
                io::stdout().write_all(&script)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
