//! `toolcell connect`: add this server to an MCP client's own config.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use toolcell::config::Config;
use toolcell_core::names;
use toolcell_core::text::{list, one_line};

use crate::connect::{Client, Server};
use crate::files::{self, TextFile};
use crate::install::EMPTY_CONFIG;
use crate::options::DEFAULT_TOOLS;
use crate::{Options, program, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The client
    #[arg(required_unless_present = "print")]
    client: Option<Client>,
    /// Print the entry and change nothing. With no client, it has the shape that most of them read
    #[arg(long)]
    print: bool,
    /// What the client calls this server
    #[arg(long, default_value = "toolcell")]
    name: String,
    /// Replace another server of that name
    #[arg(long)]
    replace: bool,
    /// The client's config file, such as a project's own [default: the one for this user]
    #[arg(long, value_name = "FILE", conflicts_with = "print")]
    file: Option<PathBuf>,
}

pub(crate) fn run(Args { client, print, name, replace, file }: Args, options: &Options) -> Result<ExitCode> {
    ensure!(names::is_valid(&name), "{}", names::RULE);
    let config = options.config_path().map(TextFile::open).transpose()?;
    if let Some(config) = &config {
        ensure!(config.exists() || options.config.is_none(), "there is no {}", config.path.display());
        Config::from_toml(&config.text, &config.path)?;
    }
    // A config is made if there is none, so that the client's server reads what `add` will later grant.
    let config = config.filter(|config| config.exists() || !print);
    let command = absolute(&program::path()?)?;
    let server = Server { name, command, args: serve_args(config.as_ref(), options)?, replaces: replace };
    let client = client.unwrap_or(Client::ClaudeDesktop);
    if print {
        terminal::print_text(client.with_server("", &server)?.trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }

    let file = TextFile::open(file.or_else(|| client.file()).context("this user has no home directory; use --file")?)?;
    let text =
        client.with_server(&file.text, &server).with_context(|| format!("cannot change {}", file.path.display()))?;
    let new_config = config.iter().filter(|config| !config.exists()).map(|config| config.change_to(EMPTY_CONFIG));
    let changes = new_config.chain([file.change_to(&text)]).filter_map(Result::transpose);
    files::apply(&changes.collect::<Result<Vec<_>>>()?)?;

    let mut report = format!("{} is in {}. Restart the client to use it.", server.name, file.path.display());
    let variables = config.map(|config| anyhow::Ok(variables_in(&toml::Value::Table(config.text.parse()?))));
    let variables = list(variables.transpose()?.unwrap_or_default(), "and");
    if !variables.is_empty() {
        report +=
            &format!(" The config reads {variables}, which the client may need to be given under the entry's `env`.");
    }
    let _ = writeln!(io::stderr(), "{}", one_line(&report));
    Ok(ExitCode::SUCCESS)
}

/// The client chooses the working directory, so each path is absolute.
fn serve_args(config: Option<&TextFile>, options: &Options) -> Result<Vec<String>> {
    let tools = options.tools.as_deref().or(config.is_none().then_some(Path::new(DEFAULT_TOOLS)));
    let flags = [
        ("--config", config.map(|config| absolute(&config.path)).transpose()?),
        ("--tools", tools.map(absolute).transpose()?),
        ("--caller", options.caller.clone()),
    ];
    let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
    Ok(std::iter::once("serve".to_owned()).chain(flags.flatten()).collect())
}

fn absolute(path: &Path) -> Result<String> {
    let text = path::absolute(path)?.into_os_string().into_string().ok();
    text.with_context(|| format!("the path {} is not UTF-8", path.display()))
}

/// The variables that `from_env` names, anywhere in `value`.
fn variables_in(value: &toml::Value) -> BTreeSet<String> {
    let inner =
        value.as_array().into_iter().flatten().chain(value.as_table().into_iter().flat_map(toml::Table::values));
    let own = value.get("from_env").and_then(toml::Value::as_str).map(str::to_owned);
    inner.flat_map(variables_in).chain(own).collect()
}
