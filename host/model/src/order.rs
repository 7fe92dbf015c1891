//! Which calls of a turn run together.

use std::collections::HashSet;
use std::ops::Range;

use toolcell_core::Toolbox;

use crate::Call;

/// Splits `calls` into batches that run one after another. A call that can change something is a batch of its own, and
/// so is a call of a tool that is not known, since its file may still be loading.
pub(crate) fn batches(calls: &[Call], toolbox: &(impl Toolbox + ?Sized), caller: Option<&str>) -> Vec<Range<usize>> {
    let tools = if calls.len() > 1 { toolbox.tools_for(caller) } else { Vec::new() };
    let readers: HashSet<_> = tools.iter().filter(|tool| !tool.can_change()).map(|tool| &tool.name).collect();
    let is_reader = |call: &Call| {
        readers.contains(&call.name)
            || (calls.len() > 1 && toolbox.tool_behind(&call.name, &call.arguments).is_some_and(|it| !it.can_change()))
    };
    let (are_readers, mut end) = (Vec::from_iter(calls.iter().map(is_reader)), 0);
    let together = are_readers.chunk_by(|a, b| *a && *b);
    let range = |batch: &[bool]| {
        end += batch.len();
        end - batch.len()..end
    };
    together.map(range).collect()
}
