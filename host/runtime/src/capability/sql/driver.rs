//! What SQLite and PostgreSQL have in common: a query goes in, and a bounded table or a fault comes out.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::wit::{Column, Table, Value};
use crate::sync::lock;

/// One kind of database.
pub(super) trait Driver: Send + Sync {
    /// The name that guests know this kind by.
    fn dialect(&self) -> &'static str;

    /// Starts `query` on a task of its own, which can outlive the call to clean up after it.
    fn start(self: Arc<Self>, query: Query) -> JoinHandle<Result<Table, Fault>>;
}

/// One statement from a guest, with its limits.
pub(super) struct Query {
    pub(super) statement: String,
    pub(super) parameters: Vec<Value>,
    pub(super) max_rows: u32,
    /// How much of the host's memory the answer may take.
    pub(super) max_bytes: u64,
    #[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only a server needs to be told"))]
    pub(super) deadline: Instant,
    /// Fires when the call ends, whatever ended it.
    pub(super) stop: CancellationToken,
    /// Held until the database has really stopped, so that abandoned queries cannot pile up.
    pub(super) _turn: OwnedSemaphorePermit,
}

/// Why a query gave no table.
#[derive(Debug)]
pub(super) enum Fault {
    /// The statement is wrong, in the database's own words.
    Statement(String),
    /// It would change a read-only database.
    ReadOnly,
    /// No setting in toolcell allows it, for this reason.
    Forbidden(String),
    /// It needs more of the host's memory than it may have.
    TooLarge,
    /// The call ended first.
    Stopped,
    /// The database cannot be used. The cause may name hosts and paths, so it is for the operator alone.
    Unavailable(String),
}

impl Fault {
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
    pub(super) fn new(query: &Query, columns: Vec<Column>) -> Self {
        let table = Table { columns, rows: Vec::new(), truncated: false, changed: 0, meta: None };
        Self { table, max_rows: query.max_rows as usize, bytes_left: query.max_bytes }
    }

    /// Adds a row. Gives `false`, and leaves it out, if the table is full.
    pub(super) fn push(&mut self, cells: impl Iterator<Item = Result<Value, Fault>>) -> Result<bool, Fault> {
        if self.table.rows.len() == self.max_rows {
            self.table.truncated = true;
            return Ok(false);
        }
        let row = cells.map(|cell| self.charge(cell?)).collect::<Result<_, _>>()?;
        self.table.rows.push(row);
        Ok(true)
    }

    fn charge(&mut self, cell: Value) -> Result<Value, Fault> {
        let payload = match &cell {
            Value::Text(text) => text.len(),
            Value::Blob(bytes) => bytes.len(),
            _ => 0,
        };
        self.bytes_left = self.bytes_left.checked_sub((size_of::<Value>() + payload) as u64).ok_or(Fault::TooLarge)?;
        Ok(cell)
    }

    pub(super) fn finish(self, changed: u64) -> Table {
        Table { changed, ..self.table }
    }
}

/// Connections that hold no state from the queries that they ran.
pub(super) struct Pool<C>(Mutex<Vec<(C, Instant)>>);

impl<C> Pool<C> {
    /// Firewalls drop quiet connections without telling either end.
    const MAX_IDLE: Duration = Duration::from_secs(60);

    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn take(&self) -> Option<C> {
        let mut idle = lock(&self.0);
        idle.retain(|(_, since)| since.elapsed() < Self::MAX_IDLE);
        idle.pop().map(|(connection, _)| connection)
    }

    pub(super) fn keep(&self, connection: C) {
        lock(&self.0).push((connection, Instant::now()));
    }
}
