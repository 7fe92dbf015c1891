//! One tool, with every setting that binds it applied.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;
use toolcell_core::config::{Approval, ToolConfig};
use toolcell_core::limits::Budget;
use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::{Limits, ToolError, ToolSpec};

use super::Policy;
use crate::Engine;
use crate::capability::Grants;
use crate::component::{Component, Schemas};
use crate::compose::Composite;
use crate::native::Native;
use crate::store::{Meter, Subject};

pub(crate) struct Tool {
    /// As the model sees it.
    pub(crate) spec: ToolSpec,
    pub(crate) names: ToolNames,
    pub(crate) runner: Runner,
    pub(crate) budget: Budget,
    pub(super) enabled: bool,
    pub(super) is_described: bool,
    meters: Vec<Meter>,
}

pub(crate) enum Runner {
    Component { component: Arc<Component>, index: usize, grants: Arc<Grants> },
    Native(Arc<Native>),
    Composite(Arc<Composite>),
}

impl Tool {
    pub(super) fn new(spec: &ToolSpec, names: ToolNames, runner: Runner, policy: &Policy) -> Self {
        let (limits, is_described) = match &runner {
            Runner::Component { component, index, .. } => (
                policy.config.component.get(component.source.name()).map(|section| section.limits).unwrap_or_default(),
                component.offers[*index].export.as_ref().is_none_or(|export| export.described),
            ),
            Runner::Native(_) => (Limits::default(), true),
            Runner::Composite(composite) => (composite.limits, true),
        };
        let mut tool = Self {
            spec: spec.clone(),
            names: names.clone(),
            budget: policy.budget.with(&limits),
            enabled: true,
            meters: Vec::new(),
            is_described,
            runner,
        };
        tool.spec.name.clone_from(&names.listed);
        for (name, section) in names.all().filter_map(|name| policy.config.tool.get_key_value(name)) {
            tool.apply(name, section);
        }
        tool
    }

    /// Restrictions add up, and the section that comes last has the last word on descriptions.
    fn apply(&mut self, name: &str, section: &ToolConfig) {
        self.enabled &= section.enabled != Some(false);
        self.spec.needs_approval |= section.approval == Approval::Ask;
        self.spec.title = section.title.clone().or(self.spec.title.take());
        self.spec.hints.read_only = section.read_only.or(self.spec.hints.read_only);
        // By the section's name, so that tools which share a name share its count.
        let subject = || Subject::Tool(name.to_owned());
        self.meters.extend(section.rate.map(|rate| Meter::rate(subject(), rate)));
        self.meters.extend(section.quota.map(|quota| Meter::quota(subject(), quota)));
        if let Some(description) = &section.description {
            self.spec.description.clone_from(description);
            self.is_described = true;
        }
        for (parameter, description) in &section.parameters {
            let properties = self.spec.input_schema.get_mut("properties");
            match properties.and_then(|properties| properties.get_mut(parameter)) {
                Some(Value::Object(schema)) => drop(schema.insert("description".into(), description.as_str().into())),
                Some(any @ Value::Bool(true)) => *any = serde_json::json!({"description": description}),
                _ => {}
            }
        }
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = &str> {
        let properties = self.spec.input_schema.get("properties").and_then(Value::as_object);
        properties.into_iter().flat_map(|properties| properties.keys().map(String::as_str))
    }

    /// Its own meters, and those of its caller.
    pub(crate) fn meters_with(&self, callers: Vec<Meter>) -> Cow<'_, [Meter]> {
        if callers.is_empty() { Cow::Borrowed(&self.meters) } else { [&self.meters[..], &callers].concat().into() }
    }

    pub(crate) async fn schemas(&self, engine: &Engine) -> Result<&Arc<Schemas>, ToolError> {
        Ok(match &self.runner {
            Runner::Component { component, index, .. } => &component.callable(engine, *index).await?.schemas,
            Runner::Native(native) => &native.schemas,
            Runner::Composite(composite) => &composite.schemas,
        })
    }
}
