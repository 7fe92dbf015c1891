//! The tools and the policy at one moment. A reload makes a new catalog, and a call keeps the one that it began with.

mod discovery;
mod hints;
mod listing;
mod naming;
mod readiness;
mod references;
mod search;
mod summary;
mod tool;
mod typescript;
mod words;
mod write_access;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use toolcell_core::Caller;
use toolcell_core::policy::permissions::ToolNames;

pub(crate) use self::discovery::check as check_discovery;
use self::naming::Serving;
pub(crate) use self::tool::{Runner, Tool};
use crate::component::Component;
use crate::error::LoadError;
use crate::native::Native;
use crate::policy::Policy;
use crate::policy::held::{Before, Loaded};
use crate::resources::Resources;

pub(crate) struct Catalog {
    pub(crate) policy: Arc<Policy>,
    pub(crate) resources: Arc<Resources>,
    pub(crate) loaded: LoadedComponents,
    pub(crate) revision: u64,
    /// By listed name. Those that are turned off are here too, as the config may refer to them.
    tools: BTreeMap<String, Tool>,
    serving: Serving,
    /// Whether the files that were there at the start are still loading.
    is_starting: bool,
    /// Made by the first search.
    index: OnceLock<search::Index>,
}

/// The files, as far as they have loaded.
#[derive(Default)]
pub(crate) struct LoadedComponents {
    pub(crate) components: Vec<Arc<Component>>,
    pub(crate) errors: Vec<LoadError>,
    /// The names of all files, loaded or not.
    pub(crate) names: Vec<String>,
    /// For each file, a number that is equal for those that were first seen together.
    pub(crate) arrivals: HashMap<String, u64>,
    /// How many files are loading, and have no earlier version that is serving.
    pub(crate) loading: usize,
}

impl Catalog {
    /// `previous` is the catalog that is serving.
    pub(crate) fn assemble(
        policy: Arc<Policy>,
        resources: Arc<Resources>,
        natives: &[Arc<Native>],
        mut loaded: LoadedComponents,
        previous: Option<&Self>,
    ) -> Self {
        let natives = natives.iter().map(|native| (&native.spec, Runner::Native(native.clone())));
        let composites =
            policy.composites.iter().map(|composite| (&composite.spec, Runner::Composite(composite.clone())));
        let mut named: Vec<_> =
            natives.chain(composites).map(|(spec, runner)| (spec, ToolNames::fixed(&spec.name), runner)).collect();
        named.extend(discovery::tools(&policy.config).iter().map(|native| {
            let names = ToolNames { is_built_in: true, ..ToolNames::fixed(&native.spec.name) };
            (&native.spec, names, Runner::Native(native.clone()))
        }));

        let offers: Vec<_> = (loaded.components.iter())
            .flat_map(|component| {
                component.offers.iter().enumerate().map(move |(index, offer)| (component, index, offer))
            })
            .collect();
        let claims = offers.iter().map(|(component, _, offer)| naming::Claim {
            file: component.source.name(),
            interface: offer.export.interface_name(),
            name: &offer.spec.name,
            arrival: loaded.arrivals.get(component.source.name()).copied().unwrap_or_default(),
        });
        let claims: Vec<_> = claims.collect();
        let reserved: Vec<_> = named.iter().map(|&(spec, ..)| spec.name.as_str()).collect();
        // After an edit to the config, tools are named as they would be at a start.
        let unedited = previous.filter(|previous| Arc::ptr_eq(&previous.resources, &resources));
        let (names, serving) = unedited.map_or(&Serving::default(), |it| &it.serving).name(&claims, &reserved);
        for ((&(component, index, offer), claim), names) in offers.iter().zip(&claims).zip(names) {
            if serving.found_name_taken(claim) {
                loaded.errors.push(name_in_use(&names).in_file(component.source.label()));
            }
            let grants = policy.grants_of(component.source.name(), &resources.services);
            named.push((&offer.spec, names, Runner::Component { component: component.clone(), index, grants }));
        }

        let present = Loaded { files: &loaded.names, tools: named.iter().map(|(_, names, _)| names).collect() };
        let before = previous.map(|previous| Before {
            config: &previous.policy.config,
            tools: previous.tools.keys().map(String::as_str).collect(),
        });
        let held = policy.held.reviewed(&policy.config, &present, before.as_ref());
        let policy = policy.clone().holding(held);
        let tools = (named.into_iter())
            .map(|(spec, names, runner)| (names.listed.clone(), Tool::new(spec, names, runner, &policy)))
            .collect();
        let revision = previous.map_or(1, |previous| previous.revision + 1);
        let is_starting = loaded.loading > 0 && previous.is_none_or(|previous| previous.is_starting);
        let mut catalog =
            Self { policy, resources, loaded, revision, tools, serving, is_starting, index: OnceLock::new() };
        catalog.mark_write_access();
        catalog
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name).filter(|tool| tool.enabled)
    }

    pub(crate) fn get_for(&self, name: &str, caller: Option<Caller<'_>>) -> Option<&Tool> {
        self.get(name).filter(|tool| self.policy.permits(caller, &tool.names))
    }

    pub(crate) fn visible_to<'a>(&'a self, caller: Option<Caller<'a>>) -> impl Iterator<Item = &'a Tool> {
        self.tools.values().filter(move |tool| tool.enabled && self.policy.permits(caller, &tool.names))
    }

    /// What the operator should know about tools that work all the same.
    pub(crate) fn warnings(&self) -> Vec<String> {
        // Until every file has loaded, a name that matches nothing may yet match.
        let mut warnings = if self.loaded.loading == 0 { self.policy.held.warnings() } else { Vec::new() };
        warnings.extend(self.policy.credentials.faults.iter().cloned());
        for component in &self.loaded.components {
            let file = component.source.label().display();
            warnings.extend(component.warnings.iter().map(|warning| format!("{file}: {warning}")));
        }
        let mut undescribed = BTreeMap::<_, Vec<_>>::new();
        for tool in self.visible_to(None) {
            let ToolNames { listed, bare, .. } = &tool.names;
            if listed != bare {
                warnings.push(format!("several tools are named {bare}, so one is listed as {listed}"));
            }
            if matches!(tool.runner, Runner::Composite(_)) && tool.spec.description.trim().is_empty() {
                warnings.push(format!("a model sees only the name of {listed}. Set `description` in toolcell.toml"));
            }
            if let (false, Runner::Component { component, .. }) = (tool.is_described, &tool.runner) {
                undescribed.entry((component.source.label(), component.wit_path())).or_default().push(listed);
            }
        }
        warnings.extend(undescribed.into_iter().map(|((file, wit), tools)| {
            format!(
                "{}: a model sees only the signature of {}. {} `description` in toolcell.toml",
                file.display(),
                toolcell_core::text::list(tools, "and"),
                wit.map_or_else(|| "Set".to_owned(), |wit| format!("Put comments in {}, or set", wit.display())),
            )
        }));
        warnings
    }
}

fn name_in_use(ToolNames { bare, listed, .. }: &ToolNames) -> LoadError {
    let cause = format!("the name `{bare}` is in use, so its tool of that name is listed as `{listed}`");
    LoadError::new(cause, "Remove one of the two, or the next restart or edit to the config renames both.")
}
