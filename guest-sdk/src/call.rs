//! Tools that call tools.

use serde::{Serialize, de::DeserializeOwned};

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
///     toolcell_sdk::call("calculate", json!({"expression": format!("2 * {number}")}))?.json()
/// }
/// ```
pub fn call(tool: &str, arguments: impl Serialize) -> Result<Reply> {
    let call = wit::Call { name: tool.to_owned(), arguments: serde_json::to_string(&arguments)?, meta: None };
    ask_host("call", || calls::invoke(&call)).map(Reply)
}

/// What another tool gave. A tool may return it as its own result.
#[derive(Clone, Debug)]
pub struct Reply(wit::Output);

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

    /// The structured value.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let json = self.0.structured.as_deref().ok_or("The tool that was called gave no structured value.")?;
        serde_json::from_str(json)
            .map_err(|error| ToolError::new(format!("The tool that was called gave an unexpected value: {error}.")))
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
