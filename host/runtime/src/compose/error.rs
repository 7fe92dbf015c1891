//! What can be wrong with a step.

use toolcell_core::text::{shorten, size};

/// A `reference` is as the step wrote it, such as `${name.key}`.
#[derive(Debug, thiserror::Error)]
pub(super) enum StepError {
    #[error("output_var must be made of letters, digits, `_` and `-`")]
    BadName,
    #[error("the name {} is already taken", shorten(.0, 64))]
    NameTaken(String),
    #[error("a `${{` is never closed (write `$${{` for a literal one)")]
    Unclosed,
    #[error("`${{{}}}` is not like `${{name.key.0}}` (write `$${{` for a literal `${{`)", shorten(.0, 64))]
    Malformed(String),
    #[error("{reference} is not among the properties of `input`")]
    NotInInput { reference: String },
    #[error("{reference} names no earlier step{choice}")]
    NoSuchStep { reference: String, choice: String },
    #[error("{reference} has no value")]
    NoValue { reference: String },
    #[error("{reference} has no value: there is no {:?} in {found}", shorten(.key, 64))]
    NoKey { reference: String, key: String, found: String },
    #[error("Its arguments are over the input limit of {}", size(*.0))]
    TooLarge(u64),
}
