//! Tools that call tools.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use toolcell_core::config::snippet;
use toolcell_core::text::shorten;
use toolcell_core::{Arguments, Content, ErrorKind, Resource, ToolCall, ToolError, ToolResult, names};
use wasmtime::component::Linker;

use super::section::Section;
use crate::bindings::types::{self, Body, Call, EmbeddedResource, Failure, Media, ResourceLink};
use crate::call::CallState;

/// A component's `calls`.
#[derive(Default)]
pub(super) struct Grant {
    pub(super) section: Section,
    pub(super) patterns: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Calls {
    pub(super) grant: Arc<Grant>,
    pub(super) call: Arc<CallState>,
}

// Linked by hand, since generated bindings cannot reach the store's fuel.
pub(super) fn link<T: Send>(linker: &mut Linker<T>, get: fn(&T) -> &Calls) -> wasmtime::Result<()> {
    linker.instance("toolcell:tool/calls@1.0.0")?.func_wrap_async("invoke", move |mut store, (inner,): (Call,)| {
        Box::new(async move {
            let (calls, mut fuel) = (get(store.data()).clone(), store.get_fuel()?);
            let outcome = calls.invoke(inner, &mut fuel).await;
            store.set_fuel(fuel)?;
            Ok((outcome.map_err(Failure::from),))
        })
    })
}

impl Calls {
    async fn invoke(&self, inner: Call, fuel: &mut u64) -> Result<types::Output, ToolError> {
        self.check(&inner.name)?;
        let result = self.call.call_tool(ToolCall::new(inner.name, Arguments::Text(inner.arguments)), *fuel).await;
        *fuel = fuel.saturating_sub(result.usage.fuel);
        if self.call.deadline().remaining().is_zero() {
            // The deadline is the whole tree's, so this guest ends at it too, and does not race it to an answer.
            return std::future::pending().await;
        }
        if result.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Denied) {
            self.call.log().refuse(format!("its call of {}", result.tool), None);
        }
        to_wit_output(result)
    }

    fn check(&self, name: &str) -> Result<(), ToolError> {
        let Grant { section, patterns } = &*self.grant;
        let tool = self.call.tools().and_then(|tools| tools.find(name));
        let covers = |pattern: &String| match tool {
            Some((_, known)) => known.is_allowed_by(pattern),
            None => names::matches(pattern, name),
        };
        if patterns.iter().any(covers) {
            return Ok(());
        }
        // A guest chose the name. A pattern would grant too much, and a name of no tool would stop the next start.
        let with_it: Vec<_> = patterns.iter().map(String::as_str).chain([name]).collect();
        let setting = tool.and_then(|_| section.setting(snippet::line("calls", with_it)));
        let name = shorten(name, 64);
        self.call.log().refuse(format!("a call of the tool {name:?}"), setting);
        Err(ToolError::of_kind(ErrorKind::Denied, format!("This tool may not call {name:?}.")))
    }
}

/// A result as the tool that made the call gets it.
fn to_wit_output(result: ToolResult) -> Result<types::Output, ToolError> {
    if let Some(error) = result.error {
        return Err(error);
    }
    Ok(types::Output {
        content: result.content.into_iter().filter_map(to_wit_content).collect(),
        structured: result.structured.map(|value| value.to_string()),
        tokens: result.usage.tokens,
        cost: result.usage.cost,
        meta: None,
    })
}

fn to_wit_content(block: Content) -> Option<types::Content> {
    let decode = |data: String| BASE64_STANDARD.decode(data).ok();
    Some(match block {
        Content::Text { text } => types::Content::Text(text),
        Content::Image { mime_type, data } => types::Content::Image(Media { mime_type, data: decode(data)? }),
        Content::Audio { mime_type, data } => types::Content::Audio(Media { mime_type, data: decode(data)? }),
        Content::ResourceLink { uri, name, description, mime_type } => {
            types::Content::Link(ResourceLink { uri, name, description, mime_type })
        }
        Content::Resource { resource: Resource { uri, mime_type, text, blob, .. } } => {
            let body = text.map(Body::Text).or_else(|| decode(blob?).map(Body::Blob))?;
            types::Content::Embedded(EmbeddedResource { uri, mime_type, body })
        }
        _ => return None,
    })
}
