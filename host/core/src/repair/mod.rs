//! Turns a call's arguments into a value that passes its tool's schema, or says why they cannot be.
//!
//! A fault is mended only if it has one reading, and nothing is invented or lost.

mod numbers;
mod shape;
mod syntax;
mod values;

use std::borrow::Cow;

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
pub fn accept(tool: &str, arguments: Arguments, schema: &Schema, mend: bool) -> Result<Accepted, ToolError> {
    let mut repairs = Vec::new();
    let text;
    let (mut value, source) = match arguments {
        Arguments::Json(value) => (value, Cow::Borrowed("")),
        Arguments::Text(sent) => {
            text = sent;
            syntax::parse(&text, mend, &mut repairs).map_err(|fault| explain(tool, fault))?
        }
        Arguments::CutOff(_) => return Err(explain(tool, syntax::Fault::CutOff)),
    };
    if schema.accepts(&value) {
        return Ok(Accepted { value, repairs });
    }
    if mend {
        repairs.extend(values::mend(&mut value, &source, schema.normal()));
    }
    match &schema.violations(&value)[..] {
        [] => Ok(Accepted { value, repairs }),
        violations => Err(invalid(tool, &summarize(violations))),
    }
}

/// The object that `text` stands for, if repair can tell without a schema.
pub fn read_object(text: &str) -> Option<Value> {
    let value = match syntax::parse(text, true, &mut Vec::new()).ok()?.0 {
        Value::String(encoded) => serde_json::from_str(&encoded).ok()?,
        value => value,
    };
    Some(value).filter(Value::is_object)
}

/// The error for arguments that have `fault`.
pub fn invalid(tool: &str, fault: &str) -> ToolError {
    ToolError::of_kind(ErrorKind::InvalidArguments, format!("Invalid arguments for {tool}: {fault}."))
        .suggestion("Correct the arguments and call the tool again.")
}

fn explain(tool: &str, fault: syntax::Fault) -> ToolError {
    use syntax::Fault::{CutOff, NotJson, SeveralObjects, TrailingText};
    let (fault, cure) = match fault {
        CutOff => (
            "they were cut off, most likely by the output limit, so nothing ran".to_owned(),
            "Send the whole call again. If it is long, split the work into several smaller calls.",
        ),
        NotJson(why) => (
            format!("they are not JSON ({why})"),
            "Send one JSON object, with double quotes and with inner quotes escaped.",
        ),
        SeveralObjects => {
            ("they are several JSON objects in a row".to_owned(), "Make a separate call for each object.")
        }
        TrailingText(text) => {
            (format!("{text:?} follows the JSON"), "Send one JSON object only, with nothing after it.")
        }
    };
    invalid(tool, &fault).suggestion(cure)
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
