//! Arguments as WIT values. The schema has passed them, so what is left to refuse is what a schema cannot say.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Number, Value};
use toolcell_core::schema::child_path;
use wasmtime::component::Val;

use super::shape::{Field, Integer, Shape};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// From here on, a float no longer tells which integer was written.
const FIRST_INEXACT: f64 = 9_007_199_254_740_992.0;

pub(super) struct BadValue {
    pub(super) path: String,
    pub(super) message: &'static str,
}

impl BadValue {
    fn new(message: &'static str) -> Self {
        Self { path: String::new(), message }
    }

    fn mismatch() -> Self {
        Self::new("does not fit its type")
    }

    fn under(self, key: &str) -> Self {
        Self { path: child_path("", key) + &self.path, ..self }
    }
}

/// One result for each field, so that every bad argument can be reported at once.
pub(super) fn fields(fields: &[Field], mut object: Value) -> impl Iterator<Item = Result<Val, BadValue>> {
    fields.iter().map(move |field| {
        let member = object.get_mut(&field.key).map(Value::take).unwrap_or_default();
        convert(&field.shape, member).map_err(|fault| fault.under(&field.key))
    })
}

fn convert(shape: &Shape, value: Value) -> Result<Val, BadValue> {
    Ok(match (shape, value) {
        (Shape::Bool, Value::Bool(value)) => Val::Bool(value),
        (Shape::Integer(kind), Value::Number(number)) => integer(*kind, &number)?,
        // Through its digits, since rounding twice can end one step off.
        (Shape::F32, Value::Number(number)) => {
            let narrow = number.to_string().parse::<f32>().ok().filter(|narrow| narrow.is_finite());
            Val::Float32(narrow.ok_or_else(|| BadValue::new("is too large for a 32-bit float"))?)
        }
        (Shape::F64, Value::Number(number)) => Val::Float64(number.as_f64().ok_or_else(BadValue::mismatch)?),
        (Shape::Char, Value::String(text)) => Val::Char(text.parse().map_err(|_| BadValue::mismatch())?),
        (Shape::String, Value::String(text)) => Val::String(text),
        (Shape::Bytes, Value::String(text)) => {
            let bytes = bytes(&text).ok_or_else(|| BadValue::new("must be base64, with + and / and no prefix"))?;
            Val::List(bytes.into_iter().map(Val::U8).collect())
        }
        (Shape::List(item), Value::Array(items)) => Val::List(sequence(std::iter::repeat(&**item), items)?),
        (Shape::Tuple(shapes), Value::Array(items)) => Val::Tuple(sequence(shapes.iter(), items)?),
        (Shape::Record(all), object @ Value::Object(_)) => {
            let named = all.iter().zip(fields(all, object)).map(|(field, value)| Ok((field.wit_name.clone(), value?)));
            Val::Record(named.collect::<Result<_, _>>()?)
        }
        (Shape::Option(_), Value::Null) => Val::Option(None),
        (Shape::Option(inner), value) if matches!(**inner, Shape::Option(_)) => {
            let (tag, value) = untag(value)?;
            Val::Option(payload(Some(inner), &tag, value)?)
        }
        (Shape::Option(inner), value) => Val::Option(Some(Box::new(convert(inner, value)?))),
        (Shape::Enum(_), Value::String(case)) => Val::Enum(case),
        (Shape::Flags(_), names) => Val::Flags(serde_json::from_value(names).map_err(|_| BadValue::mismatch())?),
        (Shape::Variant(_), Value::String(case)) => Val::Variant(case, None),
        (Shape::Variant(cases), value) => {
            let (tag, value) = untag(value)?;
            let (_, shape) = cases.iter().find(|(name, _)| *name == tag).ok_or_else(BadValue::mismatch)?;
            let payload = payload(shape.as_ref(), &tag, value)?;
            Val::Variant(tag, payload)
        }
        (Shape::Result { ok, err }, value) => Val::Result(match untag(value)? {
            (tag, value) if tag == "ok" => Ok(payload(ok.as_deref(), &tag, value)?),
            (tag, value) => Err(payload(err.as_deref(), &tag, value)?),
        }),
        _ => return Err(BadValue::mismatch()),
    })
}

/// Base64 may be broken into lines, as `base64` and MIME encoders write it.
pub(super) fn bytes(base64: &str) -> Option<Vec<u8>> {
    BASE64.decode(base64).or_else(|_| BASE64.decode(base64.replace(['\r', '\n'], ""))).ok()
}

fn sequence<'a>(shapes: impl Iterator<Item = &'a Shape>, items: Vec<Value>) -> Result<Vec<Val>, BadValue> {
    let each = shapes.zip(items).enumerate();
    each.map(|(index, (shape, item))| convert(shape, item).map_err(|fault| fault.under(&index.to_string()))).collect()
}

fn untag(value: Value) -> Result<(String, Value), BadValue> {
    match value {
        Value::Object(members) => members.into_iter().next().ok_or_else(BadValue::mismatch),
        _ => Err(BadValue::mismatch()),
    }
}

fn payload(shape: Option<&Shape>, tag: &str, value: Value) -> Result<Option<Box<Val>>, BadValue> {
    shape.map(|shape| convert(shape, value).map(Box::new).map_err(|fault| fault.under(tag))).transpose()
}

fn integer(kind: Integer, number: &Number) -> Result<Val, BadValue> {
    #[expect(clippy::cast_possible_truncation, reason = "it is whole and in range")]
    let from_float = || {
        number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < FIRST_INEXACT).map(|float| float as i128)
    };
    let whole = number.as_i128().or_else(from_float);
    let whole =
        whole.ok_or_else(|| BadValue::new("must be in range, and written in digits alone when it is this large"))?;
    let value = match (kind.signed, kind.bits) {
        (true, 8) => whole.try_into().map(Val::S8).ok(),
        (true, 16) => whole.try_into().map(Val::S16).ok(),
        (true, 32) => whole.try_into().map(Val::S32).ok(),
        (true, _) => whole.try_into().map(Val::S64).ok(),
        (false, 8) => whole.try_into().map(Val::U8).ok(),
        (false, 16) => whole.try_into().map(Val::U16).ok(),
        (false, 32) => whole.try_into().map(Val::U32).ok(),
        (false, _) => whole.try_into().map(Val::U64).ok(),
    };
    value.ok_or_else(BadValue::mismatch)
}
