//! PostgreSQL. Each statement gets a transaction of its own, on a session that is then reset.

mod server;
mod session;
mod value;

use std::error::Error as _;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryMessage, Statement, Transaction};

pub(super) use self::server::Server;
use self::session::Session;
use super::driver::{Answer, Driver, Fault, Pool, Query};
use super::wit::{Column, Table};

pub(super) struct Postgres {
    server: Server,
    writable: bool,
    pool: Pool<Session>,
}

impl Postgres {
    /// Connects to nothing yet: a database that is down fails its own queries, not the whole host.
    pub(super) fn new(server: Server, writable: bool) -> Self {
        Self { server, writable, pool: Pool::new() }
    }

    async fn run(&self, query: &Query) -> Result<Table, Fault> {
        if let Some(session) = self.pool.take() {
            let mut began = false;
            match self.run_on(session, query, &mut began).await {
                // The session went stale in the pool. Nothing has run, so it is safe to try again.
                Err(Fault::Unavailable(_)) if !began => {}
                outcome => return outcome,
            }
        }
        let session = query.stop.run_until_cancelled(Session::connect(&self.server)).await.ok_or(Fault::Stopped)?;
        self.run_on(session?, query, &mut false).await
    }

    async fn run_on(&self, mut session: Session, query: &Query, began: &mut bool) -> Result<Table, Fault> {
        // On the wire a blob is twice as long, and each row has a header.
        session.allow_bytes(query.max_bytes.saturating_mul(2).saturating_add(1 << 20));
        let Some(outcome) = query.stop.run_until_cancelled(self.transact(&mut session.client, query, began)).await
        else {
            session.cancel(&self.server).await;
            return Err(Fault::Stopped);
        };
        match outcome {
            Err(_) if session.overflowed() => Err(Fault::TooLarge),
            // The server may still be sending, so the session closes.
            Err(Fault::TooLarge | Fault::Stopped | Fault::Forbidden(_) | Fault::Unavailable(_)) => outcome,
            _ => {
                let reset = query.stop.run_until_cancelled(session.client.batch_execute("DISCARD ALL")).await;
                if matches!(reset, Some(Ok(()))) {
                    self.pool.keep(session);
                }
                outcome
            }
        }
    }

    async fn transact(&self, client: &mut Client, query: &Query, began: &mut bool) -> Result<Table, Fault> {
        let builder = client.build_transaction();
        let transaction = if self.writable { builder } else { builder.read_only(true) }.start().await?;
        // The server's own timer stops the query even if the host dies. Being a query, this also takes the
        // transaction's snapshot, after which PostgreSQL refuses a switch to read-write.
        let timeout = query.deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(250);
        let timeout = timeout.as_millis().min(i32::MAX as u128);
        transaction.batch_execute(&format!("SELECT set_config('statement_timeout', '{timeout}', true)")).await?;

        // The server refuses to prepare more than one statement.
        let statement = transaction.prepare(&query.statement).await?;
        if statement.params().len() != query.parameters.len() {
            return Err(Fault::parameter_count(statement.params().len(), query.parameters.len()));
        }
        *began = true;

        let table = if !statement.columns().is_empty() {
            self.fetch(&transaction, &statement, query).await?
        } else if self.writable {
            Answer::new(query, Vec::new()).finish(execute(&transaction, &statement, query).await?)
        } else {
            // What gives no rows is run for its effect, and READ ONLY lets some through: SET, LOCK, DO, COPY TO.
            return Err(Fault::ReadOnly);
        };
        if self.writable {
            transaction.commit().await?
        } else {
            transaction.rollback().await?
        }
        Ok(table)
    }

    /// Reads the rows with FETCH, which gives every type in the server's own text. The driver's way asks for the
    /// binary forms, and each of those would need a decoder here.
    async fn fetch(&self, transaction: &Transaction<'_>, statement: &Statement, query: &Query) -> Result<Table, Fault> {
        let _portal = transaction.bind_raw(statement, &query.parameters).await?;
        let cursor = scalar(transaction, "SELECT quote_ident(name) FROM pg_catalog.pg_cursors").await?;

        let columns = statement.columns();
        let described = (columns.iter())
            .map(|column| Column { name: column.name().to_owned(), type_name: Some(column.type_().name().to_owned()) });
        let mut answer = Answer::new(query, described.collect());
        let wanted = query.max_rows.saturating_add(1).min(i32::MAX.unsigned_abs());
        let fetch = format!("FETCH {wanted} FROM {cursor}");
        let mut messages = pin!(transaction.client().simple_query_raw(&fetch).await?);
        let mut fetched = 0;
        while let Some(message) = messages.try_next().await? {
            if let SimpleQueryMessage::Row(row) = message {
                fetched += 1;
                let cells = columns.iter().enumerate();
                answer.push(cells.map(|(index, column)| Ok(value::cell(column.type_(), row.try_get(index)?))))?;
            }
        }

        let wrote = scalar(transaction, "SELECT pg_catalog.txid_current_if_assigned() IS NOT NULL").await? == "t";
        if !wrote {
            return Ok(answer.finish(0));
        } else if !self.writable {
            // A few writes get past READ ONLY, such as one under EXPLAIN ANALYZE. They are rolled back.
            return Err(Fault::ReadOnly);
        }
        let rest = transaction.execute_typed(&format!("MOVE ALL IN {cursor}"), &[]).await?;
        Ok(answer.finish(fetched + rest))
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> &'static str {
        "postgres"
    }

    fn start(self: Arc<Self>, query: Query) -> JoinHandle<Result<Table, Fault>> {
        tokio::spawn(async move { self.run(&query).await })
    }
}

/// Runs a statement that gives no rows, and counts those that it changed.
async fn execute(transaction: &Transaction<'_>, statement: &Statement, query: &Query) -> Result<u64, Fault> {
    transaction.execute_raw(statement, &query.parameters).await.map_err(|error| match error.source() {
        // The connection is sound and the server has no complaint, so it has started to copy.
        None if !error.is_closed() => Fault::Forbidden("a tool cannot COPY; use SELECT or INSERT".into()),
        _ => error.into(),
    })
}

/// The first cell of the answer to one of the host's own queries.
async fn scalar(transaction: &Transaction<'_>, sql: &str) -> Result<String, Fault> {
    let cell = transaction.simple_query(sql).await?.into_iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row.try_get(0).ok()??.to_owned()),
        _ => None,
    });
    cell.ok_or_else(|| Fault::Unavailable(format!("the server gave no answer to `{sql}`")))
}

/// The driver keeps the cause out of an error's own text. Neither holds a password.
fn with_cause(error: &tokio_postgres::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else { return Self::Unavailable(with_cause(&error)) };
        match *refusal.code() {
            SqlState::READ_ONLY_SQL_TRANSACTION => Self::ReadOnly,
            SqlState::INSUFFICIENT_PRIVILEGE => Self::Forbidden(refusal.message().to_owned()),
            SqlState::QUERY_CANCELED => Self::Stopped,
            // The last comes from the driver's cached type look-ups, which DISCARD ALL takes away.
            SqlState::ADMIN_SHUTDOWN
            | SqlState::CRASH_SHUTDOWN
            | SqlState::IDLE_SESSION_TIMEOUT
            | SqlState::INVALID_SQL_STATEMENT_NAME => Self::Unavailable(with_cause(&error)),
            _ => {
                let parts = [Some(refusal.message()), refusal.detail(), refusal.hint()];
                Self::Statement(parts.into_iter().flatten().collect::<Vec<_>>().join("\n"))
            }
        }
    }
}
