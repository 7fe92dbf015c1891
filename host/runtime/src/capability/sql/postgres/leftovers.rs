//! Finds what a statement left in its session.

use futures::future::try_join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

use super::text::Text;
use crate::capability::sql::driver::Request;
use crate::capability::sql::wit::Value;

/// With a large catalogue the planner overrates the checks, and would spend seconds compiling them.
const NO_JIT: &str = "SELECT pg_catalog.set_config('toolcell.jit', current_setting('jit'), true); SET LOCAL jit = off";

/// A session as `begin.sql` left it.
pub(super) struct Before<'a> {
    pub(super) settings: &'a str,
    pub(super) seed: i64,
}

/// Gives whether the statement wrote, and anything that it left in the session.
pub(super) async fn find(
    client: &Client,
    request: &Request,
    text: &Text,
    before: Before<'_>,
) -> Result<(bool, Option<String>), Error> {
    let code = if text.runs_code { request.statement.as_str() } else { "" };
    // What is between a call's brackets, with others nested in it.
    let call = r"(?:[^()']|'[^']*'|\(".repeat(8) + &r"\))*".repeat(8);
    let arguments = [
        (&code as _, Type::TEXT),
        (&text.is_block as _, Type::BOOL),
        (&before.settings as _, Type::TEXT),
        (&call as _, Type::TEXT),
    ];
    let check = client.query_typed_one(include_str!("leftovers.sql"), &arguments);
    let ((), after) = try_join(client.batch_execute(NO_JIT), check).await?;
    let (wrote, leftover) = (after.try_get(0)?, after.try_get(1)?);
    let (None, Some(code)) = (&leftover, after.try_get::<_, Option<&str>>(2)?) else {
        return Ok((wrote, leftover));
    };

    let texts: Vec<_> = (request.parameters.iter())
        .filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None })
        .collect();
    let arguments = [
        (&code as _, Type::TEXT),
        (&texts as _, Type::TEXT_ARRAY),
        (&before.seed as _, Type::INT8),
        (&call as _, Type::TEXT),
    ];
    let found = client.query_typed_opt(include_str!("executed.sql"), &arguments).await?;
    Ok((wrote, found.map(|row| row.try_get(0)).transpose()?))
}
