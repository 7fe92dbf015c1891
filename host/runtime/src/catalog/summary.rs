//! What the description of `find_tools` says lies behind it, in a bounded space.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Tool, words};

pub(super) const PLACEHOLDER: &str = "{{unlisted_tools}}";
/// Some clients cut a description at 2,048 characters.
const MAX_CHARS: usize = 1_500;

pub(super) fn of(tools: &[&Tool]) -> String {
    let names = Vec::from_iter(tools.iter().map(|tool| tool.spec.name.as_str())).join(", ");
    if tools.is_empty() {
        return "Every tool is listed already.".to_owned();
    }
    if names.len() <= MAX_CHARS {
        return format!("It finds these: {names}.");
    }
    let mut counts = BTreeMap::<String, usize>::new();
    for tool in tools {
        let own: BTreeSet<_> = tool.file().into_iter().chain([&*tool.spec.name]).flat_map(words::split).collect();
        own.into_iter()
            .filter(|word| !word.starts_with(char::is_numeric))
            .for_each(|word| *counts.entry(word).or_default() += 1);
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let mut chars = 0;
    let common = counts.into_iter().map(|(word, _)| word).take_while(|word| {
        chars += word.len() + 2;
        chars <= MAX_CHARS
    });
    let common = Vec::from_iter(common).join(", ");
    format!("It searches {} tools. The most common words in their names are: {common}.", tools.len())
}
