//! JSON Schema's patterns, which are JavaScript's, under a bound on the work.
//!
//! Most run on the `regex` crate, in linear time. The rest look around, refer back or are too large for it, and run on
//! a matcher that counts its steps. `fancy-regex` counts only the backtracks of one match, so it bounds neither a
//! look-ahead that scans the text again and again, nor a value with many strings.

mod compile;
mod matcher;
mod translate;

use std::cell::RefCell;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use self::compile::Program;
use self::translate::translate;
use crate::text::{shorten, size};

/// Memory for each compiled pattern.
pub(super) const MAX_BYTES: usize = 1 << 20;
/// `regex` can take a step for each place in a pattern at each character of the text, and nothing counts those steps.
const MAX_LINEAR_PLACES: usize = 1_000;

/// Why a pattern cannot be used. It reads on from "the pattern".
#[derive(Debug, thiserror::Error)]
pub(super) enum PatternError {
    #[error("is not a regular expression: {}", syntax_fault(.0))]
    Syntax(#[from] Box<regex_syntax::Error>),
    #[error("takes more than {} when compiled", size(MAX_BYTES as u64))]
    TooLarge,
}

/// The cause alone, since the error's own text quotes the translated pattern.
fn syntax_fault(error: &regex_syntax::Error) -> String {
    match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        other => other.to_string(),
    }
}

#[derive(Debug)]
pub(super) struct Pattern {
    source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Linear(Regex),
    Counted(Program),
}

impl Pattern {
    pub(super) fn new(source: &str) -> Result<Self, PatternError> {
        let translated = translate(source);
        let linear = || RegexBuilder::new(&translated.syntax).size_limit(MAX_BYTES).dfa_size_limit(MAX_BYTES).build();
        let tree = regex_syntax::parse(&translated.syntax).map_err(Box::new)?;
        let engine = match (!translated.needs_backtracking && places(&tree) < MAX_LINEAR_PLACES).then(linear) {
            Some(Ok(regex)) => Engine::Linear(regex),
            _ => Engine::Counted(Program::new(&tree, translated.groups).ok_or(PatternError::TooLarge)?),
        };
        Ok(Self { source: source.to_owned(), engine })
    }

    /// Whether it runs without the steps that [`with_steps`] gives.
    pub(super) fn is_linear(&self) -> bool {
        matches!(self.engine, Engine::Linear(_))
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    /// Whether any part of `text` matches.
    pub(super) fn is_match(&self, text: &str) -> bool {
        match &self.engine {
            Engine::Linear(regex) => regex.is_match(text),
            Engine::Counted(program) => BUDGET.with_borrow_mut(|budget| {
                let Ok(steps) = budget else { return false };
                matcher::search(program, text, steps).unwrap_or_else(|| {
                    let (text, pattern) = (shorten(text, 40).into_owned(), shorten(&self.source, 120).into_owned());
                    *budget = Err(OutOfSteps { text, pattern });
                    false
                })
            }),
        }
    }
}

/// How many literals and classes `tree` has, with its counts written out.
fn places(tree: &Hir) -> usize {
    // A choice of plain words costs little, however many they are.
    let is_word = |part: &Hir| matches!((tree.kind(), part.kind()), (HirKind::Alternation(_), HirKind::Literal(_)));
    let parts = tree.kind().subs().iter().filter(|part| !is_word(part));
    let inner = parts.map(places).fold(0, usize::saturating_add).max(1);
    match tree.kind() {
        HirKind::Repetition(rounds) => inner.saturating_mul(rounds.max.unwrap_or(rounds.min).max(1) as usize),
        _ => inner,
    }
}

/// Whether JavaScript with the `u` flag, Python and an engine with no look-around all take `pattern`.
pub fn is_portable_pattern(pattern: &str) -> bool {
    translate(pattern).is_portable
}

/// The match that took the last step.
#[derive(Debug, thiserror::Error)]
#[error("has the text {text:?}, which takes too long to check against the pattern {pattern}")]
pub(super) struct OutOfSteps {
    text: String,
    pattern: String,
}

thread_local! {
    /// The steps that are left. The validator has no way to hand a keyword any state of one validation.
    static BUDGET: RefCell<Result<usize, OutOfSteps>> = const { RefCell::new(Ok(0)) };
}

/// Runs `check`, whose matches share `steps`. If those run out its verdict is void, since under a `not` a match that
/// was given up would pass.
pub(super) fn with_steps<T>(steps: usize, check: impl FnOnce() -> T) -> Result<T, OutOfSteps> {
    BUDGET.set(Ok(steps));
    let verdict = check();
    BUDGET.replace(Ok(0)).map(|_| verdict)
}

#[cfg(test)]
mod tests;
