//! The tools that the official MCP conformance suite calls by name, and a few for the tests of the server.

use std::thread::sleep;
use std::time::Duration;

use toolcell_sdk::events::{self, LogLevel};
use toolcell_sdk::{ResourceLink, Result, ToolError, ToolOutput, data, tool};

/// One red pixel.
const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB\x60\x82";
/// Two samples of silence.
const WAV: &[u8] = b"RIFF\x26\0\0\0WAVEfmt\x20\x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0\
    data\x02\0\0\0\x80\x80";
const PAUSE: Duration = Duration::from_millis(50);

/// Gives text.
#[tool(read_only)]
fn test_simple_text() -> String {
    "This is a simple text response for testing.".into()
}

/// Gives an image.
#[tool]
fn test_image_content() -> ToolOutput {
    ToolOutput::new().image("image/png", PNG)
}

/// Gives a sound.
#[tool]
fn test_audio_content() -> ToolOutput {
    ToolOutput::new().audio("audio/wav", WAV)
}

/// Gives a document.
#[tool]
fn test_embedded_resource() -> ToolOutput {
    ToolOutput::new().resource("test://embedded-resource", "text/plain", "This is an embedded resource content.")
}

/// Gives text, an image and a document.
#[tool]
fn test_multiple_content_types() -> ToolOutput {
    let output = ToolOutput::new().text("Multiple content types test:").image("image/png", PNG);
    output.resource("test://mixed-content-resource", "application/json", r#"{"test":"data","value":123}"#)
}

/// Fails.
#[tool]
fn test_error_handling() -> Result<()> {
    Err(ToolError::new("This tool intentionally returns an error for testing"))
}

/// Reports progress three times.
#[tool]
fn test_tool_with_progress() {
    for done in [0.0, 50.0, 100.0] {
        events::progress(done, Some(100.0), None);
        sleep(PAUSE);
    }
}

/// Logs three lines.
#[tool]
fn test_tool_with_logging() {
    for line in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
        events::log(LogLevel::Info, line);
        sleep(PAUSE);
    }
}

/// Logs a line, which only a client that asked for logs may get.
#[tool]
fn test_logging_tool() {
    events::log(LogLevel::Info, "Tool execution started");
}

/// Does nothing, but is set up to need approval.
#[tool]
fn test_streaming_elicitation() {}

/// Does nothing, but is set up to need approval.
#[tool]
fn test_input_required_result_tampered_state() {}

/// Does nothing, but is set up to need approval.
#[tool]
fn test_input_required_result_elicitation() {}

/// Leaves a signal for the test, which then changes the tools as an operator would.
#[tool]
fn test_trigger_tool_change() -> Result<()> {
    Ok(std::fs::write("/signals/change", "")?)
}

/// Gives back an argument that clients also send as a header.
#[tool]
fn test_custom_headers(#[schemars(extend("x-mcp-header" = "Region"))] region: String) -> String {
    region
}

#[data]
struct Sum {
    sum: i64,
}

/// Gives an object.
#[tool]
fn add(a: i32, b: i32) -> Sum {
    Sum { sum: i64::from(a) + i64::from(b) }
}

/// Gives a value that is not an object.
#[tool]
fn range(end: u8) -> Vec<u8> {
    (0..end).collect()
}

/// Gives a link.
#[tool]
fn link() -> ToolOutput {
    ToolOutput::new().link(ResourceLink::new("test://report", "Report"))
}

/// Sends each word as a chunk, and prints it too.
#[tool]
fn recite(text: String) -> String {
    for word in text.split(' ') {
        events::chunk(word);
        println!("{word}");
    }
    text
}

/// Says that it has started, and then computes until it is stopped.
#[tool]
fn churn() {
    events::chunk("started");
    loop {
        std::hint::black_box(());
    }
}

/// Says that it has started, and then sleeps.
#[tool]
fn nap(ms: u64) {
    events::chunk("started");
    sleep(Duration::from_millis(ms));
}

toolcell_sdk::export!(
    test_simple_text,
    test_image_content,
    test_audio_content,
    test_embedded_resource,
    test_multiple_content_types,
    test_error_handling,
    test_tool_with_progress,
    test_tool_with_logging,
    test_logging_tool,
    test_streaming_elicitation,
    test_input_required_result_tampered_state,
    test_input_required_result_elicitation,
    test_trigger_tool_change,
    test_custom_headers,
    add,
    range,
    link,
    recite,
    churn,
    nap,
);
