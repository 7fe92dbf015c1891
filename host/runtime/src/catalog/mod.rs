//! The tools and the policy at one moment. A reload makes a new catalog, and a call keeps the one that it began with.

mod bounds;
mod hints;
mod naming;
mod policy;
mod readiness;
mod references;
mod tokens;
mod tool;
mod write_access;

use std::collections::BTreeMap;
use std::sync::Arc;

use toolcell_core::config::ConfigError;
use toolcell_core::policy::permissions::ToolNames;

pub(crate) use self::policy::Policy;
pub(crate) use self::tool::{Runner, Tool};
use crate::LoadError;
use crate::component::Component;
use crate::native::Native;

pub(crate) struct Catalog {
    pub(crate) policy: Arc<Policy>,
    pub(crate) stock: Stock,
    pub(crate) revision: u64,
    /// By listed name. Those that are turned off are here too, as the config may refer to them.
    tools: BTreeMap<String, Tool>,
}

/// What has been made of the files so far.
#[derive(Default)]
pub(crate) struct Stock {
    pub(crate) components: Vec<Arc<Component>>,
    pub(crate) errors: Vec<LoadError>,
    /// The names of all files, loaded or not.
    pub(crate) names: Vec<String>,
    /// How many files are on their way, with no earlier version to stand in.
    pub(crate) loading: usize,
}

impl Catalog {
    pub(crate) fn assemble(policy: Arc<Policy>, natives: &[Arc<Native>], stock: Stock, revision: u64) -> Self {
        let natives = natives.iter().map(|native| (&native.spec, Runner::Native(native.clone())));
        let composites =
            policy.composites.iter().map(|composite| (&composite.spec, Runner::Composite(composite.clone())));
        let mut tools = BTreeMap::new();
        for (spec, runner) in natives.chain(composites) {
            tools.insert(spec.name.clone(), Tool::new(spec, ToolNames::fixed(&spec.name), runner, &policy));
        }

        let offers: Vec<_> = (stock.components.iter())
            .flat_map(|component| {
                component.offers.iter().enumerate().map(move |(index, offer)| (component, index, offer))
            })
            .collect();
        let claims = offers.iter().map(|(component, _, offer)| naming::Claim {
            file: component.source.name(),
            interface: offer.export.as_ref().and_then(|export| export.interface_name()),
            name: &offer.spec.name,
        });
        let names = naming::assign(&claims.collect::<Vec<_>>(), tools.keys().map(String::as_str));
        for ((component, index, offer), names) in offers.into_iter().zip(names) {
            let grants = policy.grants_of(component.source.name());
            let runner = Runner::Component { component: component.clone(), index, grants };
            tools.insert(names.listed.clone(), Tool::new(&offer.spec, names, runner, &policy));
        }
        let mut catalog = Self { policy, stock, revision, tools };
        catalog.mark_write_access();
        catalog
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name).filter(|tool| tool.enabled)
    }

    pub(crate) fn get_for(&self, name: &str, caller: Option<&str>) -> Option<&Tool> {
        self.get(name).filter(|tool| self.policy.permits(caller, &tool.names))
    }

    pub(crate) fn visible_to<'a>(&'a self, caller: Option<&'a str>) -> impl Iterator<Item = &'a Tool> {
        self.tools.values().filter(move |tool| tool.enabled && self.policy.permits(caller, &tool.names))
    }

    /// Settings that name no file or tool, or that do not fit the tool they name.
    pub(crate) fn unmatched(&self) -> Vec<ConfigError> {
        [references::to_components(self), references::to_tools(self)].concat()
    }

    /// What the operator should know about tools that work all the same.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        for component in &self.stock.components {
            let file = component.source.label().display();
            remarks.extend(component.warnings().iter().map(|warning| format!("{file}: {warning}")));
        }
        let mut undescribed = BTreeMap::<_, Vec<_>>::new();
        for tool in self.visible_to(None) {
            let ToolNames { listed, bare, .. } = &tool.names;
            if listed != bare {
                remarks.push(format!("several tools are named {bare}, so one is listed as {listed}"));
            }
            if matches!(tool.runner, Runner::Composite(_)) && tool.spec.description.trim().is_empty() {
                remarks.push(format!("a model sees only the name of {listed}. Set `description` in toolcell.toml"));
            }
            if let (false, Runner::Component { component, .. }) = (tool.is_described, &tool.runner) {
                undescribed.entry(component.source.label()).or_default().push(listed);
            }
        }
        remarks.extend(undescribed.into_iter().map(|(file, tools)| {
            format!(
                "{}: a model sees only the signature of {}. Put comments in {}, or set `description` in toolcell.toml",
                file.display(),
                toolcell_core::text::list(tools, "and"),
                file.with_extension("wit").display(),
            )
        }));
        remarks
    }
}
