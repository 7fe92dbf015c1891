//! Recognises components for WASI 0.3 or the async ABI, which otherwise fail with an error that names neither.

use wasmparser::{CanonicalFunction, CanonicalOption, ComponentDefinedType, ComponentType, Parser, Payload};

use crate::error::LoadError;

const REBUILD: &str = "toolcell runs WASI 0.2, so build it again for that, with no `async func`, `stream` or `future` \
                       in its WIT. In Rust, use `--target wasm32-wasip2` and leave out wit-bindgen's `async` option.";

/// Why `wasm` does not load, if it is such a component.
pub(super) fn explain(wasm: &[u8]) -> Option<LoadError> {
    let mut is_async = false;
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        let interface = match payload {
            Payload::ComponentImportSection(imports) => {
                imports.into_iter().map_while(Result::ok).map(|import| import.name.name).find(is_wasi_3)
            }
            Payload::ComponentExportSection(exports) => {
                exports.into_iter().map_while(Result::ok).map(|export| export.name.name).find(is_wasi_3)
            }
            Payload::ComponentTypeSection(types) => {
                is_async |= types.into_iter().map_while(Result::ok).any(is_async_type);
                None
            }
            Payload::ComponentCanonicalSection(functions) => {
                is_async |= functions.into_iter().map_while(Result::ok).any(is_async_function);
                None
            }
            _ => None,
        };
        if let Some(interface) = interface {
            return Some(LoadError::new(format_args!("it is a WASI 0.3 component, which uses {interface}"), REBUILD));
        }
    }
    is_async.then(|| LoadError::new("it is an async component, of the kind that came with WASI 0.3", REBUILD))
}

fn is_wasi_3(interface: &&str) -> bool {
    interface.starts_with("wasi:") && interface.contains("@0.3.")
}

fn is_async_type(ty: ComponentType<'_>) -> bool {
    match ty {
        ComponentType::Func(function) => function.async_,
        ComponentType::Defined(ty) => matches!(ty, ComponentDefinedType::Future(_) | ComponentDefinedType::Stream(_)),
        _ => false,
    }
}

fn is_async_function(function: CanonicalFunction) -> bool {
    matches!(function, CanonicalFunction::Lift { options, .. } | CanonicalFunction::Lower { options, .. }
        if options.contains(&CanonicalOption::Async))
}
