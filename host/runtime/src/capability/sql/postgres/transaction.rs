//! One query's transaction. Behind a pooler, only a transaction is sure to stay on one of the server's sessions, so
//! all that a query does happens inside it, the reset of that session included.

use std::hash::{BuildHasher, RandomState};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use futures::future::join;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Transaction};

use super::code::Code;
use super::leftovers::{self, Before};
use super::session::{Heard, Notes};
use super::text::{Text, inline_nulls, would_not_last};
use super::{execute, libraries, prepare, statement, unreadable};
use crate::capability::sql::driver::{Query, SqlError};
use crate::capability::sql::wit::Table;

/// The host's own cancellation comes this long before the server's timer.
const TIMER_MARGIN: Duration = Duration::from_millis(250);
/// Removes what a rollback leaves. `DISCARD ALL` cannot run in a transaction.
const RESET: &str = "DEALLOCATE ALL; DISCARD SEQUENCES; SELECT pg_catalog.pg_advisory_unlock_all();";
/// Removes what a commit would add to that.
const RESET_BEFORE_COMMIT: &str = "CLOSE ALL; UNLISTEN *; DISCARD TEMP; RESET ALL;";
const SESSION_REUSED: &str = "a pooler has handed back a session in which an extension may have kept values; connect \
    directly or through PgBouncer, or set `unchecked_execute = true`";

/// A query on its way through one session.
pub(super) struct Attempt<'a> {
    query: &'a Query,
    text: &'a Text,
    writable: bool,
    checks_execute: bool,
    /// Whether the statement may have started to run.
    started: bool,
    is_stale: bool,
    /// Whether the session is fit for another query.
    pub(super) is_reset: bool,
    /// Whether the database can keep something that no reset removes, such as a Python global.
    keeps_values: bool,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(query: &'a Query, text: &'a Text, writable: bool, checks_execute: bool) -> Self {
        Self {
            query,
            text,
            writable,
            checks_execute,
            started: false,
            is_stale: false,
            is_reset: false,
            keeps_values: false,
        }
    }

    /// Whether `error` came from the session's age, before anything had run.
    pub(super) fn needs_new_session(&self, error: &SqlError) -> bool {
        self.is_stale || (!self.started && matches!(error, SqlError::Unavailable(_)))
    }

    pub(super) async fn run(&mut self, client: &mut Client, notes: &Notes) -> Result<Table, SqlError> {
        let builder = client.build_transaction();
        let transaction = if self.writable { builder } else { builder.read_only(true) }.start().await?;
        // A pooler closes the server's session only if its client leaves during a transaction.
        let transaction = ManuallyDrop::new(transaction);
        match self.run_in(&transaction, notes).await {
            // The session closes. After too large an answer, the server may still be sending.
            Err(error) if self.is_stale => Err(error),
            Err(error @ (SqlError::TooLarge | SqlError::Unavailable(_))) => Err(error),
            Ok((table, restore)) if self.writable => {
                transaction.batch_execute(&format!("{RESET} {RESET_BEFORE_COMMIT} {restore}")).await?;
                let committed = if self.keeps_values {
                    // In one message, a failed commit would skip the rest.
                    join(transaction.batch_execute("COMMIT"), transaction.batch_execute("BEGIN")).await.0
                } else {
                    ManuallyDrop::into_inner(transaction).commit().await
                };
                committed.map_err(|error| match error.into() {
                    SqlError::Unavailable(cause) => SqlError::Unconfirmed(cause),
                    refusal => refusal,
                })?;
                self.is_reset = !self.keeps_values;
                Ok(table)
            }
            outcome => {
                // A failed transaction runs nothing, and a pooler keeps one message on one session.
                let reset = transaction.batch_execute(&format!("ROLLBACK; BEGIN; {RESET}")).await;
                self.is_reset = reset.is_ok()
                    && !self.keeps_values
                    && ManuallyDrop::into_inner(transaction).rollback().await.is_ok();
                outcome.map(|(table, _)| table)
            }
        }
    }

    /// Gives the table, and the SQL that restores the session's settings.
    async fn run_in(&mut self, transaction: &Transaction<'_>, notes: &Notes) -> Result<(Table, String), SqlError> {
        let (client, request) = (transaction.client(), &self.query.request);
        let timeout = self.query.deadline.saturating_duration_since(Instant::now()) + TIMER_MARGIN;
        let timeout = i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX);
        // Unlike `fastrand`, this cannot be worked out from a call's id.
        let seed = RandomState::new().hash_one(()).cast_signed();
        let arguments =
            [(&timeout as _, Type::INT4), (&seed as _, Type::INT8), (&*libraries::STATELESS as _, Type::TEXT)];
        let before = client.query_typed_one(include_str!("begin.sql"), &arguments).await?;
        let (settings, restore): (&str, String) = (before.try_get(0)?, before.try_get(1)?);
        let defaults: &str = before.try_get(2)?;
        if notes.defaults.get_or_init(|| defaults.to_owned()) != defaults {
            return Err(SqlError::Unavailable("the role's settings have changed since the session began".into()));
        }
        self.keeps_values = before.try_get("keeps_values")?;
        let may_be_unreadable = self.keeps_values && self.checks_execute;
        if may_be_unreadable {
            if self.text.is_other_language {
                return Err(unreadable::refusal("a DO block is not in PL/pgSQL", false));
            }
            if before.try_get("has_values")? {
                return Err(SqlError::Unavailable(SESSION_REUSED.into()));
            }
            // The name stays defined for as long as the server's session does.
            transaction.batch_execute("SET LOCAL toolcell.has_values = on").await?;
        }
        if before.try_get("has_backslash_escapes")? && request.statement.contains(r"\'") {
            // The host would not agree with the server on where a string ends.
            return Err(SqlError::Forbidden(r"standard_conforming_strings is off, so write '' in place of \'".into()));
        }
        *notes.heard.lock() = Heard::default();

        // The server refuses to prepare more than one statement.
        let (sql, types) = inline_nulls(&request.statement, &request.parameters);
        let prepared = prepare::with_types_of(&request.parameters, transaction, &sql, types).await;
        let statement = prepared.inspect_err(|error| {
            // The driver prepares its look-ups of types once, and a reset has removed them.
            self.is_stale = error.code() == Some(&SqlState::INVALID_SQL_STATEMENT_NAME);
        })?;
        let mut code = Code::new(client, request, self.text);
        if may_be_unreadable {
            unreadable::check(&code, false).await?;
        }
        if self.writable && self.text.runs_code {
            code.watch_changes().await?;
        }
        self.started = true;
        let (answer, count) = statement::run(transaction, statement, request, self.writable).await?;
        if self.writable {
            // Deferred triggers must run before the session is looked at and reset.
            transaction.batch_execute("SET CONSTRAINTS ALL IMMEDIATE").await?;
        }

        let heard = std::mem::take(&mut *notes.heard.lock());
        if let Some(warning) = heard.skipped {
            return Err(SqlError::Forbidden(warning));
        }

        code.add_changes().await?;
        if may_be_unreadable {
            unreadable::check(&code, true).await?;
        }
        let after = leftovers::find(&code, Before { settings, seed }).await?;
        // READ ONLY lets through a notification, and a few writes, such as one under EXPLAIN ANALYZE.
        if (after.wrote || heard.notified) && !self.writable {
            return Err(SqlError::ReadOnly);
        }
        if let Some(leftover) = after.leftover.as_deref().or(heard.listened.then_some("LISTEN")) {
            return Err(would_not_last(leftover));
        }
        if let Some(sources) = after.sources.filter(|_| self.checks_execute) {
            execute::check(client, request, &sources).await?;
        }
        let table = match after.wrote {
            true if !self.text.counts_changes => answer.finish_uncounted(),
            wrote => answer.finish(if wrote { count } else { 0 }),
        };
        Ok((table, restore))
    }
}
