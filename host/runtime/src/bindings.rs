//! Rust types and traits for `wit/`.

toolcell_wit::bindings!(
    wasmtime::component::bindgen,
    world: "tool",
    imports: { default: async | trappable },
    exports: { default: async },
    // A table travels from an SQLite worker as it is.
    additional_derives: [serde::Serialize, serde::Deserialize],
);

pub(crate) use self::toolcell::tool::{events, parallel, sql, state, types};

impl From<toolcell_core::ToolError> for types::Failure {
    fn from(error: toolcell_core::ToolError) -> Self {
        let toolcell_core::ToolError { kind, message, suggestion, retryable, .. } = error;
        Self { kind: kind.to_string(), error: types::Error { message, suggestion, retryable, meta: None } }
    }
}
