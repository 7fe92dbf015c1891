//! Pieces of a config file, for the operator to paste.

use serde::Serialize;
use toml::Table;
use toml::ser::ValueSerializer;

/// `value` as it stands after an equals sign. It is empty if TOML has no such value.
pub fn value(value: impl Serialize) -> String {
    let mut text = String::new();
    match value.serialize(ValueSerializer::new(&mut text)) {
        Ok(_) => text,
        Err(_) => String::new(),
    }
}

/// The line that sets `key`.
pub fn line(key: &'static str, setting: impl Serialize) -> String {
    format!("{key} = {}", value(setting))
}

/// `line` under the header `[table.name]`.
pub fn section(table: &'static str, name: &str, line: impl std::fmt::Display) -> String {
    let holding = |key: &str, inner: Table| Table::from_iter([(key.to_owned(), inner.into())]);
    format!("{}{line}", holding(table, holding(name, Table::new())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn any_name_and_value_read_back() {
        for text in ["plain", "a.b", "a] b", r#"it's "x" \ é"#, "tab\t", "del\u{7f}", "two\nlines", ""] {
            let config = Config::from_toml(&section("caller", text, line("deny", [text])), "toolcell.toml").unwrap();
            assert_eq!(config.caller[text].deny, [text]);
        }
        assert_eq!(section("tool", "a", line("enabled", true)), "[tool.a]\nenabled = true");
    }
}
