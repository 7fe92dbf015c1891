//! The component's exports, over the table of tools that the macros build.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Result, ToolError,
    bindings::{exports::toolcell::tool::provider::Guest, wit},
};

pub const NO_HINTS: wit::Hints = wit::Hints { read_only: None, destructive: None, idempotent: None, open_world: None };

/// What `#[tool]` learns of a function. It is a constant, so a call sets nothing up.
pub struct Tool {
    pub name: &'static str,
    pub doc: &'static [&'static str],
    pub hints: wit::Hints,
    pub schemas: fn() -> (String, Option<String>),
    pub call: fn(String) -> Result<wit::Output>,
}

impl Tool {
    fn spec(&self) -> wit::Spec {
        let lines: Vec<_> = self.doc.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        let description = lines.join("\n").trim().to_owned();
        let (input_schema, output_schema) = (self.schemas)();
        wit::Spec { name: self.name.into(), description, input_schema, output_schema, hints: self.hints, meta: None }
    }
}

/// The tools that `export!` names.
pub trait Provider {
    const TOOLS: &[Tool];
}

impl<P: Provider> Guest for P {
    fn list_tools() -> Vec<wit::Spec> {
        P::TOOLS.iter().map(Tool::spec).collect()
    }

    fn call_tool(call: wit::Call) -> Result<wit::Output, wit::Error> {
        let result = match P::TOOLS.iter().find(|tool| tool.name == call.name) {
            Some(tool) => (tool.call)(call.arguments),
            None => Err(ToolError::new(format!("This component has no tool named {}.", call.name))),
        };
        result.map_err(ToolError::into_wit)
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($tools:expr) => {
        #[doc(hidden)]
        struct __Toolcell;

        impl $crate::__private::Provider for __Toolcell {
            const TOOLS: &[$crate::__private::Tool] = $tools;
        }

        const _: () = ::core::assert!(
            $crate::__private::names_differ(<__Toolcell as $crate::__private::Provider>::TOOLS),
            "two exported tools have the same name",
        );

        // Native linkers reject the exports' names.
        #[cfg(target_family = "wasm")]
        $crate::__private::bindings::__export_provider!(__Toolcell with_types_in $crate::__private::bindings);
    };
}

/// Whether no two names are the same. Names that differ only in case count as the same, as a model would confuse them.
pub const fn names_differ(mut tools: &[Tool]) -> bool {
    while let [first, rest @ ..] = tools {
        let mut others = rest;
        while let [other, more @ ..] = others {
            if first.name.eq_ignore_ascii_case(other.name) {
                return false;
            }
            others = more;
        }
        tools = rest;
    }
    true
}

/// Takes the text by value, so that it is freed before the tool runs.
pub fn parse_arguments<T: DeserializeOwned>(json: String) -> Result<T> {
    // JSON Schema counts `5.0` as an integer and serde does not. Few calls hold one, so only those pay for it.
    serde_json::from_str(&json)
        .or_else(|_| serde_json::from_str(&with_plain_integers(&json)?))
        .map_err(|error| ToolError::new(format!("Invalid arguments: {error}.")))
}

fn with_plain_integers(json: &str) -> serde_json::Result<String> {
    fn mend(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(mend),
            Value::Object(fields) => fields.values_mut().for_each(mend),
            Value::Number(number) if number.is_f64() => {
                // A whole float prints without a point. Adding zero drops the sign of -0.
                if let Some(whole) = number.as_f64().and_then(|float| (float + 0.0).to_string().parse().ok()) {
                    *number = whole;
                }
            }
            _ => {}
        }
    }
    let mut value = serde_json::from_str(json)?;
    mend(&mut value);
    Ok(value.to_string())
}
