//! Programs with a `main`. Each is one tool, which takes arguments and stdin, and gives stdout.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use toolcell_core::repair::invalid;
use toolcell_core::{Content, Resource, ToolError, ToolOutput, ToolSpec, names};
use wasmtime::Store;
use wasmtime::component::{ComponentExportIndex, Instance};
use wasmtime_wasi::I32Exit;

use super::code::Code;
use super::listing::{Export, Listing, Offer};
use crate::capability::Capabilities;
use crate::failure::too_large;
use crate::sandbox::GuestEntry;

/// Any 0.2 version is found by this name.
const INTERFACE: &str = "wasi:cli/run@0.2.0";
/// Kept from each end of what a failed program said. A crash explains itself first, and an error comes last.
/// Both ends must fit in an error, with room for a note of what the program was refused.
const END_CHARS: usize = 500;

#[derive(Clone, Copy)]
pub(super) struct Main(ComponentExportIndex);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    args: Vec<String>,
    stdin: String,
}

/// A listing is shared by all files with the same bytes, so [`name_after`] gives the tool its name.
pub(super) fn list() -> Listing {
    let schema = json!({
        "type": "object",
        "properties": {
            "args": {"type": "array", "items": {"type": "string"}, "description": "Its command-line arguments."},
            "stdin": {"type": "string", "description": "Its standard input."},
        },
        "additionalProperties": false,
    });
    let offer = Offer { spec: ToolSpec::new("main", "", schema), export: Export::default(), is_described: false };
    Listing { offers: vec![offer], ..Listing::default() }
}

/// Names the tool after its `file`, and gives it its manifest's `description`.
pub(super) fn name_after(offer: &mut Offer, file: &str, description: Option<&str>) {
    let description = description.filter(|text| !text.trim().is_empty());
    offer.is_described = description.is_some();
    offer.spec.name = names::make_valid(file);
    let bare = || format!("Runs the program {}, and gives what it prints.", offer.spec.name);
    offer.spec.description = description.map_or_else(bare, str::to_owned);
}

impl Main {
    pub(super) fn find(code: &Code) -> Option<Self> {
        let interface = code.component().get_export_index(None, INTERFACE)?;
        code.component().get_export_index(Some(&interface), "run").map(Self)
    }

    pub(super) fn call(
        self,
        tool: String,
        arguments: Value,
    ) -> Result<impl GuestEntry<Output = ToolOutput> + use<>, ToolError> {
        let mut input = Input::deserialize(arguments).map_err(|error| invalid(&tool, &error.to_string()))?;
        // A WASI 0.1 program would see the argument end there.
        if let Some(index) = input.args.iter().position(|argument| argument.contains('\0')) {
            return Err(invalid(&tool, &format!("/args/{index} must not hold a NUL character")));
        }
        input.args.insert(0, tool);
        Ok(RunMain(self.0, input))
    }
}

struct RunMain(ComponentExportIndex, Input);

impl GuestEntry for RunMain {
    type Output = ToolOutput;

    async fn run(
        self,
        store: &mut Store<Capabilities>,
        instance: Instance,
    ) -> wasmtime::Result<Result<ToolOutput, ToolError>> {
        let Self(index, Input { args, stdin }) = self;
        let stdout = store.data_mut().start_command(&args, stdin);
        let main = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, index)?;
        let ending = main.call_async(&mut *store, ()).await;
        let call = &store.data().call;
        let Some(stdout) = stdout.take() else { return Ok(Err(too_large(call.budget().output))) };
        let status = match ending {
            Ok((outcome,)) => i32::from(outcome.is_err()),
            Err(error) => error.downcast::<I32Exit>()?.0,
        };
        Ok(if status == 0 { Ok(output(stdout)) } else { Err(failure(status, &call.log().stderr.text(), &stdout)) })
    }
}

/// Bytes that are not text are given whole, as a blob.
fn output(stdout: Vec<u8>) -> ToolOutput {
    String::from_utf8(stdout).map(ToolOutput::from).unwrap_or_else(|binary| {
        let mut resource = Resource::default();
        resource.uri = "toolcell:stdout".to_owned();
        resource.mime_type = Some("application/octet-stream".to_owned());
        resource.blob = Some(BASE64_STANDARD.encode(binary.as_bytes()));
        vec![Content::Resource { resource }].into()
    })
}

fn failure(status: i32, stderr: &str, stdout: &[u8]) -> ToolError {
    // Many toolchains report every failure as 1, whatever status the program gave.
    let ending = if status == 1 { "failed".to_owned() } else { format!("exited with status {status}") };
    let stdout = String::from_utf8_lossy(stdout);
    ToolError::new(match [stderr.trim(), stdout.trim()].into_iter().find(|said| !said.is_empty()) {
        Some(said) => format!("The program {ending}: {}", both_ends(said)),
        None => format!("The program {ending}, and printed nothing."),
    })
}

fn both_ends(text: &str) -> String {
    let mut starts = text.char_indices().map(|(start, _)| start);
    match (starts.nth(END_CHARS), starts.nth_back(END_CHARS - 1)) {
        (Some(head), Some(tail)) => format!("{}\n…\n{}", &text[..head], &text[tail..]),
        _ => text.to_owned(),
    }
}
