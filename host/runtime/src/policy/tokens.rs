//! The callers' bearer tokens.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use toolcell_core::config::{Config, ConfigError, error_at, resolve};

use super::ANY_CALLER;

/// Each token's hash, with its caller. Comparing hashes gives away nothing, not even a token's length.
#[derive(Clone)]
pub(crate) struct Tokens(Vec<([u8; 32], String)>);

impl Tokens {
    pub(super) fn read(config: &Config) -> Result<Self, ConfigError> {
        let mut tokens = Self(Vec::new());
        for (caller, setting) in
            config.caller.iter().filter_map(|(name, section)| Some((name, section.token.as_ref()?)))
        {
            let keys = ["caller", caller, "token"];
            let token = resolve(config, &keys, setting)?;
            // A secret that was made from a file often ends in a newline, which no header can carry.
            let token = token.trim();
            let fault = match tokens.owner(token) {
                _ if caller == ANY_CALLER => "a token names one caller, so this section cannot have one".to_owned(),
                _ if token.is_empty() => "is empty".to_owned(),
                _ if !token.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
                    "must be printable ASCII, or no header can carry it".to_owned()
                }
                Some(other) => format!("is also the token of {other}"),
                None => {
                    tokens.0.push((Sha256::digest(token).into(), caller.clone()));
                    continue;
                }
            };
            return Err(error_at(config, &keys, fault));
        }
        Ok(tokens)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn owner(&self, token: &str) -> Option<&str> {
        let given = Sha256::digest(token);
        self.0
            .iter()
            .fold(None, |found, (hash, caller)| if hash[..].ct_eq(&given[..]).into() { Some(caller) } else { found })
    }
}
