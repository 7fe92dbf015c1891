//! Checking a call against a spec, without a host.

use serde_json::Value;

use crate::schema::{Schema, Violation};
use crate::text::shorten;
use crate::{Arguments, ToolCall, ToolSpec};

/// Everything that is wrong with a call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .violations.iter().map(Violation::to_string).collect::<Vec<_>>().join("; "))]
#[non_exhaustive]
pub struct ValidationError {
    /// Each fault, with its path.
    pub violations: Vec<Violation>,
}

impl ValidationError {
    fn whole(message: String) -> Self {
        Self { violations: vec![Violation::whole(message)] }
    }
}

/// Checks `arguments` against the tool's input schema, as they are: nothing is repaired.
///
/// # Errors
/// Every violation, each with its path. Arguments that take over 300,000 checks get only their first, or just one
/// for the whole if those checks are in unions or over a million.
pub fn validate_tool_arguments(tool: &ToolSpec, arguments: &Value) -> Result<(), ValidationError> {
    let schema = Schema::for_input(&tool.input_schema)
        .map_err(|error| ValidationError::whole(format!("cannot be checked, because the schema {error}")))?;
    let violations = schema.violations(arguments);
    if violations.is_empty() { Ok(()) } else { Err(ValidationError { violations }) }
}

/// Finds the call's tool among `tools` and checks its arguments as [`validate_tool_arguments`] does.
///
/// # Errors
/// An unknown tool, or text that is not JSON, is one violation with an empty path.
pub fn validate_tool_call(tools: &[ToolSpec], call: &ToolCall) -> Result<(), ValidationError> {
    let unknown = || ValidationError::whole(format!("is for {:?}, which is not a tool", shorten(&call.name, 64)));
    let tool = tools.iter().find(|tool| tool.name == call.name).ok_or_else(unknown)?;
    match &call.arguments {
        Arguments::Json(arguments) => validate_tool_arguments(tool, arguments),
        Arguments::Text(text) => match serde_json::from_str(text) {
            Ok(arguments) => validate_tool_arguments(tool, &arguments),
            Err(error) => Err(ValidationError::whole(format!("is not JSON: {error}"))),
        },
        Arguments::CutOff(_) => Err(ValidationError::whole("was cut off".to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_fault_comes_with_its_path() {
        let properties = json!({"a": {"type": "integer"}, "b": {"type": "array", "items": {"type": "string"}}});
        let tools = [ToolSpec::new("t", "", json!({"type": "object", "properties": properties, "required": ["c"]}))];
        let paths = |call: ToolCall| -> Vec<String> {
            let violations = validate_tool_call(&tools, &call).err().map(|error| error.violations).unwrap_or_default();
            violations.into_iter().map(|violation| violation.path).collect()
        };
        assert_eq!(paths(ToolCall::new("t", json!({"a": "1", "b": ["x", 2]}))), ["/a", "/b/1", "/c"]);
        assert_eq!(paths(ToolCall::new("other", json!({}))), [""]);
        assert_eq!(paths(ToolCall::new("t", Arguments::Text("{".into()))), [""]);
        assert!(paths(ToolCall::new("t", Arguments::Text(r#"{"c": 1}"#.into()))).is_empty());
    }
}
