//! `toolcell remove`: take a component out of the tools, the config and the lock.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use toolcell_core::text::one_line;

use crate::install::{self, Site};
use crate::{Options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The component, which is its file's name without .wasm
    name: String,
}

pub(crate) async fn run(Args { name }: Args, options: &Options) -> Result<ExitCode> {
    let mut site = Site::open(options)?;
    let had_state = site.config.component.get(&name).is_some_and(|section| section.state.is_some());
    let note = if had_state { " Its state stays in the store, for the next component of this name." } else { "" };
    let removed = install::remove(&mut site, &name).await.with_context(|| format!("{name} is not removed"));
    Ok(terminal::exit_code(removed.map(|()| _ = writeln!(io::stderr(), "Removed {}.{note}", one_line(&name)))))
}
