//! A tool as it was built against `toolcell:tool@1.0.0`, with no SDK. It calls every function of every interface.
//!
//! Never change this crate's `wit/`. If a change to the contract breaks this guest, it breaks every tool already built.

#[allow(missing_docs, unreachable_pub, unsafe_code, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({ world: "tool" });

    // Native linkers reject the exports' names.
    #[cfg(target_family = "wasm")]
    use super::Pinned;
    #[cfg(target_family = "wasm")]
    export!(Pinned);
}

use bindings::exports::toolcell::tool::provider::Guest;
use bindings::toolcell::tool::types::{
    Body, Call, Content, EmbeddedResource, Error, Failure, Hints, Media, Output, ResourceLink, Spec,
};
use bindings::toolcell::tool::{calls, events, sql, state};

type Tool = fn(&Call) -> Result<Output, Failure>;

const TOOLS: [(&str, Tool); 5] =
    [("mirror", mirror), ("relay", relay), ("report", report), ("remember", remember), ("query", query)];

/// The component.
pub struct Pinned;

impl Guest for Pinned {
    fn list_tools() -> Vec<Spec> {
        let object = r#"{"type": "object"}"#;
        let spec = |(name, _): (&str, Tool)| Spec {
            name: name.into(),
            description: format!("The pinned {name}."),
            input_schema: object.into(),
            output_schema: (name == "mirror").then(|| object.into()),
            hints: Hints { read_only: Some(true), destructive: Some(false), idempotent: None, open_world: Some(true) },
            meta: later_addition(),
        };
        TOOLS.map(spec).into()
    }

    fn call_tool(call: Call) -> Result<Output, Error> {
        let fail =
            |message| Error { message, suggestion: Some("Ask.".into()), retryable: true, meta: later_addition() };
        let (_, tool) =
            TOOLS.iter().find(|(name, _)| *name == call.name).ok_or_else(|| fail("No such tool.".into()))?;
        tool(&call).map_err(|failure| fail(format!("The host said {}.", failure.kind)))
    }
}

fn later_addition() -> Option<String> {
    Some(r#"{"from_the_future": true}"#.into())
}

fn text(text: String) -> Output {
    Output { content: vec![Content::Text(text)], structured: None, tokens: None, cost: None, meta: later_addition() }
}

/// Gives its arguments back, beside a block of every kind.
fn mirror(call: &Call) -> Result<Output, Failure> {
    let media = |mime_type: &str| Media { mime_type: mime_type.into(), data: b"abc".into() };
    let embedded = |body| Content::Embedded(EmbeddedResource { uri: "note:1".into(), mime_type: None, body });
    let link = ResourceLink {
        uri: "note:2".into(),
        name: "Two".into(),
        description: Some("The second.".into()),
        mime_type: Some("text/plain".into()),
    };
    let content = vec![
        Content::Text("words".into()),
        Content::Image(media("image/png")),
        Content::Audio(media("audio/wav")),
        embedded(Body::Text("abc".into())),
        embedded(Body::Blob(b"abc".into())),
        Content::Link(link),
    ];
    Ok(Output { content, structured: Some(call.arguments.clone()), tokens: Some(7), cost: Some(0.5), meta: None })
}

fn relay(call: &Call) -> Result<Output, Failure> {
    calls::invoke(&Call { name: "mirror".into(), arguments: call.arguments.clone(), meta: later_addition() })
}

fn report(_: &Call) -> Result<Output, Failure> {
    events::chunk("early");
    events::progress(1.0, Some(2.0), Some("half"));
    events::log(events::Level::Warning, "mind");
    Ok(text("late".into()))
}

fn remember(_: &Call) -> Result<Output, Failure> {
    state::set("key", &[1], Some(3_600_000))?;
    let swapped = state::swap("key", Some(&[1]), Some(&[2]), None)?;
    Ok(text(format!("{:?}", (swapped, state::get("key")?, state::keys("k")?, state::delete("key")?))))
}

fn query(_: &Call) -> Result<Output, Failure> {
    use sql::Value::{Blob, Boolean, Integer, Null, Real, Text};

    let parameters = [Null, Boolean(true), Integer(2), Real(0.5), Text("a".into()), Blob(vec![3])];
    let table = sql::query("shop", "SELECT $1 AS first, $2, $3, $4, $5, $6", &parameters, Some(1))?;
    let databases = sql::databases().into_iter().map(|database| (database.name, database.dialect, database.writable));
    let first_column = table.columns.first().map(|column| &column.name);
    Ok(text(format!("{:?} {first_column:?} {:?} {}", Vec::from_iter(databases), table.rows, table.truncated)))
}
