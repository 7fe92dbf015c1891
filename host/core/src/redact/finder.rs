//! Finds any of a set of secrets, in a time that does not grow with their number.
//!
//! One regular expression for all would be too slow for a thousand callers, and too dear to compile for a secret that
//! one call brings. So a form of a secret is searched for only in text that has its anchor.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

use super::{MAX_SECRET_BYTES, TooLong, spelling};

pub(super) struct Finder {
    anchors: AhoCorasick,
    /// For each anchor, the forms that have it.
    forms: Vec<Vec<Form>>,
    /// No match has more bytes than this.
    pub(super) longest: usize,
    pub(super) spans_lines: bool,
}

struct Form {
    text: String,
    regex: OnceLock<Option<Regex>>,
}

impl Finder {
    /// There is none for no secrets.
    pub(super) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Option<Self>, TooLong> {
        let secrets: BTreeSet<_> = secrets.into_iter().filter(|secret| !secret.is_empty()).collect();
        if secrets.iter().any(|secret| secret.len() > MAX_SECRET_BYTES) {
            return Err(TooLong);
        }
        let forms: Vec<String> = secrets.iter().copied().flat_map(spelling::forms).collect();
        let Some(longest) = forms.iter().map(|form| spelling::longest(form)).max() else { return Ok(None) };
        let mut by_anchor = BTreeMap::<_, Vec<_>>::new();
        for text in forms {
            let anchor = spelling::anchor(&text).to_ascii_lowercase();
            by_anchor.entry(anchor).or_default().push(Form { text, regex: OnceLock::new() });
        }
        let anchors = AhoCorasick::builder().ascii_case_insensitive(true).build(by_anchor.keys());
        Ok(Some(Self {
            anchors: anchors.map_err(|_| TooLong)?,
            forms: by_anchor.into_values().collect(),
            longest,
            spans_lines: secrets.iter().any(|secret| secret.contains('\n')),
        }))
    }

    /// The places of the secrets in `bytes`, in order. Of two that start together, the longer counts.
    pub(super) fn find_all(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut anchors = BTreeSet::new();
        anchors.extend(self.anchors.find_overlapping_iter(bytes).map(|found| found.pattern().as_usize()));
        let forms = anchors.into_iter().flat_map(|anchor| &self.forms[anchor]);
        let mut next: Vec<_> = forms.filter_map(|form| Some((form, form.find(bytes, 0)?))).collect();
        let mut places = Vec::new();
        while let Some(first) = next.iter().map(|(_, at)| at).min_by_key(|at| (at.start, Reverse(at.end))).cloned() {
            next.retain_mut(|(form, at)| {
                at.start >= first.end || form.find(bytes, first.end).map(|later| *at = later).is_some()
            });
            places.push(first);
        }
        places
    }
}

impl Form {
    fn find(&self, bytes: &[u8], from: usize) -> Option<Range<usize>> {
        let compile = || {
            let mut builder = RegexBuilder::new(&spelling::pattern(&self.text));
            builder.unicode(false).case_insensitive(true).size_limit(usize::MAX).build().ok()
        };
        match self.regex.get_or_init(compile) {
            Some(regex) => regex.find_at(bytes, from).map(|found| found.range()),
            // What cannot be searched is withheld.
            None => (from < bytes.len()).then_some(from..bytes.len()),
        }
    }
}
