//! The manifest inside a `.wasm` file.

use anyhow::Result;
use toolcell_core::manifest::{Manifest, SECTION};
use wasm_encoder::{ComponentSection, CustomSection};

pub(crate) fn embed(manifest: &Manifest, wasm: &mut Vec<u8>) -> Result<()> {
    CustomSection { name: SECTION.into(), data: manifest.to_section()?.into() }.append_to_component(wasm);
    Ok(())
}
