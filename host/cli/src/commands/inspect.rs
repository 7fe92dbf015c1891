//! `toolcell inspect`: what a component offers and asks for.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use console::style;
use serde::Serialize;
use serde_json::Value;
use toolcell::{ComponentInfo, Engine, ToolSpec};
use toolcell_core::manifest::{Manifest, Needs};
use toolcell_core::text::one_line;

use super::list::summary;
use crate::{manifest, options, terminal};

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
struct Report<M> {
    #[serde(flatten)]
    component: ComponentInfo,
    grants: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    manifest: Option<M>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut component = Engine::builder().compiler(options::compiler()?).build()?.inspect(&args.file).await?;
    let manifest = manifest::find(&fs::read(&args.file)?).unwrap_or_else(|error| {
        component.warnings.push(format!("{error:#}"));
        None
    });
    let is_imported = |prefix: &&str| component.imports.iter().any(|import| import.starts_with(prefix));
    let grants: Vec<_> = GRANTS.iter().filter(|(_, _, imports)| imports.iter().any(is_imported)).collect();
    if args.json {
        let (grants, manifest) = (grants.iter().map(|(key, ..)| *key).collect(), manifest.as_ref());
        terminal::print_json(&Report { component, grants, manifest: manifest.map(Manifest::versioned) })?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(io::stdout(), "{}\nsha256 {}", style(one_line(&component.name)).bold(), component.sha256)?;
    if let Some(Manifest { name, version, description, needs, .. }) = manifest {
        let title = format!("{name} {}", version.unwrap_or_default()).trim_end().to_owned();
        section("Manifest", std::iter::once(title).chain(description))?;
        section("Needs, which only the config can grant", need_lines(needs))?;
    }
    section("Tools", component.tools.iter().flat_map(tool_lines))?;
    section("Imports", component.imports)?;
    section("Grants that it could use", grants.iter().map(|(key, what, _)| format!("{key}: {what}")))?;
    section("Warnings", component.warnings)?;
    Ok(ExitCode::SUCCESS)
}

fn need_lines(Needs { http, secrets, env, mounts, state, databases, calls }: Needs) -> impl Iterator<Item = String> {
    let secrets = secrets.into_iter().map(|secret| {
        let places = [("header", secret.header), ("query", secret.query), ("format", secret.format)];
        let places = places.into_iter().filter_map(|(key, value)| Some(format!(", {key} {:?}", value?)));
        format!("{} for {}{}", secret.name, secret.url, places.collect::<String>())
    });
    let mounts =
        mounts.iter().map(|mount| format!("{}, to {}", mount.guest, if mount.write { "write" } else { "read" }));
    let needs = [
        ("http", http),
        ("secrets", secrets.collect()),
        ("env", env),
        ("mounts", mounts.collect()),
        ("state", Vec::from_iter(state)),
        ("databases", databases),
        ("calls", calls),
    ];
    needs.into_iter().flat_map(|(key, values)| values.into_iter().map(move |value| format!("{key}: {value}")))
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
