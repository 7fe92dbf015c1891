//! A list of steps, checked as a whole before the first of them runs.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use toolcell_core::config::Step;
use toolcell_core::schema::{Violation, summarize};
use toolcell_core::text::list;
use toolcell_core::{ErrorKind, ToolCall, ToolError, ToolEvent, ToolOutput, ToolSpec, validate_tool_arguments};

use super::error::StepError;
use super::steps::Steps;
use super::template::{INPUT, Reference, Template, is_name};
use crate::call::CallState;

pub(super) struct Workflow {
    steps: Vec<Planned>,
    /// The index of the step that each name belongs to.
    names: HashMap<String, usize>,
}

struct Planned {
    tool: String,
    arguments: Template,
    name: String,
}

impl Workflow {
    /// `input` is the schema of `${input}`, if there is one. An error comes with the index of its step.
    pub(super) fn compile(steps: &[Step], input: Option<&Value>) -> Result<Self, (usize, String)> {
        let mut workflow = Self { steps: Vec::new(), names: HashMap::new() };
        for (index, step) in steps.iter().enumerate() {
            let named = |fault| (index, format!("in step {} ({}), {fault}", index + 1, step.tool));
            let planned = workflow.plan(step, input).map_err(named)?;
            workflow.names.insert(planned.name.clone(), index);
            workflow.steps.push(planned);
        }
        Ok(workflow)
    }

    fn plan(&self, step: &Step, input: Option<&Value>) -> Result<Planned, StepError> {
        let name = step.output_var.clone().unwrap_or_else(|| format!("step_{}", self.steps.len() + 1));
        if !is_name(&name) {
            return Err(StepError::BadName);
        }
        if self.names.contains_key(&name) || (name == INPUT && input.is_some()) {
            return Err(StepError::NameTaken(name));
        }
        let arguments = Template::parse(&step.arguments)?;
        arguments.each_reference(&mut |reference| self.check(reference, input))?;
        Ok(Planned { tool: step.tool.clone(), arguments, name })
    }

    fn check(&self, reference: &Reference, input: Option<&Value>) -> Result<(), StepError> {
        if let Some(schema) = input.filter(|_| reference.name == INPUT) {
            return match is_declared(&reference.path, schema) {
                true => Ok(()),
                false => Err(StepError::NotInInput { reference: reference.to_string() }),
            };
        }
        if self.names.contains_key(&reference.name) {
            return Ok(());
        }
        let known: Vec<_> = input.map(|_| INPUT).into_iter().chain(self.steps.iter().map(|step| &*step.name)).collect();
        let choice = if known.is_empty() { String::new() } else { format!(" (it can use {})", list(known, "or")) };
        Err(StepError::NoSuchStep { reference: reference.to_string(), choice })
    }

    pub(super) async fn run(&self, input: Option<Value>, call: &Arc<CallState>) -> Result<ToolOutput, ToolError> {
        let mut steps = Steps::new(call);
        for (index, Planned { tool, arguments, name }) in self.steps.iter().enumerate() {
            let value_of = |name: &str| self.names.get(name).map_or(input.as_ref(), |index| steps.value(*index));
            let arguments = arguments.fill(&value_of, input.is_some(), call.budget().input).map_err(|fault| {
                steps.step_error(tool, ToolError::of_kind(ErrorKind::InvalidArguments, format!("{fault}.")))
            })?;
            let result = steps.call(ToolCall::new(tool, arguments)).await?;
            steps.keep(result, Some(name))?;
            if call.request.events.is_some() {
                let (done, total) = ((index + 1) as f64, Some(self.steps.len() as f64));
                let progress = ToolEvent::Progress { done, total, message: Some(tool.clone()) };
                call.deadline().bound(call.emit(progress)).await?;
            }
        }
        Ok(steps.finish())
    }
}

/// Whether `schema` has each key of `path`, as far down as it lists keys. A misspelt one would pass for a part of the
/// input that was left out.
fn is_declared(path: &[String], schema: &Value) -> bool {
    let Some((key, rest)) = path.split_first() else { return true };
    match (schema.get("properties"), schema.get("items")) {
        (Some(properties), _) => properties.get(key).is_some_and(|member| is_declared(rest, member)),
        (None, Some(items)) => is_declared(rest, items),
        (None, None) => true,
    }
}

/// Checks whatever can be known of a step's arguments before its references have values.
pub(crate) fn check_step(step: &Step, tool: &ToolSpec) -> Result<(), String> {
    let is_closed = tool.input_schema.get("additionalProperties") == Some(&Value::Bool(false));
    let is_certain = |violation: &Violation| {
        let is_unknown_key = is_closed
            && violation.path.matches('/').count() == 1
            && tool.input_schema.pointer(&format!("/properties{}", violation.path)).is_none();
        is_unknown_key || step.arguments.pointer(&violation.path).is_none_or(|value| !value.to_string().contains("${"))
    };
    let mut violations =
        validate_tool_arguments(tool, &step.arguments).err().map(|error| error.violations).unwrap_or_default();
    violations.retain(is_certain);
    if violations.is_empty() {
        Ok(())
    } else {
        Err(format!("{} would refuse this: {}", step.tool, summarize(&violations)))
    }
}
