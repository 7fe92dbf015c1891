//! A unified diff.

use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffTag, group_diff_ops};

use crate::read::PAGE_BYTES;

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may not be the shortest.
const MAX_TIME: Duration = Duration::from_secs(1);

/// Up to a page of the diff. The library's `TextDiff` would bring in all its algorithms, and double this guest's code.
pub(crate) fn unified(old: &str, new: &str, path: &str) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let (mut changes, deadline) = (Replace::new(Capture::new()), Some(Instant::now() + MAX_TIME));
    let Ok(()) = myers::diff_deadline_raw(&mut changes, &old, 0..old.len(), &new, 0..new.len(), deadline);

    let mut diff = format!("--- {path}\n+++ {path}\n");
    for hunk in group_diff_ops(changes.into_inner().into_ops(), CONTEXT_LINES) {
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
