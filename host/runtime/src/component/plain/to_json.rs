//! WIT values as JSON, with a record's fields in their declared order.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::{Error, Serialize, Serializer};
use wasmtime::component::Val;

use super::shape::Shape;

pub(super) struct Json<'a>(pub(super) &'a Shape, pub(super) &'a Val);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.0, self.1) {
            (_, Val::Bool(value)) => value.serialize(out),
            (_, Val::S8(value)) => value.serialize(out),
            (_, Val::S16(value)) => value.serialize(out),
            (_, Val::S32(value)) => value.serialize(out),
            (_, Val::S64(value)) => value.serialize(out),
            (_, Val::U8(value)) => value.serialize(out),
            (_, Val::U16(value)) => value.serialize(out),
            (_, Val::U32(value)) => value.serialize(out),
            (_, Val::U64(value)) => value.serialize(out),
            (_, Val::Float32(value)) if value.is_finite() => value.serialize(out),
            (_, Val::Float64(value)) if value.is_finite() => value.serialize(out),
            (_, Val::Float32(value)) => name_of(f64::from(*value)).serialize(out),
            (_, Val::Float64(value)) => name_of(*value).serialize(out),
            (_, Val::Char(value)) => value.serialize(out),
            (_, Val::String(text) | Val::Enum(text) | Val::Variant(text, None)) => text.serialize(out),
            (_, Val::Flags(names)) => names.serialize(out),
            (_, Val::Option(None)) => out.serialize_unit(),
            (Shape::Bytes, Val::List(items)) => {
                let bytes = items.iter().filter_map(|item| if let Val::U8(byte) = item { Some(*byte) } else { None });
                BASE64_STANDARD.encode(bytes.collect::<Vec<_>>()).serialize(out)
            }
            (Shape::List(shape), Val::List(items)) => out.collect_seq(items.iter().map(|item| Json(shape, item))),
            (Shape::Tuple(shapes), Val::Tuple(items)) => {
                out.collect_seq(shapes.iter().zip(items).map(|(shape, item)| Json(shape, item)))
            }
            (Shape::Record(fields), Val::Record(values)) => out.collect_map(
                fields.iter().zip(values).map(|(field, (_, value))| (&field.key, Json(&field.shape, value))),
            ),
            (Shape::Option(inner), Val::Option(Some(value))) => match **inner {
                Shape::Option(_) => out.collect_map([("some", Json(inner, value))]),
                _ => Json(inner, value).serialize(out),
            },
            (Shape::Variant(cases), Val::Variant(tag, value)) => {
                let shape = cases.iter().find(|(name, _)| name == tag).and_then(|(_, shape)| shape.as_ref());
                out.collect_map([(tag, payload(shape, value))])
            }
            (Shape::Result { ok, .. }, Val::Result(Ok(value))) => {
                out.collect_map([("ok", payload(ok.as_deref(), value))])
            }
            (Shape::Result { err, .. }, Val::Result(Err(value))) => {
                out.collect_map([("err", payload(err.as_deref(), value))])
            }
            _ => Err(S::Error::custom("a value does not match its type")),
        }
    }
}

fn payload<'a>(shape: Option<&'a Shape>, value: &'a Option<Box<Val>>) -> Option<Json<'a>> {
    Some(Json(shape?, value.as_deref()?))
}

fn name_of(not_finite: f64) -> &'static str {
    match not_finite {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}
