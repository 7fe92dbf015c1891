//! `toolcell list`.

use serde_json::json;
use toolcell_tests::Site;

use crate::handmade::{Provider, constant};
use crate::outcome::exits;

#[test]
fn the_table_has_a_line_for_each_tool_and_no_escapes() {
    let site = Site::new(&["echo"], r#"tool.longer_name.description = "Red\nline\u001b[31m.\nMore.""#);
    site.write("tools/a.wasm", constant("longer-name", 0));
    let table = "echo         Gives the text back.\nlonger_name  Red line\\u{1b}[31m.\n";
    assert_eq!(exits(0, site.cli().arg("list")).stdout, table);
}

#[test]
fn json_is_an_array_of_specs() {
    let site = Site::new(&[], "");
    site.write("tools/a.wasm", Provider { output_schema: Some(r#"{"type": "array"}"#), ..Provider::default() }.build());
    assert_eq!(
        exits(0, site.cli().args(["list", "--format", "json"])).json(),
        json!([{"name": "run", "description": "run", "input_schema": {"type": "object"}, "output_schema": {"type": "array"}}])
    );
}

#[test]
fn a_providers_format_is_the_array_for_its_request() {
    let site = Site::new(&["echo"], "");
    for (format, name) in [
        ("openai", "/0/function/name"),
        ("openai-responses", "/0/name"),
        ("anthropic", "/0/name"),
        ("gemini", "/0/functionDeclarations/0/name"),
        ("bedrock", "/0/toolSpec/name"),
        ("pi", "/0/name"),
    ] {
        assert_eq!(exits(0, site.cli().args(["list", "--format", format])).json().pointer(name), Some(&json!("echo")));
    }
    exits(2, site.cli().args(["list", "--format", "antropic"])).warns("anthropic");
}

#[test]
fn with_no_tools_it_says_where_to_put_them() {
    let site = Site::new(&[], "");
    let printed = exits(0, site.cli().arg("list"));
    printed.warns("Put .wasm files");
    assert_eq!(printed.stdout, "");
    assert_eq!(exits(0, site.cli().args(["list", "--format", "json"])).json(), json!([]));
}

#[test]
fn a_file_that_cannot_load_is_a_warning_unless_strict() {
    let site = Site::new(&["echo"], "");
    site.write("tools/broken.wasm", "text");
    let printed = exits(0, site.cli().arg("list"));
    assert!(printed.stdout.starts_with("echo"));
    printed.warns("broken.wasm: it is not WebAssembly. Build it");

    let printed = exits(2, site.cli().args(["list", "--strict"]));
    assert_eq!(printed.stdout, "");
    printed.warns("broken.wasm: it is not WebAssembly. Build it");
}

#[test]
fn a_clash_and_a_missing_description_are_warned_of() {
    let site = Site::new(&[], "");
    site.write("tools/a.wasm", constant("search", 1));
    site.write("tools/b.wasm", constant("search", 2));
    let printed = exits(0, site.cli().arg("list"));
    printed.warns("several tools are named search, so one is listed as b_search");
    printed.warns("only the signature of a_search. Put comments in tools/a.wit");
}
