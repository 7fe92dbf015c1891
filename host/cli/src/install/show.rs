//! What the operator reads before and after an install. All of it may be a stranger's text.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use anyhow::Result;
use similar::{ChangeTag, TextDiff};
use toolcell::{ComponentInfo, ToolSpec};
use toolcell_core::manifest::{Manifest, Need, Needs};
use toolcell_core::policy::http::asked::Destination;

use super::consent::as_grant;
use super::draft::Draft;
use crate::imports::usable_grants;
use crate::terminal::print_section;

const MAX_DIFF_TIME: Duration = Duration::from_secs(2);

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
fn tool_lines(tool: &ToolSpec) -> impl Iterator<Item = String> {
    let description = tool.description.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("  {line}"));
    let parameters = tool.input_schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        let about = schema["description"].as_str().map(|about| format!(": {about}"));
        format!("  - {name}{}", about.unwrap_or_default())
    });
    std::iter::once(tool.name.clone()).chain(description).chain(parameters)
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
