//! `find_tools` and `call_tool`, the two tools that `discovery = "search"` adds.
//!
//! A call of `call_tool` is rewritten before it begins. The named tool's policy, audit line and place in a turn then
//! apply just as if it had been called by name.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolcell_core::config::{Config, ConfigError, Discovery, ToolConfig, error_at};
use toolcell_core::names::{CALL_TOOL, FIND_TOOLS};
use toolcell_core::schema::{MAX_VALUE_NESTING, nests_deeper_than};
use toolcell_core::{Arguments, Caller, Hints, ToolCall, ToolError, ToolOutput, ToolSpec, repair};

use super::summary::PLACEHOLDER;
use super::{Catalog, Runner, Tool};
use crate::native::{CallContext, Handler, Native};

const DEFAULT_LIMIT: u8 = 5;

/// The tools that `config` adds.
pub(super) fn tools(config: &Config) -> &'static [Arc<Native>] {
    static TOOLS: LazyLock<Vec<Arc<Native>>> = LazyLock::new(|| {
        let find: Handler = Box::new(|arguments, context| Box::pin(find(arguments, context)));
        // Any other call of it has been rewritten.
        let call: Handler =
            Box::new(|_, _| Box::pin(async { Err(ToolError::new("Give call_tool the name of another tool.")) }));
        Native::compile_all(vec![(find_spec(), find), (call_spec(), call)]).unwrap_or_default()
    });
    if config.discovery == Discovery::Search { &TOOLS } else { &[] }
}

/// Refuses a tool that has the name of one of the two, and a setting that `call_tool` would not enforce.
pub(crate) fn check(config: &Config, natives: &[Arc<Native>]) -> Result<(), ConfigError> {
    for name in tools(config).iter().map(|tool| &tool.spec.name) {
        if config.composite.contains_key(name) || natives.iter().any(|native| native.spec.name == *name) {
            let fault = format_args!("search needs the name `{name}`, which a composite or a native tool has");
            return Err(error_at(config, &["discovery"], fault));
        }
    }
    let has_policy = |section: &ToolConfig| {
        let ToolConfig { rate, quota, read_only, approval, .. } = section;
        rate.is_some() || quota.is_some() || read_only.is_some() || *approval != ToolConfig::default().approval
    };
    if config.discovery == Discovery::Search && config.tool.get(CALL_TOOL).is_some_and(has_policy) {
        let fault =
            "a call has the `rate`, `quota`, `approval` and `read_only` of the tool that it names; set them there";
        return Err(error_at(config, &["tool", CALL_TOOL], fault));
    }
    Ok(())
}

fn find_spec() -> ToolSpec {
    let description = format!(
        "Search for the tools that are not listed. It gives the name, description and input schema of the best \
         matches, to use with {CALL_TOOL}. It matches words, not meaning, so if nothing fits, try other words.\n\n\
         {PLACEHOLDER}"
    );
    let query = json!({
        "type": "string",
        "description": "What the tool should do, in a few words, or its name.",
        "minLength": 1,
        "maxLength": 10_000,
    });
    let limit = json!({
        "type": "integer",
        "description": "How many tools to give at most.",
        "minimum": 1,
        "maximum": 100,
        "default": DEFAULT_LIMIT,
    });
    let mut hints = Hints::default();
    (hints.read_only, hints.idempotent, hints.open_world) = (Some(true), Some(true), Some(false));
    ToolSpec::new(FIND_TOOLS, description, object(json!({"query": query, "limit": limit}), "query")).hints(hints)
}

fn call_spec() -> ToolSpec {
    let name = json!({"type": "string", "description": "The tool's name."});
    let arguments = json!({
        "type": "object",
        "description": "The tool's arguments, as its input schema describes them.",
        "additionalProperties": true,
    });
    let description = format!("Call a tool that {FIND_TOOLS} gave, and get its result.");
    ToolSpec::new(CALL_TOOL, description, object(json!({"name": name, "arguments": arguments}), "name"))
}

fn object(properties: Value, required: &str) -> Value {
    json!({"type": "object", "properties": properties, "required": [required], "additionalProperties": false})
}

async fn find(arguments: Value, CallContext(call): CallContext) -> Result<ToolOutput, ToolError> {
    let query = arguments["query"].as_str().unwrap_or_default().to_owned();
    // A schema counts 3.0 as an integer.
    let limit = (1..=u8::MAX).find(|limit| arguments["limit"].as_f64() == Some((*limit).into()));
    let tools = call.tools().ok_or_else(|| ToolError::new("There are no tools to search."))?;
    Ok(tools.search(call.clone(), query, limit.unwrap_or(DEFAULT_LIMIT).into()).await?.into())
}

/// The arguments of `call_tool`. The inner ones stay text, so that their numbers keep every digit.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

impl Catalog {
    pub(crate) fn has_search(&self) -> bool {
        self.policy.config.discovery == Discovery::Search
    }

    /// Makes a call of `call_tool` a call of the tool that it names. One with bad arguments is left to be refused.
    pub(crate) fn redirect(&self, request: &mut ToolCall) {
        if self.has_search()
            && request.name == CALL_TOOL
            && self
                .get_for(CALL_TOOL, request.caller.as_deref().map(|name| Caller::new(name, &request.roles)))
                .is_some()
            && let Some(named) = self.named_in(&request.arguments)
        {
            (request.name, request.arguments) = named;
        }
    }

    /// With search, the tool that a call of `name` would run.
    pub(crate) fn tool_behind(&self, name: &str, arguments: &Arguments) -> Option<&Tool> {
        match name {
            _ if !self.has_search() => None,
            CALL_TOOL => self.get(&self.named_in(arguments)?.0),
            _ => self.get(name),
        }
    }

    fn named_in(&self, envelope: &Arguments) -> Option<(String, Arguments)> {
        let named = match envelope {
            Arguments::Text(text) => match serde_json::from_str(text) {
                Ok(Envelope { name, arguments }) if text.trim_start().starts_with('{') => {
                    Some((name, Arguments::Text(arguments.map_or("{}", RawValue::get).to_owned())))
                }
                _ if text.len() as u64 > self.policy.budget.input => None,
                _ => self.mended(envelope),
            },
            Arguments::Json(value) if !nests_deeper_than(value, MAX_VALUE_NESTING) => self.mended(envelope),
            _ => None,
        };
        // What a grant was checked against must not be rewritten again.
        named.filter(|(name, _)| name != CALL_TOOL)
    }

    fn mended(&self, envelope: &Arguments) -> Option<(String, Arguments)> {
        let Runner::Native(native) = &self.get(CALL_TOOL)?.runner else { return None };
        let accepted = repair::accept(CALL_TOOL, envelope.clone(), &native.schemas.input, self.policy.repairs());
        let mut value = accepted.ok()?.value;
        let arguments = value.get_mut("arguments").map_or_else(|| json!({}), Value::take);
        Some((value["name"].as_str()?.to_owned(), arguments.into()))
    }
}
