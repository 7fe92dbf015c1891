//! What a request gives up when a server refuses it. Models differ in what they take, and only their errors tell.

use crate::ModelError;

/// Anthropic needs a limit on output, and thinking counts against it.
const MAX_TOKENS: u64 = 64_000;
/// For a server that refuses that and names no limit of its own.
const SMALL_MAX_TOKENS: u64 = 8_192;
/// The fields that a request has by default and works without.
const OPTIONAL_FIELDS: [&str; 2] = ["cache_control", "stream_options"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Fallbacks {
    /// A required call is asked for in words, with `tool_choice` left at `auto`.
    pub(super) choice_in_words: bool,
    /// Earlier turns go without their thinking and signatures.
    pub(super) plain_history: bool,
    pub(super) omitted_fields: Vec<&'static str>,
    max_tokens: Option<u64>,
}

impl Fallbacks {
    /// These, and whichever more `error` calls for. None is ever taken back, so the tries end.
    pub(super) fn after(&self, error: &ModelError) -> Self {
        let mut next = self.clone();
        if !matches!(error.status, Some(400 | 402 | 422)) {
            return next;
        }
        let said = &error.message;
        next.choice_in_words |= said.contains("tool_choice");
        next.plain_history |= said.contains("signature") || said.contains("'reasoning") && said.contains("unsupported");
        let is_omitted = |field: &&str| self.omitted_fields.contains(field) || said.contains(field);
        next.omitted_fields = OPTIONAL_FIELDS.into_iter().filter(is_omitted).collect();
        if said.contains("max_tokens") {
            let named = named_limit(said).filter(|limit| self.max_tokens.is_none() && (1..MAX_TOKENS).contains(limit));
            next.max_tokens = Some(named.unwrap_or(SMALL_MAX_TOKENS).min(self.max_tokens()));
        }
        next
    }

    /// Those that hold for the server, and not only for one conversation.
    pub(super) fn lasting(self) -> Self {
        Self { plain_history: false, ..self }
    }

    pub(super) fn max_tokens(&self) -> u64 {
        self.max_tokens.unwrap_or(MAX_TOKENS)
    }
}

/// The second number in "max_tokens: 64000 > 32000, which is the maximum".
fn named_limit(message: &str) -> Option<u64> {
    message.split_once(" > ")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
