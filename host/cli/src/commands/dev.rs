//! `toolcell dev`: builds a project and runs its cases, on each save.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::{build, test};
use crate::project::Project;
use crate::{Options, terminal};

const POLL: Duration = Duration::from_millis(150);
/// Nothing says who wrote a file. One that still changes after this many extra rounds is the build's or a case's.
const MAX_EXTRA_ROUNDS: usize = 2;
/// Folders that toolchains fill.
const UNWATCHED: &[&str] = &["__pycache__", "node_modules", "target"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The project
    #[arg(default_value = ".")]
    dir: PathBuf,
}

/// When each file was last written, and its size.
type Versions = BTreeMap<PathBuf, (SystemTime, u64)>;

pub(crate) async fn run(Args { dir }: Args, options: &Options) -> Result<ExitCode> {
    let language = Project::open(&dir)?.language;
    let is_source = |path: &PathBuf| {
        language.sources.iter().chain(&[".toml"]).any(|ending| path.to_string_lossy().ends_with(ending))
    };
    let (mut before, mut outputs, mut extra_rounds) = (versions(&dir), BTreeSet::new(), 0);
    loop {
        if let Err(error) = build_and_test(&dir, options).await {
            terminal::show_error(&error);
        }
        let after = versions(&dir);
        let paths = before.keys().chain(after.keys()).filter(|path| !is_source(path));
        let changed: BTreeSet<_> = paths.filter(|path| before.get(*path) != after.get(*path)).cloned().collect();
        if changed.is_subset(&outputs) || extra_rounds == MAX_EXTRA_ROUNDS {
            (outputs, extra_rounds) = (changed, 0);
            writeln!(io::stderr(), "Waiting for a change. Ctrl-C stops.\n")?;
        } else {
            extra_rounds += 1;
        }
        // Whatever else was saved meanwhile starts another round.
        let mut seen = before;
        seen.retain(|path, _| !outputs.contains(path));
        seen.extend(after.into_iter().filter(|(path, _)| outputs.contains(path)));
        before = next_change(&dir, &seen).await;
    }
}

async fn build_and_test(dir: &Path, options: &Options) -> Result<()> {
    build::build(&Project::open(dir)?, dir).await?;
    if let Some(cases) = test::Args::of_project(dir) {
        // The file that was just built, wherever the config looks for tools.
        let mut options = options.clone();
        options.tools.get_or_insert_with(|| dir.to_owned());
        test::run(cases, &options).await?;
    }
    Ok(())
}

/// Waits until the files differ from `seen` and have stopped changing, since an editor may save in steps.
async fn next_change(dir: &Path, seen: &Versions) -> Versions {
    let mut last = versions(dir);
    loop {
        tokio::time::sleep(POLL).await;
        let now = versions(dir);
        if now == last && now != *seen {
            return now;
        }
        last = now;
    }
}

fn versions(project: &Path) -> Versions {
    let (mut found, mut folders) = (Versions::new(), vec![project.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            if name.starts_with('.') || name.ends_with(".wasm") || UNWATCHED.contains(&name.as_str()) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_virtual_environment = path.join("pyvenv.cfg").exists();
                folders.extend((!is_virtual_environment).then_some(path));
            } else if let Ok(version) = path.metadata().and_then(|file| Ok((file.modified()?, file.len()))) {
                found.insert(path, version);
            }
        }
    }
    found
}
