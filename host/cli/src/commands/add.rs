//! `toolcell add`: install a tool, and grant what you agree to.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use toolcell_core::names;

use crate::install::{self, Candidate, Consent, Site};
use crate::lock::Owner;
use crate::signature::Key;
use crate::source::Source;
use crate::{Options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A path, an https:// URL or oci://HOST/REPO:TAG
    source: String,
    /// The name of its file and its section [default: the last part of SOURCE]
    #[arg(long)]
    name: Option<String>,
    /// Require a cosign signature by this public key, now and at each update
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Require the file to have this SHA-256
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// Let it have the state that another tool left under its name
    #[arg(long)]
    inherit_state: bool,
    #[command(flatten)]
    consent: Consent,
}

pub(crate) async fn run(args: Args, options: &Options) -> Result<ExitCode> {
    let source: Source = args.source.parse()?;
    if let Source::Path(path) = &source {
        ensure!(path.exists(), "there is no file {source}. A name in a registry starts with oci://");
    }
    let name = &args.name.unwrap_or_else(|| source.name().to_owned());
    ensure!(names::is_valid(name), "it cannot be named {name:?}: {}. Choose one with --name", names::RULE);
    let key = args.key.as_deref().map(Key::read).transpose()?;
    let mut site = install::open(options)?;
    check_name_is_free(&site, name)?;

    let add = async {
        let source = install::recorded(&site, source)?;
        let fetched = install::fetch(&source, site.dir(), key.as_ref()).await?;
        let is_expected = args.sha256.is_none_or(|expected| expected.eq_ignore_ascii_case(&fetched.sha256));
        ensure!(is_expected, "its SHA-256 is {}, and not the one given", fetched.sha256);
        let signed = if key.is_some() { "Its signature holds." } else { "No signature was checked." };
        let candidate = Candidate { name, source, key, fetched };
        if !args.inherit_state {
            check_state_is_its_own(&site, &candidate)?;
        }
        install::install(&mut site, candidate, None, &args.consent, &install::engine()?, options).await?;
        let _ = writeln!(io::stderr(), "\nAdded {}. {signed}", site.file(name).display());
        anyhow::Ok(())
    };
    Ok(terminal::exit_code(add.await.with_context(|| format!("{name} is not added"))))
}

/// Grants and state go by the name, so a new file must not come into another's.
fn check_name_is_free(site: &Site, name: &str) -> Result<()> {
    // `remove` would delete what may be the only copy of a file that was put there by hand.
    let advice = if site.lock.component.contains_key(name) {
        format!("Use `toolcell update {name}` or `toolcell remove {name}`, or choose another with --name")
    } else {
        "Move that out of the way, or choose another name with --name".to_owned()
    };
    let is_same = |other: &String| other.eq_ignore_ascii_case(name);
    let config = site.config_file.path.display();
    ensure!(!site.config.component.keys().any(is_same), "{config} has a section for {name} already. {advice}");
    if let Some((_, path)) = site.files().find(|(other, _)| is_same(other)) {
        bail!("there is a {} already. {advice}", path.display());
    }
    Ok(())
}

/// This holds whatever the tool asks for now, since an update may ask for state.
fn check_state_is_its_own(site: &Site, Candidate { name, source, key, fetched }: &Candidate<'_>) -> Result<()> {
    // A component that was deleted by hand is still in the lock.
    let owner = site.lock.component.get(*name).map(Owner::of).or_else(|| site.lock.state_owner.get(*name).cloned());
    let Some(owner) = owner.filter(|owner| !owner.matches(source, &fetched.sha256, key.as_ref())) else {
        return Ok(());
    };
    let from = owner.source.map(|source| format!(", from {source}")).unwrap_or_default();
    let signed = if owner.key.is_some() { ", which was added with --key" } else { "" };
    bail!(
        "the store may hold the state of an earlier {name}{from}{signed}. Choose another name with --name to start \
         empty, or let this tool read and change that state with --inherit-state"
    )
}
