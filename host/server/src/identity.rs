//! Who sent a request.

use toolcell_core::{Caller, ToolCall};

/// Whose request this is. With no name, it is the operator's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub(crate) name: Option<String>,
    pub(crate) roles: Vec<String>,
}

impl Identity {
    pub(crate) fn named(name: Option<String>) -> Self {
        Self { name, roles: Vec::new() }
    }

    pub(crate) fn caller(&self) -> Option<Caller<'_>> {
        self.name.as_deref().map(|name| Caller::new(name, &self.roles))
    }

    pub(crate) fn apply_to(&self, call: &mut ToolCall) {
        (call.caller, call.roles) = (self.name.clone(), self.roles.clone());
    }
}
