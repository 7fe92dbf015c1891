//! Granted variables, which a guest reads from its environment or through `wasi:config`.

use toolcell_core::config::{ComponentConfig, Config, ConfigError, error_at, resolve};
use wasmtime::component::{ComponentType, Linker, Lower};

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

/// A component's `env`, as names and values.
#[derive(Default)]
pub(super) struct Grant(pub(super) Vec<(String, String)>);

pub(super) fn link<T>(linker: &mut Linker<T>, get: fn(&T) -> &Grant) -> wasmtime::Result<()> {
    for name in CONFIG_INTERFACES {
        let mut interface = linker.instance(name)?;
        interface.func_wrap("get", move |store, (key,): (String,)| {
            let found = get(store.data()).0.iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, StoreError>(found.map(|(_, value)| value.clone())),))
        })?;
        interface.func_wrap("get-all", move |store, (): ()| Ok((Ok::<_, StoreError>(get(store.data()).0.clone()),)))?;
    }
    Ok(())
}

impl Grant {
    pub(super) fn configure(config: &Config, component: &str, own: &ComponentConfig) -> Result<Self, ConfigError> {
        let variables = own.env.iter().map(|(name, setting)| {
            let keys = ["component", component, "env", name];
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(error_at(config, &keys, "is not a name that a variable can have"));
            }
            Ok((name.clone(), resolve(config, &keys, setting)?))
        });
        variables.collect::<Result<_, _>>().map(Self)
    }
}
