//! Turns a call's arguments into a value that passes its tool's schema, or says why they cannot be.
//!
//! A fault is mended only if it has one reading, and nothing is invented or lost. No number is changed in silence.

mod exact;
mod numbers;
mod shape;
mod syntax;
mod values;

use std::borrow::Cow;

use serde_json::{Value, json};

pub use self::numbers::quote_inexact_numbers;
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
    // The JSON that the value was read from, unless it came already parsed.
    let (mut value, mut json) = match arguments {
        Arguments::Json(value) => (value, None),
        Arguments::Text(sent) => {
            text = sent;
            let (value, json) = syntax::parse(&text, mend, &mut repairs).map_err(|fault| explain(tool, fault))?;
            (value, Some(json))
        }
        Arguments::CutOff(_) => return Err(explain(tool, syntax::SyntaxError::CutOff)),
    };
    if mend {
        read_as_object(&mut value, &mut json, &mut repairs);
        repairs.extend(values::drop_client_keys(&mut value, schema.normal()));
    }
    if !schema.accepts(&value) {
        if mend && value.is_object() {
            repairs.extend(values::mend(&mut value, json.as_deref().unwrap_or_default(), schema.normal()));
        }
        let violations = schema.violations(&value);
        if !violations.is_empty() {
            return Err(invalid(tool, &summarize(&violations)));
        }
    }
    let mut refused = Vec::new();
    for exact::Changed { at, rounded_to } in exact::changed_numbers(&value, json.as_deref(), schema.normal()) {
        match rounded_to.filter(|_| mend) {
            Some(float) => repairs.push(Repair { path: at.path, message: format!("rounded a fraction to {float}") }),
            None => refused.push(at),
        }
    }
    if !refused.is_empty() {
        let hint = "Send such a number as a string, if the tool takes one there, or with fewer digits.";
        return Err(invalid(tool, &summarize(&refused)).suggestion(hint));
    }
    Ok(Accepted { value, repairs })
}

/// Mends arguments that are `null` or were encoded twice.
fn read_as_object(value: &mut Value, json: &mut Option<Cow<'_, str>>, repairs: &mut Vec<Repair>) {
    let whole = |message: &str| Repair { path: String::new(), message: message.to_owned() };
    let mut inner_repairs = Vec::new();
    let inner = value.as_str().and_then(|encoded| syntax::parse(encoded, true, &mut inner_repairs).ok());
    let inner = inner.map(|(inner, text)| (inner, text.into_owned()));
    if let Some((inner @ (Value::Null | Value::Object(_)), text)) = inner {
        (*value, *json) = (inner, Some(text.into()));
        repairs.push(whole("read a string as an object"));
        repairs.append(&mut inner_repairs);
    }
    if value.is_null() {
        *value = json!({});
        repairs.push(whole("read null as {}"));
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

fn explain(tool: &str, fault: syntax::SyntaxError) -> ToolError {
    use syntax::SyntaxError::{CutOff, NotJson, SeveralObjects, TrailingText};
    let (fault, hint) = match fault {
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
    invalid(tool, &fault).suggestion(hint)
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
