//! The contract in `wit/`, as Rust.
#![allow(missing_docs, unreachable_pub, unsafe_code, reason = "generated code")]

toolcell_wit::bindings!(
    wit_bindgen::generate,
    world: "tool",
    additional_derives: [PartialEq],
    pub_export_macro: true,
    export_macro_name: "__export_provider",
);

pub(crate) use toolcell::tool::types as wit;

/// Whether the imports lead anywhere. Natively, calling one would abort.
pub(crate) const HAS_HOST: bool = cfg!(target_family = "wasm");
