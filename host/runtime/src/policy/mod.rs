//! A config, checked and made ready to enforce.

mod bounds;
pub(crate) mod held;
pub(crate) mod meters;
mod tokens;

use std::collections::HashMap;
use std::sync::Arc;

use toolcell_core::config::{CallerConfig, ComponentConfig, Config, ConfigError, error_at};
use toolcell_core::limits::Budget;
use toolcell_core::policy::permissions::{ToolNames, permits};
use toolcell_core::redact::Redactor;

use self::held::HeldRestrictions;
use self::meters::Meters;
use self::tokens::Tokens;
use crate::capability::{Grants, Services};
use crate::compose::Composite;
use crate::store::{Meter, Subject};

/// The section for callers that have none of their own.
const ANY_CALLER: &str = "*";

#[derive(Clone)]
pub(crate) struct Policy {
    pub(crate) config: Config,
    pub(crate) budget: Budget,
    pub(crate) tokens: Tokens,
    pub(crate) redactor: Redactor,
    pub(crate) composites: Vec<Arc<Composite>>,
    /// The only part that depends on which files are loaded.
    pub(crate) held: HeldRestrictions,
    grants: HashMap<String, Arc<Grants>>,
}

impl Policy {
    /// `host_memory` is the engine's cap.
    pub(crate) fn new(
        config: Config,
        services: &Services,
        host_memory: u64,
        previous: Option<&Self>,
    ) -> Result<Self, ConfigError> {
        bounds::check(&config, host_memory)?;
        check_caller_names(&config)?;
        let mut grants = HashMap::new();
        for (name, section) in &config.component {
            if section.sha256.as_ref().is_some_and(|pin| hex::decode_to_slice(pin, &mut [0; 32]).is_err()) {
                let fault = "must be 64 hex digits, as `toolcell inspect` prints them";
                return Err(error_at(&config, &["component", name, "sha256"], fault));
            }
            grants.insert(name.clone(), Arc::new(Grants::configure(&config, name, section, services)?));
        }
        let redactor = Redactor::new(grants.values().flat_map(|grants| grants.secret_values()))
            .map_err(|_| error_at(&config, &["component"], "the secrets are too many or too long to search for"))?;
        Ok(Self {
            budget: Budget::DEFAULT.with(&config.limits),
            tokens: Tokens::read(&config)?,
            composites: Composite::compile_all(&config)?,
            held: previous.map(|previous| previous.held.after_edit(&previous.config, &config)).unwrap_or_default(),
            redactor,
            grants,
            config,
        })
    }

    pub(crate) fn repairs(&self) -> bool {
        self.config.repair != Some(false)
    }

    pub(crate) fn pin_of(&self, component: &str) -> Option<&str> {
        let own = self.config.component.get(component).and_then(|section| section.sha256.as_deref());
        own.or_else(|| self.held.pin_of(component))
    }

    /// This policy with `held` in place of what it holds.
    pub(crate) fn holding(self: Arc<Self>, held: HeldRestrictions) -> Arc<Self> {
        if held.is_empty() && self.held.is_empty() { self } else { Arc::new(Self { held, ..Self::clone(&self) }) }
    }

    /// The config, and each earlier one whose restrictions are held.
    pub(crate) fn configs(&self) -> impl Iterator<Item = &Config> {
        std::iter::once(&self.config).chain(self.held.earlier())
    }

    pub(crate) fn grants_of(&self, component: &str, services: &Services) -> Arc<Grants> {
        self.grants.get(component).cloned().unwrap_or_else(|| {
            // An empty section grants nothing, but lets a refusal say what could be granted.
            let empty = Grants::configure(&self.config, component, &ComponentConfig::default(), services);
            Arc::new(empty.unwrap_or_default())
        })
    }

    pub(crate) fn permits(&self, caller: Option<&str>, tool: &ToolNames) -> bool {
        let Some(caller) = caller else { return true };
        let allows = |section: &CallerConfig| {
            permits(section, tool)
                && self.held.misspellings_of(tool).all(|name| section.deny.iter().all(|it| it != name))
        };
        // Once any caller has a section, one without has no tools, so that a misspelt name lifts no restriction.
        let mut configs = self.configs().filter(|config| !config.caller.is_empty());
        configs.all(|config| section_of(config, caller).is_some_and(|(_, section)| allows(section)))
            && self.held.sections_of(caller).all(allows)
    }

    pub(crate) fn meters_of(&self, caller: Option<&str>) -> Vec<Meter> {
        let Some(caller) = caller else { return Vec::new() };
        let sections = self.configs().filter_map(|config| Some(section_of(config, caller)?.1));
        let mut meters = Meters::default();
        for section in sections.chain(self.held.sections_of(caller)) {
            for name in std::iter::once(caller).chain(self.held.former_names(section)) {
                meters.add(&Subject::Caller(name.to_owned()), section.rate, section.quota);
            }
        }
        meters.0
    }
}

/// The section that applies to `caller`, with its key.
pub(crate) fn section_of<'a>(config: &'a Config, caller: &str) -> Option<(&'a str, &'a CallerConfig)> {
    let (key, section) = [caller, ANY_CALLER].into_iter().find_map(|key| config.caller.get_key_value(key))?;
    Some((key, section))
}

/// `[caller."team-*"]` would be a restriction that binds nobody, and leaves the team to `[caller."*"]`.
fn check_caller_names(config: &Config) -> Result<(), ConfigError> {
    match config.caller.keys().find(|name| *name != ANY_CALLER && name.contains('*')) {
        Some(name) => {
            Err(error_at(config, &["caller", name], r#"a section is for one caller, or as "*" for all others"#))
        }
        None => Ok(()),
    }
}
