//! Projects in JavaScript, which their own `build` script makes into a component.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};

use super::template::{copy_contract, unpack};
use super::{Blanks, Language, Project};

pub(super) const JS: Language = Language {
    name: "js",
    aliases: &["javascript"],
    markers: &["app.js"],
    sources: &[".js", "package.json"],
    create,
    build,
};

static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/js");

fn create(dir: &Path, blanks: Blanks<'_>) -> io::Result<()> {
    unpack(&TEMPLATE, dir, blanks)?;
    copy_contract(&dir.join("wit"), &[".wit"])
}

fn build(project: &Project) -> Result<PathBuf> {
    let has_npm = project.ask(Command::new("npm").arg("--version")).is_some();
    ensure!(has_npm, "this needs Node.js 20 or later. Install it from https://nodejs.org");
    project.run(Command::new("npm").arg("install"))?;
    project.run(Command::new("npm").args(["run", "build"]))?;
    Ok(project.dir.join(format!("{}.wasm", project.manifest.name)))
}
