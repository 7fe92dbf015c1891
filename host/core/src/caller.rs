//! Who makes a call, and the secrets that they bring.

use std::fmt;

/// A caller, with the roles that its sign-in gave it. A name converts into one that has no roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caller<'a> {
    /// What its state, rates and audit lines go by.
    pub name: &'a str,
    /// With no section of its own, it has the config's first `[caller."role:VALUE"]` for one of these.
    pub roles: &'a [String],
}

impl<'a> Caller<'a> {
    /// The caller `name`, with `roles`.
    pub fn new(name: &'a str, roles: &'a [String]) -> Self {
        Self { name, roles }
    }
}

impl<'a> From<&'a str> for Caller<'a> {
    fn from(name: &'a str) -> Self {
        Self::new(name, &[])
    }
}

/// The names and values of the secrets that a call brings. `Debug` shows only the names.
#[derive(Clone, Default)]
pub struct BroughtSecrets(pub Vec<(String, String)>);

impl fmt::Debug for BroughtSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}
