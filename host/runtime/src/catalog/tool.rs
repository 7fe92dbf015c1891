//! One tool, with every setting that binds it applied.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolcell_core::config::{Approval, Config, ToolConfig};
use toolcell_core::limits::Budget;
use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::{ToolError, ToolSpec};

use crate::capability::Grants;
use crate::component::Component;
use crate::compose::Composite;
use crate::native::Native;
use crate::policy::Policy;
use crate::policy::meters::Meters;
use crate::schemas::Schemas;
use crate::store::{Meter, Subject};

pub(crate) struct Tool {
    /// As the model sees it.
    pub(crate) spec: ToolSpec,
    pub(crate) names: ToolNames,
    pub(crate) runner: Runner,
    pub(crate) budget: Budget,
    pub(super) enabled: bool,
    pub(super) is_described: bool,
    pub(super) is_always_listed: bool,
    meters: Meters,
}

pub(crate) enum Runner {
    Component { component: Arc<Component>, index: usize, grants: Arc<Grants> },
    Native(Arc<Native>),
    Composite(Arc<Composite>),
}

impl Runner {
    /// Whether secrets may be gone from text before the tool sees it: in the results of other tools, or in HTTP replies.
    pub(crate) fn may_read_scrubbed_text(&self) -> bool {
        match self {
            Self::Component { grants, .. } => grants.has_calls() || grants.has_secrets(),
            Self::Native(_) | Self::Composite(_) => true,
        }
    }

    fn budget_under(&self, config: &Config) -> Budget {
        let own = match self {
            Self::Component { component, .. } => config.component.get(component.source.name()).map(|it| it.limits),
            Self::Composite(composite) => config.composite.get(&composite.spec.name).map(|it| it.limits),
            Self::Native(_) => None,
        };
        Budget::DEFAULT.with(&own.unwrap_or_default().or(config.limits))
    }
}

impl Tool {
    pub(super) fn new(spec: &ToolSpec, names: ToolNames, runner: Runner, policy: &Policy) -> Self {
        let is_described = match &runner {
            Runner::Component { component, index, .. } => component.offers[*index].is_described,
            Runner::Native(_) | Runner::Composite(_) => true,
        };
        let mut tool = Self {
            spec: spec.clone(),
            names: names.clone(),
            budget: runner.budget_under(&policy.config),
            enabled: true,
            meters: Meters::default(),
            is_always_listed: names.is_built_in,
            is_described,
            runner,
        };
        tool.spec.name.clone_from(&names.listed);
        names.all().filter_map(|name| policy.config.tool.get(name)).for_each(|section| tool.describe(section));
        for config in policy.configs() {
            tool.budget = tool.budget.within(&tool.runner.budget_under(config));
            let bound_by = names.all().chain(policy.held.misspellings_of(&names));
            for (name, section) in bound_by.filter_map(|name| config.tool.get_key_value(name)) {
                tool.restrict(name, section);
            }
        }
        tool
    }

    /// Restrictions add up.
    fn restrict(&mut self, name: &str, section: &ToolConfig) {
        self.enabled &= section.enabled != Some(false);
        self.spec.needs_approval |= section.approval == Approval::Ask;
        // By the section's name, so that tools which share a name share its count.
        self.meters.add(&Subject::Tool(name.to_owned()), section.rate, section.quota);
    }

    /// A later section overrides an earlier one.
    fn describe(&mut self, section: &ToolConfig) {
        self.spec.title = section.title.clone().or(self.spec.title.take());
        self.spec.hints.read_only = section.read_only.or(self.spec.hints.read_only);
        self.is_always_listed = section.always_listed.unwrap_or(self.is_always_listed);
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

    /// The name of its component.
    pub(super) fn file(&self) -> Option<&str> {
        match &self.runner {
            Runner::Component { component, .. } => Some(component.source.name()),
            Runner::Native(_) | Runner::Composite(_) => None,
        }
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = &str> {
        let properties = self.spec.input_schema.get("properties").and_then(Value::as_object);
        properties.into_iter().flat_map(|properties| properties.keys().map(String::as_str))
    }

    /// Its own meters, and those of its caller.
    pub(crate) fn meters_with(&self, callers: Vec<Meter>) -> Cow<'_, [Meter]> {
        if callers.is_empty() { Cow::Borrowed(&self.meters.0) } else { [&self.meters.0[..], &callers].concat().into() }
    }

    pub(crate) async fn schemas(&self, limit: Duration) -> Result<&Arc<Schemas>, ToolError> {
        Ok(match &self.runner {
            Runner::Component { component, index, .. } => &component.callable(*index, limit).await?.schemas,
            Runner::Native(native) => &native.schemas,
            Runner::Composite(composite) => &composite.schemas,
        })
    }
}
