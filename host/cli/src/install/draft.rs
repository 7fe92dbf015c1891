//! Edits to the config's text, which keep its comments and its layout.

use std::path::PathBuf;

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};
use toolcell::config::Config;
use toolcell_core::manifest::{NeededMount, NeededSecret};

use crate::files::TextFile;

/// A running server takes an empty config for one that is being written, so none is left empty.
pub(crate) const EMPTY_CONFIG: &str = "# Settings for toolcell.\n";

/// One value for a component's section.
pub(super) enum Grant<'a> {
    Http { url: &'a str, private: bool },
    Secret { secret: &'a NeededSecret, variable: &'a str },
    Env { name: &'a str, value: &'a str },
    Mount { mount: &'a NeededMount, host: &'a str },
    State(&'a str),
    Database(&'a str),
    Calls(&'a str),
}

/// The config, as it will be once the component `name` is installed or removed.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) name: String,
    pub(super) config: Config,
    document: DocumentMut,
    path: PathBuf,
}

impl Draft {
    pub(super) fn new(file: &TextFile, name: &str) -> Result<Self> {
        let text = if file.text.trim().is_empty() { EMPTY_CONFIG } else { &file.text };
        let (config, document) = (Config::from_toml(text, &file.path)?, text.parse()?);
        Ok(Self { name: name.to_owned(), config, document, path: file.path.clone() })
    }

    pub(super) fn text(&self) -> String {
        Some(self.document.to_string()).filter(|text| !text.trim().is_empty()).unwrap_or_else(|| EMPTY_CONFIG.into())
    }

    pub(super) fn pin(&mut self, sha256: &str) -> Result<()> {
        set(self.section()?, "sha256", sha256);
        self.read_again()
    }

    /// Adds `grant`, and gives the key that holds it.
    pub(super) fn grant(&mut self, grant: &Grant<'_>) -> Result<&'static str> {
        let mounts = self.config.component.get(&self.name).map(|own| own.mounts.clone()).unwrap_or_default();
        let section = self.section()?;
        let key = match *grant {
            Grant::Http { url, private: false } => push(section, "http", url),
            Grant::Http { url, private: true } => {
                push(section, "http", table([("url", url.into()), ("private", true.into())]))
            }
            Grant::Secret { secret: NeededSecret { url, header, query, format, .. }, variable } => {
                let places = [("header", header), ("query", query), ("format", format)];
                let places = places.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?.into())));
                push(
                    section,
                    "secrets",
                    table([("from_env", variable.into()), ("url", url.into())].into_iter().chain(places)),
                )
            }
            Grant::Env { name, value } => {
                let variables = section.entry("env").or_insert(toml_edit::value(InlineTable::new()));
                set(variables.as_table_like_mut().context("`env` is not a table")?, name, value);
                variables.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
                "env"
            }
            Grant::Mount { mount, host } => {
                match mounts.iter().position(|old| mount.is_at(&old.guest)).zip(section.get_mut("mounts")) {
                    Some((index, Item::ArrayOfTables(tables))) => _ = tables.remove(index),
                    Some((index, Item::Value(Value::Array(values)))) => _ = values.remove(index),
                    _ => {}
                }
                let keys = [("host", host.into()), ("guest", (&mount.guest).into()), ("write", mount.write.into())];
                push(section, "mounts", table(keys))
            }
            Grant::State(size) => {
                set(section, "state", size);
                "state"
            }
            Grant::Database(name) => push(section, "databases", name),
            Grant::Calls(pattern) => push(section, "calls", pattern),
        };
        self.read_again().map(|()| key)
    }

    /// The line that sets `key` in the component's section.
    pub(super) fn line(&mut self, key: &str) -> Result<String> {
        let value = self.section()?.get(key).cloned().and_then(|item| item.into_value().ok());
        Ok(format!("{key} = {}", value.context("it is not set")?.decorated("", "")))
    }

    /// Removes `[group.name]`. The comments above it stay, since they may be about something else.
    pub(super) fn remove(&mut self, group: &str, name: &str) -> Result<()> {
        let group = self.document.get_mut(group).and_then(Item::as_table_like_mut);
        let mut removed = group.and_then(|group| group.remove(name)).unwrap_or_default();
        let mut comments = Vec::new();
        each_header(&mut removed, &mut |table| comments.push((table.position(), prefix(table).trim_end().to_owned())));
        comments.sort();
        for (position, comment) in comments.iter().rev().filter(|(_, comment)| !comment.is_empty()) {
            self.insert_comment(*position, comment);
        }
        self.read_again()
    }

    fn insert_comment(&mut self, after: Option<isize>, comment: &str) {
        let mut positions = Vec::new();
        each_header(self.document.as_item_mut(), &mut |table| positions.push(table.position()));
        let Some(next) = positions.into_iter().filter(|position| *position > after).min() else {
            let trailing = format!("{comment}\n{}", as_text(Some(self.document.trailing())));
            return self.document.set_trailing(trailing);
        };
        each_header(self.document.as_item_mut(), &mut |table| {
            if table.position() == next {
                let both = format!("{comment}\n{}", prefix(table));
                table.decor_mut().set_prefix(both);
            }
        });
    }

    /// The component's section. A new one goes last, below any comments that end the file.
    fn section(&mut self) -> Result<&mut dyn TableLike> {
        let mut new = Table::new();
        let group = self.document.get("component");
        if group.is_none_or(|group| group.is_table() && group.get(&self.name).is_none()) {
            let last_comments = as_text(Some(self.document.trailing())).trim_end().to_owned();
            new.decor_mut().set_prefix(if last_comments.is_empty() { "\n".into() } else { last_comments + "\n\n" });
            new.set_position(Some(isize::MAX));
            self.document.set_trailing("");
        }
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let group = self.document.entry("component").or_insert(Item::Table(implicit));
        let new = if group.is_table() { Item::Table(new) } else { toml_edit::value(InlineTable::new()) };
        let section = group.as_table_like_mut().map(|group| group.entry(&self.name).or_insert(new));
        section.and_then(Item::as_table_like_mut).context("the component's section is not a table")
    }

    fn read_again(&mut self) -> Result<()> {
        self.config = Config::from_toml(&self.text(), &self.path)?;
        Ok(())
    }
}

/// Keeps a comment that follows the old value.
fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    let (item, mut new) = (table.entry(key).or_insert(toml_edit::value("")), Value::from(text));
    if let Some(old) = item.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(new);
}

fn push(section: &mut dyn TableLike, key: &'static str, value: impl Into<Value>) -> &'static str {
    match (section.entry(key).or_insert(toml_edit::value(Array::new())), value.into()) {
        (Item::ArrayOfTables(tables), Value::InlineTable(table)) => tables.push(table.into_table()),
        // Among `[[…http]]` sections, a URL is a rule with nothing else in it.
        (Item::ArrayOfTables(tables), url) => tables.push(table([("url", url)]).into_table()),
        (Item::Value(Value::Array(values)), value) => append(values, value),
        // The config has been read, so the key holds a list.
        _ => {}
    }
    key
}

/// In a list of one value to a line, a comment stays on the line that it ended.
fn append(values: &mut Array, value: Value) {
    let last_prefix = values.iter().last().map(|last| as_text(last.decor().prefix()));
    let Some((_, indent)) = last_prefix.and_then(|prefix| prefix.rsplit_once('\n')) else { return values.push(value) };
    let ending = as_text(values.iter().last().and_then(|last| last.decor().suffix()));
    let prefix = format!("{}\n{indent}", format!("{ending}{}", as_text(Some(values.trailing()))).trim_end());
    values.iter_mut().last().into_iter().for_each(|last| last.decor_mut().set_suffix(""));
    values.push_formatted(value.decorated(prefix, ""));
    values.set_trailing_comma(true);
    values.set_trailing("\n");
}

fn table(keys: impl IntoIterator<Item = (&'static str, Value)>) -> InlineTable {
    keys.into_iter().collect()
}

/// Visits each table in `item` that has a `[header]` in the text.
fn each_header(item: &mut Item, visit: &mut dyn FnMut(&mut Table)) {
    let tables: Vec<&mut Table> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
        Item::None | Item::Value(_) => Vec::new(),
    };
    for table in tables {
        if !table.is_implicit() && !table.is_dotted() {
            visit(table);
        }
        table.iter_mut().for_each(|(_, inner)| each_header(inner, visit));
    }
}

fn prefix(table: &Table) -> &str {
    as_text(table.decor().prefix())
}

fn as_text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}
