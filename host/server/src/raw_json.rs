//! Reading JSON without building its tree, which can take 80 times the text and forgets how numbers were written.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

/// Visits the key and text of each member of an object, or the text of each item of an array with an empty key.
/// Whatever comes before an error has been visited.
pub(crate) fn for_each_child<'a>(json: &'a str, visit: impl FnMut(&str, &'a str)) -> serde_json::Result<()> {
    let mut reader = Deserializer::from_str(json);
    reader.deserialize_any(Children(visit))?;
    reader.end()
}

/// Where `part`, which is a slice of `json`, starts.
pub(crate) fn offset(json: &str, part: &str) -> usize {
    part.as_ptr().addr() - json.as_ptr().addr()
}

struct Children<F>(F);

impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Children<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((key, value)) = members.next_entry::<String, &RawValue>()? {
            self.0(&key, value.get());
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0("", item.get());
        }
        Ok(())
    }
}
