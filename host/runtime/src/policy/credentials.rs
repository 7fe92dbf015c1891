//! The callers' tokens and secrets. A file that changes replaces these and nothing else of the policy.

use std::collections::HashMap;

use toolcell_core::config::{Config, ConfigError, Setting, error_at, resolve};
use toolcell_core::policy::http::usable_secret;
use toolcell_core::redact::{Redactor, TooLong};

use super::tokens::Tokens;
use crate::call::{CallerSecrets, MIN_SECRET_CHARS};

pub(crate) struct Credentials {
    pub(crate) tokens: Tokens,
    /// By the key of the section, for those that have any.
    pub(super) secrets: HashMap<String, CallerSecrets>,
    /// For all other callers. Its redactor has what is scrubbed from every call.
    pub(super) common: CallerSecrets,
    /// What the operator is told of those that cannot be used. Each stops only its own caller.
    pub(crate) faults: Vec<String>,
}

impl Credentials {
    /// `shared` are the values of the components' secrets.
    pub(super) fn read<'a>(config: &Config, shared: impl Iterator<Item = &'a str>) -> Result<Self, ConfigError> {
        let too_long = |error: TooLong| error_at(config, &["caller"], error);
        let mut faults = Vec::new();
        let tokens = Tokens::read(config, &mut faults)?;
        let mut secrets = HashMap::<String, CallerSecrets>::new();
        for (key, section) in &config.caller {
            for (name, setting) in &section.secrets {
                let keys = ["caller", key, "secrets", name];
                let value = resolve(config, &keys, setting).and_then(|value| {
                    usable_secret(&value).map(str::to_owned).map_err(|fault| error_at(config, &keys, fault))
                });
                faults.extend(value.as_ref().err().map(|fault| format!("{fault}; requests that need it are denied")));
                if !is_used(config, name) {
                    faults.push(error_at(config, &keys, "no component has this name as a `from_caller`").to_string());
                }
                secrets.entry(key.clone()).or_default().values.push((name.clone(), value.ok()));
            }
        }

        // A short value, such as a placeholder, would spoil the results of all, so it is scrubbed only for its owner.
        let is_long = |value: &&str| value.chars().count() >= MIN_SECRET_CHARS;
        let mut everywhere: Vec<&str> = shared.collect();
        everywhere.extend(secrets.values().flat_map(values_of).filter(is_long));
        let redactor = Redactor::new(everywhere).map_err(too_long)?;
        for own in secrets.values_mut() {
            let short = Redactor::new(values_of(own).filter(|value| !is_long(value))).map_err(too_long)?;
            own.redactor = redactor.then(&short);
        }
        Ok(Self { tokens, secrets, common: CallerSecrets { values: Vec::new(), redactor }, faults })
    }
}

fn values_of(secrets: &CallerSecrets) -> impl Iterator<Item = &str> {
    secrets.values.iter().filter_map(|(_, value)| value.as_deref())
}

fn is_used(config: &Config, name: &str) -> bool {
    let mut secrets = config.component.values().flat_map(|component| &component.secrets);
    secrets.any(|secret| matches!(&secret.value, Setting::FromCaller(used) if used.eq_ignore_ascii_case(name)))
}
