//! `toolcell new`: starts a tool from a template.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use toolcell_core::names;

use crate::Options;

static RUST: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/rust");
static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/python");
static JS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates/js");
static WIT: Dir<'_> = include_dir!("$WIT_DIR");
static SDK: Dir<'_> = include_dir!("$SDK_DIR/src");
static SDK_MACROS: Dir<'_> = include_dir!("$SDK_MACROS_DIR/src");

/// Marks a file whose `{{…}}` are filled in. It also keeps cargo and git from acting on a template as their own.
const TEMPLATE_SUFFIX: &str = ".in";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The directory to make. Its last part names the project and its .wasm file
    #[arg(value_name = "NAME")]
    path: PathBuf,
    /// The language to write the tool in
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    lang: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    fn write_project(self, project: &Path, values: &[(&str, &str)]) -> io::Result<()> {
        match self {
            Self::Rust => {
                let sdk = project.join("vendor/toolcell-sdk");
                unpack(&RUST, project, values)?;
                unpack(&SDK, &sdk.join("src"), &[])?;
                unpack(&SDK_MACROS, &sdk.join("macros/src"), &[])?;
                fs::write(sdk.join("LICENSE"), include_str!("../../LICENSE"))?;
                copy_contract(&sdk.join("wit"), &[".wit", ".rs"])
            }
            Self::Python | Self::Js => {
                unpack(if matches!(self, Self::Python) { &PYTHON } else { &JS }, project, values)?;
                copy_contract(&project.join("wit"), &[".wit"])
            }
        }
    }
}

/// Copies the files of `wit/` whose names have one of these `endings`.
fn copy_contract(to: &Path, endings: &[&str]) -> io::Result<()> {
    fs::create_dir_all(to)?;
    let mut files = WIT.files().filter(|file| endings.iter().any(|end| file.path().to_string_lossy().ends_with(end)));
    files.try_for_each(|file| fs::write(to.join(file.path()), file.contents()))
}

pub(crate) async fn run(Args { path, lang }: Args, _: &Options) -> Result<ExitCode> {
    let name = project_name(&path)?;
    ensure!(is_vacant(&path)?, "{path:?} is not empty; choose another name");
    let values = [
        ("{{name}}", &*name),
        // Cargo names a library's file so, and the other languages follow it.
        ("{{file}}", &name.replace('-', "_")),
        ("{{version}}", env!("CARGO_PKG_VERSION")),
        ("{{rust_version}}", env!("CARGO_PKG_RUST_VERSION")),
    ];
    lang.write_project(&path, &values).with_context(|| format!("cannot write {path:?}"))?;

    let readme = fs::read_to_string(path.join("README.md"))?;
    let steps = readme.lines().skip_while(|line| *line != "```sh").skip(1).take_while(|line| *line != "```");
    let steps: String = steps.map(|step| format!("  {step}\n")).collect();
    write!(io::stderr(), "Made {path:?}. To build and try it, run this there:\n\n{steps}")?;
    Ok(ExitCode::SUCCESS)
}

fn project_name(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path)?;
    let name = absolute.file_name().with_context(|| format!("{path:?} does not end in a name"))?.to_string_lossy();
    ensure!(names::is_valid(&name), "{name:?} cannot name a project: {}", names::RULE);
    ensure!(!name.replace('_', "-").starts_with("toolcell-sdk"), "{name:?} is taken by the SDK; choose another name");
    Ok(name.into_owned())
}

/// Whether `path` is missing, empty, or a repository with no files yet.
fn is_vacant(path: &Path) -> Result<bool> {
    match fs::read_dir(path) {
        Ok(mut entries) => Ok(entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error).with_context(|| format!("cannot make a project in {path:?}")),
    }
}

fn unpack(template: &Dir<'_>, project: &Path, values: &[(&str, &str)]) -> io::Result<()> {
    fs::create_dir_all(project.join(template.path()))?;
    for file in template.files() {
        match file.path().to_str().and_then(|path| path.strip_suffix(TEMPLATE_SUFFIX)).zip(file.contents_utf8()) {
            Some((path, text)) => {
                let filled = values.iter().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value));
                fs::write(project.join(path), filled)?;
            }
            None => fs::write(project.join(file.path()), file.contents())?,
        }
    }
    template.dirs().try_for_each(|inner| unpack(inner, project, values))
}
