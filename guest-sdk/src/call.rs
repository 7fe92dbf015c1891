//! Tools that call tools.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Result, ToolError,
    bindings::{toolcell::tool::calls, wit},
    error::ask_host,
    returns::IntoOutput,
};

/// Runs a tool in the component's `calls` grant, as the original caller and on this call's deadline and fuel.
///
/// When that tool fails or is refused, the error has its message and its [`kind`](ToolError::kind).
///
/// ```
/// # use toolcell_sdk::{Result, json};
/// fn double(number: f64) -> Result<f64> {
///     toolcell_sdk::call("calculate", json!({"expression": format!("2 * {number}")}))?.value()
/// }
/// ```
pub fn call(tool: &str, arguments: impl Serialize) -> Result<Reply> {
    let call = to_wit_call(tool, arguments)?;
    ask_host("call", || calls::invoke(&call)).map(Reply)
}

pub(crate) fn to_wit_call(tool: &str, arguments: impl Serialize) -> Result<wit::Call> {
    Ok(wit::Call { name: tool.to_owned(), arguments: serde_json::to_string(&arguments)?, meta: None })
}

/// What another tool gave. A tool may return it as its own result.
#[derive(Clone, Debug)]
pub struct Reply(pub(crate) wit::Output);

impl Reply {
    /// The text that a model would read.
    pub fn text(&self) -> String {
        if self.0.content.is_empty() {
            return self.0.structured.clone().unwrap_or_default();
        }
        let texts = self.0.content.iter().filter_map(|block| match block {
            wit::Content::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The structured value as JSON text, if there is one.
    pub fn json(&self) -> Option<&str> {
        self.0.structured.as_deref()
    }

    /// Whether it has an image, a sound or a resource, which [`text`](Self::text) leaves out.
    pub fn has_other_content(&self) -> bool {
        self.0.content.iter().any(|block| !matches!(block, wit::Content::Text(_)))
    }

    /// The structured value, or else the text, which is how a string or a plain enum arrives.
    ///
    /// The text `null` is `None`, unless `T` takes it as a string.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T> {
        let value = match &self.0.structured {
            Some(json) => serde_json::from_str(json),
            None => serde_json::from_value(Value::String(self.text()))
                .or_else(|error| if self.text() == "null" { serde_json::from_value(Value::Null) } else { Err(error) }),
        };
        value.map_err(|error| ToolError::new(format!("The tool that was called gave an unexpected value: {error}.")))
    }
}

#[diagnostic::do_not_recommend]
impl IntoOutput for Reply {
    fn schema() -> Option<String> {
        None
    }

    fn into_output(self) -> Result<wit::Output> {
        Ok(self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use schemars::JsonSchema;
    use serde::Deserialize;

    use super::*;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    enum Units {
        Celsius,
    }

    #[test]
    fn what_one_tool_returns_another_reads_as_the_same_type() {
        fn assert_arrives<T: IntoOutput + DeserializeOwned + Clone + Debug + PartialEq>(value: T) {
            assert_eq!(Reply(value.clone().into_output().unwrap()).value(), Ok(value));
        }
        assert_arrives(vec![1, 2]);
        assert_arrives("7".to_owned());
        assert_arrives("null".to_owned());
        assert_arrives(Units::Celsius);
        assert_arrives(Some(7));
        assert_arrives(None::<u8>);
    }

    #[test]
    fn text_is_not_taken_for_a_number() {
        let error = Reply("7".to_owned().into_output().unwrap()).value::<u8>().unwrap_err();
        assert!(error.message.contains("unexpected value"), "{error}");
    }
}
