//! A `.wasm` file as a set of tools.

mod cache;
mod code;
mod compiler;
mod kind;
mod listing;
mod plain;
mod preflight;
mod program;
mod sdk;
mod source;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use toolcell_core::text::list;
use toolcell_core::{ToolError, ToolSpec};

pub use self::compiler::Compiler;
use self::kind::Callable;
use self::listing::Offer;
use self::plain::Docs;
pub(crate) use self::program::Programs;
use self::program::{Program, blocking};
use self::source::sha256;
pub(crate) use self::source::{Source, read_text_at_most};
use crate::error::LoadError;

/// A loaded component.
pub(crate) struct Component {
    pub(crate) source: Source,
    pub(crate) program: Arc<Program>,
    /// Its tools, in the order of its program's.
    pub(crate) offers: Vec<Offer>,
    pub(crate) warnings: Vec<String>,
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

impl Component {
    /// Loads `source`, unless `pin` is the hash of other bytes.
    pub(crate) async fn load(programs: &Arc<Programs>, source: Source, pin: Option<&str>) -> Result<Self, LoadError> {
        let load = async {
            let reader = source.clone();
            let (wasm, hash, beside) = blocking(move || {
                let wasm = reader.read()?;
                let hash = sha256(&wasm);
                Ok((wasm, hash, docs_beside(&reader)))
            })
            .await?;
            if !matches_pin(&hash, pin) {
                let cause = format!("its SHA-256 is {hash}, not the one that the config pins");
                return Err(LoadError::new(cause, "Restore the file, or change `sha256` if you trust this one."));
            }
            Ok((programs.load(source.name(), wasm, hash).await?, beside))
        };
        let (program, beside) = load.await.map_err(|error| error.in_file(source.label()))?;

        let mut warnings = program.listing.warnings.clone();
        let beside = beside.unwrap_or_else(|fault| {
            warnings.push(format!("the .wit file beside it is ignored: {fault:#}"));
            None
        });
        let mut offers = program.listing.offers.clone();
        plain::describe(&mut offers, beside.as_ref());
        Ok(Self { source, program, offers, warnings })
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
        Some(format!(
            "a model sees only the signature of {names}. Put comments in {}",
            self.source.wit_path()?.display()
        ))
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
