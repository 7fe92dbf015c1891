//! Finds limits that cannot hold, or under which no call could run.

use toolcell_core::Limits;
use toolcell_core::config::{Config, ConfigError, error_at};
use toolcell_core::text::size;

const WASM_PAGE_BYTES: u64 = 64 << 10;

/// `host_memory` is the engine's cap.
pub(super) fn check(config: &Config, host_memory: u64) -> Result<(), ConfigError> {
    let components = config.component.iter().map(|(name, section)| ("component", name, &section.limits));
    let composites = config.composite.iter().map(|(name, section)| ("composite", name, &section.limits));
    let sections = components.chain(composites).map(|(table, name, limits)| (vec![table, name.as_str()], limits));
    for (section, limits) in std::iter::once((Vec::new(), &config.limits)).chain(sections) {
        if let Some((key, fault)) = fault_in(limits, host_memory) {
            return Err(error_at(config, &[&section[..], &["limits", key]].concat(), fault));
        }
    }
    Ok(())
}

fn fault_in(limits: &Limits, host_memory: u64) -> Option<(&'static str, String)> {
    let zeros = [
        ("fuel", limits.fuel == Some(0)),
        ("timeout", limits.timeout.is_some_and(|timeout| timeout.is_zero())),
        ("input", limits.input == Some(0)),
        ("output", limits.output == Some(0)),
    ];
    if let Some((key, _)) = zeros.into_iter().find(|(_, is_zero)| *is_zero) {
        return Some((key, "zero would stop every call; to lift the limit, set a large one".to_owned()));
    }
    let fault = match limits.memory? {
        bytes if bytes < WASM_PAGE_BYTES => {
            format!(r#"{} is too little for any guest; write a size such as "256MiB""#, size(bytes))
        }
        bytes if bytes > host_memory => {
            format!("is more than the {} that `[host] memory` gives all calls together", size(host_memory))
        }
        _ => return None,
    };
    Some(("memory", fault))
}
