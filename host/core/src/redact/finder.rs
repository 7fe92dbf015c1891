//! Finds any of a set of secrets, in a time that does not grow with their number.
//!
//! A form of a secret is searched for only in text that has its anchor. No regular expression is used: a call may bring
//! a secret of many kilobytes, and one for that takes seconds to compile and run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::{MAX_SECRET_BYTES, TooLong, spelling};

/// A search takes one or two steps for a byte. Only a secret that repeats itself, in text that does too, takes this many.
const MAX_STEPS_PER_BYTE: usize = 32;
const SPARE_STEPS: usize = 1024;

/// For each character of the secrets, the ways to write it. Encoders differ in which they escape, so any mix counts.
type Spellings = BTreeMap<char, Vec<String>>;

pub(super) struct Finder {
    anchors: AhoCorasick,
    /// For each anchor, the forms that have it.
    forms: Vec<Vec<String>>,
    spellings: Spellings,
    /// No match has more bytes than this.
    pub(super) longest: usize,
    pub(super) spans_lines: bool,
}

/// The search for one form in one text.
struct Search<'a> {
    form: &'a str,
    spellings: &'a Spellings,
    bytes: &'a [u8],
    steps_left: usize,
}

impl Finder {
    /// There is none for no secrets.
    pub(super) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Option<Self>, TooLong> {
        let secrets: BTreeSet<_> = secrets.into_iter().filter(|secret| !secret.is_empty()).collect();
        if secrets.iter().any(|secret| secret.len() > MAX_SECRET_BYTES) {
            return Err(TooLong);
        }
        let forms: Vec<String> = secrets.iter().copied().flat_map(spelling::forms).collect();
        let mut spellings = Spellings::new();
        let mut longest_of =
            |c| spellings.entry(c).or_insert_with(|| spelling::of(c)).iter().map(String::len).max().unwrap_or_default();
        let lengths = forms.iter().map(|form| form.chars().map(&mut longest_of).sum::<usize>());
        let Some(longest) = lengths.max() else { return Ok(None) };
        let mut by_anchor = BTreeMap::<_, Vec<_>>::new();
        for form in forms {
            by_anchor.entry(spelling::anchor(&form).to_ascii_lowercase()).or_default().push(form);
        }
        let anchors = AhoCorasick::builder().ascii_case_insensitive(true).build(by_anchor.keys());
        Ok(Some(Self {
            anchors: anchors.map_err(|_| TooLong)?,
            forms: by_anchor.into_values().collect(),
            spellings,
            longest,
            spans_lines: secrets.iter().any(|secret| secret.contains('\n')),
        }))
    }

    /// The places of the secrets in `bytes`, in order. Of two that start together, the longer counts.
    pub(super) fn find_all(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut anchors = BTreeSet::new();
        anchors.extend(self.anchors.find_overlapping_iter(bytes).map(|found| found.pattern().as_usize()));
        let forms = anchors.into_iter().flat_map(|anchor| &self.forms[anchor]);
        let steps_left = bytes.len().saturating_mul(MAX_STEPS_PER_BYTE).saturating_add(SPARE_STEPS);
        let searches = forms.map(|form| Search { form, spellings: &self.spellings, bytes, steps_left });
        let mut next: Vec<_> = searches.filter_map(|mut search| search.find(0).map(|at| (search, at))).collect();
        let mut places = Vec::new();
        while let Some(first) = next.iter().map(|(_, at)| at).min_by_key(|at| (at.start, Reverse(at.end))).cloned() {
            next.retain_mut(|(search, at)| {
                at.start >= first.end || search.find(first.end).map(|later| *at = later).is_some()
            });
            places.push(first);
        }
        places
    }
}

impl Search<'_> {
    /// The first match that starts at `from` or later. What cannot be searched in the steps that are left is withheld.
    fn find(&mut self, from: usize) -> Option<Range<usize>> {
        let Self { form, spellings, bytes, .. } = *self;
        let mut can_start = [false; 256];
        for byte in spellings.get(&form.chars().next()?)?.iter().filter_map(|spelling| spelling.bytes().next()) {
            can_start[usize::from(byte.to_ascii_lowercase())] = true;
            can_start[usize::from(byte.to_ascii_uppercase())] = true;
        }
        let end_of = |spelling: &str, at: usize| {
            let end = at + spelling.len();
            bytes.get(at..end)?.eq_ignore_ascii_case(spelling.as_bytes()).then_some(end)
        };
        // Where the characters so far may end. There are several only if one spelling begins another, as `%` does `%25`.
        let (mut ends, mut next) = (Vec::new(), Vec::new());
        for start in (from..bytes.len()).filter(|&start| can_start[usize::from(bytes[start])]) {
            ends.push(start);
            for c in form.chars() {
                let Some(left) = self.steps_left.checked_sub(ends.len()) else { return Some(start..bytes.len()) };
                self.steps_left = left;
                for at in ends.drain(..) {
                    next.extend(spellings[&c].iter().filter_map(|spelling| end_of(spelling, at)));
                }
                next.sort_unstable();
                next.dedup();
                std::mem::swap(&mut ends, &mut next);
                if ends.is_empty() {
                    break;
                }
            }
            if let Some(&end) = ends.last() {
                return Some(start..end);
            }
        }
        None
    }
}
