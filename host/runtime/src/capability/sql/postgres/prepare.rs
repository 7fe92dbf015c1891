//! Prepares a statement so that a number or a boolean means what it would mean if it were written there.

use tokio_postgres::types::Type;
use tokio_postgres::{Error, Statement, Transaction};

use crate::capability::sql::wit::Value;

/// Each of these costs one more parse of the statement.
const MAX_SINGLE_TRIES: usize = 32;

/// The server takes a parameter for text wherever text would do, as in `$1 > $2` or `list -> $1`. Such a parameter gets
/// its value's own type, unless only text will do, as in `name = $1`.
pub(super) async fn with_types_of(
    values: &[Value],
    transaction: &Transaction<'_>,
    sql: &str,
    mut types: Vec<Type>,
) -> Result<Statement, Error> {
    let mut statement = transaction.prepare_typed(sql, &types).await?;
    let inferred = statement.params().iter().zip(values).enumerate();
    let taken_for_text: Vec<(usize, Type)> = inferred
        .filter_map(|(index, (inferred, value))| {
            Some((index, literal_type(value).filter(|_| *inferred == Type::TEXT)?))
        })
        .collect();
    if taken_for_text.is_empty() {
        return Ok(statement);
    }
    types.resize(statement.params().len(), Type::UNKNOWN);
    let mut all = types.clone();
    for (index, own) in &taken_for_text {
        all[*index] = own.clone();
    }
    match try_prepare(transaction, sql, &all).await? {
        Err(_) if taken_for_text.len() <= MAX_SINGLE_TRIES => {}
        outcome => return outcome,
    }
    for (index, own) in taken_for_text {
        types[index] = own;
        match try_prepare(transaction, sql, &types).await? {
            Ok(typed) => statement = typed,
            Err(_) => types[index] = Type::UNKNOWN,
        }
    }
    Ok(statement)
}

/// The inner error is the server's refusal, after which the transaction goes on.
async fn try_prepare(
    transaction: &Transaction<'_>,
    sql: &str,
    types: &[Type],
) -> Result<Result<Statement, Error>, Error> {
    transaction.batch_execute("SAVEPOINT types").await?;
    let outcome = transaction.prepare_typed(sql, types).await;
    transaction
        .batch_execute(if outcome.is_ok() { "RELEASE types" } else { "ROLLBACK TO types; RELEASE types" })
        .await?;
    Ok(outcome)
}

fn literal_type(value: &Value) -> Option<Type> {
    match value {
        Value::Boolean(_) => Some(Type::BOOL),
        Value::Integer(integer) if i32::try_from(*integer).is_ok() => Some(Type::INT4),
        Value::Integer(_) => Some(Type::INT8),
        Value::Real(_) => Some(Type::NUMERIC),
        Value::Blob(_) => Some(Type::BYTEA),
        Value::Null | Value::Text(_) => None,
    }
}
