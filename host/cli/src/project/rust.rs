//! Projects in Rust, which cargo builds.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use serde::Deserialize;

use super::template::{copy_contract, unpack};
use super::{Blanks, Language, Project};

pub(super) const RUST: Language =
    Language { name: "rust", aliases: &[], markers: &["Cargo.toml"], sources: &[".rs"], create, build };

static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/rust");
static SDK: Dir<'_> = include_dir!("$SDK_DIR/src");
static SDK_MACROS: Dir<'_> = include_dir!("$SDK_MACROS_DIR/src");

const TARGET: &str = "wasm32-wasip2";

fn create(dir: &Path, blanks: Blanks<'_>) -> io::Result<()> {
    let sdk = dir.join("vendor/toolcell-sdk");
    unpack(&TEMPLATE, dir, blanks)?;
    unpack(&SDK, &sdk.join("src"), &[])?;
    unpack(&SDK_MACROS, &sdk.join("macros/src"), &[])?;
    fs::write(sdk.join("LICENSE"), include_str!("../../LICENSE"))?;
    copy_contract(&sdk.join("wit"), &[".wit", ".rs"])
}

fn build(project: &Project) -> Result<PathBuf> {
    /// The line that cargo prints for each crate that it has built.
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }

    add_target(project)?;
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    let output = cargo.current_dir(&project.dir).stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the build failed");

    // Only cargo knows where its settings send the file.
    let artifacts = output.stdout.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Artifact>);
    let mut files = artifacts.flat_map(|artifact| artifact.filenames);
    let component = files.rfind(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    component.context("cargo made no .wasm file. Under [lib] in Cargo.toml, write crate-type = [\"cdylib\"]")
}

fn add_target(project: &Project) -> Result<()> {
    let Some(library) = project.ask(Command::new("rustc").args(["--print=target-libdir", "--target", TARGET])) else {
        bail!("this needs Rust {} or later. Install it from https://rustup.rs", env!("CARGO_PKG_RUST_VERSION"));
    };
    if Path::new(library.trim_end()).is_dir() {
        return Ok(());
    }
    let added = project.run(Command::new("rustup").args(["target", "add", TARGET]));
    added.with_context(|| format!("this needs Rust's standard library for {TARGET}"))
}
