//! A call's arguments as the audit log keeps them.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest, Sha256};
use toolcell_core::Arguments;
use toolcell_core::redact::Redactor;
use toolcell_core::schema::{MAX_VALUE_NESTING, nests_deeper_than};

use super::Audit;

pub(crate) struct RecordedArguments {
    pub(super) sha256: [u8; 32],
    pub(super) json: Option<Box<RawValue>>,
}

impl Audit {
    /// For the line of a call that is refused before its arguments are accepted. Past `limit`, only their hash is kept.
    pub(crate) fn as_sent(&self, arguments: &Arguments, limit: u64, redactor: &Redactor) -> Option<RecordedArguments> {
        match arguments {
            Arguments::Json(value) if !nests_deeper_than(value, MAX_VALUE_NESTING) => {
                self.as_json(value, limit, redactor)
            }
            Arguments::Text(text) | Arguments::CutOff(text) => {
                Some(self.record(text, limit, redactor, || text.as_str().into()))
            }
            _ => None,
        }
    }

    pub(crate) fn as_json(&self, value: &Value, limit: u64, redactor: &Redactor) -> Option<RecordedArguments> {
        Some(self.record(&serde_json::to_string(&SortedKeys(value)).ok()?, limit, redactor, || value.clone()))
    }

    fn record(&self, text: &str, limit: u64, redactor: &Redactor, value: impl FnOnce() -> Value) -> RecordedArguments {
        let json = (self.keeps_arguments && text.len() as u64 <= limit).then(value).and_then(|mut value| {
            redactor.value(&mut value);
            to_raw_value(&SortedKeys(&value)).ok()
        });
        RecordedArguments { sha256: Sha256::digest(text).into(), json }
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
