//! A `.wasm` file as a set of tools.

mod code;
mod plain;
mod preflight;
mod program;
mod sdk;
mod source;

use std::sync::Arc;

use serde::Serialize;
use sha2::{Digest, Sha256};
use toolcell_core::text::list;
use toolcell_core::{ToolError, ToolSpec};

pub(crate) use self::code::{Callable, Schemas};
use self::plain::Docs;
pub(crate) use self::program::{Offer, Program};
pub(crate) use self::sdk::to_wit_output;
pub(crate) use self::source::{Source, read_at_most};
use crate::{Engine, LoadError};

/// A loaded component.
pub(crate) struct Component {
    pub(crate) source: Source,
    pub(crate) program: Arc<Program>,
    /// Its tools, in the order of its program's.
    pub(crate) offers: Vec<Offer>,
    warnings: Vec<String>,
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
    pub(crate) async fn load(engine: &Engine, source: Source, pin: Option<&str>) -> Result<Self, LoadError> {
        let load = async {
            let reader = source.clone();
            let (wasm, hash, beside) = blocking(move || {
                let wasm = reader.read()?;
                let hash = sha256(&wasm);
                Ok((wasm, hash, reader.read_wit().and_then(|text| text.as_deref().map(Docs::from_wit).transpose())))
            })
            .await?;
            if !fits(&hash, pin) {
                let cause = format!("its SHA-256 is {hash}, not the one that the config pins");
                return Err(LoadError::new(cause, "Restore the file, or change `sha256` if you trust this one."));
            }
            Ok((Program::load(engine, source.name(), wasm, hash).await?, beside))
        };
        let (program, beside) = load.await.map_err(|error| error.in_file(source.label()))?;

        let mut warnings = program.listing.warnings.clone();
        let beside = beside.unwrap_or_else(|fault| {
            warnings.push(format!("the .wit file beside it is ignored: {fault}"));
            None
        });
        let mut offers = program.listing.offers.clone();
        plain::describe(&mut offers, beside.as_ref());
        Ok(Self { source, program, offers, warnings })
    }

    pub(crate) fn fits(&self, pin: Option<&str>) -> bool {
        fits(&self.program.hash, pin)
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn info(&self) -> ComponentInfo {
        ComponentInfo {
            name: self.source.name().to_owned(),
            sha256: self.program.hash.clone(),
            tools: self.offers.iter().map(|offer| offer.spec.clone()).collect(),
            imports: self.program.listing.imports.clone(),
            warnings: self.warnings.clone(),
        }
    }

    /// A host gives its own warning, since its config may describe what the component does not.
    pub(crate) fn lack_of_comments(&self) -> Option<String> {
        let bare = self.offers.iter().filter(|offer| offer.export.as_ref().is_some_and(|export| !export.described));
        let names = Some(list(bare.map(|offer| &offer.spec.name), "and")).filter(|names| !names.is_empty())?;
        Some(format!(
            "a model sees only the signature of {names}. Put comments in {}",
            self.source.wit_path()?.display()
        ))
    }

    /// The tool at `index`, ready to run. The first time, this loads the component's code.
    pub(crate) async fn callable(&self, engine: &Engine, index: usize) -> Result<&Callable, ToolError> {
        self.program.callable(engine, &self.source, index).await
    }
}

fn fits(hash: &str, pin: Option<&str>) -> bool {
    pin.is_none_or(|pin| pin.eq_ignore_ascii_case(hash))
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Runs file or CPU work off the executor's threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| LoadError::new(error, "This is a fault in toolcell."))?
}
