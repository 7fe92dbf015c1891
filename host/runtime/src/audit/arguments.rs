//! A call's arguments as the audit log keeps them.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use toolcell_core::Arguments;
use toolcell_core::schema::{MAX_VALUE_NESTING, nests_deeper_than};

use crate::catalog::Policy;
use crate::component::sha256;

pub(crate) struct RecordedArguments {
    pub(super) sha256: String,
    pub(super) json: Option<Box<RawValue>>,
}

impl RecordedArguments {
    /// For the line of a call that is refused before its arguments are accepted. With no log there is nothing to record.
    pub(crate) fn as_sent(policy: &Policy, arguments: &Arguments) -> Option<Self> {
        policy.audit.as_ref()?;
        let limit = policy.budget.input;
        match arguments {
            Arguments::Json(value) if !nests_deeper_than(value, MAX_VALUE_NESTING) => {
                Some(Self::new(policy, &serde_json::to_string(&SortedKeys(value)).ok()?, limit, || value.clone()))
            }
            Arguments::Text(text) | Arguments::CutOff(text) => {
                Some(Self::new(policy, text, limit, || text.as_str().into()))
            }
            _ => None,
        }
    }

    /// As the tool gets them.
    pub(crate) fn as_accepted(policy: &Policy, value: &Value) -> Option<Self> {
        policy.audit.as_ref()?;
        Some(Self::new(policy, &serde_json::to_string(&SortedKeys(value)).ok()?, u64::MAX, || value.clone()))
    }

    fn new(policy: &Policy, text: &str, limit: u64, value: impl FnOnce() -> Value) -> Self {
        let is_wanted = policy.config.audit.as_ref().is_some_and(|audit| audit.arguments);
        let json = (is_wanted && text.len() as u64 <= limit).then(value).and_then(|mut value| {
            policy.redactor.value(&mut value);
            to_raw_value(&SortedKeys(&value)).ok()
        });
        Self { sha256: sha256(text.as_bytes()), json }
    }
}

/// The hash must not depend on the order of keys, which serde_json keeps under its `preserve_order` feature.
struct SortedKeys<'a>(&'a Value);

impl Serialize for SortedKeys<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(SortedKeys)),
            Value::Object(members) => {
                let sorted: BTreeMap<_, _> = members.iter().map(|(key, value)| (key, SortedKeys(value))).collect();
                sorted.serialize(serializer)
            }
            scalar => scalar.serialize(serializer),
        }
    }
}
