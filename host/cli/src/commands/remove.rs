//! `toolcell remove`: take a component out of the tools, the config and the lock.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use toolcell_core::text::one_line;

use crate::{Options, install, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The component, which is its file's name without .wasm
    name: String,
}

pub(crate) async fn run(Args { name }: Args, options: &Options) -> Result<ExitCode> {
    let mut site = install::open(options)?;
    let removed = install::remove(&mut site, &name).await.with_context(|| format!("{name} is not removed"));
    let has_state = site.lock.state_owner.contains_key(&name);
    let note = if has_state { " Its state stays in the store, in case you add it again." } else { "" };
    Ok(terminal::exit_code(removed.map(|()| _ = writeln!(io::stderr(), "Removed {}.{note}", one_line(&name)))))
}
