//! Values travel as text in both directions, so the server does every conversion.

use std::error::Error;
use std::fmt::Write;

use bytes::BytesMut;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};

use crate::capability::sql::wit::Value;

pub(super) fn cell(of_type: &Type, text: Option<&str>) -> Value {
    let Some(text) = text else { return Value::Null };
    let typed = match *of_type {
        Type::BOOL => Some(Value::Boolean(text == "t")),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => text.parse().ok().map(Value::Integer),
        Type::FLOAT4 | Type::FLOAT8 => text.parse().ok().map(Value::Real),
        Type::BYTEA => text.strip_prefix("\\x").and_then(|digits| hex::decode(digits).ok()).map(Value::Blob),
        _ => None,
    };
    typed.unwrap_or_else(|| Value::Text(text.to_owned()))
}

impl ToSql for Value {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Send + Sync>> {
        match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Boolean(boolean) => write!(out, "{boolean}"),
            Self::Integer(integer) => write!(out, "{integer}"),
            Self::Real(real) => write!(out, "{real}"),
            Self::Text(text) => out.write_str(text),
            Self::Blob(bytes) => write!(out, "\\x{}", hex::encode(bytes)),
        }?;
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
