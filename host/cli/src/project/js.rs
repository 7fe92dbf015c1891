//! Projects in TypeScript or JavaScript. The steps of their build are in `guest-sdk/typescript/build`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};

use super::template::{copy_imports, replace, unpack};
use super::{Blanks, Language, Project, WORK_DIR};

pub(super) const TS: Language =
    Language { name: "ts", aliases: &["typescript"], markers: &["app.ts"], sources: SOURCES, create: create_ts, build };
pub(super) const JS: Language =
    Language { name: "js", aliases: &["javascript"], markers: &["app.js"], sources: SOURCES, create: create_js, build };

const SOURCES: &[&str] = &[".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", "package.json"];

/// What both languages start from, and what TypeScript adds or replaces.
static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/js");
static TS_TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/ts");
/// It has no annotations, so it is JavaScript too.
const APP: &str = include_str!("../../templates/ts/app.ts");

// Each by itself, since a checkout may have `node_modules` beside them.
static SDK: Dir<'_> = include_dir!("$SDK_DIR/typescript/sdk");
static GUEST: Dir<'_> = include_dir!("$SDK_DIR/typescript/guest");
static STEPS: Dir<'_> = include_dir!("$SDK_DIR/typescript/build");
static WORLD: Dir<'_> = include_dir!("$SDK_DIR/typescript/wit");
const PACKAGES: &str = include_str!(concat!(env!("SDK_DIR"), "/typescript/package.json"));
const PACKAGES_LOCK: &str = include_str!(concat!(env!("SDK_DIR"), "/typescript/package-lock.json"));

const VERSION_CHECK: &str = "process.exitCode = Number(parseInt(process.versions.node) < 20)";

fn create_ts(dir: &Path, blanks: Blanks<'_>) -> io::Result<()> {
    create(dir, &[blanks, &[("{{language}}", "TypeScript"), ("{{ending}}", "ts")]].concat())?;
    unpack(&TS_TEMPLATE, dir, blanks)
}

fn create_js(dir: &Path, blanks: Blanks<'_>) -> io::Result<()> {
    create(dir, &[blanks, &[("{{language}}", "JavaScript"), ("{{ending}}", "js")]].concat())?;
    fs::write(dir.join("app.js"), APP)
}

fn create(dir: &Path, blanks: Blanks<'_>) -> io::Result<()> {
    unpack(&TEMPLATE, dir, blanks)?;
    // An editor and `npm install` need the SDK before the first build.
    write_sdk(&dir.join(WORK_DIR))
}

fn write_sdk(work_dir: &Path) -> io::Result<()> {
    for (name, folder) in [("sdk", &SDK), ("guest", &GUEST), ("build", &STEPS), ("wit", &WORLD)] {
        replace(folder, &work_dir.join(name))?;
    }
    fs::write(work_dir.join("package.json"), PACKAGES)?;
    fs::write(work_dir.join("package-lock.json"), PACKAGES_LOCK)?;
    copy_imports(&work_dir.join("wit/deps"))
}

fn build(project: &Project) -> Result<PathBuf> {
    let has_node = project.ask(Command::new("node").args(["-e", VERSION_CHECK])).is_some();
    ensure!(has_node, "this needs Node.js 20 or later. Install it from https://nodejs.org");
    if builds_itself(project) {
        return run_own_script(project);
    }
    let has_include = !project.manifest.include.is_empty();
    ensure!(!has_include, "`include` in tool.toml is for Python. Import the file: import text from \"./notes.md\"");

    let work_dir = project.work_dir();
    write_sdk(&work_dir).with_context(|| format!("cannot write the SDK into {work_dir:?}"))?;
    // No project can have this name, so it is never the file that the manifest is added to.
    let component = work_dir.join("app.snapshot.wasm");
    let mut node = Command::new("node");
    project.run(node.arg(work_dir.join("build/start.mjs")).arg(&component).args(&project.manifest.needs.env))?;
    Ok(component)
}

/// Whether the project implements the contract without the SDK, and makes its component with a script of its own.
fn builds_itself(project: &Project) -> bool {
    let package = fs::read_to_string(project.dir.join("package.json")).unwrap_or_default();
    project.dir.join("wit").is_dir() && !package.contains("\"toolcell-sdk\"")
}

fn run_own_script(project: &Project) -> Result<PathBuf> {
    let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
    project.run(Command::new(npm).arg("install"))?;
    let before = components_in(&project.dir);
    project.run(Command::new(npm).args(["run", "build"]))?;
    let after = components_in(&project.dir);

    // A file that has the manifest's name may be left from an earlier build, and would pass for the new code.
    let name = project.manifest.name.as_str();
    let written: Vec<&str> = after.difference(&before).map(|(stem, _)| stem.as_str()).collect();
    if let Some(other) = written.first().filter(|_| !written.contains(&name)) {
        bail!("`npm run build` wrote {other}.wasm, and not {name}.wasm. In tool.toml, write name = {other:?}");
    }
    let component = project.dir.join(format!("{name}.wasm"));
    ensure!(component.is_file(), "`npm run build` must write {name}.wasm beside tool.toml, which gives that name");
    Ok(component)
}

/// The name of each `.wasm` file without its ending, and when it was last written.
fn components_in(dir: &Path) -> BTreeSet<(String, SystemTime)> {
    let version = |entry: fs::DirEntry| {
        let stem = entry.file_name().to_str()?.strip_suffix(".wasm")?.to_owned();
        Some((stem, entry.path().metadata().ok()?.modified().ok()?))
    };
    fs::read_dir(dir).into_iter().flatten().flatten().filter_map(version).collect()
}
