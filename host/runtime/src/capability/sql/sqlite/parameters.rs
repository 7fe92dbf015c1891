//! Binding parameters. A value goes where its number says, and never by position to what was written with a name.

use rusqlite::Statement;
use rusqlite::types::ValueRef;
use toolcell_core::text::shorten;

use super::text::Text;
use super::{SqlError, Value};

pub(super) fn bind(statement: &mut Statement<'_>, text: &Text<'_>, values: &[Value]) -> Result<(), SqlError> {
    // To SQLite `$2` is a name, whose slot depends on where it first appears. For `?` and `?2` the slot is the number.
    let name = |slot| statement.parameter_name(slot).filter(|name| !name.starts_with('?'));
    let slots = 1..=statement.parameter_count();
    let numbers = slots.clone().map(|slot| name(slot).map_or(Ok(slot), number)).collect::<Result<Vec<_>, _>>()?;
    if slots.clone().any(|slot| name(slot).is_some()) && text.has("?") {
        return Err(SqlError::Statement("write every parameter as $1, $2 and so on, or every one as ?".into()));
    }
    let needed = numbers.iter().copied().max().unwrap_or(0);
    if needed != values.len() {
        return Err(SqlError::parameter_count(needed, values.len()));
    }
    for (slot, number) in slots.zip(numbers) {
        let value = match number.checked_sub(1).and_then(|index| values.get(index)) {
            None => return Err(SqlError::Statement("parameters start at $1".into())),
            Some(Value::Null) => ValueRef::Null,
            Some(Value::Boolean(boolean)) => ValueRef::Integer(i64::from(*boolean)),
            Some(Value::Integer(integer)) => ValueRef::Integer(*integer),
            Some(Value::Real(real)) => ValueRef::Real(*real),
            Some(Value::Text(text)) => ValueRef::Text(text.as_bytes()),
            Some(Value::Blob(bytes)) => ValueRef::Blob(bytes),
        };
        statement.raw_bind_parameter(slot, value)?;
    }
    Ok(())
}

/// The number in `$2`, `:2` or `@2`.
fn number(name: &str) -> Result<usize, SqlError> {
    name.get(1..).and_then(|digits| digits.parse().ok()).ok_or_else(|| {
        let hint = match name.contains("::") {
            true => "SQLite has no :: cast, so write CAST($1 AS INTEGER)",
            false => "write $1, $2 and so on",
        };
        SqlError::Statement(format!(
            "the parameter {} has a name, and values bind by number: {hint}",
            shorten(name, 64)
        ))
    })
}
