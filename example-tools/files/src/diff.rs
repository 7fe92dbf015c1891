//! Comparing texts by their lines.

use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, DiffTag, group_diff_ops};

use crate::read::PAGE_BYTES;

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may not be the shortest.
const MAX_TIME: Duration = Duration::from_secs(1);

/// The library's `TextDiff` would bring in all its algorithms, and double this guest's code.
fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let (mut changes, deadline) = (Replace::new(Capture::new()), Some(Instant::now() + MAX_TIME));
    let Ok(()) = myers::diff_deadline_raw(&mut changes, old, 0..old.len(), new, 0..new.len(), deadline);
    changes.into_inner().into_ops()
}

/// For each line of `new`, the line of `old` that it keeps or takes the place of.
pub(crate) fn sources(old: &str, new: &str) -> Vec<Option<usize>> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split('\n')));
    let mut sources = vec![None; new.len()];
    for (_, in_old, in_new) in compare(&old, &new).iter().map(DiffOp::as_tag_tuple) {
        in_new.zip(in_old).for_each(|(line, source)| sources[line] = Some(source));
    }
    sources
}

/// Up to a page of the unified diff.
pub(crate) fn unified(old: &str, new: &str, path: &str) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut diff = format!("--- {path}\n+++ {path}\n");
    for hunk in group_diff_ops(compare(&old, &new), CONTEXT_LINES) {
        diff += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for (tag, in_old, in_new) in hunk.iter().map(|change| change.as_tag_tuple()) {
            let (sign, added) = if tag == DiffTag::Equal { (' ', &[][..]) } else { ('-', &new[in_new]) };
            for (sign, line) in old[in_old].iter().map(|line| (sign, line)).chain(added.iter().map(|line| ('+', line)))
            {
                if diff.len() + line.len() > PAGE_BYTES {
                    return diff + "[The rest of the diff is too long to show.]";
                }
                diff += &format!(
                    "{sign}{line}{}",
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
                );
            }
        }
    }
    diff
}
