//! `toolcell inspect`: what a component offers and asks for.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use console::style;
use serde::Serialize;
use serde_json::Value;
use toolcell::{ComponentInfo, Engine, ToolSpec};
use toolcell_core::text::one_line;

use super::list::summary;
use crate::{options, terminal};

/// Each key of `[component.*]` that grants something, what it grants, and the imports that reach it.
const GRANTS: &[(&str, &str, &[&str])] = &[
    ("env", "environment variables", &["wasi:cli/environment", "wasi:config/"]),
    ("mounts", "files", &["wasi:filesystem/"]),
    ("http", "HTTP requests", &["wasi:http/outgoing-handler"]),
    ("databases", "SQL queries", &["toolcell:tool/sql"]),
    ("state", "values kept between calls", &["toolcell:tool/state"]),
    ("calls", "other tools", &["toolcell:tool/calls"]),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The .wasm file
    file: PathBuf,
    /// Print JSON, with each tool's schemas
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    component: ComponentInfo,
    grants: Vec<&'static str>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let component = Engine::builder().compiler(options::compiler()?).build()?.inspect(args.file).await?;
    let is_imported = |prefix: &&str| component.imports.iter().any(|import| import.starts_with(prefix));
    let grants: Vec<_> = GRANTS.iter().filter(|(_, _, imports)| imports.iter().any(is_imported)).collect();
    if args.json {
        terminal::print_json(&Report { grants: grants.iter().map(|(key, ..)| *key).collect(), component })?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(io::stdout(), "{}\nsha256 {}", style(one_line(&component.name)).bold(), component.sha256)?;
    section("Tools", component.tools.iter().flat_map(tool_lines))?;
    section("Imports", component.imports)?;
    section("Grants that it could use", grants.iter().map(|(key, what, _)| format!("{key}: {what}")))?;
    section("Warnings", component.warnings)?;
    Ok(ExitCode::SUCCESS)
}

/// A line for the tool, and under it one for each parameter.
fn tool_lines(tool: &ToolSpec) -> impl Iterator<Item = String> {
    let required = tool.input_schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let parameters = tool.input_schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        let optional = if required.contains(&Value::from(name.as_str())) { "" } else { " (optional)" };
        let about = schema["description"].as_str().map(|about| format!(": {}", summary(about)));
        format!("  {name}{optional}{}", about.unwrap_or_default())
    });
    std::iter::once(format!("{}: {}", tool.name, summary(&tool.description))).chain(parameters)
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let mut lines = lines.into_iter().peekable();
    if lines.peek().is_some() {
        writeln!(io::stdout(), "\n{}", style(heading).bold())?;
    }
    lines.try_for_each(|line| writeln!(io::stdout(), "  {}", one_line(&line)))
}
