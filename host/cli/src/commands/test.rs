//! `toolcell test`: runs a tool's cases in the real sandbox.

mod cases;
mod json;
mod lint;
mod replies;
mod verdict;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use console::style;
use toolcell::{Approver, Error, Host, ToolCall};
use toolcell_core::text::{one_line, printable};

use self::cases::{Case, Suite};
use self::replies::Replies;
use crate::{Options, log};

const BUILD_FIRST: &str = "build the tool first, or name its directory with --tools";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files of cases, or directories that hold a cases.toml
    #[arg(value_name = "CASES", default_value = cases::FILE_NAME)]
    files: Vec<PathBuf>,
    /// Fail if a tool's description or schema gets a warning
    #[arg(long)]
    deny_warnings: bool,
}

impl Args {
    /// The cases of the project in `dir`, if it has any.
    pub(crate) fn of_project(dir: &Path) -> Option<Self> {
        let file = dir.join(cases::FILE_NAME);
        file.exists().then(|| Self { files: vec![file], deny_warnings: false })
    }
}

pub(crate) async fn run(args: Args, options: &Options) -> Result<ExitCode> {
    let suites = args.files.iter().map(|file| Suite::read(file)).collect::<Result<Vec<_>>>()?;
    let (mut passed, mut failed, mut warnings) = (0, 0, BTreeSet::new());
    for suite in suites {
        let (options, replies) = (with_config_beside(&suite.path, options), Replies::default());
        let under =
            options.config_path().filter(|file| file.exists()).map(|file| format!(", under {}", file.display()));
        let heading = format!("{}{}", suite.path.display(), under.unwrap_or_default());
        writeln!(io::stdout(), "{}", style(one_line(&heading)).bold())?;

        let host = isolated_host(&options, replies.clone()).await?;
        ensure!(!host.tools().is_empty(), "no tool is loaded; {BUILD_FIRST}");
        for (line, case) in suite.cases {
            let (fuel, faults) = run_case(&host, &case, &options, &replies).await;
            report(&case, line, fuel, &faults)?;
            *(if faults.is_empty() { &mut passed } else { &mut failed }) += 1;
        }
        warnings.extend(host.all_tools_for(None).iter().flat_map(lint::warnings));
    }

    for warning in &warnings {
        writeln!(io::stderr(), "{} {}", style("warning:").yellow().bold().for_stderr(), one_line(warning))?;
    }
    writeln!(io::stdout(), "\n{passed} passed, {failed} failed")?;
    let is_success = failed == 0 && (warnings.is_empty() || !args.deny_warnings);
    Ok(if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn with_config_beside(cases: &Path, options: &Options) -> Options {
    let mut options = options.clone();
    options.config =
        options.config.or_else(|| Some(cases.with_file_name("toolcell.toml")).filter(|file| file.exists()));
    options
}

/// The host that the config describes, but one that sends no request, asks nobody and keeps no record.
async fn isolated_host(options: &Options, replies: Replies) -> Result<Host> {
    let builder = options.builder_without_store()?.configure(|config| (config.store, config.audit) = (None, None));
    let builder = builder.approver(Approver::new(|_| async { true }));
    match builder.http_stub(move |request| replies.answer(&request)).build().await {
        // A project's tools directory may be made by its first build.
        Err(Error::Read { path, cause, .. })
            if cause.kind() == io::ErrorKind::NotFound && options.config_path() != Some(path.as_path()) =>
        {
            bail!("{} does not exist; {BUILD_FIRST}", path.display())
        }
        built => Ok(built?),
    }
}

/// The fuel that the case burnt, and each way in which it failed.
async fn run_case(host: &Host, case: &Case, options: &Options, replies: &Replies) -> (u64, Vec<String>) {
    let mut call = ToolCall::new(&case.tool, case.arguments.0.clone());
    call.caller = case.caller.clone().or_else(|| options.caller.clone());
    replies.offer(&case.http);
    let (result, printed) = log::collect_printed(host.execute(call)).await;
    // A request that went astray comes first, since it is the likely cause of the rest.
    let mut faults = [replies.faults(), verdict::faults(case, &result)].concat();
    if !faults.is_empty() && !printed.is_empty() {
        faults.push(format!("the tool printed:{}", verdict::quote(&printed)));
    }
    (result.usage.fuel, faults)
}

fn report(case: &Case, line: usize, fuel: u64, faults: &[String]) -> io::Result<()> {
    let (mark, note) = match faults {
        [] => (style("pass").green(), format!("({fuel} fuel)")),
        _ => (style("FAIL").red().bold(), format!("(line {line})")),
    };
    writeln!(io::stdout(), "  {mark}  {} {}", one_line(&case.title()), style(note).dim())?;
    for line in printable(&faults.join("\n")).lines() {
        let line = match line.get(..2) {
            Some("- ") => style(line).red(),
            Some("+ ") => style(line).green(),
            _ => style(line),
        };
        writeln!(io::stdout(), "        {line}")?;
    }
    Ok(())
}
