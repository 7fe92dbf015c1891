//! Finds what a statement left in its session.

use tokio_postgres::Error;
use tokio_postgres::types::Type;

use super::code::Code;

/// A session as `begin.sql` left it.
pub(super) struct Before<'a> {
    pub(super) settings: &'a str,
    pub(super) seed: i64,
}

/// What the server tells once a statement has run.
pub(super) struct After {
    pub(super) wrote: bool,
    pub(super) leftover: Option<String>,
    /// The stored code that may have run, if it or the statement may execute SQL from a string.
    pub(super) sources: Option<Vec<String>>,
}

pub(super) async fn find(code: &Code<'_>, before: Before<'_>) -> Result<After, Error> {
    // What is between a call's brackets, with others nested in it.
    let call = r"(?:[^()']|'[^']*'|\(".repeat(8) + &r"\))*".repeat(8);
    let arguments = [
        (&false as _, Type::BOOL),
        (&before.settings as _, Type::TEXT),
        (&call as _, Type::TEXT),
        (&before.seed as _, Type::INT8),
    ];
    let row = code.query(include_str!("leftovers.sql"), &arguments).await?;
    let after = After { wrote: row.try_get(0)?, leftover: row.try_get(1)?, sources: row.try_get(3)? };
    let (None, Some(sources)) = (&after.leftover, row.try_get::<_, Option<&str>>(2)?) else { return Ok(after) };

    let texts = code.text_parameters();
    let arguments = [(&sources as _, Type::TEXT), (&texts as _, Type::TEXT_ARRAY), (&call as _, Type::TEXT)];
    let found = code.client().query_typed_opt(include_str!("executed.sql"), &arguments).await?;
    Ok(After { leftover: found.map(|row| row.try_get(0)).transpose()?, ..after })
}
