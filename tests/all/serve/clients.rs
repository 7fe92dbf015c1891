//! MCP as real clients speak it, and read it.

use serde_json::{Value, json};
use toolcell::{Content, ToolError, ToolOutput, ToolSpec};
use toolcell_server::Server;

use super::process::Process;
use super::served::{Served, serve};
use super::wire::{
    LAST_WITH_SESSIONS, body, call, fetch, hello, mcp, reply, request, session, stateless, status, text, with_progress,
};

const WITH_BATCHES: &str = "2025-03-26";

/// A call whose arguments are this very text, with its id last.
pub(super) fn call_text(tool: &str, arguments: &str) -> String {
    format!(r#"{{"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}},"jsonrpc":"2.0","id":7}}"#)
}

/// The replies to `message` over HTTP: without a session, in one, and as 2026-07-28 if it is a call of `echo`.
pub(super) async fn on_each_http_path(served: &Served, message: &str) -> [Value; 3] {
    let id = session(mcp(served, &hello(LAST_WITH_SESSIONS, json!({})))).await;
    let modern = stateless(call(7, "echo", json!({})), json!({}));
    let with_meta =
        message.replacen(r#""params":{"#, &format!(r#""params":{{"_meta":{},"#, modern["params"]["_meta"]), 1);
    let post = || mcp(served, &Value::Null).body(message.to_owned());
    [
        reply(post()).await,
        reply(post().header("mcp-session-id", id)).await,
        reply(mcp(served, &modern).body(with_meta)).await,
    ]
}

#[tokio::test]
async fn arguments_that_are_null_or_encoded_twice_are_repaired() {
    let (served, _tools) = serve("").await;
    for (sent, read) in [("null", json!({})), (r#""{\"a\":1}""#, json!({"a": 1}))] {
        for reply in on_each_http_path(&served, &call_text("echo", sent)).await {
            assert_eq!(reply["result"]["structuredContent"], read, "{reply}");
        }
    }
    let mut server = Process::greeted("", &[], LAST_WITH_SESSIONS).await;
    assert_eq!(server.call("test_simple_text", Value::Null).await["isError"], false);
    assert_eq!(server.call("add", json!(r#"{"a": 1, "b": 2}"#)).await["structuredContent"]["sum"], 3);
}

#[tokio::test]
async fn a_message_that_cannot_be_read_is_refused_under_its_own_id() {
    let (served, _tools) = serve("").await;
    let mut server = Process::greeted("", &[], LAST_WITH_SESSIONS).await;
    let id_between = |params| format!(r#"{{"params": {params}, "id" : 7, "method": "tools/call", "jsonrpc": "2.0"}}"#);
    let padding = "x".repeat(1000);
    for message in [
        id_between(format!(r#"{{"id": 1, "name": "\ud83d{padding}", "z": {{"id": 2}}}}"#)),
        id_between(r#"{"name": "echo", "arguments": {"id": NaN, "text": "}\"\\"}}"#.to_owned()),
        r#"{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "ec"#.to_owned(),
    ] {
        for reply in on_each_http_path(&served, &message).await.into_iter().chain([server.ask(&message).await]) {
            assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(7), &json!(-32700)), "{message}");
        }
    }
    for reply in on_each_http_path(&served, &call_text("echo", r#"{"text": "cut \ud83d"}"#)).await {
        let kind = &reply["result"]["_meta"]["toolcell/error"]["kind"];
        assert_eq!((&reply["id"], kind), (&json!(7), &json!("invalid_arguments")));
    }
}

#[tokio::test]
async fn any_accept_header_and_a_trailing_slash_are_answered() {
    let (served, tools) = serve("").await;
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({})))).await;
    for (accept, expected) in [
        ("*/*", "application/json"),
        ("", "application/json"),
        ("application/json", "application/json"),
        ("application/json, text/event-stream;q=0", "application/json"),
        ("text/event-stream", "text/event-stream"),
    ] {
        for session in [None, Some(&id)] {
            let post = served.post("/mcp/", call(1, "whoami", json!({}))).header("content-type", "application/json");
            let post = session.into_iter().fold(post, |post, id| post.header("mcp-session-id", id));
            let response = post.header("accept", accept).send().await.unwrap();
            assert_eq!(response.headers()["content-type"], expected, "{accept}");
            assert!(response.text().await.unwrap().contains("operator"));
        }
    }
    // A client that takes only JSON is sent no events, even if it asks for progress.
    tools.gate.add_permits(1);
    let post = served.post("/mcp", with_progress(call(1, "hold", json!({})))).header("accept", "application/json");
    assert_eq!(text(&fetch(post.header("content-type", "application/json")).await.1["result"]), "released");
}

#[tokio::test]
async fn a_batch_is_answered_in_the_revision_that_has_them() {
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let batch = json!([request(1, "ping", json!({})), notice, call(2, "missing", json!({})), {"id": 3}]);
    let check = |answer: Value| {
        let mut answers = answer.as_array().unwrap_or_else(|| panic!("{answer}")).clone();
        answers.sort_by_key(|answer| answer["id"].as_u64());
        let seen = answers.iter().map(|answer| json!([answer["id"], answer["error"]["code"]]));
        assert_eq!(Value::from_iter(seen), json!([[1, null], [2, -32602], [3, -32600]]));
    };
    let mut server = Process::greeted("", &[], WITH_BATCHES).await;
    server.send(json!([notice])).await;
    check(server.ask(&batch).await);
    assert_eq!(server.ask("[]").await["error"]["code"], -32600);

    let (served, _tools) = serve("").await;
    let greet = async |revision| session(mcp(&served, &hello(revision, json!({})))).await;
    check(fetch(mcp(&served, &batch)).await.1);
    check(fetch(mcp(&served, &batch).header("mcp-session-id", greet(WITH_BATCHES).await)).await.1);
    assert_eq!(status(mcp(&served, &json!([notice]))).await, 202);
    let later = mcp(&served, &batch).header("mcp-session-id", greet(LAST_WITH_SESSIONS).await);
    assert_eq!(body(later.send().await.unwrap()).await["error"]["code"], -32600);
}

#[tokio::test]
async fn a_title_and_instructions_come_from_the_config() {
    let (served, _tools) = serve("instructions = \"Be brief.\"\n[tool.echo]\ntitle = \"Echo\"").await;
    let ask = async |message| reply(mcp(&served, &message)).await["result"].take();
    assert_eq!(ask(hello(LAST_WITH_SESSIONS, json!({}))).await["instructions"], "Be brief.");
    assert_eq!(ask(stateless(request(1, "server/discover", json!({})), json!({}))).await["instructions"], "Be brief.");
    assert_eq!(ask(request(2, "tools/list", json!({}))).await["tools"][0]["title"], "Echo");
}

/// Serves one tool that gives `blocks` beside its arguments.
async fn giving(blocks: Vec<Content>, output_schema: Option<Value>) -> Served {
    let mut spec = ToolSpec::new("give", "A tool for tests.", json!({"type": "object"}));
    spec.output_schema = output_schema;
    let host = toolcell_tests::builder().native(spec, move |value: Value| {
        let mut output = ToolOutput::from(blocks.clone());
        output.structured = Some(value);
        async { Ok::<_, ToolError>(output) }
    });
    Served::start(Server::builder(host.build().await.unwrap())).await
}

#[tokio::test]
async fn a_structured_value_hides_no_block_from_the_model() {
    let value = json!({"n": 1});
    let image = Content::Image { data: "AAAA".to_owned(), mime_type: "image/png".to_owned() };
    let (repeats, schema) = (Content::text(r#"{ "n": 1 }"#), Some(json!({"type": "object"})));
    for (blocks, schema, client, is_structured) in [
        (vec![repeats.clone()], None, "other", true),
        (vec![repeats.clone()], schema.clone(), "claude-code", true),
        (vec![Content::text("The page.")], None, "other", false),
        (vec![repeats, image.clone()], None, "other", false),
        (vec![image.clone()], schema.clone(), "other", true),
        (vec![image.clone()], schema.clone(), "claude-code", false),
        (vec![image], schema, "codex-mcp-client", false),
    ] {
        let served = giving(blocks.clone(), schema).await;
        let mut hello = hello(LAST_WITH_SESSIONS, json!({}));
        hello["params"]["clientInfo"]["name"] = client.into();
        let id = session(mcp(&served, &hello)).await;
        let ask = async |message| reply(mcp(&served, &message).header("mcp-session-id", &id)).await["result"].take();
        let result = ask(call(1, "give", value.clone())).await;
        assert_eq!(result["content"].as_array().unwrap().len(), blocks.len());
        assert_eq!(result["structuredContent"] == value, is_structured, "{client} {result}");
        assert_eq!(result["_meta"]["toolcell/structured"] == value, !is_structured);
        // The official clients throw if a tool lists a schema and gives no structured content.
        let listed = ask(request(2, "tools/list", json!({}))).await;
        assert!(is_structured || listed["tools"][0]["outputSchema"].is_null());
    }
}

#[tokio::test]
async fn an_integer_that_javascript_would_change_comes_as_a_string_that_the_schema_allows() {
    let schema = json!({"type": "object", "properties": {
        "ids": {"type": "array", "items": {"$ref": "#/$defs/id"}},
        "either": {"oneOf": [{"type": "integer"}, {"type": "string"}]},
        "small": {"type": "integer", "minimum": 0, "maximum": 9},
        "float": {"type": "number", "format": "double"},
        "short": {"type": ["integer", "string"], "maxLength": 3},
    }, "$defs": {"id": {"type": "integer"}}});
    let served = giving(Vec::new(), Some(schema)).await;
    let ids = json!([1_254_071_346_418_286_001_u64, -9_007_199_254_740_992_i64, 9_007_199_254_740_991_u64]);
    let given = json!({"ids": ids, "either": u64::MAX, "float": u64::MAX, "short": u64::MAX});
    let result = reply(mcp(&served, &call(1, "give", given))).await["result"].take();
    let quoted = json!(["1254071346418286001", "-9007199254740992", 9_007_199_254_740_991_u64]);
    let most = "18446744073709551615";
    assert_eq!(result["structuredContent"], json!({"ids": quoted, "either": most, "float": most, "short": most}));

    let listed =
        reply(mcp(&served, &request(2, "tools/list", json!({})))).await["result"]["tools"][0]["outputSchema"].take();
    assert_eq!(listed["properties"]["small"]["type"], "integer");
    // The host checks a tool's value against its output schema, as a client does.
    let checker = giving(Vec::new(), Some(listed)).await;
    let passes = async |value| reply(mcp(&checker, &call(3, "give", value))).await["result"]["isError"] == false;
    assert!(passes(result["structuredContent"].clone()).await && !passes(json!({"ids": [true]})).await);
}

#[tokio::test]
async fn the_newest_revision_is_listed_no_combinator_at_the_root() {
    let config = r#"
        [composite.reach]
        input = { type = "object", properties = { a = {}, b = {} }, anyOf = [{ required = ["a"] }, { required = ["b"] }] }
        steps = [{ tool = "echo", arguments = {} }]
    "#;
    let (served, _tools) = serve(config).await;
    let listed = reply(mcp(&served, &stateless(request(1, "tools/list", json!({})), json!({})))).await;
    let tool = listed["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "reach").unwrap();
    assert!(tool["inputSchema"].get("anyOf").is_none(), "{tool}");
}

#[tokio::test]
async fn no_number_is_changed_on_its_way_in() {
    let (served, _tools) = serve("").await;
    let arguments = r#"{"n": 70000000000000000000001}"#;
    for reply in on_each_http_path(&served, &call_text("echo", arguments)).await {
        assert_eq!(reply["result"]["_meta"]["toolcell/error"]["kind"], "invalid_arguments", "{reply}");
    }
    for (format, reply) in [
        ("anthropic", r#"[{"type": "tool_use", "id": "a", "name": "echo", "input": ARGS}]"#),
        ("gemini", r#"{"candidates": [{"content": {"parts": [{"functionCall": {"args": ARGS, "name": "echo"}}]}}]}"#),
        (
            "bedrock",
            r#"{"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "echo", "input": ARGS}}]}"#,
        ),
        (
            "pi",
            r#"{"role": "assistant", "content": [{"type": "toolCall", "id": "a", "name": "echo", "arguments": ARGS}]}"#,
        ),
        (
            "openai",
            r#"{"choices": [{"message": {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "echo", "arguments": ARGS}}]}}]}"#,
        ),
        ("prompt", "TOOL: echo\nARGS: ARGS"),
    ] {
        let (start, end) = reply.rsplit_once("ARGS").unwrap();
        let answer =
            fetch(served.post(&format!("/v1/answer?format={format}"), [start, arguments, end].concat())).await.1;
        assert!(answer.to_string().contains("Invalid arguments for echo"), "{format}: {answer}");
    }
}

#[tokio::test]
async fn a_models_own_message_comes_back_as_it_was_sent() {
    let (served, _tools) = serve("").await;
    let content = json!([
        {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {"query": "q"}},
        {"type": "tool_use", "id": "b", "name": "echo", "input": {"name": "n", "args": {"z": 1.5, "a": "\"é"}}},
    ]);
    let turn = json!({"role": "assistant", "content": content});
    let messages = fetch(served.post("/v1/answer?format=anthropic&with_turn=true", &turn)).await.1;
    assert_eq!(messages[0], turn);
}
