//! A config, checked and made ready to enforce.

mod bounds;
mod credentials;
pub(crate) mod held;
pub(crate) mod meters;
mod tokens;

use std::collections::HashMap;
use std::sync::Arc;

use toolcell_core::config::{CallerConfig, ComponentConfig, Config, ConfigError, error_at, sign_in_of};
use toolcell_core::limits::Budget;
use toolcell_core::policy::permissions::{ToolNames, permits};
use toolcell_core::policy::sections::{self, section_of};
use toolcell_core::redact::Redactor;
use toolcell_core::{Caller, SignIn};

use self::credentials::Credentials;
use self::held::HeldRestrictions;
use self::meters::Meters;
use crate::call::CallerSecrets;
use crate::capability::{Grants, Services};
use crate::compose::Composite;
use crate::store::{Meter, Subject};

#[derive(Clone)]
pub(crate) struct Policy {
    pub(crate) config: Config,
    pub(crate) budget: Budget,
    pub(crate) credentials: Arc<Credentials>,
    pub(crate) sign_in: Option<Arc<SignIn>>,
    /// A request needs a token, even if none can be read just now.
    pub(crate) has_tokens: bool,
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
        sections::check(&config)?;
        let mut grants = HashMap::new();
        for (name, section) in &config.component {
            if section.sha256.as_ref().is_some_and(|pin| hex::decode_to_slice(pin, &mut [0; 32]).is_err()) {
                let fault = "must be 64 hex digits, as `toolcell inspect` prints them";
                return Err(error_at(&config, &["component", name, "sha256"], fault));
            }
            grants.insert(name.clone(), Arc::new(Grants::configure(&config, name, section, services)?));
        }
        let credentials = Credentials::read(&config, grants.values().flat_map(|grants| grants.secret_values()))?;
        Ok(Self {
            budget: Budget::DEFAULT.with(&config.limits),
            credentials: Arc::new(credentials),
            sign_in: sign_in_of(&config)?.map(Arc::new),
            has_tokens: config.auth.is_some() || config.caller.values().any(|caller| caller.token.is_some()),
            composites: Composite::compile_all(&config)?,
            held: previous.map(|previous| previous.held.after_edit(&previous.config, &config)).unwrap_or_default(),
            grants,
            config,
        })
    }

    /// This policy with the callers' tokens and secrets of `config`, which differs from its own only in what files hold.
    pub(crate) fn with_credentials_of(&self, config: Config) -> Result<Self, ConfigError> {
        let credentials = Credentials::read(&config, self.grants.values().flat_map(|grants| grants.secret_values()))?;
        Ok(Self { config, credentials: Arc::new(credentials), ..self.clone() })
    }

    pub(crate) fn may_read_metrics(&self, caller: Caller<'_>) -> bool {
        section_of(&self.config, caller).is_some_and(|(_, section)| section.metrics)
    }

    /// Scrubs the secrets that the operator configured, which no client can choose.
    pub(crate) fn redactor(&self) -> &Redactor {
        &self.credentials.common.redactor
    }

    pub(crate) fn secrets_of(&self, caller: Option<Caller<'_>>) -> &CallerSecrets {
        let Credentials { secrets, common, .. } = &*self.credentials;
        let caller = caller.filter(|_| !secrets.is_empty());
        caller.and_then(|caller| secrets.get(section_of(&self.config, caller)?.0)).unwrap_or(common)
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

    pub(crate) fn permits(&self, caller: Option<Caller<'_>>, tool: &ToolNames) -> bool {
        let Some(caller) = caller else { return true };
        let allows = |section: &CallerConfig| {
            permits(section, tool)
                && self.held.misspellings_of(tool).all(|name| section.deny.iter().all(|it| it != name))
        };
        let mut configs = self.configs().filter(|config| sections::are_required(config));
        configs.all(|config| section_of(config, caller).is_some_and(|(_, section)| allows(section)))
            && self.held.sections_of(caller).all(allows)
    }

    pub(crate) fn meters_of(&self, caller: Option<Caller<'_>>) -> Vec<Meter> {
        let Some(caller) = caller else { return Vec::new() };
        let sections = self.configs().filter_map(|config| Some(section_of(config, caller)?.1));
        let mut meters = Meters::default();
        for section in sections.chain(self.held.sections_of(caller)) {
            for name in std::iter::once(caller.name).chain(self.held.former_names(section)) {
                meters.add(&Subject::Caller(name.to_owned()), section.rate, section.quota);
            }
        }
        meters.0
    }
}
