//! The manifest inside a `.wasm` file.

use anyhow::{Result, ensure};
use toolcell_core::manifest::{Manifest, SECTION};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Parser, Payload};

pub(crate) fn embed(manifest: &Manifest, wasm: &mut Vec<u8>) -> Result<()> {
    CustomSection { name: SECTION.into(), data: manifest.to_section()?.into() }.append_to_component(wasm);
    Ok(())
}

/// The component's own manifest, and not that of one which it is composed of.
pub(crate) fn find(wasm: &[u8]) -> Result<Option<Manifest>> {
    let (mut depth, mut found) = (0_usize, None);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::CustomSection(section) if depth == 1 && section.name() == SECTION => {
                ensure!(found.replace(section.data()).is_none(), "there is more than one manifest");
            }
            _ => {}
        }
    }
    Ok(found.map(Manifest::from_section).transpose()?)
}
