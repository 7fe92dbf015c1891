//! A file of cases.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use toml::Spanned;
use toolcell::ErrorKind;
use toolcell_core::config::parse_toml;
use toolcell_core::text::{read_text, shorten};

use super::json::Json;
use super::replies::Reply;

pub(super) const FILE_NAME: &str = "cases.toml";
const VERSION: u64 = 1;

pub(super) struct Suite {
    pub(super) path: PathBuf,
    /// Each with the line that it starts on.
    pub(super) cases: Vec<(usize, Case)>,
}

/// One call, and what must come of it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    name: Option<String>,
    pub(super) tool: String,
    #[serde(default = "no_arguments")]
    pub(super) arguments: Json,
    pub(super) caller: Option<String>,
    pub(super) error: Option<ErrorKind>,
    pub(super) text: Option<String>,
    #[serde(default)]
    pub(super) contains: Vec<String>,
    pub(super) structured: Option<Json>,
    pub(super) includes: Option<Json>,
    pub(super) max_fuel: Option<u64>,
    #[serde(default)]
    pub(super) http: Vec<Reply>,
}

fn no_arguments() -> Json {
    Json(json!({}))
}

impl Suite {
    pub(super) fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            #[serde(rename = "version")]
            _version: Option<IgnoredAny>,
            #[serde(default)]
            case: Vec<Spanned<Case>>,
        }

        let path = if path.is_dir() { path.join(FILE_NAME) } else { path.to_owned() };
        let text = fs::File::open(&path)
            .and_then(read_text)
            .with_context(|| format!("cannot read the cases in {}", path.display()))?;
        // A multi-line string would otherwise keep the line ends of the editor that saved it.
        let text = text.replace("\r\n", "\n");
        check_version(&text, &path)?;
        let file: File = parse_toml(&text, &path)?;
        ensure!(!file.case.is_empty(), "{} has no cases; start each with [[case]]", path.display());

        let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let cases = file.case.into_iter().map(|case| {
            let line = 1 + line_ends.partition_point(|&end| end < case.span().start);
            let case = case.into_inner();
            ensure!(
                case.error.is_none() || (case.structured.is_none() && case.includes.is_none()),
                "{}:{line}: an error has no structured value; check its text with `text` or `contains`",
                path.display(),
            );
            Ok((line, case))
        });
        Ok(Self { cases: cases.collect::<Result<_>>()?, path })
    }
}

/// Comes first, since a later version may have keys that would be reported as mistakes.
fn check_version(text: &str, path: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Head {
        version: Option<u64>,
    }

    // A file that names no version is of the first, whichever is the latest.
    let version = parse_toml::<Head>(text, path)?.version.unwrap_or(1);
    ensure!(
        version == VERSION,
        "{} has cases of version {version}, and this toolcell reads only version {VERSION}",
        path.display(),
    );
    Ok(())
}

impl Case {
    pub(super) fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("{} {}", self.tool, shorten(&self.arguments.0.to_string(), 80)))
    }
}
