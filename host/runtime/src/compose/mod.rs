//! Tools made of tools. Each step is an ordinary call, made as the original caller.

mod error;
mod steps;
mod template;
mod workflow;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};
use toolcell_core::config::{CompositeConfig, Config, ConfigError, Step, error_at};
use toolcell_core::limits::Budget;
use toolcell_core::repair::invalid;
use toolcell_core::{Limits, ToolCall, ToolError, ToolOutput, ToolResult, ToolSpec, names};

use self::steps::Steps;
use self::workflow::Workflow;
pub(crate) use self::workflow::check_step;
use crate::call::CallState;
use crate::schemas::Schemas;

pub(crate) struct Composite {
    pub(crate) spec: ToolSpec,
    pub(crate) schemas: Arc<Schemas>,
    /// With none, the model writes one for each call.
    fixed: Option<Workflow>,
}

impl Composite {
    pub(crate) fn compile_all(config: &Config) -> Result<Vec<Arc<Self>>, ConfigError> {
        config.composite.iter().map(|(name, section)| Self::compile(config, name, section).map(Arc::new)).collect()
    }

    fn compile(config: &Config, name: &str, section: &CompositeConfig) -> Result<Self, ConfigError> {
        let fault = |keys: &[&str], fault: &str| error_at(config, &[&["composite", name], keys].concat(), fault);
        let CompositeConfig { description, input, steps, tools, limits, .. } = section;
        let Budget { steps: max_steps, depth, .. } = Budget::DEFAULT.with(&config.limits).with(limits);
        if !names::is_valid(name) {
            return Err(fault(&[], names::RULE));
        }
        if *limits != shared_by_steps(limits) {
            let what =
                "a composite has only fuel, timeout, input, output, depth and steps; set the others for each component";
            return Err(fault(&["limits"], what));
        }
        if depth == 0 || max_steps == 0 {
            return Err(fault(&["limits"], "no step can run while `depth` or `steps` is 0"));
        }
        let (input, fixed) = match (steps.is_empty(), tools.is_empty()) {
            (true, true) | (false, false) => return Err(fault(&[], "needs either `steps` or `tools`")),
            (true, false) if input.is_some() => return Err(fault(&["input"], "goes with `steps`, not with `tools`")),
            (true, false) => (workflow_schema(tools, max_steps), None),
            _ if steps.len() as u64 > max_steps => {
                return Err(fault(&["steps"], &format!("are more than the {max_steps} that `limits.steps` allows")));
            }
            _ if reaches_itself(name, &config.composite) => {
                return Err(fault(&["steps"], "lead back to this composite"));
            }
            _ => {
                let input = input.clone().unwrap_or_else(|| json!({"type": "object", "properties": {}}));
                let workflow = Workflow::compile(steps, Some(&input));
                (input, Some(workflow.map_err(|(index, what)| fault(&["steps", &index.to_string()], &what))?))
            }
        };
        let spec = ToolSpec::new(name, description, input).output_schema(steps::schema());
        let schemas = Schemas::compile(&spec).map_err(|error| fault(&["input"], &error.to_string()))?;
        Ok(Self { spec, schemas: Arc::new(schemas), fixed })
    }

    pub(crate) async fn run(&self, mut arguments: Value, call: &Arc<CallState>) -> Result<ToolOutput, ToolError> {
        if let Some(fixed) = &self.fixed {
            return fixed.run(Some(arguments), call).await;
        }
        let name = &self.spec.name;
        let steps: Vec<Step> =
            serde_json::from_value(arguments["workflow"].take()).map_err(|error| invalid(name, &error.to_string()))?;
        let workflow = Workflow::compile(&steps, None).map_err(|(_, fault)| invalid(name, &fault))?;
        workflow.run(None, call).await
    }
}

pub(crate) async fn chain(
    call: &Arc<CallState>,
    first: ToolCall,
    mut next: impl FnMut(&ToolResult) -> Option<ToolCall>,
) -> Result<ToolOutput, ToolError> {
    let mut steps = Steps::new(call);
    let mut request = Some(first);
    while let Some(current) = request {
        let result = steps.call(current).await?;
        request = next(&result);
        steps.keep(result, None)?;
    }
    Ok(steps.finish())
}

/// Those of `limits` that can bind a tool which is no guest itself.
fn shared_by_steps(limits: &Limits) -> Limits {
    let mut shared = Limits::default();
    (shared.fuel, shared.timeout, shared.input) = (limits.fuel, limits.timeout, limits.input);
    (shared.output, shared.depth, shared.steps) = (limits.output, limits.depth, limits.steps);
    shared
}

fn reaches_itself(name: &str, composites: &BTreeMap<String, CompositeConfig>) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![name]);
    while let Some(tool) = pending.pop() {
        let called = composites.get(tool).into_iter().flat_map(|composite| &composite.steps).map(|step| &*step.tool);
        pending.extend(called.filter(|tool| seen.insert(*tool)));
    }
    seen.contains(name)
}

fn workflow_schema(tools: &[String], max_steps: u64) -> Value {
    let arguments = "The tool's arguments. In a string, ${name} or ${name.key.0} stands for an earlier step's value or \
        a part of it, and keeps its type when it is the whole string. Write $${ for a literal ${.";
    let step = json!({
        "type": "object",
        "properties": {
            "tool": {"type": "string", "enum": tools, "description": "The tool to call."},
            "arguments": {"type": "object", "description": arguments},
            "output_var": {"type": "string", "description": "A name for this step's value. By default step_1, step_2 and so on."},
        },
        "required": ["tool"],
        "additionalProperties": false,
    });
    let description = "The calls to make, in order. The first error stops the rest.";
    json!({
        "type": "object",
        "properties": {
            "workflow": {"type": "array", "items": step, "minItems": 1, "maxItems": max_steps, "description": description},
        },
        "required": ["workflow"],
        "additionalProperties": false,
    })
}
