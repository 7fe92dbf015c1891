//! `toolcell update`: fetch newer versions, and show what changed.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::install::{self, Candidate, Consent};
use crate::signature::Key;
use crate::source::Source;
use crate::{Options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The component [default: all that the lock names]
    name: Option<String>,
    /// Take it from here from now on, such as from another tag
    #[arg(long, value_name = "SOURCE", requires = "name")]
    from: Option<String>,
    /// Require a cosign signature by this public key, in place of the lock's
    #[arg(long, value_name = "FILE", requires = "name")]
    key: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
}

pub(crate) async fn run(Args { name, from, key, consent }: Args, options: &Options) -> Result<ExitCode> {
    ensure!(name.is_some() || !consent.names_grants(), "a grant is for one component, so name it");
    let from = from.as_deref().map(str::parse::<Source>).transpose()?;
    let key = key.as_deref().map(Key::read).transpose()?;
    let mut names = Vec::from_iter(install::open(options)?.lock.component.into_keys());
    names.retain(|locked| name.as_ref().is_none_or(|name| name == locked));
    let missing = name.map_or_else(|| "nothing".to_owned(), |name| format!("no {name}"));
    ensure!(!names.is_empty(), "the lock names {missing}. Install tools with `toolcell add`");

    let (engine, mut status) = (install::engine()?, ExitCode::SUCCESS);
    for name in &names {
        let update = async {
            // Opened anew, since the update before this one may have changed it.
            let mut site = install::open(options)?;
            let old = site.lock.component.get(name).context("it was removed meanwhile")?.clone();
            let source = from.clone().map_or_else(|| Ok(old.source.clone()), |from| install::recorded(&site, from))?;
            ensure!(
                !source.is_redacted(),
                "the lock has only {source}. Give the whole URL: `toolcell update {name} --from URL`"
            );
            let key = key.clone().or_else(|| old.key.clone());
            let fetched = install::fetch(&source, site.dir(), key.as_ref()).await?;
            let outcome = if site.is_installed(name, &fetched.sha256) { "is up to date" } else { "is updated" };
            if fetched.sha256 != old.sha256 {
                terminal::print_text(&format!("{name} has a new version."))?;
            }
            let candidate = Candidate { name, source, key, fetched };
            install::install(&mut site, candidate, Some(&old), &consent, &engine, options).await?;
            let _ = writeln!(io::stderr(), "{name} {outcome}.");
            anyhow::Ok(())
        };
        if let Err(error) = update.await {
            status = terminal::exit_code(Err(error.context(format!("{name} is not updated"))));
        }
    }
    Ok(status)
}
