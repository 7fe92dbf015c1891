//! The callers' bearer tokens.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use toolcell_core::config::{Config, ConfigError, Setting, error_at, resolve};
use toolcell_core::policy::sections::ANY_CALLER;

/// Each token's hash, with its caller. Comparing hashes gives away nothing, not even a token's length.
pub(crate) struct Tokens(Vec<([u8; 32], String)>);

impl Tokens {
    /// A token whose file is gone or bad is noted in `faults`, and lets nobody in. To refuse the config would keep the
    /// token before it in force.
    pub(super) fn read(config: &Config, faults: &mut Vec<String>) -> Result<Self, ConfigError> {
        let settings = config.caller.iter().filter_map(|(name, section)| Some((name, section.token.as_ref()?)));
        let (in_files, fixed): (Vec<_>, Vec<_>) = settings.partition(|(_, it)| matches!(it, Setting::FromFile(_)));
        let (mut owners, mut shared) = (HashMap::new(), Vec::new());
        for (caller, setting) in fixed.into_iter().chain(in_files) {
            let keys = ["caller", caller, "token"];
            if caller == ANY_CALLER {
                return Err(error_at(config, &keys, "a token names one caller, so this section cannot have one"));
            }
            let added = hash(config, &keys, setting).and_then(|hash| match owners.insert(hash, caller.clone()) {
                Some(other) => {
                    shared.push(hash);
                    Err(error_at(config, &keys, format_args!("is also the token of {other}")))
                }
                None => Ok(()),
            });
            match (added, setting) {
                (Err(fault), Setting::FromFile(_)) => faults.push(format!("{fault}; it lets nobody in")),
                (added, _) => added?,
            }
        }
        Ok(Self(owners.into_iter().filter(|(hash, _)| !shared.contains(hash)).collect()))
    }

    pub(crate) fn owner(&self, token: &str) -> Option<&str> {
        let given = Sha256::digest(token);
        self.0
            .iter()
            .fold(None, |found, (hash, caller)| if hash[..].ct_eq(&given[..]).into() { Some(caller) } else { found })
    }
}

fn hash(config: &Config, keys: &[&str], setting: &Setting) -> Result<[u8; 32], ConfigError> {
    // A secret that was made from a file often ends in a newline, which no header can carry.
    match resolve(config, keys, setting)?.trim() {
        "" => Err(error_at(config, keys, "is empty")),
        token if !token.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
            Err(error_at(config, keys, "must be printable ASCII, or no header can carry it"))
        }
        token => Ok(Sha256::digest(token).into()),
    }
}
