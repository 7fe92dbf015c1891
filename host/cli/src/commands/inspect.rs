//! `toolcell inspect`: what a component offers and asks for.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use console::style;
use serde::Serialize;
use serde_json::Value;
use toolcell::{ComponentInfo, Engine, ToolSpec};
use toolcell_core::manifest::Manifest;
use toolcell_core::text::one_line;

use super::list::summary;
use crate::terminal::print_section;
use crate::{imports, options, terminal};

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
    let manifest = Manifest::find(&fs::read(&args.file)?).unwrap_or_else(|error| {
        component.warnings.push(format!("{:#}", anyhow::Error::from(error)));
        None
    });
    let grants = imports::usable_grants(&component.imports);
    if args.json {
        let (grants, manifest) = (grants.iter().map(|(key, _)| *key).collect(), manifest.as_ref());
        terminal::print_json(&Report { component, grants, manifest: manifest.map(Manifest::versioned) })?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(io::stdout(), "{}\nsha256 {}", style(one_line(&component.name)).bold(), component.sha256)?;
    if let Some(Manifest { name, version, description, needs, .. }) = manifest {
        let title = format!("{name} {}", version.unwrap_or_default()).trim_end().to_owned();
        print_section("Manifest", std::iter::once(title).chain(description))?;
        print_section("Needs, which only the config can grant", needs.each().map(|need| need.to_string()))?;
    }
    print_section("Tools", component.tools.iter().flat_map(tool_lines))?;
    print_section("Imports", component.imports)?;
    print_section("Grants that it could use", grants.iter().map(|(key, what)| format!("{key}: {what}")))?;
    print_section("Warnings", component.warnings)?;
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
