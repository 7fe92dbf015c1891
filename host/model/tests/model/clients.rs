//! The clients, against mock providers.

use std::time::Duration;

use axum::response::Response;
use serde_json::{Value, json};
use toolcell_model::{
    ClientBuilder, Context, Event, Format, Model, ModelError, ModelErrorKind, Stop, Tokens, ToolChoice, ToolLoop, Turn,
};

use crate::mock::{KEY, Mock, history, stalled, status, streamed};
use crate::support::{STREAMED, Tools, asked, chat, fixture};

async fn turn_in(context: &Context, client: ClientBuilder) -> (Result<Turn, ModelError>, Vec<u64>) {
    let mut waits = Vec::new();
    let mut on_event = |event| {
        if let Event::Retry { wait_ms, .. } = event {
            waits.push(wait_ms);
        }
    };
    (client.build().unwrap().turn(context, &ToolChoice::Auto, &mut on_event).await, waits)
}

/// The end of one turn, and the wait before each retry.
async fn turn(client: ClientBuilder) -> (Result<Turn, ModelError>, Vec<u64>) {
    turn_in(&asked(), client).await
}

fn answer(format: Format) -> Response {
    streamed(fixture(format, "answer"))
}

/// A finished conversation with two calls, and the server that it was with.
async fn conversation(format: Format) -> (Context, Mock) {
    let mock = Mock::start([streamed(fixture(format, "calls")), answer(format), answer(format)]).await;
    let (tools, mut context) = (Tools::new(), asked());
    let tool_loop = ToolLoop::new(mock.client(format).build().unwrap(), tools.clone());
    let outcome = tool_loop.run(&mut context, drop).await.unwrap();
    assert_eq!(
        (outcome.stop, outcome.turns, outcome.usage.input, outcome.usage.output),
        (Stop::Answered, 2, 250, 30),
        "{format}"
    );
    assert_eq!(tools.runs(), [json!({"expression": "2 + 3"}), json!({"expression": "1 / 0"})]);
    (context, mock)
}

#[tokio::test]
async fn each_provider_gets_its_path_and_its_key() {
    let bearer = format!("Bearer {KEY}");
    for (format, uri, header, value) in [
        (Format::OpenAi, "/v1/chat/completions", "authorization", bearer.as_str()),
        (Format::OpenAiResponses, "/v1/responses", "authorization", bearer.as_str()),
        (Format::Anthropic, "/v1/messages", "x-api-key", KEY),
        (Format::Gemini, "/v1beta/models/m:streamGenerateContent?alt=sse", "x-goog-api-key", KEY),
    ] {
        let request = conversation(format).await.1.requests().remove(0);
        assert_eq!((request.uri.as_str(), request.headers[header].to_str().unwrap()), (uri, value));
    }
}

#[tokio::test]
async fn thinking_and_signatures_go_back_untouched_even_from_a_transcript() {
    for format in STREAMED {
        let (context, mock) = conversation(format).await;
        let mut resumed: Context = serde_json::from_str(&serde_json::to_string(&context).unwrap()).unwrap();
        resumed.push_user("Thanks.");
        turn_in(&resumed, mock.client(format)).await.0.unwrap();
        let [first, second, third] = &mock.requests()[..] else { panic!("expected three requests") };
        let sent = second.body.to_string();
        assert!(sent.contains("\"c2lnbmVk\"") && sent.contains("\"Two sums, so two calls.\""), "{sent}");
        assert!(history(&third.body).starts_with(history(&second.body)), "{format}");
        assert_eq!(first.body["tools"], third.body["tools"]);
    }
}

#[tokio::test]
async fn a_conversation_moves_to_another_provider_without_the_first_ones_signatures() {
    for from in STREAMED {
        let (context, _) = conversation(from).await;
        for to in STREAMED.into_iter().filter(|to| *to != from) {
            let mock = Mock::start([answer(to)]).await;
            turn_in(&context, mock.client(to)).await.0.unwrap();
            let sent = Value::from(history(&mock.requests()[0].body)).to_string();
            assert!(!sent.contains("c2lnbmVk") && sent.contains("Let me check"), "{from} to {to}: {sent}");
            assert_eq!(sent.matches("2 + 3").count(), 2, "a call and its result, in {sent}");
        }
    }
}

#[tokio::test]
async fn the_prompt_format_rides_on_chat() {
    let call = chat([json!({"content": "TOOL: f\nAR"}), json!({"content": "GS: {\"x\": 1}"})], "stop");
    let mock = Mock::start([streamed(call), answer(Format::OpenAi)]).await;
    let tool_loop = ToolLoop::new(mock.client(Format::Prompt).build().unwrap(), Tools::new());
    assert_eq!(tool_loop.run(&mut asked(), drop).await.unwrap().stop, Stop::Answered);
    let body = &mock.requests()[1].body;
    assert!(body.get("tools").is_none());
    assert!(
        history(body)[0]["content"].as_str().unwrap().starts_with("Be brief.\n\nYou have these tools:\n- calculate(")
    );
    let said = |role, text| json!({"role": role, "content": text});
    assert_eq!(
        history(body)[2..],
        [said("assistant", "TOOL: f\nARGS: {\"x\": 1}"), said("user", "RESULT of f:\n{\"x\":1}")]
    );
}

#[tokio::test]
async fn fields_of_a_request_are_added_merged_and_removed() {
    let mock = Mock::start([answer(Format::Gemini)]).await;
    let client = mock.client(Format::Gemini).max_output_tokens(9).set("toolConfig", Value::Null);
    turn(client.set("generationConfig", json!({"temperature": 0}))).await.0.unwrap();
    let body = &mock.requests()[0].body;
    assert_eq!(body["generationConfig"], json!({"maxOutputTokens": 9, "temperature": 0}));
    assert!(body.get("toolConfig").is_none());
}

#[tokio::test]
async fn a_retry_waits_as_long_as_the_provider_asks() {
    let gemini = json!([{"error": {"code": 429, "message": "slow down", "details": [{"retryDelay": "0.003s"}]}}]);
    let mock = Mock::start([
        status(429, &[("retry-after-ms", "7"), ("retry-after", "60")], ""),
        status(529, &[("retry-after", "0.002")], ""),
        status(429, &[], gemini.to_string()),
        status(400, &[("x-should-retry", "true"), ("retry-after", "Thu, 01 Jan 2015 00:00:00 GMT")], ""),
        answer(Format::OpenAi),
    ])
    .await;
    let (turn, waits) = turn(mock.client(Format::OpenAi).retries(4)).await;
    assert_eq!((turn.unwrap().usage, waits), (Tokens::new(150, 10), vec![7, 2, 3, 0]));
}

#[tokio::test]
async fn retries_are_bounded() {
    let mock = Mock::start((0..9).map(|_| status(503, &[("retry-after", "0")], "<html>busy</html>"))).await;
    assert_eq!(turn(mock.client(Format::OpenAi)).await.0.unwrap_err().status, Some(503));
    assert_eq!(mock.requests().len(), 4);
}

#[tokio::test]
async fn what_will_not_pass_soon_is_not_retried() {
    let error = |error: Value| json!({"error": error}).to_string();
    for reply in [
        status(401, &[], ""),
        status(429, &[], error(json!({"code": "insufficient_quota"}))),
        status(429, &[], error(json!({"details": {"error_code": "enforced_spend_limit_reached"}}))),
        status(429, &[], error(json!({"details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]}))),
        status(429, &[("retry-after", "3600")], ""),
        status(500, &[("x-should-retry", "false")], ""),
        status(307, &[("location", "/elsewhere")], ""),
    ] {
        let mock = Mock::start([reply]).await;
        assert_eq!(turn(mock.client(Format::OpenAi)).await.0.unwrap_err().kind, ModelErrorKind::Provider);
        assert_eq!(mock.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_retry_after_a_broken_stream_runs_each_tool_once() {
    let whole = fixture(Format::Anthropic, "calls");
    let broken = whole[..whole.find("event: message_delta").unwrap()].to_owned();
    let mock = Mock::start([streamed(broken), streamed(whole), answer(Format::Anthropic)]).await;
    let tools = Tools::new();
    let tool_loop = ToolLoop::new(mock.client(Format::Anthropic).build().unwrap(), tools.clone());
    tool_loop.run(&mut asked(), drop).await.unwrap();
    assert_eq!((tools.runs().len(), mock.requests().len()), (2, 3));
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let mock = Mock::start([stalled(": thinking\n\n".to_owned())]).await;
    let client = mock.client(Format::OpenAi).timeout(Duration::from_millis(100)).retries(0);
    let error = turn(client).await.0.unwrap_err();
    assert!(error.kind == ModelErrorKind::Timeout && std::error::Error::source(&error).is_some(), "{error:?}");
}

#[tokio::test]
async fn a_turn_ends_at_its_last_event_although_the_connection_stays_open() {
    let mock = Mock::start([stalled(fixture(Format::OpenAiResponses, "answer"))]).await;
    assert_eq!(turn(mock.client(Format::OpenAiResponses)).await.0.unwrap().usage, Tokens::new(150, 10));
}

#[tokio::test]
async fn a_reply_that_is_no_stream_is_refused_at_once() {
    for kind in ["application/json", "application/x-ndjson", "text/html; charset=utf-8"] {
        let mock = Mock::start([status(200, &[("content-type", kind)], "{}")]).await;
        assert_eq!(turn(mock.client(Format::OpenAi)).await.0.unwrap_err().kind, ModelErrorKind::BadReply, "{kind}");
    }
}

#[tokio::test]
async fn the_key_appears_in_no_error_and_no_debug_output() {
    let body = json!({"error": {"message": format!("Incorrect API key: {KEY}\u{1b}[2J")}}).to_string();
    let mock = Mock::start([status(401, &[], body)]).await;
    let client = mock.client(Format::OpenAi);
    let shown = format!("{client:?} {:?} {}", client.clone().build(), turn(client.clone()).await.0.unwrap_err());
    assert!(shown.contains("Incorrect API key") && !shown.contains(KEY) && !shown.contains('\u{1b}'), "{shown}");
}

#[tokio::test]
async fn a_key_in_an_added_header_is_masked_too() {
    for (name, value) in [("Api-Key", KEY.to_owned()), ("authorization", format!("Bearer {KEY}"))] {
        let mock = Mock::start([status(401, &[], format!("Team blue has no key {KEY}"))]).await;
        let client = mock.client(Format::OpenAi).api_key("").header(name, value).header("x-team", "blue");
        let message = turn(client).await.0.unwrap_err().message;
        assert!(message.ends_with("Team blue has no key [redacted]"), "{message}");
    }
}

#[tokio::test]
async fn an_error_says_what_the_server_leaves_out() {
    for (reply, advice) in [
        (status(401, &[], ""), "no key was sent; one in OPENAI_API_KEY"),
        (status(429, &[("retry-after", "3600")], ""), "a wait of 3600 seconds"),
        (status(307, &[("location", "/elsewhere")], ""), "redirects are not followed"),
    ] {
        let mock = Mock::start([reply]).await;
        let message = turn(mock.client(Format::OpenAi).api_key("")).await.0.unwrap_err().message;
        assert!(message.contains(advice), "{message}");
    }
}

#[tokio::test]
async fn a_server_on_another_port_gets_no_signatures() {
    let (context, _) = conversation(Format::Anthropic).await;
    let other = Mock::start([answer(Format::Anthropic)]).await;
    turn_in(&context, other.client(Format::Anthropic)).await.0.unwrap();
    let sent = other.requests()[0].body.to_string();
    assert!(sent.contains("Let me check") && !sent.contains("c2lnbmVk"), "{sent}");
}

#[tokio::test]
async fn strict_schemas_that_a_provider_lacks_are_refused_when_the_client_is_built() {
    let client = Mock::start([]).await.client(Format::Gemini).strict_schemas(true);
    assert_eq!(client.build().unwrap_err().kind, ModelErrorKind::Setup);
}
