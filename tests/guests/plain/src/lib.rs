//! A component that knows nothing of toolcell, and gives back a value of every WIT type.

#![cfg(target_family = "wasm")]
#![allow(unsafe_code, missing_docs, reason = "the generated bindings")]

use exports::test::plain::values::{self, Access, Color, Drawing, Filter, Point};

wit_bindgen::generate!({ path: "plain.wit" });

struct Plain;

impl Guest for Plain {
    fn echo(text: String) -> String {
        text
    }

    fn echo_bytes(data: Vec<u8>) -> Vec<u8> {
        data
    }

    fn to_text(data: Vec<u8>) -> Result<String, String> {
        String::from_utf8(data).map_err(|_| "It is not UTF-8.".into())
    }

    fn to_ascii(text: String) -> Result<Vec<u8>, String> {
        if text.is_ascii() { Ok(text.into()) } else { Err("It is not ASCII.".into()) }
    }

    fn divide(dividend: f64, divide_by: f64) -> Result<f64, String> {
        if divide_by == 0.0 { Err("Cannot divide by zero.".into()) } else { Ok(dividend / divide_by) }
    }

    fn non_finite() -> Vec<f64> {
        vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY]
    }

    fn zeros(count: u32) -> Vec<u32> {
        vec![0; count as usize]
    }

    fn nothing() {}
}

macro_rules! identities {
    ($($name:ident: $type:ty,)*) => {
        $(fn $name(value: $type) -> $type {
            value
        })*
    };
}

impl values::Guest for Plain {
    identities! {
        same_bool: bool,
        same_u8: u8,
        same_u16: u16,
        same_u32: u32,
        same_u64: u64,
        same_s8: i8,
        same_s16: i16,
        same_s32: i32,
        same_s64: i64,
        same_f32: f32,
        same_f64: f64,
        same_char: char,
        same_string: String,
        same_bytes: Vec<u8>,
        same_list: Vec<Vec<i16>>,
        same_tuple: (u8, String, bool),
        same_record: Point,
        same_option: Option<u32>,
        same_nested_option: Option<Option<Option<u8>>>,
        same_enum: Color,
        same_flags: Access,
        same_variant: Filter,
        same_results: Vec<Result<u8, String>>,
        same_bare_results: (Result<(), ()>, Result<u8, ()>, Result<(), u8>),
        same_drawing: Drawing,
        outcome: Result<Point, Filter>,
    }
}

export!(Plain);
