//! From a reply on stdin to the messages that answer it.

use serde_json::{Value, json};
use toolcell_tests::Site;

use super::process::{Ended, finish, start};
use super::provider::message;

async fn answer(site: &Site, format: &str, flags: &[&str], reply: impl ToString) -> Ended {
    finish(start(site, &[&["answer", "--format", format], flags].concat()), reply.to_string()).await
}

fn contents(messages: &Value) -> Vec<&str> {
    messages.as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap()).collect()
}

fn sum() -> (&'static str, Value) {
    ("calculate", json!({"expression": "2 + 3"}))
}

#[tokio::test]
async fn each_format_is_answered_in_its_own_shape() {
    let site = Site::new(&["calculator"], "");
    let (name, input) = sum();
    let assistant = |block: Value| json!({"role": "assistant", "content": [block]});
    for (format, reply, id, result) in [
        ("openai", message(&[sum()]), "/0/tool_call_id", "/0/content"),
        (
            "openai-responses",
            json!({"type": "function_call", "call_id": "call_0", "name": name, "arguments": input.to_string()}),
            "/0/call_id",
            "/0/output",
        ),
        (
            "anthropic",
            assistant(json!({"type": "tool_use", "id": "call_0", "name": name, "input": input})),
            "/0/content/0/tool_use_id",
            "/0/content/0/content",
        ),
        (
            "gemini",
            json!({"role": "model", "parts": [{"functionCall": {"id": "call_0", "name": name, "args": input}}]}),
            "/0/parts/0/functionResponse/id",
            "/0/parts/0/functionResponse/response/output",
        ),
        (
            "bedrock",
            assistant(json!({"toolUse": {"toolUseId": "call_0", "name": name, "input": input}})),
            "/0/content/0/toolResult/toolUseId",
            "/0/content/0/toolResult/content/0/text",
        ),
        (
            "pi",
            assistant(json!({"type": "toolCall", "id": "call_0", "name": name, "arguments": input})),
            "/0/tool_call_id",
            "/0/content/0/text",
        ),
    ] {
        let answered = answer(&site, format, &[], reply).await.json();
        let found = [id, result].map(|pointer| answered.pointer(pointer).and_then(Value::as_str));
        assert_eq!(found, [Some("call_0"), Some("5")], "{format}: {answered}");
    }
}

#[tokio::test]
async fn the_prompt_format_reads_and_prints_text() {
    let site = Site::new(&["calculator"], "");
    let reply = "\u{feff}Let me check.\r\nTOOL: calculate\r\nARGS: {\r\n\"expression\": \"2 + 3\"}\r\n";
    assert_eq!(answer(&site, "prompt", &[], reply).await.stdout, "RESULT of calculate:\n5\n");
    let response = json!({"choices": [{"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}]});
    assert_eq!(answer(&site, "prompt", &[], response).await.stdout, "RESULT of calculate:\n5\n");
    let prose = answer(&site, "prompt", &[], "It is 5.").await;
    assert_eq!((prose.status, prose.stdout.as_str()), (0, ""));
}

#[tokio::test]
async fn every_failure_is_an_answer_in_its_place() {
    let site = Site::new(&["calculator", "unruly"], "[component.unruly]\nlimits = { fuel = 5_000_000 }");
    let failing = [("spin", json!({})), ("panic", json!({"message": "boom"})), ("calculat", json!({}))];
    let answered = answer(&site, "openai", &[], message(&[&failing[..], &[sum()]].concat())).await.json();
    let [spun, panicked, unknown, worked] = contents(&answered)[..] else { panic!("{answered}") };
    for (said, cause) in [(spun, "fuel"), (panicked, "boom"), (unknown, "calculate")] {
        assert!(said.starts_with("Error: ") && said.contains(cause), "{said}");
    }
    assert_eq!(worked, "5");
}

#[tokio::test]
async fn with_turn_puts_first_a_message_that_the_provider_takes_back() {
    let site = Site::new(&["calculator"], "");
    let mut reply = message(&[("calculate<|channel|>", "```json\n{\"expression\": \"6 * 7\"}\n```".into()), sum()]);
    reply["tool_calls"][1]["id"] = "call_0".into();
    let answered = answer(&site, "openai", &["--with-turn"], reply).await.json();

    let calls = &answered[0]["tool_calls"];
    assert_eq!(calls[0]["function"], json!({"name": "calculate", "arguments": r#"{"expression":"6 * 7"}"#}));
    assert_ne!(calls[0]["id"], calls[1]["id"]);
    assert_eq!(answered[1], json!({"role": "tool", "tool_call_id": calls[0]["id"], "content": "42"}));
    assert_eq!(answered[2], json!({"role": "tool", "tool_call_id": calls[1]["id"], "content": "5"}));
}

#[tokio::test]
async fn repair_can_be_turned_off() {
    let reply = message(&[("calculate", json!({"expression": 5}))]);
    for (config, start) in [("", "5"), ("repair = false", "Error: Invalid arguments")] {
        let answered = answer(&Site::new(&["calculator"], config), "openai", &[], &reply).await.json();
        assert!(contents(&answered)[0].starts_with(start), "{answered}");
    }
}

#[tokio::test]
async fn no_call_runs_from_a_response_that_was_cut_off() {
    let response = json!({"choices": [{"message": message(&[sum()]), "finish_reason": "length"}]});
    let answered = answer(&Site::new(&["calculator"], ""), "openai", &[], response).await.json();
    assert!(contents(&answered)[0].contains("cut off"), "{answered}");
}

#[tokio::test]
async fn calls_are_made_as_the_caller() {
    let site = Site::new(&["calculator", "echo"], "[caller.guest]\nallow = [\"echo\"]");
    let reply = message(&[sum(), ("echo", json!({"text": "hi"}))]);
    let answered = answer(&site, "openai", &["--caller", "guest"], reply).await.json();
    assert!(matches!(contents(&answered)[..], [refused, "hi"] if refused.starts_with("Error: ")), "{answered}");
}

#[tokio::test]
async fn a_reply_with_no_calls_gives_no_messages() {
    let reply = json!({"role": "assistant", "content": "Hello."});
    assert_eq!(answer(&Site::new(&[], ""), "openai", &[], reply).await.json(), json!([]));
}

#[tokio::test]
async fn input_that_cannot_be_read_is_refused_with_its_cause() {
    let site = Site::new(&[], "");
    answer(&site, "openai", &[], "").await.assert_refused("one JSON value");
    answer(&site, "openai", &[], json!({"error": {"message": "No credit"}})).await.assert_refused("No credit");
    answer(&site, "anthropic", &[], message(&[sum()])).await.assert_refused("in the openai format");
    answer(&site, "openai", &[], message(&vec![sum(); 129])).await.assert_refused("at most 128");
    answer(&site, "claude", &[], "{}").await.assert_refused("anthropic");
    finish(start(&site, &["answer", "--format", "prompt"]), b"\xff\xfeT\0").await.assert_refused("UTF-8");
}
