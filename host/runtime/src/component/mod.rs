//! A `.wasm` file as a set of tools.

mod artifact;
mod asynchronous;
mod cache;
mod code;
mod code_loader;
mod command;
mod compiler;
mod contents;
mod kind;
mod listing;
mod optimiser;
mod parts;
mod plain;
mod preflight;
mod program;
mod sdk;
mod source;
mod wasip1;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use toolcell_core::config::Config;
use toolcell_core::manifest::{Need, Needs};
use toolcell_core::text::{list, one_line};
use toolcell_core::{ErrorKind, ToolError, ToolSpec};

use self::code_loader::blocking;
pub use self::compiler::Compiler;
use self::contents::Contents;
use self::kind::{Callable, Kind};
use self::listing::Offer;
use self::plain::Docs;
use self::program::Program;
pub(crate) use self::program::Programs;
pub(crate) use self::source::{Source, read_text_at_most};
use crate::call::CallState;
use crate::error::LoadError;

/// A loaded component.
pub(crate) struct Component {
    pub(crate) source: Source,
    pub(crate) program: Arc<Program>,
    /// Its tools, in the order of its program's.
    pub(crate) offers: Vec<Offer>,
    pub(crate) warnings: Vec<String>,
    /// What its manifest asks for. This only ever explains a failure.
    needs: Needs,
}

/// What a component offers and asks for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ComponentInfo {
    /// Its file's name without `.wasm`, which is also the name of its `[component.*]` section.
    pub name: String,
    /// The SHA-256 of its bytes, in hex.
    pub sha256: String,
    /// Its tools, under their own names.
    pub tools: Vec<ToolSpec>,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
    /// Functions that were skipped, and other things that its author should know.
    pub warnings: Vec<String>,
}

impl Compiler {
    /// Does the job and exits if this process was started as a compiler or as an SQLite worker. Otherwise it returns at
    /// once.
    pub fn serve_if_child() {
        compiler::serve_if_compiler();
        optimiser::serve_if_optimiser();
        #[cfg(feature = "sqlite")]
        crate::capability::serve_sqlite_if_child();
        #[cfg(feature = "sqlite")]
        crate::store::serve_if_child();
    }
}

impl Component {
    /// Loads `source`, unless `pin` is the hash of other bytes.
    pub(crate) async fn load(programs: &Arc<Programs>, source: Source, pin: Option<&str>) -> Result<Self, LoadError> {
        let load = async {
            let (reader, cache) = (source.clone(), programs.cache.clone());
            let (contents, beside) =
                blocking(move || Ok((Contents::of(reader.clone(), &cache)?, docs_beside(&reader)))).await?;
            let hash = &contents.hash;
            if !matches_pin(hash, pin) {
                let cause = format!("its SHA-256 is {hash}, not the one that the config pins");
                return Err(LoadError::new(cause, "Restore the file, or change `sha256` if you trust this one."));
            }
            let explain = |contents: Contents| asynchronous::explain(&contents.read().ok()?);
            match programs.load(contents.clone()).await {
                Ok(program) => Ok((program, beside)),
                Err(error) => blocking(move || Err(explain(contents).unwrap_or(error))).await,
            }
        };
        let (program, beside) = load.await.map_err(|error| error.in_file(source.label()))?;
        let manifest = program.listing.manifest.clone().unwrap_or_default();

        let mut warnings = program.listing.warnings.clone();
        let beside = beside.unwrap_or_else(|fault| {
            warnings.push(format!("the .wit file beside it is ignored: {fault:#}"));
            None
        });
        let mut offers = program.listing.offers.clone();
        match (program.kind, &mut offers[..]) {
            (Kind::Command, [only]) => command::name_after(only, source.name(), manifest.description.as_deref()),
            (_, offers) => plain::describe(offers, beside.as_ref()),
        }
        Ok(Self { source, program, offers, warnings, needs: manifest.needs })
    }

    /// The file whose comments can describe its tools. A command has no functions to comment on.
    pub(crate) fn wit_path(&self) -> Option<PathBuf> {
        let has_functions = !matches!(self.program.kind, Kind::Command);
        has_functions.then(|| self.source.label().with_extension("wit"))
    }

    /// Tells the operator which of the manifest's needs `call` may have ended in `error` for want of.
    pub(crate) fn report_missing_needs(&self, call: &CallState, error: &ToolError, config: &Config) {
        if !matches!(error.kind, ErrorKind::Denied | ErrorKind::ToolError | ErrorKind::Trap) {
            return;
        }
        // The host refuses a guest that reaches for anything else, but it cannot see one miss a variable or a secret.
        let was_refused = !call.log().refusals.is_empty();
        let (tool, name) = (&call.request.name, self.source.name());
        let suspects = self.needs.each().filter(|need| was_refused || matches!(need, Need::Env(_) | Need::Secret(_)));
        let missing =
            list(suspects.filter(|need| !need.is_granted(config, name)).map(|need| format!("`{need}`")), "and");
        if !missing.is_empty() {
            let line =
                format!("{tool} failed. Its manifest asks for {missing}, which [component.{name}] does not grant");
            tracing::warn!("{}", one_line(&line));
        }
    }

    pub(crate) fn matches_pin(&self, pin: Option<&str>) -> bool {
        matches_pin(&self.program.hash, pin)
    }

    /// An error for each tool that is left out for its schema.
    pub(crate) fn refused_tools(&self) -> impl Iterator<Item = LoadError> {
        let hint = "The file's other tools are loaded. Mend this one and build it again.";
        self.program.listing.refused.iter().map(move |fault| LoadError::new(fault, hint).in_file(self.source.label()))
    }

    pub(crate) fn info(&self) -> ComponentInfo {
        ComponentInfo {
            name: self.source.name().to_owned(),
            sha256: self.program.hash.clone(),
            tools: self.offers.iter().map(|offer| offer.spec.clone()).collect(),
            imports: self.program.listing.imports.clone(),
            warnings: [&self.warnings[..], &self.program.listing.refused].concat(),
        }
    }

    /// A host gives its own warning, since its config may describe what the component does not.
    pub(crate) fn undescribed_warning(&self) -> Option<String> {
        let bare = self.offers.iter().filter(|offer| !offer.is_described);
        let names = Some(list(bare.map(|offer| &offer.spec.name), "and")).filter(|names| !names.is_empty())?;
        let cure = match self.wit_path() {
            Some(path) => format!("Put comments in {}", path.display()),
            None => "Set `description` in toolcell.toml".to_owned(),
        };
        Some(format!("a model sees only the signature of {names}. {cure}"))
    }

    /// The tool at `index`, ready to run. The first time, this waits up to `limit` for the component's code.
    pub(crate) async fn callable(&self, index: usize, limit: Duration) -> Result<&Callable, ToolError> {
        self.program.callable(&self.source, index, limit).await
    }
}

fn docs_beside(source: &Source) -> wasmtime::Result<Option<Docs>> {
    source.read_wit()?.as_deref().map(Docs::from_wit).transpose()
}

fn matches_pin(hash: &str, pin: Option<&str>) -> bool {
    pin.is_none_or(|pin| pin.eq_ignore_ascii_case(hash))
}
