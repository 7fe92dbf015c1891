//! Asks the server about the code that a statement may run.

use std::sync::LazyLock;

use futures::future::try_join;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};

use super::SqlError;
use super::execute::RUNNERS;
use super::text::{Text, without_strings};
use super::tokens::tokens;
use crate::capability::sql::driver::Request;
use crate::capability::sql::wit::Value;

/// With a large catalogue the planner overrates the checks, and would spend seconds compiling them. Their patterns need
/// standard strings.
const SETTINGS: &str = "SELECT pg_catalog.set_config('toolcell.' || name, current_setting(name), true)
    FROM unnest(ARRAY['jit', 'standard_conforming_strings']) AS name;
    SET LOCAL jit = off; SET LOCAL standard_conforming_strings = on";
const UNDO_SETTINGS: &str = "SELECT pg_catalog.set_config(name, current_setting('toolcell.' || name), true)
    FROM unnest(ARRAY['jit', 'standard_conforming_strings']) AS name";

/// Matches a call that runs a string.
static RUNNER_CALL: LazyLock<String> = LazyLock::new(|| format!(r"\m({})\s*\(", RUNNERS.join("|")));
/// Matches the word as a command, and not as part of a trigger or a grant.
const EXECUTE: &str = r#"\mEXECUTE\M(?!\s+(FUNCTION|PROCEDURE)\s+[\w."]+\s*\(|\s+ON\M)"#;
/// This is parsed before [`SETTINGS`] apply, so it has no backslash.
const WATCH: &str = concat!(
    include_str!("changed.sql"),
    include_str!("unlisted.sql"),
    "WHERE pg_catalog.txid_current_if_assigned() IS NOT NULL"
);

/// A statement, and what is known of the code that it may run.
#[derive(Clone)]
pub(super) struct Code<'a> {
    client: &'a Client,
    request: &'a Request,
    text: &'a Text,
    /// From `unlisted.sql`.
    unlisted: String,
    is_watching: bool,
}

impl<'a> Code<'a> {
    pub(super) fn new(client: &'a Client, request: &'a Request, text: &'a Text) -> Self {
        Self { client, request, text, unlisted: "[]".into(), is_watching: false }
    }

    pub(super) fn client(&self) -> &'a Client {
        self.client
    }

    pub(super) fn text_parameters(&self) -> Vec<&'a str> {
        let values = self.request.parameters.iter();
        values.filter_map(|value| if let Value::Text(text) = value { Some(text.as_str()) } else { None }).collect()
    }

    /// Keeps the catalogue as it is before the statement runs, for [`Self::add_changes`].
    pub(super) async fn watch_changes(&mut self) -> Result<(), Error> {
        self.is_watching = true;
        self.client.batch_execute(&[SETTINGS, WATCH, UNDO_SETTINGS].join(";")).await
    }

    /// Adds the code that the statement has changed or dropped.
    pub(super) async fn add_changes(&mut self) -> Result<(), SqlError> {
        if self.is_watching {
            self.unlisted = match self.client.query_typed_one("FETCH toolcell_changed", &[]).await {
                Err(error) if error.code() == Some(&SqlState::INVALID_CURSOR_NAME) => {
                    return Err(SqlError::Forbidden(
                        "CLOSE ALL closes the host's cursors too; close yours by name".into(),
                    ));
                }
                row => row?.try_get(0)?,
            };
        }
        Ok(())
    }

    /// Adds the code of the tables and views that `source` may use. Gives whether any of it is new.
    pub(super) async fn add_caught(&mut self, source: &str, hides_names: bool) -> Result<bool, Error> {
        // Its command may then come from the caller.
        let source = match hides_names {
            true => [&[source, &self.request.statement], &self.text_parameters()[..]].concat().join(";").to_lowercase(),
            false => source.to_owned(),
        };
        let arguments =
            [(&source as _, Type::TEXT), (&hides_names as _, Type::BOOL), (&self.unlisted as _, Type::TEXT)];
        let sql = concat!(include_str!("caught.sql"), include_str!("unlisted.sql"));
        let found = self.client.query_typed_one(sql, &arguments).await?.try_get(0)?;
        Ok(std::mem::replace(&mut self.unlisted, found) != self.unlisted)
    }

    /// Runs `code.sql` and then `rest`, which gives one row. The parameters in `more` start at $8.
    pub(super) async fn query(&self, rest: &str, more: &[(&(dyn ToSql + Sync), Type)]) -> Result<Row, Error> {
        let statement = self.request.statement.as_str();
        let code = if self.text.runs_code { statement } else { "" };
        let definition = if self.text.may_define { statement } else { "" };
        let runs_strings = self.text.is_block || tokens(code).any(|(token, _)| token.is_one_of(RUNNERS));
        let executed = if runs_strings { code.to_owned() } else { without_strings(code) };
        let arguments = [
            (&code as _, Type::TEXT),
            (&self.text.is_block as _, Type::BOOL),
            (&definition as _, Type::TEXT),
            (&executed as _, Type::TEXT),
            (&*RUNNER_CALL as _, Type::TEXT),
            (&EXECUTE as _, Type::TEXT),
            (&self.unlisted as _, Type::TEXT),
        ];
        let (sql, arguments) = ([include_str!("code.sql"), rest].concat(), [&arguments, more].concat());
        let row = self.client.query_typed_one(&sql, &arguments);
        Ok(try_join(self.client.batch_execute(SETTINGS), row).await?.1)
    }
}
