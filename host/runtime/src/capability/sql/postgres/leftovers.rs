//! Finds what a statement left in its session.

use futures::future::try_join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

use super::execute::RUNNERS;
use super::libraries;
use super::text::{Text, without_strings};
use super::tokens::tokens;
use crate::capability::sql::driver::Request;
use crate::capability::sql::wit::Value;

/// With a large catalogue the planner overrates the checks, and would spend seconds compiling them. Their patterns need
/// standard strings.
const SETTINGS: &str = "SELECT pg_catalog.set_config('toolcell.' || name, current_setting(name), true)
    FROM unnest(ARRAY['jit', 'standard_conforming_strings']) AS name;
    SET LOCAL jit = off; SET LOCAL standard_conforming_strings = on";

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
    /// A function of an unknown library that may have run, and that says it has effects.
    pub(super) compiled: Option<String>,
}

pub(super) async fn find(client: &Client, request: &Request, text: &Text, before: Before<'_>) -> Result<After, Error> {
    let code = if text.runs_code { request.statement.as_str() } else { "" };
    let definition = if text.may_define { request.statement.as_str() } else { "" };
    // What is between a call's brackets, with others nested in it.
    let call = r"(?:[^()']|'[^']*'|\(".repeat(8) + &r"\))*".repeat(8);
    let runs_strings = text.is_block || tokens(code).any(|(token, _)| token.is_one_of(RUNNERS));
    let executed = if runs_strings { code.to_owned() } else { without_strings(code) };
    let runner = format!(r"\m({})\s*\(", RUNNERS.join("|"));
    let arguments = [
        (&code as _, Type::TEXT),
        (&text.is_block as _, Type::BOOL),
        (&before.settings as _, Type::TEXT),
        (&call as _, Type::TEXT),
        (&definition as _, Type::TEXT),
        (&executed as _, Type::TEXT),
        (&text.is_sql as _, Type::BOOL),
        (&runner as _, Type::TEXT),
        (&libraries::known() as _, Type::TEXT),
    ];
    let check = client.query_typed_one(concat!(include_str!("code.sql"), include_str!("leftovers.sql")), &arguments);
    let ((), row) = try_join(client.batch_execute(SETTINGS), check).await?;
    let after = After {
        wrote: row.try_get(0)?,
        leftover: row.try_get(1)?,
        sources: row.try_get(3)?,
        compiled: row.try_get(4)?,
    };
    let (None, Some(code)) = (&after.leftover, row.try_get::<_, Option<&str>>(2)?) else { return Ok(after) };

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
    Ok(After { leftover: found.map(|row| row.try_get(0)).transpose()?, ..after })
}
