//! Doc comments for a plain component's functions, which an ordinary build leaves out of the binary.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use toolcell_core::names::snake_case;
use wasmparser::{Parser, Payload};
use wit_parser::{Function, Record, SourceMap, TypeDefKind, UnresolvedPackageGroup, WorldItem, WorldKey};

use crate::component::listing::{Export, short_name};

#[derive(Default)]
pub(in crate::component) struct Docs {
    /// By interface, which is empty at world level, and name.
    functions: HashMap<(String, String), String>,
    /// By their sorted keys, since a compiled type has no name.
    records: HashMap<Vec<String>, FieldComments>,
}

type FieldComments = BTreeMap<String, Option<String>>;

impl Docs {
    /// Reads a `.wit` file. The packages that it uses need not be at hand.
    pub(in crate::component) fn from_wit(text: &str) -> wasmtime::Result<Self> {
        let group = parse(text)?;
        let packages = || group.nested.iter().chain([&group.main]);
        let mut docs = Self::default();
        for (_, definition) in packages().flat_map(|package| package.types.iter()) {
            if let TypeDefKind::Record(record) = &definition.kind {
                docs.add_record(record);
            }
        }
        let mut add = |interface: &str, function: &Function| {
            docs.add(interface, &function.name, function.docs.contents.as_deref())
        };
        for package in packages() {
            for (_, interface) in package.interfaces.iter() {
                if let Some(name) = &interface.name {
                    interface.functions.values().for_each(|function| add(name, function));
                }
            }
            for export in package.worlds.iter().flat_map(|(_, world)| &world.exports) {
                match export {
                    (_, WorldItem::Function(function)) => add("", function),
                    (WorldKey::Name(name), WorldItem::Interface { id, .. }) => {
                        let functions =
                            package.interfaces.get(*id).into_iter().flat_map(|inline| inline.functions.values());
                        functions.for_each(|function| add(name, function));
                    }
                    _ => {}
                }
            }
        }
        Ok(docs)
    }

    /// Reads the `package-docs` section, taking what it can: tools differ in the names and versions that they write.
    pub(super) fn from_component(wasm: &[u8]) -> Self {
        fn members<'a>(of: &'a Value, keys: &'a [&str]) -> impl Iterator<Item = (&'a String, &'a Value)> {
            keys.iter().filter_map(|key| of[key].as_object()).flatten()
        }
        let sections = Parser::new(0).parse_all(wasm).filter_map(|payload| match payload {
            Ok(Payload::CustomSection(section)) if section.name() == "package-docs" => Some(section.data()),
            _ => None,
        });
        let section = sections.last().unwrap_or_default();
        // A version byte comes before the JSON.
        let package: Value = serde_json::from_slice(section.get(1..).unwrap_or_default()).unwrap_or_default();
        let worlds = || members(&package, &["worlds"]).map(|(_, world)| world);
        let interfaces =
            worlds().chain([&package]).flat_map(|scope| members(scope, &["interfaces", "interface_exports"]));

        let mut docs = Self::default();
        for (interface, scope) in
            interfaces.map(|(name, scope)| (short_name(name), scope)).chain(worlds().map(|world| ("", world)))
        {
            for (function, about) in members(scope, &["funcs", "func_exports"]) {
                docs.add(interface, function, about.as_str().or(about["docs"].as_str()));
            }
        }
        docs
    }

    fn add(&mut self, interface: &str, function: &str, comment: Option<&str>) {
        if let Some(comment) = comment.filter(|comment| !comment.trim().is_empty()) {
            self.functions.insert((interface.to_owned(), function.to_owned()), comment.to_owned());
        }
    }

    /// Records with the same keys cannot be told apart, so they keep only the comments that they agree on.
    fn add_record(&mut self, record: &Record) {
        let new: FieldComments =
            record.fields.iter().map(|field| (snake_case(&field.name), field.docs.contents.clone())).collect();
        let known = self.records.entry(new.keys().cloned().collect()).or_insert_with(|| new.clone());
        for (known, new) in known.values_mut().zip(new.values()) {
            if known != new {
                *known = None;
            }
        }
    }

    pub(super) fn comment(&self, export: &Export) -> Option<&str> {
        let key = (export.interface_name().unwrap_or_default().to_owned(), export.function.clone());
        self.functions.get(&key).map(String::as_str)
    }

    /// The comments of the record that has just these `keys`.
    pub(super) fn fields(&self, mut keys: Vec<String>) -> Option<&FieldComments> {
        keys.sort_unstable();
        self.records.get(&keys)
    }
}

fn parse(text: &str) -> wasmtime::Result<UnresolvedPackageGroup> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let parse = |header: &str| {
        let mut files = SourceMap::new();
        files.push_str("wit", &*text);
        files.push_str("header", header);
        files.parse()
    };
    // One file of a package may leave the package's name to another.
    parse("").or_else(|first| parse("package any:name;").map_err(|_| first)).map_err(|(files, error)| {
        let before = files.resolve_span(error.kind().span()).and_then(|at| text.get(..at.range.start));
        match before {
            Some(before) => wasmtime::Error::new(error).context(format!("line {}", before.split('\n').count())),
            None => wasmtime::Error::new(error),
        }
    })
}
