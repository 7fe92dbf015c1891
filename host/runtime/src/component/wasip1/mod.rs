//! Makes a `wasi:cli` command of a WASI 0.1 program, so that it meets the same capabilities as any component.

mod imports;
mod relocate;

use std::fmt::Display;

use bytes::Bytes;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as WASI, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER,
};
use wasmparser::{Parser, Payload, TypeRef};
use wit_component::ComponentEncoder;

use self::imports::Import;
use crate::error::LoadError;

/// What decides how a module is converted.
#[derive(Default)]
struct Outline {
    has_start: bool,
    /// Whether it was built for the component model, and so can give the adapter memory of its own.
    has_allocator: bool,
    pointer_imports: Vec<Import>,
    /// An import that WASI 0.1 does not have.
    foreign_import: Option<String>,
}

/// `wasm` as a component. Anything but a core module is given back as it is.
pub(super) fn to_component(wasm: Bytes) -> Result<Bytes, LoadError> {
    if !Parser::is_core_wasm(&wasm) {
        return Ok(wasm);
    }
    let outline = outline(&wasm).map_err(unusable)?;
    if !outline.has_start {
        return Err(LoadError::new(
            "it is a core module with no `_start`, so it is neither a component nor a program",
            "Build it with `--target wasm32-wasip2`.",
        ));
    }
    let module = match outline {
        Outline { has_allocator: true, .. } => wasm.to_vec(),
        Outline { foreign_import: Some(name), .. } => return Err(unusable(format_args!("it imports {name}"))),
        Outline { pointer_imports, .. } => relocate::make_room(&wasm, pointer_imports).map_err(unusable)?,
    };
    let encoder = ComponentEncoder::default().module(&module).and_then(|encoder| encoder.adapter(WASI, ADAPTER));
    encoder.and_then(|mut encoder| encoder.encode()).map(Bytes::from).map_err(unusable)
}

fn outline(wasm: &[u8]) -> wasmparser::Result<Outline> {
    let mut outline = Outline::default();
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(section) => {
                for (index, import) in (0..).zip(section.into_imports()) {
                    match import? {
                        wasmparser::Import { module: WASI, name, ty: TypeRef::Func(ty) } => {
                            outline.pointer_imports.extend(Import::with_pointers(index, name, ty));
                        }
                        other => outline.foreign_import = Some(format!("{}.{}", other.module, other.name)),
                    }
                }
            }
            Payload::ExportSection(section) => {
                for export in section {
                    let name = export?.name;
                    outline.has_start |= name == "_start";
                    outline.has_allocator |= name.starts_with("cabi_realloc");
                }
            }
            _ => {}
        }
    }
    Ok(outline)
}

fn unusable(cause: impl Display) -> LoadError {
    LoadError::new(
        format_args!("it is a core module that does not run on WASI 0.1 alone: {cause:#}"),
        "Build it for `wasip1` or `wasip2`, and not for a browser or another host.",
    )
}
