//! The functions that the engine's own JavaScript is given. A script cannot reach them.

use std::time::Duration;

use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Exception, Function, Object, Value};
use toolcell_sdk::serde_json::value::RawValue;
use toolcell_sdk::{ToolError, parallel};

use crate::url;

/// An integer with fewer digits than this is exact as a float.
const INEXACT_DIGITS: usize = 16;

pub(crate) fn functions<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let host = Object::new(ctx.clone())?;
    host.set("evaluate", Function::new(ctx.clone(), evaluate)?)?;
    host.set("source", Function::new(ctx.clone(), source)?)?;
    host.set("start", Function::new(ctx.clone(), start)?)?;
    host.set("next", Function::new(ctx.clone(), next)?)?;
    host.set("tools", Function::new(ctx.clone(), parallel::tools)?)?;
    host.set("parseUrl", Function::new(ctx.clone(), url::parse)?)?;
    host.set("getUrlPart", Function::new(ctx.clone(), url::get)?)?;
    host.set("setUrlPart", Function::new(ctx.clone(), url::set)?)?;
    host.set("parseQuery", Function::new(ctx.clone(), url::parse_query)?)?;
    host.set("encodeQueryPart", Function::new(ctx.clone(), url::encode_query_part)?)?;
    host.set("encodeUtf8", Function::new(ctx.clone(), String::into_bytes)?)?;
    host.set("decodeUtf8", Function::new(ctx.clone(), decode_utf8)?)?;
    Ok(host)
}

/// Runs `code` in strict mode. Stack traces call it `name`.
pub(crate) fn evaluate(ctx: Ctx<'_>, name: String, code: String) -> rquickjs::Result<Value<'_>> {
    let mut options = EvalOptions::default();
    options.filename = Some(name);
    ctx.eval_with_options(code, options)
}

/// The parts that are compiled only when a script first uses them.
fn source(name: String) -> Option<&'static str> {
    Some(match name.as_str() {
        "collation" => include_str!("js/collation.js"),
        "console" => include_str!("js/console.js"),
        "encoding" => include_str!("js/encoding.js"),
        "format" => include_str!("js/format.js"),
        "notes" => include_str!("js/notes.js"),
        "url" => include_str!("js/url.js"),
        _ => return None,
    })
}

fn start(ctx: Ctx<'_>, tool: String, json: String) -> rquickjs::Result<Option<u32>> {
    let started = RawValue::from_string(json).map_err(ToolError::from).and_then(|json| parallel::start(&tool, json));
    started.map_err(|error| Exception::throw_message(&ctx, &error.message))
}

fn next(ctx: Ctx<'_>, wait_ms: Option<f64>) -> rquickjs::Result<Option<Object<'_>>> {
    let wait = wait_ms.map(|ms| Duration::try_from_secs_f64(ms / 1e3).unwrap_or(Duration::MAX));
    let Some((id, outcome)) = parallel::next(wait) else { return Ok(None) };
    let ended = Object::new(ctx)?;
    ended.set("id", id)?;
    match outcome {
        Ok(reply) => {
            ended.set("hasOtherContent", reply.has_other_content())?;
            match reply.json() {
                Some(json) => {
                    ended.set("json", json)?;
                    ended.set("hasLongNumber", has_long_number(json))?;
                }
                None => ended.set("text", reply.text())?,
            }
        }
        Err(error) => {
            ended.set("kind", error.kind())?;
            ended.set("retryable", error.retryable)?;
            ended.set("text", Vec::from_iter([error.message].into_iter().chain(error.suggestion)).join(" "))?;
        }
    }
    Ok(Some(ended))
}

/// Whether `json` may hold an integer that a float cannot. Looking at each number in JavaScript is far slower.
fn has_long_number(json: &str) -> bool {
    // A run of that many digits covers one of these places.
    let (bytes, is_digit) = (json.as_bytes(), |byte: &&u8| byte.is_ascii_digit());
    (0..bytes.len()).step_by(INEXACT_DIGITS).any(|at| {
        let before = bytes[..at].iter().rev().take(INEXACT_DIGITS * 2).take_while(is_digit).count();
        let is_fraction = bytes[..at - before].ends_with(b".");
        !is_fraction && before + bytes[at..].iter().take_while(is_digit).count() >= INEXACT_DIGITS
    })
}

/// With `is_strict`, bytes that are not UTF-8 give nothing.
fn decode_utf8(bytes: Vec<u8>, is_strict: bool) -> Option<String> {
    if is_strict { String::from_utf8(bytes).ok() } else { Some(String::from_utf8_lossy(&bytes).into_owned()) }
}
