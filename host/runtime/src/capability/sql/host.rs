//! The `sql` interface.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use toolcell_core::config::snippet;
use toolcell_core::text::{list, one_line, shorten, size};
use toolcell_core::{ErrorKind, ToolError};

use super::driver::{Query, Request, SqlError};
use super::wit::{self, Failure, Table, Value};
use super::{Database, Grant, is_script};
use crate::call::CallState;
use crate::failure::internal;

/// An answer is held by the host and then by the guest, in several forms, so it gets a part of the memory limit.
const PARTS_OF_MEMORY: u64 = 16;
const MAX_MESSAGE_CHARS: usize = 1_000;

pub(in crate::capability) struct Sql {
    pub(in crate::capability) grant: Arc<Grant>,
    pub(in crate::capability) call: Arc<CallState>,
}

impl wit::Host for Sql {
    async fn databases(&mut self) -> wasmtime::Result<Vec<wit::Database>> {
        let grant = &self.grant;
        if grant.granted.is_empty() {
            let setting = grant.withheld.first().and_then(|name| self.setting_to_grant(name));
            self.call.log().refuse("a database (it has none)", setting);
        }
        let described = grant.granted.iter().map(|(name, database)| wit::Database {
            name: name.clone(),
            dialect: database.driver.dialect().to_owned(),
            writable: database.writable,
            meta: None,
        });
        Ok(described.collect())
    }

    async fn query(
        &mut self,
        name: String,
        statement: String,
        parameters: Vec<Value>,
        limit: Option<u32>,
    ) -> wasmtime::Result<Result<Table, Failure>> {
        let Some(database) = self.grant.granted.get(&name).cloned() else {
            return Ok(Err(self.refuse_database(&name).into()));
        };
        if statement.contains('\0') {
            return Ok(Err(ToolError::new("The statement holds a NUL character.").into()));
        }
        let permit = database.permits.clone().acquire_owned().await?;
        let stop = CancellationToken::new();
        // This future is dropped when its call times out or is cancelled.
        let _stop_with_the_call = stop.clone().drop_guard();
        let request = Request {
            statement,
            parameters,
            max_rows: u32::try_from(self.call.budget().sql_rows).unwrap_or(u32::MAX).min(limit.unwrap_or(u32::MAX)),
            max_bytes: self.call.budget().memory / PARTS_OF_MEMORY,
        };
        let query =
            Query { request, deadline: Instant::now() + self.call.deadline().remaining(), stop, _permit: permit };
        let change = database.writable.then(|| self.call.begin_change());
        let outcome = match database.driver.clone().start(query).await {
            Ok(outcome) => outcome,
            Err(panic) => return Ok(Err(internal(panic).into())),
        };
        // A driver that does not know whether a write was applied must give an error other than these.
        if let (
            Some(change),
            Err(
                SqlError::Statement(_)
                | SqlError::Forbidden(_)
                | SqlError::UncheckedExecute(_)
                | SqlError::Unavailable(_)
                | SqlError::OutOfMemory(_),
            ),
        ) = (change, &outcome)
        {
            change.rule_out();
        }
        Ok(outcome.map_err(|error| self.explain(error, &name, &database).into()))
    }
}

impl Sql {
    fn refuse_database(&self, name: &str) -> ToolError {
        let grant = &self.grant;
        let setting = grant.withheld.iter().find(|known| *known == name).and_then(|name| self.setting_to_grant(name));
        self.call.log().refuse(format!("the database {:?}", shorten(name, 64)), setting);
        let message = match list(grant.granted.keys(), "and") {
            none if none.is_empty() => "This tool has no databases.".to_owned(),
            some => format!("This tool can use only {some}."),
        };
        ToolError::of_kind(ErrorKind::Denied, message)
    }

    fn setting_to_grant(&self, name: &str) -> Option<String> {
        let names = self.grant.granted.keys().map(String::as_str).chain([name]);
        self.grant.section.setting(snippet::line("databases", names.collect::<Vec<_>>()))
    }

    fn explain(&self, error: SqlError, name: &str, database: &Database) -> ToolError {
        match error {
            SqlError::Statement(words) => {
                ToolError::new(format!("The database refused the statement: {}", shorten(&words, MAX_MESSAGE_CHARS)))
            }
            SqlError::ReadOnly => {
                let can_be_writable = !database.file.as_deref().is_some_and(is_script);
                let setting = can_be_writable.then(|| snippet::section("database", name, snippet::line("write", true)));
                self.call.log().refuse(format!("a change to the database {name:?}"), setting);
                ToolError::of_kind(ErrorKind::Denied, "The database is read-only, and runs only queries.")
            }
            SqlError::Forbidden(reason) => {
                self.call.log().refuse(format!("a statement on the database {name:?}"), None);
                ToolError::of_kind(ErrorKind::Denied, format!("Not allowed: {}.", shorten(&reason, MAX_MESSAGE_CHARS)))
            }
            SqlError::UncheckedExecute(reason) => {
                let setting = snippet::section("database", name, snippet::line("unchecked_execute", true));
                self.call.log().refuse(format!("code on the database {name:?}: {}", one_line(&reason)), Some(setting));
                let reason = shorten(&reason, MAX_MESSAGE_CHARS);
                let message = format!("Not allowed: each query commits alone, so its code is checked, and {reason}.");
                ToolError::of_kind(ErrorKind::Denied, message)
            }
            SqlError::TooLarge => {
                let limit = size(self.call.budget().memory / PARTS_OF_MEMORY);
                let message = format!("The query needs too much memory. Its answer, and each value, may take {limit}.");
                ToolError::of_kind(ErrorKind::OutputTooLarge, message)
                    .suggestion("Select fewer rows or smaller columns.")
            }
            SqlError::OutOfMemory(limit) => {
                let message =
                    format!("The query needs too much memory. SQLite may take {} to work it out.", size(limit));
                ToolError::of_kind(ErrorKind::OutputTooLarge, message)
                    .suggestion("Sort or group fewer rows, or add a LIMIT.")
            }
            SqlError::Stopped => ToolError::of_kind(ErrorKind::Timeout, "The database stopped the query.").retryable(),
            SqlError::Unavailable(cause) => {
                tracing::error!("the database {name:?} is unavailable: {}", one_line(&cause));
                let error =
                    ToolError::of_kind(ErrorKind::Unavailable, format!("The database {name:?} is unavailable."))
                        .suggestion("Try again shortly.")
                        .retry_after(Duration::from_secs(1));
                self.call.log().outage = Some(error.clone());
                error
            }
            SqlError::Unconfirmed(cause) => {
                tracing::error!("the database {name:?} did not confirm a commit: {}", one_line(&cause));
                let message = format!("The database {name:?} stopped answering. The statement may have been applied.");
                let error = ToolError::of_kind(ErrorKind::Unavailable, message);
                self.call.log().outage = Some(error.clone());
                error
            }
        }
    }
}
