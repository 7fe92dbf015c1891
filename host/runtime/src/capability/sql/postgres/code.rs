//! Asks the server about the code that a statement may run.

use std::sync::LazyLock;

use futures::future::try_join;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};

use super::execute::RUNNERS;
use super::text::{Text, without_strings};
use super::tokens::tokens;

/// With a large catalogue the planner overrates the checks, and would spend seconds compiling them. Their patterns need
/// standard strings.
const SETTINGS: &str = "SELECT pg_catalog.set_config('toolcell.' || name, current_setting(name), true)
    FROM unnest(ARRAY['jit', 'standard_conforming_strings']) AS name;
    SET LOCAL jit = off; SET LOCAL standard_conforming_strings = on";
const UNDO_SETTINGS: &str = "SELECT pg_catalog.set_config(name, current_setting('toolcell.' || name), true)
    FROM unnest(ARRAY['jit', 'standard_conforming_strings']) AS name";

/// An empty list in JSON.
pub(super) const NONE: &str = "[]";
/// Matches a call that runs a string.
pub(super) static RUNNER_CALL: LazyLock<String> = LazyLock::new(|| format!(r"\m({})\s*\(", RUNNERS.join("|")));

/// A statement, and what is known of the code that it may run.
pub(super) struct Code<'a> {
    client: &'a Client,
    statement: &'a str,
    text: &'a Text,
    /// From `changed.sql`.
    changed: String,
    is_watching: bool,
}

impl<'a> Code<'a> {
    pub(super) fn new(client: &'a Client, statement: &'a str, text: &'a Text) -> Self {
        Self { client, statement, text, changed: NONE.into(), is_watching: false }
    }

    pub(super) fn client(&self) -> &'a Client {
        self.client
    }

    /// Keeps the catalogue as it is before the statement runs, for [`Self::add_changes`].
    pub(super) async fn watch_changes(&mut self) -> Result<(), Error> {
        self.is_watching = true;
        self.client.batch_execute(&[SETTINGS, include_str!("changed.sql"), UNDO_SETTINGS].join(";")).await
    }

    /// Adds the code that the statement has changed or dropped.
    pub(super) async fn add_changes(&mut self) -> Result<(), Error> {
        if self.is_watching {
            self.changed = self.client.query_typed_one("FETCH toolcell_changed", &[]).await?.try_get(0)?;
        }
        Ok(())
    }

    /// Runs `code.sql` and then `rest`, which gives one row. The parameters in `more` start at $7.
    pub(super) async fn query(&self, rest: &str, more: &[(&(dyn ToSql + Sync), Type)]) -> Result<Row, Error> {
        let code = if self.text.runs_code { self.statement } else { "" };
        let definition = if self.text.may_define { self.statement } else { "" };
        let runs_strings = self.text.is_block || tokens(code).any(|(token, _)| token.is_one_of(RUNNERS));
        let executed = if runs_strings { code.to_owned() } else { without_strings(code) };
        let arguments = [
            (&code as _, Type::TEXT),
            (&self.text.is_block as _, Type::BOOL),
            (&definition as _, Type::TEXT),
            (&executed as _, Type::TEXT),
            (&*RUNNER_CALL as _, Type::TEXT),
            (&self.changed as _, Type::TEXT),
        ];
        let (sql, arguments) = ([include_str!("code.sql"), rest].concat(), [&arguments, more].concat());
        let row = self.client.query_typed_one(&sql, &arguments);
        Ok(try_join(self.client.batch_execute(SETTINGS), row).await?.1)
    }
}
