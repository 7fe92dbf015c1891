//! What SQLite's errors mean for a query.

use rusqlite::ErrorCode;

use super::{MAX_HEAP, SqlError};

/// SQLite's own words, without the whole statement that rusqlite appends to some.
fn message(error: rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        error => error.to_string(),
    }
}

impl From<rusqlite::Error> for SqlError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::TooBig) => Self::TooLarge,
            Some(ErrorCode::OutOfMemory) => Self::OutOfMemory(MAX_HEAP),
            Some(ErrorCode::OperationInterrupted) => Self::Stopped,
            // A write to a read-only database never gets this far, so `ReadOnly` is about the file's permissions.
            Some(
                ErrorCode::CannotOpen
                | ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseCorrupt
                | ErrorCode::DiskFull
                | ErrorCode::FileLockingProtocolFailed
                | ErrorCode::NotADatabase
                | ErrorCode::ReadOnly
                | ErrorCode::SystemIoFailure,
            ) => Self::Unavailable(message(error)),
            _ => Self::Statement(message(error)),
        }
    }
}

/// The error for a `COMMIT` that failed. After an error of the disk or of memory, the commit may stand all the same.
pub(super) fn at_commit(error: rusqlite::Error) -> SqlError {
    match error.sqlite_error_code() {
        Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => SqlError::Unconfirmed(message(error)),
        _ => error.into(),
    }
}
