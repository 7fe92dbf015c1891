//! What the operator reads before and after an install. All of it may be a stranger's text.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use toolcell::{ComponentInfo, ToolSpec};
use toolcell_core::manifest::{Manifest, Need, Needs};
use toolcell_core::policy::http::asked::Destination;

use super::consent::as_grant;
use super::draft::Draft;
use crate::imports::usable_grants;
use crate::terminal::print_section;

const MAX_DIFF_TIME: Duration = Duration::from_secs(2);
/// Enough for a type, a format or the URL of a draft.
const MAX_KEYWORD_BYTES: usize = 48;

pub(super) fn manifest(manifest: Option<&Manifest>) -> io::Result<()> {
    let Some(Manifest { name, version, description, .. }) = manifest else { return Ok(()) };
    let title = format!("{name} {}", version.as_deref().unwrap_or_default()).trim_end().to_owned();
    print_section("Manifest", std::iter::once(title).chain(description.clone()))
}

/// A component that is new to the site.
pub(super) fn offer(component: &ComponentInfo, needs: Option<&Needs>) -> io::Result<()> {
    print_section("Tools", component.tools.iter().flat_map(tool_lines))?;
    let usable: Vec<_> = usable_grants(&component.imports).iter().map(|(key, what)| format!("{key}: {what}")).collect();
    match needs {
        Some(needs) => print_section("Needs", needs.each().map(need_line)),
        None if usable.is_empty() => {
            print_section("It has no manifest", ["Its imports could use no grant.".to_owned()])
        }
        None => print_section("It has no manifest. Its imports could use these, if you grant them", usable),
    }
}

/// How a new version differs from the `old` one, whose tools are not known if its file is gone.
pub(super) fn changes(
    old: Option<&ComponentInfo>,
    new: &ComponentInfo,
    asked_before: &[String],
    needs: &Needs,
) -> io::Result<()> {
    let old_tools = old.map_or(&[][..], |old| &old.tools);
    let before = |tool: &ToolSpec| old_tools.iter().find(|old| old.name == tool.name);
    let added = new.tools.iter().filter(|tool| before(tool).is_none());
    print_section(if old.is_some() { "New tools" } else { "Tools" }, added.flat_map(tool_lines))?;
    let changed = new.tools.iter().filter_map(|tool| Some((before(tool).filter(|old| *old != tool)?, tool)));
    print_section("Changed tools", changed.flat_map(|(old, new)| difference(old, new)))?;
    let removed = old_tools.iter().filter(|old| new.tools.iter().all(|tool| tool.name != old.name));
    print_section("Removed tools", removed.map(|tool| tool.name.clone()))?;

    let new_imports = new.imports.iter().filter(|import| old.is_some_and(|old| !old.imports.contains(import)));
    print_section("New imports", new_imports.cloned())?;
    print_section("New needs", needs.each().filter(|need| !asked_before.contains(&need.to_string())).map(need_line))?;
    let dropped = asked_before.iter().filter(|old| needs.each().all(|need| need.to_string() != **old));
    print_section("No longer needed. What you granted for these is still in the config", dropped.cloned())
}

/// What the config grants of `needs`, what it does not, and the lines that would grant the rest.
pub(super) fn grants(draft: &Draft, needs: &Needs) -> Result<()> {
    let (granted, missing): (Vec<_>, Vec<_>) =
        needs.each().partition(|need| need.is_granted(&draft.config, &draft.name));
    print_section("Granted", granted.into_iter().map(need_line))?;
    print_section("Not granted", missing.iter().copied().map(need_line))?;

    let (mut all, mut keys) = (draft.clone(), BTreeSet::new());
    for need in missing {
        let placeholder = match need {
            Need::Http(url) if Destination::of(url) == Some(Destination::Metadata) => continue,
            Need::Secret(_) => "VARIABLE",
            Need::Mount(_) => "FOLDER",
            _ => "VALUE",
        };
        keys.insert(all.grant(&as_grant(need, placeholder))?);
    }
    let lines = keys.into_iter().map(|key| all.line(key)).collect::<Result<Vec<_>>>()?;
    let heading = format!("These lines under [component.{}] would grant them", draft.name);
    Ok(print_section(&heading, lines.iter().flat_map(|line| line.lines()).map(str::to_owned))?)
}

fn need_line(need: Need<'_>) -> String {
    let destination = if let Need::Http(url) = need { Destination::of(url) } else { None };
    let note = match destination {
        Some(Destination::Wildcard) => " (more than one site)",
        Some(Destination::Private) => " (a private address)",
        Some(Destination::Metadata) => " (where a cloud hands out this machine's credentials)",
        Some(Destination::Public) | None => "",
    };
    format!("{need}{note}")
}

/// Descriptions are shown whole, since a model will follow all that they say.
fn tool_lines(tool: &ToolSpec) -> Vec<String> {
    let about = tool.title.iter().chain([&tool.description]).flat_map(|text| text.lines());
    let mut lines = vec![tool.name.clone()];
    lines.extend(about.filter(|line| !line.trim().is_empty()).map(|line| format!("  {line}")));
    lines.extend(schema_lines(&tool.input_schema, 1, None));
    let result = tool.output_schema.as_ref().map(|schema| entry_lines("its result", schema, 1));
    lines.extend(result.filter(|lines| lines[..] != ["  - its result"]).unwrap_or_default());
    lines
}

/// A named part of a schema, and all that is said in it.
fn entry_lines(name: &str, schema: &Value, depth: usize) -> Vec<String> {
    let about = schema["description"].as_str();
    let ending = about.map(|about| format!(": {about}")).unwrap_or_default();
    let mut lines = vec![format!("{}- {name}{ending}", "  ".repeat(depth))];
    lines.extend(schema_lines(schema, depth + 1, about));
    lines
}

/// The parts of `schema`, and any text in it that could hold a sentence, under whatever key, unless that is `shown`.
fn schema_lines(schema: &Value, depth: usize, shown: Option<&str>) -> Vec<String> {
    let inner = |(key, value): (&String, &Value)| -> Vec<String> {
        match value.as_object().filter(|_| matches!(key.as_str(), "properties" | "$defs")) {
            Some(named) => named.iter().flat_map(|(name, schema)| entry_lines(name, schema, depth)).collect(),
            None => schema_lines(value, depth, shown),
        }
    };
    let is_prose = |text: &str| text.contains(char::is_whitespace) || text.len() > MAX_KEYWORD_BYTES;
    match schema {
        Value::Object(keys) => keys.iter().flat_map(inner).collect(),
        Value::Array(items) => items.iter().flat_map(|item| schema_lines(item, depth, shown)).collect(),
        Value::String(text) if is_prose(text) && shown != Some(text.as_str()) => {
            vec![format!("{}{text}", "  ".repeat(depth))]
        }
        _ => Vec::new(),
    }
}

fn difference(old: &ToolSpec, new: &ToolSpec) -> Vec<String> {
    let [before, after] = [old, new].map(|tool| serde_json::to_string_pretty(tool).unwrap_or_default());
    let diff = TextDiff::configure().timeout(MAX_DIFF_TIME).diff_lines(&before, &after);
    let mut lines = vec![new.name.clone()];
    for change in diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal) {
        lines.push(format!("  {} {}", change.tag(), change.value().trim().trim_end_matches(',')));
    }
    lines
}
