//! What the host and a worker say to each other.

use serde::{Deserialize, Serialize};

use crate::capability::sql::driver::SqlError;
use crate::capability::sql::sqlite::Request;
use crate::capability::sql::wit::Table;

/// Holds the worker's bytes of memory.
pub(super) const JOB_VARIABLE: &str = "TOOLCELL_SQLITE_JOB";

/// The host sends one of these, with its target.
#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Open the database, and end.
    Check {
        create: bool,
    },
    Run(Request),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Checked(Result<(), SqlError>),
    /// A worker that dies before it has said this has changed nothing.
    Committing,
    Done(Result<Table, SqlError>),
}
