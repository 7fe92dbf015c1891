//! `toolcell sync`: restore the files that the lock names.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};

use crate::files::{self, Change};
use crate::install::{self, Site};
use crate::lock::Entry;
use crate::options::DEFAULT_CONFIG;
use crate::source::Source;
use crate::{Options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The whole of a URL that the lock has without its query
    #[arg(long, value_name = "URL")]
    from: Vec<String>,
}

pub(crate) async fn run(Args { from }: Args, options: &Options) -> Result<ExitCode> {
    let from = from.iter().map(|url| url.parse()).collect::<Result<Vec<Source>>>()?;
    // It changes no config, so with --tools alone it can go by the lock that is here.
    let mut options = options.clone();
    options.config.get_or_insert(DEFAULT_CONFIG.into());
    let site = install::open(&options)?;
    ensure!(site.lock_file.exists(), "there is no {}; `toolcell add` writes it", site.lock_file.path.display());

    let mut status = ExitCode::SUCCESS;
    for (name, entry) in &site.lock.component {
        match restore(&site, name, entry, &from).await {
            Ok(outcome) => _ = writeln!(io::stderr(), "{} {outcome}.", site.file(name).display()),
            Err(error) => status = terminal::exit_code(Err(error.context(format!("{name} is not restored")))),
        }
        if !site.accepts(name, &entry.sha256) {
            let fault = anyhow!("{name} will not load: the config pins another SHA-256. Run `toolcell update {name}`");
            status = terminal::exit_code(Err(fault));
        }
    }
    Ok(status)
}

/// The lock's hash settles which bytes these are, so their signature is not checked again.
async fn restore(site: &Site, name: &str, entry: &Entry, from: &[Source]) -> Result<&'static str> {
    if site.has_file(name, &entry.sha256) {
        return Ok("is in place");
    }
    let source = &entry.source;
    let whole = from.iter().find(|url| url.to_string() == source.to_string());
    let exact = whole.cloned().unwrap_or_else(|| entry.exact_source());
    ensure!(!exact.is_redacted(), "the lock has only {source}. Give the whole URL: `toolcell sync --from URL`");
    let fetched = install::fetch(&exact, site.dir(), None).await?;
    ensure!(
        fetched.sha256 == entry.sha256,
        "{source} has changed. To see how, and accept it, run `toolcell update {name}`"
    );
    files::apply(&[Change { path: site.file(name), content: Some(fetched.wasm) }])?;
    Ok("is restored")
}
