//! Granted variables, which a guest reads from its environment or through `wasi:config`.

use toolcell_core::config::{ComponentConfig, Config, ConfigError, error_at, resolve};
use wasmtime::component::{ComponentType, Linker, Lower};

use crate::cell::Cell;

/// Pre-release versions are not compatible with one another by number, so each is linked by name.
const CONFIG_INTERFACES: [&str; 3] =
    ["wasi:config/runtime@0.2.0-draft", "wasi:config/store@0.2.0-draft", "wasi:config/store@0.2.0-rc.1"];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the interface has this type, but reading from memory cannot fail")]
enum StoreError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<Cell>) -> wasmtime::Result<()> {
    for name in CONFIG_INTERFACES {
        let mut interface = linker.instance(name)?;
        interface.func_wrap("get", |store, (key,): (String,)| {
            let found = store.data().grants.env.iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, StoreError>(found.map(|(_, value)| value.clone())),))
        })?;
        interface.func_wrap("get-all", |store, (): ()| Ok((Ok::<_, StoreError>(store.data().grants.env.clone()),)))?;
    }
    Ok(())
}

pub(super) fn configure(
    config: &Config,
    component: &str,
    section: &ComponentConfig,
) -> Result<Vec<(String, String)>, ConfigError> {
    let variables = section.env.iter().map(|(name, setting)| {
        let keys = ["component", component, "env", name];
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(error_at(config, &keys, "is not a name that a variable can have"));
        }
        Ok((name.clone(), resolve(config, &keys, setting)?))
    });
    variables.collect()
}
