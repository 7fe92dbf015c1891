//! Runs a guest's statement in an open transaction.

use std::pin::pin;

use futures::TryStreamExt;
use tokio_postgres::types::Type;
use tokio_postgres::{SimpleQueryMessage, Statement, Transaction};

use super::value;
use crate::capability::sql::driver::{Answer, Request, SqlError};
use crate::capability::sql::wit::Column;

/// Gives the rows, and the server's count, which is of the rows changed or of those returned.
pub(super) async fn run(
    transaction: &Transaction<'_>,
    statement: Statement,
    request: &Request,
    writable: bool,
) -> Result<(Answer, u64), SqlError> {
    if statement.params().len() != request.parameters.len() {
        Err(SqlError::parameter_count(statement.params().len(), request.parameters.len()))
    } else if !statement.columns().is_empty() {
        fetch(transaction, &statement, request, writable).await
    } else if writable {
        Ok((Answer::new(request, Vec::new()), transaction.execute_raw(&statement, &request.parameters).await?))
    } else {
        // What gives no rows is run for its effect, and READ ONLY lets some through: DO, NOTIFY, COPY TO.
        Err(SqlError::ReadOnly)
    }
}

/// Reads the rows with FETCH, which gives every type in the server's own text. The driver's way asks for the binary
/// forms, and each of those would need a decoder here.
async fn fetch(
    transaction: &Transaction<'_>,
    statement: &Statement,
    request: &Request,
    writable: bool,
) -> Result<(Answer, u64), SqlError> {
    let _portal = transaction.bind_raw(statement, &request.parameters).await?;
    // The driver keeps the portal's name to itself.
    let name = "SELECT quote_ident(name) FROM pg_catalog.pg_cursors
        WHERE name NOT IN ('', 'toolcell_changed') AND NOT is_holdable";
    let cursor: String = transaction.client().query_typed_one(name, &[]).await?.try_get(0)?;

    let columns = statement.columns();
    let described = (columns.iter())
        .map(|column| Column { name: column.name().to_owned(), type_name: Some(column.type_().name().to_owned()) });
    let mut answer = Answer::new(request, described.collect());
    let wanted = request.max_rows.saturating_add(1).min(i32::MAX.unsigned_abs());
    let mut messages = pin!(transaction.client().simple_query_raw(&format!("FETCH {wanted} FROM {cursor}")).await?);
    let mut count = 0;
    while let Some(message) = messages.try_next().await? {
        if let SimpleQueryMessage::Row(row) = message {
            count += 1;
            let cells = columns.iter().enumerate();
            answer.push(cells.map(|(index, column)| Ok(value::cell(column.type_(), row.try_get(index)?))))?;
        }
    }

    if writable && count == u64::from(wanted) && has_effects(transaction, &request.statement).await? {
        count += transaction.execute_typed(&format!("MOVE ALL IN {cursor}"), &[]).await?;
    }
    Ok((answer, count))
}

async fn has_effects(transaction: &Transaction<'_>, sql: &str) -> Result<bool, tokio_postgres::Error> {
    transaction.client().query_typed_one(include_str!("has_effects.sql"), &[(&sql, Type::TEXT)]).await?.try_get(0)
}
