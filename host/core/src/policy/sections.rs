//! Which `[caller.*]` section a caller has.

use std::ops::Bound;

use crate::Caller;
use crate::config::{CallerConfig, Config, ConfigError, error_at};

/// The section for callers that have none of their own.
pub const ANY_CALLER: &str = "*";
const ROLE: &str = "role:";

/// Whether a caller needs a section to have any tools. If so, a misspelt name lifts no restriction.
pub fn are_required(config: &Config) -> bool {
    !config.caller.is_empty() || config.auth.is_some()
}

/// The section that applies to `caller`, with its key.
pub fn section_of<'a>(config: &'a Config, caller: Caller<'_>) -> Option<(&'a str, &'a CallerConfig)> {
    let by_role = || {
        let held = roles_in(config).filter(|(key, _)| is_for(key, caller));
        held.min_by_key(|(key, _)| config.caller_order.iter().position(|written| written == *key).unwrap_or(usize::MAX))
    };
    let own = config.caller.get_key_value(caller.name);
    let (key, section) = own.or_else(by_role).or_else(|| config.caller.get_key_value(ANY_CALLER))?;
    Some((key, section))
}

/// Whether the section `key` names `caller` or one of its roles.
pub fn is_for(key: &str, caller: Caller<'_>) -> bool {
    key == caller.name || key.strip_prefix(ROLE).is_some_and(|named| caller.roles.iter().any(|role| role == named))
}

fn roles_in(config: &Config) -> impl Iterator<Item = (&String, &CallerConfig)> {
    config
        .caller
        .range::<str, _>((Bound::Included(ROLE), Bound::Unbounded))
        .take_while(|(key, _)| key.starts_with(ROLE))
}

/// Refuses a section that would bind nobody, and so leave those it was meant for to `[caller."*"]`.
pub fn check(config: &Config) -> Result<(), ConfigError> {
    if let Some(name) = config.caller.keys().find(|name| *name != ANY_CALLER && name.contains('*')) {
        return Err(error_at(config, &["caller", name], r#"a section is for one caller, or as "*" for all others"#));
    }
    match (&config.auth, roles_in(config).next()) {
        (Some(auth), Some((name, _))) if auth.role_claim.is_none() => {
            Err(error_at(config, &["caller", name], "nobody has a role until `[auth]` has a `role_claim`"))
        }
        _ => Ok(()),
    }
}
