//! Asks the server about the code that a statement may run.

use futures::future::try_join;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};

use super::execute::RUNNERS;
use super::libraries;
use super::text::{Text, without_strings};
use super::tokens::tokens;

/// With a large catalogue the planner overrates the checks, and would spend seconds compiling them. Their patterns need
/// standard strings.
const SETTINGS: &str = "SELECT pg_catalog.set_config('toolcell.' || name, current_setting(name), true)
    FROM unnest(ARRAY['jit', 'standard_conforming_strings']) AS name;
    SET LOCAL jit = off; SET LOCAL standard_conforming_strings = on";

/// Runs `code.sql` and then `rest`, which gives one row. Its parameters, `more`, start at $6.
pub(super) async fn query(
    client: &Client,
    statement: &str,
    text: &Text,
    rest: &str,
    more: &[(&(dyn ToSql + Sync), Type)],
) -> Result<Row, Error> {
    let code = if text.runs_code { statement } else { "" };
    let definition = if text.may_define { statement } else { "" };
    let runs_strings = text.is_block || tokens(code).any(|(token, _)| token.is_one_of(RUNNERS));
    let executed = if runs_strings { code.to_owned() } else { without_strings(code) };
    let runner = format!(r"\m({})\s*\(", RUNNERS.join("|"));
    let arguments = [
        (&code as _, Type::TEXT),
        (&text.is_block as _, Type::BOOL),
        (&definition as _, Type::TEXT),
        (&executed as _, Type::TEXT),
        (&runner as _, Type::TEXT),
    ];
    let (sql, arguments) = ([include_str!("code.sql"), rest].concat(), [&arguments, more].concat());
    let ((), row) = try_join(client.batch_execute(SETTINGS), client.query_typed_one(&sql, &arguments)).await?;
    Ok(row)
}

/// Names any code that cannot be read. Tables are found by their locks: a statement's own once it is prepared, and the
/// others once it has run.
pub(super) async fn find_unreadable(client: &Client, statement: &str, text: &Text) -> Result<Option<String>, Error> {
    if text.is_other_language {
        return Ok(Some("a DO block is not in PL/pgSQL".into()));
    }
    client.batch_execute("SAVEPOINT settings").await?;
    let arguments = [(&true as _, Type::BOOL), (&libraries::known() as _, Type::TEXT)];
    let row = query(client, statement, text, include_str!("unreadable.sql"), &arguments).await?;
    client.batch_execute("ROLLBACK TO settings; RELEASE settings").await?;
    row.try_get(0)
}
