//! Checking arguments and results against a tool's schemas.

use toolcell_core::schema::{Schema, SchemaError, summarize};
use toolcell_core::{ErrorKind, ToolError, ToolOutput, ToolSpec};

/// A tool's schemas, compiled.
pub(crate) struct Schemas {
    pub(crate) input: Schema,
    pub(crate) output: Option<Schema>,
}

/// It reads on from the tool's name.
#[derive(Debug, thiserror::Error)]
#[error("its {side} schema {source}")]
pub(crate) struct UnusableSchema {
    side: &'static str,
    source: SchemaError,
}

impl Schemas {
    pub(crate) fn compile(spec: &ToolSpec) -> Result<Self, UnusableSchema> {
        let input = Schema::for_input(&spec.input_schema).map_err(|source| UnusableSchema { side: "input", source })?;
        let output = spec.output_schema.as_ref().map(Schema::new).transpose();
        Ok(Self { input, output: output.map_err(|source| UnusableSchema { side: "output", source })? })
    }

    pub(crate) fn check_output(&self, output: &ToolOutput) -> Result<(), ToolError> {
        let fault = match (&self.output, &output.structured) {
            (None, _) => return Ok(()),
            (Some(schema), Some(value)) if schema.accepts(value) => return Ok(()),
            (Some(schema), Some(value)) => summarize(&schema.violations(value)),
            (Some(_), None) => "it has no structured value".to_owned(),
        };
        Err(ToolError::of_kind(ErrorKind::InvalidOutput, format!("The tool's result breaks its own schema: {fault}."))
            .suggestion("This is a fault in the tool. Try other arguments or another tool, or tell the user."))
    }
}
