//! What the driver's errors mean for a query.

use std::error::Error as _;

use tokio_postgres::Error;
use tokio_postgres::error::{Severity, SqlState};

use super::SqlError;

/// The class of SQLSTATE in which a pooler says that it has lost its own connection.
const CONNECTION_EXCEPTION: &str = "08";

/// The driver keeps the cause out of an error's own text. Neither holds a password.
pub(super) fn with_cause(error: &Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

impl From<Error> for SqlError {
    fn from(error: Error) -> Self {
        let Some(refusal) = error.as_db_error() else { return Self::Unavailable(with_cause(&error)) };
        if matches!(refusal.parsed_severity(), Some(Severity::Fatal | Severity::Panic))
            || refusal.code().code().starts_with(CONNECTION_EXCEPTION)
        {
            return Self::Unavailable(with_cause(&error));
        }
        match *refusal.code() {
            SqlState::READ_ONLY_SQL_TRANSACTION => Self::ReadOnly,
            SqlState::INSUFFICIENT_PRIVILEGE => Self::Forbidden(refusal.message().to_owned()),
            _ => {
                let parts = [Some(refusal.message()), refusal.detail(), refusal.hint()];
                Self::Statement(parts.into_iter().flatten().collect::<Vec<_>>().join("\n"))
            }
        }
    }
}
