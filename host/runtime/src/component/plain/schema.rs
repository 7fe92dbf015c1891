//! JSON Schemas for WIT types.

use serde_json::{Map, Value, json};

use super::shape::{Field, Shape, Signature};

#[derive(Clone, Copy)]
enum Side {
    Input,
    Output,
}

pub(super) fn input(signature: &Signature) -> Value {
    record(&signature.parameters, Side::Input)
}

/// A schema promises a structured value from every call, so a type with values that are only text has none.
pub(super) fn output(signature: &Signature) -> Option<Value> {
    signature.success().filter(|shape| is_always_structured(shape)).map(|shape| of(shape, Side::Output))
}

pub(super) fn is_always_structured(shape: &Shape) -> bool {
    match shape {
        Shape::Char | Shape::String | Shape::Bytes | Shape::Enum(_) | Shape::Option(_) => false,
        Shape::Variant(cases) => cases.iter().all(|(_, payload)| payload.is_some()),
        _ => true,
    }
}

fn of(shape: &Shape, side: Side) -> Value {
    let payload = |shape: &Option<Box<Shape>>| shape.as_ref().map_or(json!({"type": "null"}), |shape| of(shape, side));
    match shape {
        Shape::Bool => json!({"type": "boolean"}),
        Shape::Integer(integer) => json!({"type": "integer", "minimum": integer.min(), "maximum": integer.max()}),
        Shape::F32 | Shape::F64 => match side {
            Side::Input => json!({"type": "number"}),
            Side::Output => json!({"anyOf": [{"type": "number"}, one_of_names(&["NaN", "Infinity", "-Infinity"])]}),
        },
        Shape::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
        Shape::String => json!({"type": "string"}),
        Shape::Bytes => json!({"type": "string", "contentEncoding": "base64"}),
        Shape::List(item) => json!({"type": "array", "items": of(item, side)}),
        Shape::Tuple(items) => {
            let each: Vec<_> = items.iter().map(|item| of(item, side)).collect();
            json!({"type": "array", "prefixItems": each, "minItems": items.len(), "maxItems": items.len()})
        }
        Shape::Record(fields) => record(fields, side),
        Shape::Option(inner) if matches!(**inner, Shape::Option(_)) => or_null(tagged("some", of(inner, side))),
        Shape::Option(inner) => or_null(of(inner, side)),
        Shape::Enum(cases) => one_of_names(cases),
        Shape::Flags(flags) => json!({"type": "array", "items": one_of_names(flags), "uniqueItems": true}),
        Shape::Variant(cases) => {
            let bare: Vec<_> = cases.iter().filter(|(_, payload)| payload.is_none()).map(|(name, _)| name).collect();
            let carrying = cases.iter().filter_map(|(name, payload)| Some(tagged(name, of(payload.as_ref()?, side))));
            let forms: Vec<_> = (!bare.is_empty()).then(|| one_of_names(&bare)).into_iter().chain(carrying).collect();
            json!({"anyOf": forms})
        }
        Shape::Result { ok, err } => json!({"anyOf": [tagged("ok", payload(ok)), tagged("err", payload(err))]}),
    }
}

fn record(fields: &[Field], side: Side) -> Value {
    let properties: Map<_, _> = fields.iter().map(|field| (field.key.clone(), of(&field.shape, side))).collect();
    let required = fields.iter().filter(|field| !matches!(field.shape, Shape::Option(_))).map(|field| &*field.key);
    object(properties, &required.collect::<Vec<_>>())
}

fn tagged(tag: &str, payload: Value) -> Value {
    object(Map::from_iter([(tag.to_owned(), payload)]), &[tag])
}

fn object(properties: Map<String, Value>, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn one_of_names(names: &[impl serde::Serialize]) -> Value {
    json!({"type": "string", "enum": names})
}

fn or_null(mut schema: Value) -> Value {
    if schema["type"].is_string() && schema["enum"].is_null() {
        schema["type"] = json!([schema["type"], "null"]);
        return schema;
    }
    json!({"anyOf": [schema, {"type": "null"}]})
}
