//! `toolcell push`: publish a component in an OCI registry.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use oci_client::Reference;

use crate::download::{self, MAX_WASM_BYTES};
use crate::registry::Repository;
use crate::source::Source;
use crate::{files, install, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The .wasm file
    file: PathBuf,
    /// oci://HOST/REPO:TAG
    target: String,
}

pub(crate) async fn run(Args { file, target }: Args) -> Result<ExitCode> {
    let reference = match target.parse()? {
        Source::Oci(reference) if reference.digest().is_none() => reference,
        _ => bail!("expected oci://HOST/REPO:TAG to push to"),
    };
    let pushed = push(&file, &reference).await.with_context(|| format!("cannot push {}", file.display()));
    Ok(terminal::exit_code(pushed))
}

/// Prints the reference by digest, which is what cosign signs.
async fn push(file: &Path, reference: &Reference) -> Result<()> {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let wasm = files::read_at_most(file, MAX_WASM_BYTES)?;
    install::examine(&install::engine()?, &name, &wasm).await?;
    // With the file's own time, a second push gives the same digest, and so keeps its signatures.
    let created = fs::metadata(file)?.modified()?;
    let digest =
        download::in_time(async { Repository::open(reference).await?.push(&name, wasm, created).await }).await?;
    Ok(terminal::print_text(&reference.clone_with_digest(digest).to_string())?)
}
