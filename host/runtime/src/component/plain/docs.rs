//! Doc comments for a plain component's functions, which an ordinary build leaves out of the binary.

use std::collections::HashMap;

use serde_json::Value;
use toolcell_core::ToolSpec;
use toolcell_core::names::snake_case;
use toolcell_core::text::without_bom;
use wit_parser::{Function, UnresolvedPackageGroup, WorldItem, WorldKey};

use super::Export;

/// Comments by interface, which is empty at world level, and function.
#[derive(Default)]
pub(in crate::component) struct Docs(HashMap<(String, String), String>);

impl Docs {
    /// Reads a `.wit` file. The packages that it uses need not be at hand.
    pub(in crate::component) fn from_wit(text: &str) -> Result<Self, String> {
        let group = UnresolvedPackageGroup::parse("wit", &without_bom(text).replace("\r\n", "\n"))
            .map_err(|(_, error)| error.to_string())?;
        let mut docs = Self::default();
        let mut add = |interface: &str, function: &Function| {
            docs.add(interface, &function.name, function.docs.contents.as_deref())
        };
        for package in group.nested.iter().chain([&group.main]) {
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

    /// Reads a `package-docs` section, taking what it can: tools differ in the names and versions that they write.
    pub(in crate::component) fn from_section(section: &[u8]) -> Self {
        fn members<'a>(of: &'a Value, keys: &'a [&str]) -> impl Iterator<Item = (&'a String, &'a Value)> {
            keys.iter().filter_map(|key| of[key].as_object()).flatten()
        }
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
            self.0.insert((interface.to_owned(), function.to_owned()), comment.to_owned());
        }
    }

    pub(super) fn comment(&self, export: &Export) -> Option<&str> {
        let key = (export.interface_name().unwrap_or_default().to_owned(), export.function.clone());
        self.0.get(&key).map(String::as_str)
    }
}

/// `time`, from `acme:clock/time@1.0.0`.
pub(super) fn short_name(interface: &str) -> &str {
    let unversioned = interface.split_once('@').map_or(interface, |(name, _)| name);
    unversioned.rsplit_once('/').map_or(unversioned, |(_, name)| name)
}

/// Describes `spec` by `comment`, in which a line such as `city: City name` describes a parameter.
pub(super) fn apply(comment: &str, spec: &mut ToolSpec) {
    let mut description = Vec::new();
    for line in comment.lines().map(str::trim) {
        let parameter = line.split_once(':').and_then(|(name, about)| {
            let key = snake_case(name.trim_matches(['-', '*', '`', '%', ' ']));
            Some((spec.input_schema.get_mut("properties")?.get_mut(key)?, about.trim()))
        });
        match parameter {
            Some((schema, about)) => schema["description"] = about.into(),
            None => description.push(line),
        }
    }
    let description = description.join("\n");
    if !description.trim().is_empty() {
        spec.description = description.trim().to_owned();
    }
}
