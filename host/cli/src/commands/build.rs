//! `toolcell build`: from a project to a `.wasm` file that is ready to call.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use toolcell::{ComponentInfo, Engine};
use toolcell_core::text::{list, one_line};

use crate::project::Project;
use crate::{log, manifest, options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The project
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The directory to write NAME.wasm in [default: the project's]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(crate) async fn run(Args { dir, out }: Args) -> Result<ExitCode> {
    Ok(match build(&Project::open(&dir)?, out.as_ref().unwrap_or(&dir)).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::show_error(&error);
            ExitCode::FAILURE
        }
    })
}

/// Replaces the project's file in `out`, but only with one that loads.
pub(super) async fn build(project: &Project, out: &Path) -> Result<()> {
    let (work_dir, name) = (project.work_dir(), format!("{}.wasm", project.manifest.name));
    let _lock = lock(&work_dir).with_context(|| format!("cannot build in {work_dir:?}"))?;
    let made = (project.language.build)(project)?;
    let mut wasm = fs::read(&made).with_context(|| format!("cannot read {made:?}"))?;
    manifest::embed(&project.manifest, &mut wasm)?;

    let candidate = work_dir.join(&name);
    fs::write(&candidate, &wasm).with_context(|| format!("cannot write {candidate:?}"))?;
    let component = load(&candidate).await?;
    publish(&wasm, out, &name).with_context(|| format!("cannot write {name} in {out:?}"))?;

    component.warnings.iter().for_each(|warning| tracing::warn!("{}", one_line(warning)));
    let tools = list(component.tools.iter().map(|tool| &tool.name), "and");
    let _ = writeln!(io::stderr(), "Built {:?}, with {tools}.", out.join(name));
    Ok(())
}

/// Waits for any other build of the project, such as that of `toolcell dev`.
fn lock(work_dir: &Path) -> io::Result<File> {
    fs::create_dir_all(work_dir)?;
    let file = File::create(work_dir.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Compiles the file into the cache, and has it list its tools.
async fn load(file: &Path) -> Result<ComponentInfo> {
    let engine = Engine::builder().compiler(options::compiler()?).build()?;
    let (loaded, printed) = log::collect_printed(engine.inspect(file)).await;
    loaded.map_err(|error| if printed.is_empty() { error.into() } else { anyhow!("{error}\n{printed}") })
}

/// A server that watches `dir` never sees half a file.
fn publish(wasm: &[u8], dir: &Path, name: &str) -> io::Result<()> {
    let partial = dir.join(format!(".{name}.partial"));
    fs::create_dir_all(dir)?;
    fs::write(&partial, wasm)?;
    fs::rename(partial, dir.join(name))
}
