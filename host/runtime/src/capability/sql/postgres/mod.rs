//! PostgreSQL. Each statement gets a transaction of its own, and is refused if it leaves anything in its session.

mod code;
mod error;
mod execute;
mod hold_open;
mod leftovers;
mod libraries;
mod prepare;
mod server;
mod session;
mod statement;
mod text;
mod tls;
mod tokens;
mod transaction;
mod unreadable;
mod value;

use std::sync::Arc;

use tokio::task::JoinHandle;
use toolcell_core::config::DatabaseConfig;

pub(super) use self::server::Server;
use self::session::Session;
use self::text::Text;
use self::transaction::Attempt;
use super::driver::{Driver, Pool, Query, SqlError};
use super::wit::Table;

pub(super) struct Postgres {
    server: Server,
    writable: bool,
    checks_execute: bool,
    pool: Pool<Session>,
}

impl Postgres {
    /// Connects to nothing yet: a database that is down fails its own queries, not the whole host.
    pub(super) fn new(server: Server, section: &DatabaseConfig) -> Self {
        Self { server, writable: section.write, checks_execute: !section.unchecked_execute, pool: Pool::new() }
    }

    async fn run(&self, query: &Query) -> Result<Table, SqlError> {
        let text = Text::check(&query.request.statement, self.writable)?;
        let new_attempt = || Attempt::new(query, &text, self.writable, self.checks_execute);
        if let Some(session) = self.pool.take() {
            let mut attempt = new_attempt();
            match self.run_on(session, query, &mut attempt).await {
                Err(error) if attempt.needs_new_session(&error) => {}
                outcome => return outcome,
            }
        }
        let session = query.stop.run_until_cancelled(Session::connect(&self.server)).await.ok_or(SqlError::Stopped)?;
        self.run_on(session?, query, &mut new_attempt()).await
    }

    async fn run_on(&self, mut session: Session, query: &Query, attempt: &mut Attempt<'_>) -> Result<Table, SqlError> {
        // On the wire a blob is twice as long, and each row has a header.
        session.allow_bytes(query.request.max_bytes.saturating_mul(2).saturating_add(1 << 20));
        let Some(outcome) = query.stop.run_until_cancelled(attempt.run(&mut session.client, &session.notes)).await
        else {
            session.cancel(&self.server).await;
            return Err(SqlError::Stopped);
        };
        if matches!(outcome, Err(SqlError::Unavailable(_))) && session.overflowed() {
            return Err(SqlError::TooLarge);
        }
        if attempt.is_reset {
            self.pool.keep(session);
        }
        outcome
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> &'static str {
        "postgres"
    }

    fn start(self: Arc<Self>, query: Query) -> JoinHandle<Result<Table, SqlError>> {
        tokio::spawn(async move { self.run(&query).await })
    }
}
