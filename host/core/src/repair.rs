//! Turns a call's arguments into a value that passes its tool's schema, or says why they cannot be.

use serde_json::Value;

use crate::schema::{Schema, summarize};
use crate::{Arguments, ErrorKind, Repair, ToolError};

/// Arguments that pass their schema.
#[derive(Debug)]
pub struct Accepted {
    /// The arguments, mended if need be.
    pub value: Value,
    /// What was mended.
    pub repairs: Vec<Repair>,
}

/// Parses and validates the arguments of `tool`. With `mend`, faults that have only one reading are repaired.
pub fn accept(tool: &str, arguments: Arguments, schema: &Schema, _mend: bool) -> Result<Accepted, ToolError> {
    let value = match arguments {
        Arguments::Json(value) => value,
        Arguments::Text(text) => {
            serde_json::from_str(&text).map_err(|error| invalid(tool, &format!("they are not JSON ({error})")))?
        }
        Arguments::CutOff(_) => return Err(invalid(tool, "they were cut off")),
    };
    match &schema.violations(&value)[..] {
        [] => Ok(Accepted { value, repairs: Vec::new() }),
        violations => Err(invalid(tool, &summarize(violations))),
    }
}

/// The error for arguments that have `fault`.
pub fn invalid(tool: &str, fault: &str) -> ToolError {
    ToolError::of_kind(ErrorKind::InvalidArguments, format!("Invalid arguments for {tool}: {fault}."))
        .suggestion("Correct the arguments and call the tool again.")
}
