//! Tools that give their arguments back, under whatever schemas a test writes into the built file.

use toolcell_sdk::__private::bindings::toolcell::tool::types::{Call, Error, Output, Spec};
use toolcell_sdk::__private::{Guest, NO_HINTS};

const TABLE_BYTES: usize = 256 << 10;

/// A JSON array of `[name, input schema, output schema]`, with spaces after it for a longer one to overwrite.
static TABLE: [u8; TABLE_BYTES] = {
    let (mut table, first) = ([b' '; TABLE_BYTES], br#"[["declared", "{\"type\": \"object\"}", null]]"#);
    table.split_at_mut(first.len()).0.copy_from_slice(first);
    table
};

/// The component.
pub struct Declared;

impl Guest for Declared {
    fn list_tools() -> Vec<Spec> {
        let table: Vec<(String, String, Option<String>)> =
            serde_json::from_slice(std::hint::black_box(&TABLE)).unwrap_or_default();
        let spec = |(name, input_schema, output_schema)| {
            let description = "Gives its arguments back.".to_owned();
            Spec { name, description, input_schema, output_schema, hints: NO_HINTS, meta: None }
        };
        table.into_iter().map(spec).collect()
    }

    fn call_tool(call: Call) -> Result<Output, Error> {
        Ok(Output { content: Vec::new(), structured: Some(call.arguments), tokens: None, cost: None, meta: None })
    }
}

#[cfg(target_family = "wasm")]
toolcell_sdk::__private::bindings::__export_provider!(Declared with_types_in toolcell_sdk::__private::bindings);
