//! What SQLite and PostgreSQL have in common: a query goes in, and a bounded table or an error comes out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::wit::{Column, Table, Value};

/// One kind of database.
pub(super) trait Driver: Send + Sync {
    /// The name that guests know this kind by.
    fn dialect(&self) -> &'static str;

    /// Starts `query` on a task of its own, which can outlive the call to clean up after it.
    fn start(self: Arc<Self>, query: Query) -> JoinHandle<Result<Table, SqlError>>;
}

/// One statement from a guest, with the limits on its answer.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) statement: String,
    pub(super) parameters: Vec<Value>,
    pub(super) max_rows: u32,
    /// How much of the host's memory the answer may take.
    pub(super) max_bytes: u64,
}

/// A request that is running.
pub(super) struct Query {
    pub(super) request: Request,
    #[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only a server needs to be told"))]
    pub(super) deadline: Instant,
    /// Fires when the call ends, whatever ended it.
    pub(super) stop: CancellationToken,
    /// Held until the database has really stopped, so that abandoned queries cannot pile up.
    pub(super) _permit: OwnedSemaphorePermit,
}

/// Why a query gave no table.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum SqlError {
    /// The statement is wrong, in the database's own words.
    Statement(String),
    /// It would change a read-only database.
    ReadOnly,
    /// No setting in toolcell allows it, for this reason.
    Forbidden(String),
    /// It may execute a command that cannot be checked, for this reason.
    UncheckedExecute(String),
    /// Its answer, or one value, is larger than it may be.
    TooLarge,
    /// SQLite needs more than this many bytes to work it out, and has rolled it back.
    OutOfMemory(u64),
    /// The call ended first.
    Stopped,
    /// The database cannot be used. The cause may name hosts and paths, so it is for the operator alone.
    Unavailable(String),
    /// The database was told to commit and gave no answer. The cause is for the operator alone.
    Unconfirmed(String),
}

impl SqlError {
    #[cfg(feature = "sqlite")]
    pub(super) fn unavailable(cause: impl ToString) -> Self {
        Self::Unavailable(cause.to_string())
    }

    pub(super) fn parameter_count(needed: usize, given: usize) -> Self {
        Self::Statement(format!("the statement takes {needed} parameters, not {given}"))
    }
}

/// A table that is being filled, up to its query's limits.
pub(super) struct Answer {
    table: Table,
    max_rows: usize,
    bytes_left: u64,
}

impl Answer {
    pub(super) fn new(request: &Request, columns: Vec<Column>) -> Self {
        let table = Table { columns, rows: Vec::new(), truncated: false, changed: 0, meta: None };
        Self { table, max_rows: request.max_rows as usize, bytes_left: request.max_bytes }
    }

    /// Adds a row. Gives `false`, and leaves it out, if the table is full.
    pub(super) fn push(&mut self, cells: impl Iterator<Item = Result<Value, SqlError>>) -> Result<bool, SqlError> {
        if self.table.rows.len() == self.max_rows {
            self.table.truncated = true;
            return Ok(false);
        }
        let row = cells.map(|cell| self.charge(cell?)).collect::<Result<_, _>>()?;
        self.table.rows.push(row);
        Ok(true)
    }

    fn charge(&mut self, cell: Value) -> Result<Value, SqlError> {
        let payload = match &cell {
            Value::Text(text) => text.len(),
            Value::Blob(bytes) => bytes.len(),
            _ => 0,
        };
        self.bytes_left =
            self.bytes_left.checked_sub((size_of::<Value>() + payload) as u64).ok_or(SqlError::TooLarge)?;
        Ok(cell)
    }

    pub(super) fn finish(self, changed: u64) -> Table {
        Table { changed, ..self.table }
    }

    /// For a write of which the database gives no count of rows.
    pub(super) fn finish_uncounted(self) -> Table {
        Table { meta: Some(r#"{"counted":false}"#.into()), ..self.table }
    }
}

/// Connections that hold no state from the queries that they ran. A timer closes each one that stays idle.
pub(super) struct Pool<C>(Arc<Mutex<Idle<C>>>);

struct Idle<C> {
    /// Each with the time at which to close it, soonest first.
    connections: Vec<(C, tokio::time::Instant)>,
    has_timer: bool,
}

impl<C: Send + 'static> Pool<C> {
    /// An idle connection takes up a server's slot or a process, and firewalls drop it without telling either end.
    const MAX_IDLE: Duration = Duration::from_secs(60);

    pub(super) fn new() -> Self {
        Self(Arc::new(Mutex::new(Idle { connections: Vec::new(), has_timer: false })))
    }

    pub(super) fn take(&self) -> Option<C> {
        self.0.lock().connections.pop().map(|(connection, _)| connection)
    }

    pub(super) fn keep(&self, connection: C) {
        let mut idle = self.0.lock();
        idle.connections.push((connection, tokio::time::Instant::now() + Self::MAX_IDLE));
        if !std::mem::replace(&mut idle.has_timer, true) {
            let pool = Arc::downgrade(&self.0);
            tokio::spawn(async move {
                while let Some(next) = pool.upgrade().and_then(|idle| idle.lock().close_expired()) {
                    tokio::time::sleep_until(next).await;
                }
            });
        }
    }
}

impl<C: Send + 'static> Idle<C> {
    /// Gives the time at which to call it again.
    fn close_expired(&mut self) -> Option<tokio::time::Instant> {
        let now = tokio::time::Instant::now();
        for connection in self.connections.extract_if(.., |(_, due)| *due <= now) {
            // Closing may write to the disk, or wait for a process.
            tokio::task::spawn_blocking(move || drop(connection));
        }
        self.has_timer = !self.connections.is_empty();
        self.connections.first().map(|(_, due)| *due)
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_idle_connection_is_closed_though_no_query_comes() {
        let (pool, started) = (Pool::new(), Instant::now());
        for round in 1..=2 {
            let (connection, closed) = oneshot::channel::<()>();
            pool.keep(connection);
            sleep(Duration::from_secs(40)).await;
            pool.take().into_iter().for_each(|used| pool.keep(used));
            assert!(closed.await.is_err() && pool.take().is_none());
            assert_eq!(started.elapsed().as_secs(), round * 100);
        }
    }
}
