//! SQLite inside the host, on a blocking thread.

use std::sync::Arc;

use tokio::task::JoinHandle;

use super::connection::{RunsIn, Session};
use super::{Driver, MAX_HEAP, Query, SqlError, Target};
use crate::capability::sql::driver::Pool;
use crate::capability::sql::wit::Table;

pub(super) struct InProcess {
    target: Target,
    idle: Pool<Session>,
}

impl InProcess {
    pub(super) fn open(target: Target) -> Result<Self, SqlError> {
        Session::new(RunsIn::Host, MAX_HEAP).check(&target, true)?;
        Ok(Self { target, idle: Pool::new() })
    }

    fn run(&self, query: Query) -> Result<Table, SqlError> {
        let mut session = self.idle.take().unwrap_or_else(|| Session::new(RunsIn::Host, MAX_HEAP));
        let outcome = session.run(&self.target, &query.request, &query.stop, || ());
        self.idle.keep(session);
        outcome
    }
}

impl Driver for InProcess {
    fn dialect(&self) -> &'static str {
        "sqlite"
    }

    fn start(self: Arc<Self>, query: Query) -> JoinHandle<Result<Table, SqlError>> {
        tokio::task::spawn_blocking(move || self.run(query))
    }
}
