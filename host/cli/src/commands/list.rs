//! `toolcell list`: the tools, for people or for a provider.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::ensure;
use clap::builder::PossibleValuesParser;
use console::style;
use toolcell::ToolSpec;
use toolcell::model::{Format, without_large_bounds};
use toolcell_core::text::{one_line, shorten};

use crate::{Options, terminal};

const MAX_SUMMARY_CHARS: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A provider's format is the value for its request's `tools`
    #[arg(long, default_value = "table", value_parser = formats())]
    format: String,
    /// Write schemas that the provider can hold the model to
    #[arg(long)]
    strict_schemas: bool,
    /// Also list the tools that `discovery = "search"` leaves for find_tools
    #[arg(long)]
    all: bool,
}

fn formats() -> PossibleValuesParser {
    PossibleValuesParser::new(["table", "json"].into_iter().chain(Format::ALL.iter().map(|format| format.as_str())))
}

pub(crate) async fn run(args: Args, options: &Options) -> anyhow::Result<ExitCode> {
    let provider = args.format.parse::<Format>().ok();
    ensure!(provider.is_some() || !args.strict_schemas, "--strict-schemas needs a provider's --format");
    let (host, caller) = (options.host().await?, options.caller.as_deref());
    let tools = if args.all { host.all_tools_for(caller) } else { host.tools_for(caller) };
    match provider {
        Some(format) if args.strict_schemas => terminal::print_formatted(&format.strict_definitions(&tools)?),
        Some(format) => terminal::print_formatted(&format.definitions(&tools)?),
        None if args.format == "json" => {
            terminal::print_json(&Vec::from_iter(tools.into_iter().map(without_large_bounds)))
        }
        None => print_table(&tools),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn print_table(tools: &[ToolSpec]) -> io::Result<()> {
    let Some(width) = tools.iter().map(|tool| tool.name.len()).max() else {
        return writeln!(
            io::stderr(),
            "There are no tools. Put .wasm files in the tools directory, or start one with `toolcell new`."
        );
    };
    tools.iter().try_for_each(|tool| {
        writeln!(io::stdout(), "{:width$}  {}", style(&tool.name).bold(), summary(&tool.description))
    })
}

/// The start of a description, up to the first line that ends a sentence.
pub(super) fn summary(description: &str) -> String {
    let mut lines = Vec::new();
    for line in description.trim_start().lines().map(str::trim).take_while(|line| !line.is_empty()) {
        lines.push(line);
        if line.ends_with(['.', ':', '!', '?']) {
            break;
        }
    }
    one_line(&shorten(&lines.join(" "), MAX_SUMMARY_CHARS)).into_owned()
}
