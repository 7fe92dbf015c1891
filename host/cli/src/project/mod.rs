//! A tool's project. What differs between languages is one file for each, which is named in [`LANGUAGES`].

mod js;
mod python;
mod rust;
mod template;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use toolcell_core::manifest::{FILE_NAME, Manifest};
use toolcell_core::names;
use toolcell_core::text::list;

pub(crate) use self::template::Blanks;

/// The first whose marker a folder has is the language of its project.
pub(crate) const LANGUAGES: &[&Language] = &[&rust::RUST, &python::PYTHON, &js::TS, &js::JS];

/// Where a build keeps its toolchain and its work. It can be deleted at any time, unlike the state beside it.
const WORK_DIR: &str = ".toolcell/build";

pub(crate) struct Language {
    /// Its value of `--lang`.
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    /// Any of these files marks a folder as a project in this language.
    markers: &'static [&'static str],
    /// How the names of the files end that only the author writes, and no build or case does.
    pub(crate) sources: &'static [&'static str],
    /// Writes a new project into a folder.
    pub(crate) create: fn(&Path, Blanks<'_>) -> io::Result<()>,
    /// Makes the component, still without its manifest, and gives its path.
    pub(crate) build: fn(&Project) -> Result<PathBuf>,
}

pub(crate) struct Project {
    /// An absolute path.
    pub(crate) dir: PathBuf,
    pub(crate) language: &'static Language,
    pub(crate) manifest: Manifest,
}

impl Project {
    pub(crate) fn open(dir: &Path) -> Result<Self> {
        let is_marked = |language: &&&Language| language.markers.iter().any(|marker| dir.join(marker).is_file());
        let Some(language) = LANGUAGES.iter().find(is_marked) else {
            let markers = list(LANGUAGES.iter().flat_map(|language| language.markers), "or");
            bail!("{dir:?} is no tool's project, since it has no {markers}. `toolcell new NAME` starts one");
        };
        let (file, dir) = (dir.join(FILE_NAME), std::path::absolute(dir)?);
        let manifest = match fs::read_to_string(&file) {
            Ok(text) => Manifest::from_toml(&text, &file)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let name = names::make_valid(&dir.file_name().unwrap_or_default().to_string_lossy());
                bail!("{} is missing. It needs only this line: name = \"{name}\"", file.display());
            }
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", file.display())),
        };
        Ok(Self { dir, language, manifest })
    }

    pub(crate) fn work_dir(&self) -> PathBuf {
        self.dir.join(WORK_DIR)
    }

    /// Runs a step of the build in the project's folder. All that it prints goes to stderr.
    fn run(&self, command: &mut Command) -> Result<()> {
        let program = command.get_program().display().to_string();
        let status = command.current_dir(&self.dir).stdin(Stdio::null()).stdout(io::stderr()).status();
        ensure!(status.with_context(|| format!("cannot run {program}"))?.success(), "the build failed");
        Ok(())
    }

    /// What `command` prints in the project's folder, or `None` if it is missing or fails.
    fn ask(&self, command: &mut Command) -> Option<String> {
        let output = command.current_dir(&self.dir).output().ok().filter(|output| output.status.success())?;
        String::from_utf8(output.stdout).ok()
    }
}

/// Where builds keep what all projects can share: in the folder of the compiled code.
fn shared_cache() -> Option<PathBuf> {
    let named = std::env::var_os("TOOLCELL_CACHE_DIR").filter(|dir| !dir.is_empty());
    let cache = named.map(toolcell_core::config::expand_home).or_else(|| Some(dirs::cache_dir()?.join("toolcell")))?;
    std::path::absolute(cache.join("build")).ok()
}
