//! Projects in Python. The steps of their build are in `guest-sdk/python/toolcell_build`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::template::{copy_imports, replace, unpack};
use super::{Blanks, Language, Project, WORK_DIR, shared_cache};

pub(super) const PYTHON: Language = Language {
    name: "python",
    aliases: &["py"],
    markers: &["app.py"],
    sources: &[".py", "requirements.txt"],
    create,
    build,
};

static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/python");
static SDK: Dir<'_> = include_dir!("$SDK_DIR/python");

const VERSION_CHECK: &str = "import sys; sys.exit(sys.version_info < (3, 10))";

fn create(dir: &Path, blanks: Blanks<'_>) -> io::Result<()> {
    unpack(&TEMPLATE, dir, blanks)?;
    // An editor and pytest need the SDK before the first build.
    write_sdk(&dir.join(WORK_DIR)).map(drop)
}

fn write_sdk(work_dir: &Path) -> io::Result<PathBuf> {
    let sdk = work_dir.join("sdk");
    replace(&SDK, &sdk)?;
    copy_imports(&sdk.join("wit/deps"))?;
    Ok(sdk)
}

fn build(project: &Project) -> Result<PathBuf> {
    let work_dir = project.work_dir();
    let mut python = Command::new(find_python(project)?);
    let sdk = write_sdk(&work_dir).with_context(|| format!("cannot write the SDK into {work_dir:?}"))?;
    let component = work_dir.join("app.wasm");
    // As a script, so that no file of the project can stand in for a module that the build imports.
    python.arg("-B").arg(sdk.join("build.py")).arg("--work").arg(&work_dir).arg("--out").arg(&component);
    python.arg("--cache").arg(shared_cache().unwrap_or_else(|| work_dir.join("cache")));
    python.args(project.manifest.include.iter().map(|path| format!("--include={path}")));
    python.args(project.manifest.needs.env.iter().map(|name| format!("--env={name}")));
    project.run(&mut python)?;
    Ok(component)
}

fn find_python(project: &Project) -> Result<&'static str> {
    let fits = |python: &&str| project.ask(Command::new(python).args(["-I", "-c", VERSION_CHECK])).is_some();
    let python = ["python3", "python", "py"].into_iter().find(fits);
    python.context("this needs Python 3.10 or later. Install it from https://www.python.org/downloads/")
}
