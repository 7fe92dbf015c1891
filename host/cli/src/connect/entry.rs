//! Puts one server in a client's config, and leaves every other byte as it is.

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    /// Whether another server of this name gives way.
    pub(crate) replaces: bool,
}

impl Server {
    /// Some clients allow comments and trailing commas, so both are kept.
    pub(super) fn add_to_json(&self, text: &str, key: &str, transport: Option<&str>) -> Result<String> {
        let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
        let root = CstRootNode::parse(text, &options)?;
        let servers = root.object_value_or_create().and_then(|root| root.object_value_or_create(key));
        let servers = servers.with_context(|| format!("it is not an object with an object at `{key}`"))?;
        if let Some(old) = servers.get(&self.name)
            && self.must_replace(old.object_value().as_ref().and_then(json_args))?
        {
            old.set_value(CstInputValue::Object(Vec::new()));
        }
        let entry = servers.object_value_or_set(&self.name);
        let args = CstInputValue::Array(self.args.iter().map(|argument| argument.as_str().into()).collect());
        let values = [("command", self.command.as_str().into()), ("args", args)];
        for (key, value) in transport.map(|transport| ("type", transport.into())).into_iter().chain(values) {
            match entry.get(key) {
                Some(old) if key == "command" => old.set_value(value),
                Some(_) => {}
                None => _ = entry.append(key, value),
            }
        }
        Ok(root.to_string())
    }

    pub(super) fn add_to_toml(&self, text: &str, key: &str) -> Result<String> {
        let mut document: DocumentMut = text.parse()?;
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let servers = document.entry(key).or_insert(Item::Table(implicit));
        let empty = if servers.is_table() { toml_edit::table() } else { toml_edit::value(InlineTable::new()) };
        let servers = servers.as_table_like_mut().with_context(|| format!("`{key}` is not a table"))?;
        if let Some(old) = servers.get_mut(&self.name)
            && self.must_replace(toml_args(old))?
        {
            *old = empty.clone();
        }
        let entry = servers.entry(&self.name).or_insert(empty);
        if entry.get("command").and_then(Item::as_str) != Some(&self.command) {
            entry["command"] = toml_edit::value(&self.command);
        }
        if entry.get("args").is_none() {
            entry["args"] = toml_edit::value(Array::from_iter(&self.args));
        }
        Ok(document.to_string())
    }

    /// An entry with the same `args` is this server, and keeps its other settings. Any other may be another project's.
    fn must_replace(&self, args: Option<Vec<String>>) -> Result<bool> {
        let is_other = args.as_ref() != Some(&self.args);
        let name = &self.name;
        ensure!(
            self.replaces || !is_other,
            "it has another server named {name}. Keep both with --name, or use --replace"
        );
        Ok(is_other)
    }
}

fn json_args(entry: &CstObject) -> Option<Vec<String>> {
    entry.array_value("args")?.elements().iter().map(|item| item.as_string_lit()?.decoded_value().ok()).collect()
}

fn toml_args(entry: &Item) -> Option<Vec<String>> {
    entry.get("args")?.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}
