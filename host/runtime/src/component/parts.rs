//! Takes the shared libraries out of a component, so that each is compiled, cached and mapped once.
//!
//! Every Python guest holds the same interpreter as such a library. Each one that is taken out becomes an import of a
//! core module, named after its hash, which the host then supplies.

use std::ops::Range;

use bytes::Bytes;
use wasm_encoder::{
    ComponentImportSection, ComponentSection, ComponentTypeRef, CoreTypeSection, EntityType, ModuleType,
};
use wasmparser::{ExternalKind, Parser, Payload};

use super::source::{buffer_for, sha256};
use super::{preflight, wasip1};
use crate::error::{LoadError, MEND_THE_TOOL};

/// Starts the name of a library's import, which ends in its hash. No word of such a name may start with a digit.
pub(super) const LIBRARY_PREFIX: &str = "toolcell-library-x";
/// A smaller library compiles sooner than a compiler starts.
const MIN_LIBRARY_BYTES: usize = 128 << 10;
const MAX_LIBRARIES: usize = 32;
/// A library past these stays where it is. They bound the memory that its type takes here.
const MAX_DECLARATIONS: usize = 30_000;
const MAX_MODULE_NAME_BYTES: usize = 256;

/// A component or a core module, which is compiled by itself.
pub(super) struct Part {
    /// For the main part, that of the whole file.
    pub(super) hash: String,
    pub(super) wasm: Bytes,
    /// Its size without its data, which costs a compiler next to nothing.
    pub(super) code_bytes: usize,
}

pub(super) struct Parts {
    pub(super) main: Part,
    pub(super) libraries: Vec<Part>,
}

impl Parts {
    /// Splits the file that has these bytes and this hash.
    pub(super) fn of(wasm: Bytes, hash: String) -> Result<Self, LoadError> {
        preflight::check(&wasm)?;
        let wasm = wasip1::to_component(wasm)?;
        let (mut libraries, mut main, mut copied) = (Vec::<Part>::new(), buffer_for(wasm.len()), 0);
        for (section_start, module) in large_modules(&wasm)? {
            let bytes = wasm.slice(module.clone());
            let Some(ty) = library_type(&bytes) else { continue };
            let hash = sha256(&bytes);
            if libraries.len() == MAX_LIBRARIES || libraries.iter().any(|library| library.hash == hash) {
                continue;
            }
            main.extend_from_slice(&wasm[copied..section_start]);
            copied = module.end;
            // The import takes the module's own index, so nothing that refers to it has to change.
            let (mut types, mut imports) = (CoreTypeSection::new(), ComponentImportSection::new());
            types.ty().module(&ty);
            let index = u32::try_from(libraries.len()).unwrap_or_default();
            imports.import(format!("{LIBRARY_PREFIX}{hash}"), ComponentTypeRef::Module(index));
            types.append_to_component(&mut main);
            imports.append_to_component(&mut main);
            libraries.push(Part::new(bytes, hash));
        }
        if libraries.is_empty() {
            return Ok(Self { main: Part::new(wasm, hash), libraries });
        }
        main.extend_from_slice(&wasm[copied..]);
        Ok(Self { main: Part::new(main.into(), hash), libraries })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Part> {
        self.libraries.iter().chain([&self.main])
    }
}

impl Part {
    fn new(wasm: Bytes, hash: String) -> Self {
        let data = Parser::new(0).parse_all(&wasm).map_while(Result::ok).map(|payload| match payload {
            Payload::DataSection(section) => section.range().len(),
            _ => 0,
        });
        Self { hash, code_bytes: wasm.len() - data.sum::<usize>(), wasm }
    }
}

/// For each large module at the top of `wasm`, where its section starts and where its bytes are.
fn large_modules(wasm: &[u8]) -> Result<Vec<(usize, Range<usize>)>, LoadError> {
    let (mut modules, mut has_core_types, mut depth, mut end) = (Vec::new(), false, 0, 0);
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        let section = payload.as_section().filter(|_| depth == 1);
        match payload {
            Payload::Version { range, .. } => (depth, end) = (depth + 1, if depth == 0 { range.end } else { end }),
            Payload::End(_) => depth -= 1,
            _ if depth > 1 => {}
            Payload::ModuleSection { unchecked_range: bytes, .. } if bytes.len() >= MIN_LIBRARY_BYTES => {
                modules.push((end, bytes));
            }
            Payload::CoreTypeSection(_) => has_core_types = true,
            Payload::ComponentImportSection(imports) => {
                let mut names = imports.into_iter().map_while(Result::ok).map(|import| import.name.name);
                if let Some(name) = names.find(|name| name.starts_with(LIBRARY_PREFIX)) {
                    let cause = format!("it imports {name}, a name that the host keeps for itself");
                    return Err(LoadError::new(cause, MEND_THE_TOOL));
                }
            }
            _ => {}
        }
        end = section.map_or(end, |(_, range)| range.end);
    }
    // The libraries' types would shift the indices of the component's own.
    Ok(if has_core_types { Vec::new() } else { modules })
}

/// The imports and exports of `module`, if it is a shared library.
///
/// One that has a memory or a table of its own does not count, since wasmtime would leave those out when it checks a
/// component against the instance pool.
fn library_type(module: &[u8]) -> Option<ModuleType> {
    let (mut ty, mut functions, mut globals, mut is_library) = (ModuleType::new(), Vec::new(), Vec::new(), false);
    let mut declarations = 0..MAX_DECLARATIONS;
    for payload in Parser::new(0).parse_all(module) {
        match payload.ok()? {
            Payload::CustomSection(section) => is_library |= section.name() == "dylink.0",
            Payload::TypeSection(section) => {
                for function in section.into_iter_err_on_gc_types() {
                    let (function, _) = (function.ok()?.try_into().ok()?, declarations.next()?);
                    ty.ty().func_type(&function);
                }
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import.ok().filter(|import| import.module.len() <= MAX_MODULE_NAME_BYTES)?;
                    let (entity, _) = (import.ty.try_into().ok()?, declarations.next()?);
                    match entity {
                        EntityType::Function(index) => functions.push(index),
                        EntityType::Global(global) => globals.push(global),
                        EntityType::Memory(_) | EntityType::Table(_) => {}
                        _ => return None,
                    }
                    ty.import(import.module, import.name, entity);
                }
            }
            Payload::FunctionSection(section) => {
                functions.extend(section.into_iter().map_while(Result::ok));
            }
            Payload::GlobalSection(section) => {
                for global in section {
                    declarations.next()?;
                    globals.push(global.ok()?.ty.try_into().ok()?);
                }
            }
            Payload::ExportSection(section) => {
                for export in section {
                    let (export, _) = (export.ok()?, declarations.next()?);
                    let entity = match export.kind {
                        ExternalKind::Func => EntityType::Function(*functions.get(export.index as usize)?),
                        ExternalKind::Global => EntityType::Global(*globals.get(export.index as usize)?),
                        _ => return None,
                    };
                    ty.export(export.name, entity);
                }
            }
            Payload::MemorySection(_) | Payload::TableSection(_) | Payload::TagSection(_) => return None,
            _ => {}
        }
    }
    is_library.then_some(ty)
}
