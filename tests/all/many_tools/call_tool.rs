//! `call_tool` is no way round anything.

use serde_json::{Value, json};
use toolcell::ErrorKind::{Denied, InvalidArguments, RateLimited, ToolError, UnknownTool};
use toolcell::model::{Answer, Format};
use toolcell::{Approver, Arguments, ToolCall};
use toolcell_tests::Site;

use super::{SEARCH, Steps};
use crate::outcome::{assert_fails, value};
use crate::rig::{audit_lines, builder, forward, host};

fn envelope(name: &str, arguments: &Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

fn echo() -> ToolCall {
    ToolCall::new("call_tool", envelope("echo", &json!({"text": "hi"})))
}

#[tokio::test]
async fn it_has_the_name_approval_rate_and_audit_line_of_its_tool() {
    let config = format!("{SEARCH}audit.path = 'audit.jsonl'\ntool.echo = {{ approval = 'ask', rate = '1/h' }}");
    let site = Site::new(&["echo"], &config);
    let host = site.builder().build().await.unwrap();
    let approver =
        Approver::new(async |asked| asked.tool == "echo" && !asked.nested && asked.arguments["text"] == "hi");
    assert_fails(host.execute(echo()).await, Denied, "echo needs approval");
    let result = host.execute(echo().approver(approver.clone())).await;
    assert_eq!((result.tool.clone(), value(result)), ("echo".to_owned(), json!("hi")));
    assert_fails(host.execute(echo().approver(approver)).await, RateLimited, "echo");
    assert_eq!(Vec::from_iter(audit_lines(&site).into_iter().map(|line| line["tool"].clone())), ["echo"; 3]);
}

#[tokio::test]
async fn it_reaches_only_what_the_caller_and_a_grant_allow() {
    let host = host(&format!("{SEARCH}caller.a.allow = ['nap']\ncomponent.relay.calls = ['call_*', 'mirror']")).await;
    assert_fails(host.execute(echo().caller("a")).await, UnknownTool, r#"no tool named "echo""#);
    let (mirror, echo) = (envelope("mirror", &json!({"value": 1})), envelope("echo", &json!({"text": "hi"})));
    assert_eq!(value(host.execute(forward("call_tool", mirror)).await), 1);
    assert_fails(host.execute(forward("call_tool", echo.clone())).await, Denied, r#"may not call "echo""#);
    assert_fails(host.execute(forward("call_tool", envelope("call_tool", &echo))).await, ToolError, "another tool");
}

#[tokio::test]
async fn its_arguments_are_mended_or_refused_as_any_are() {
    let host = host(SEARCH).await;
    let send = async |text: &str| host.execute(ToolCall::new("call_tool", Arguments::Text(text.to_owned()))).await;
    assert_eq!(value(send(r#"{"name": "echo", "arguments": {"text": 1.10}}"#).await), "1.10");
    assert_eq!(value(send(r#"{"name": "echo", "arguments": "{\"text\": \"a\"}"}"#).await), "a");
    assert_eq!(value(send("```json\n{\"name\": \"echo\", \"arguments\": {\"text\": \"a\"}}\n```").await), "a");
    assert_fails(send(r#"{"name": "echo"}"#).await, InvalidArguments, "for echo: /text");
    assert_fails(send(r#"{"name": "echo", "text": "a"}"#).await, InvalidArguments, "for call_tool");
    assert_fails(send(r#"["echo", {"text": "a"}]"#).await, InvalidArguments, "for call_tool");
    let cut_off = Arguments::CutOff(r#"{"name": "echo", "arguments": {"text": "a"}}"#.to_owned());
    assert_fails(host.execute(ToolCall::new("call_tool", cut_off)).await, InvalidArguments, "cut off");
}

#[tokio::test]
async fn a_turn_keeps_its_order_through_it_and_by_unlisted_names() {
    let steps = Steps::default();
    let host = steps.attach(builder(&format!("{SEARCH}{}", Steps::CONFIG))).build().await.unwrap();
    for is_wrapped in [true, false] {
        let block = |(name, input)| match is_wrapped {
            true => json!({"type": "tool_use", "name": "call_tool", "input": envelope(name, &input)}),
            false => json!({"type": "tool_use", "name": name, "input": input}),
        };
        let reply = json!({"role": "assistant", "content": Vec::from_iter(Steps::turn().into_iter().map(block))});
        Answer::new(Format::Anthropic).run(&host, &reply).await.unwrap();
        steps.assert_turn_kept_its_order();
    }
}
