//! The config section that a grant comes from, and the settings that would widen it.

use std::fmt::Display;

use toolcell_core::config::snippet;
use toolcell_core::limits::{self, Limits};

/// A `[component.NAME]`. The default has no name, and is for a run that no setting can grant anything.
#[derive(Clone, Default)]
pub(super) struct Section {
    pub(super) name: String,
    pub(super) limits: Limits,
}

impl Section {
    /// `line` under this section's header, as [`CallLog::refuse`](crate::call::CallLog::refuse) takes it.
    pub(super) fn setting(&self, line: impl Display) -> Option<String> {
        (!self.name.is_empty()).then(|| snippet::section("component", &self.name, line))
    }

    /// The `limits` line with `raised` in it. It repeats the component's other limits, so that pasting it lifts none.
    pub(super) fn limits_line(&self, raised: Limits) -> String {
        limits::line_for(&raised.or(self.limits))
    }
}
