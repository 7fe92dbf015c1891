//! `toolcell new`: starts a tool from a template.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use toolcell_core::names;

use crate::project::{LANGUAGES, Language};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The directory to make. Its last part names the project and its .wasm file
    #[arg(value_name = "NAME")]
    path: PathBuf,
    /// The language to write the tool in
    #[arg(long, default_value = "rust", value_parser = language())]
    lang: &'static Language,
}

fn language() -> impl TypedValueParser<Value = &'static Language> {
    let values = LANGUAGES.iter().map(|language| PossibleValue::new(language.name).aliases(language.aliases));
    PossibleValuesParser::new(values).try_map(|name| {
        let is_named = |language: &&Language| language.name == name || language.aliases.contains(&name.as_str());
        LANGUAGES.iter().copied().find(is_named).ok_or("no such language")
    })
}

pub(crate) fn run(Args { path, lang }: Args) -> Result<ExitCode> {
    let name = project_name(&path)?;
    ensure!(is_vacant(&path)?, "{path:?} is not empty; choose another name");
    let blanks = [
        ("{{name}}", &*name),
        ("{{version}}", env!("CARGO_PKG_VERSION")),
        ("{{rust_version}}", env!("CARGO_PKG_RUST_VERSION")),
    ];
    (lang.create)(&path, &blanks).with_context(|| format!("cannot write {path:?}"))?;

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
