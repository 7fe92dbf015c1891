//! SQLite's math functions. Its own are behind a flag of the C compiler, which a library cannot set for its users.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These give an integer back as it is.
const ROUNDING: &[(&str, Unary)] =
    &[("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc)];

const UNARY: &[(&str, Unary)] = &[
    ("acos", f64::acos),
    ("acosh", f64::acosh),
    ("asin", f64::asin),
    ("asinh", f64::asinh),
    ("atan", f64::atan),
    ("atanh", f64::atanh),
    ("cos", f64::cos),
    ("cosh", f64::cosh),
    ("degrees", f64::to_degrees),
    ("exp", f64::exp),
    ("ln", |x| positive(x).ln()),
    ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()),
    ("log2", |x| positive(x).log2()),
    ("radians", f64::to_radians),
    ("sin", f64::sin),
    ("sinh", f64::sinh),
    ("sqrt", f64::sqrt),
    ("tan", f64::tan),
    ("tanh", f64::tanh),
];

const BINARY: &[(&str, Binary)] = &[
    ("atan2", f64::atan2),
    ("log", |base, x| if base == 1.0 { f64::NAN } else { positive(x).ln() / positive(base).ln() }),
    ("mod", |x, y| x % y),
    ("pow", f64::powf),
    ("power", f64::powf),
];

/// An argument that is not a number gives null. So does a result of NaN, which SQLite converts.
pub(super) fn register(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    for &(name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, flags, move |call| {
            Ok(match number(call.get_raw(0)) {
                Value::Real(real) => Value::Real(round(real)),
                other => other,
            })
        })?;
    }
    for &(name, apply) in UNARY {
        connection.create_scalar_function(name, 1, flags, move |call| Ok(real(call, 0).map(apply)))?;
    }
    for &(name, apply) in BINARY {
        connection.create_scalar_function(name, 2, flags, move |call| {
            Ok(real(call, 0).zip(real(call, 1)).map(|(x, y)| apply(x, y)))
        })?;
    }
    connection.create_scalar_function("pi", 0, flags, |_| Ok(std::f64::consts::PI))
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

fn real(call: &Context<'_>, index: usize) -> Option<f64> {
    match number(call.get_raw(index)) {
        Value::Integer(integer) => Some(integer as f64),
        Value::Real(real) => Some(real),
        _ => None,
    }
}

/// An integer, a real or null. Text counts if it is a number as a whole.
fn number(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        // Both SQLite and Rust take `inf` for a number, but only Rust takes `infinity`.
        ValueRef::Text(text) if !text.iter().any(|byte| byte.eq_ignore_ascii_case(&b'y')) => {
            let text = str::from_utf8(text.trim_ascii()).unwrap_or_default();
            text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Real)).unwrap_or(Value::Null)
        }
        _ => Value::Null,
    }
}
