//! What each vendor's service sends and refuses, as its SDK or its users' reports have it.

use axum::response::Response;
use serde_json::{Value, json};
use toolcell_core::{Content, ToolResult};
use toolcell_model::{Answer, Call, Event, Finish, Format, ModelErrorKind, Stop, ToolChoice};

use crate::mock::{Chat, bad_request, streamed};
use crate::support::{Tools, chat, claude, fixture, read, sse};

fn answer(format: Format) -> Response {
    streamed(fixture(format, "answer"))
}

fn tool_use(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "f", "input": {"id": id}})
}

fn thinking(signature: &str) -> Value {
    json!({"type": "thinking", "thinking": "Hm.", "signature": signature})
}

fn call_of_f() -> Value {
    json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}}]})
}

#[test]
fn an_error_keeps_the_words_of_the_provider_behind_openrouter() {
    let error = json!({"message": "Provider returned error", "code": 400, "metadata": {"raw": "no such tool"}});
    let message = read(Format::OpenAi, &sse([json!({"error": error})])).unwrap_err().message;
    assert!(message.ends_with("Provider returned error: no such tool"), "{message}");
}

#[tokio::test]
async fn an_incomplete_turn_gives_the_providers_reason() {
    let details = json!({"type": "refusal", "category": "bio", "explanation": "No."});
    let incomplete = json!({"output": [], "incomplete_details": {"reason": "steered"}});
    for (format, last, reason) in [
        (
            Format::Anthropic,
            json!({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}}),
            "refusal: bio: No.",
        ),
        (Format::Gemini, json!({"candidates": [{"finishReason": "OTHER", "finishMessage": "No."}]}), "OTHER: No."),
        (Format::Gemini, json!({"promptFeedback": {"blockReason": "BLOCKLIST"}}), "BLOCKLIST"),
        (
            Format::OpenAi,
            json!({"choices": [{"finish_reason": "content_filter", "native_finish_reason": "SPII"}]}),
            "content_filter: SPII",
        ),
        (Format::OpenAiResponses, json!({"type": "response.incomplete", "response": incomplete}), "steered"),
    ] {
        let outcome = Chat::start(format, [streamed(sse([last]))]).await.ask("Go.").await.unwrap();
        assert_eq!((outcome.stop, outcome.reason.as_deref()), (Stop::Incomplete, Some(reason)));
    }
}

#[test]
fn cached_tokens_are_counted_for_every_provider() {
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let chat = |usage| json!({"choices": [{"message": {"role": "assistant"}}], "usage": usage});
    let gemini = json!({"promptTokenCount": 100, "cachedContentTokenCount": 60});
    let anthropic = json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30});
    let bedrock = json!({"inputTokens": 10, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 30});
    for (format, reply, written) in [
        (Format::OpenAi, chat(json!({"prompt_tokens": 100, "prompt_tokens_details": details})), 30),
        (Format::OpenAi, chat(json!({"prompt_tokens": 100, "prompt_cache_hit_tokens": 60})), 0),
        (
            Format::OpenAiResponses,
            json!({"output": [], "usage": {"input_tokens": 100, "input_tokens_details": details}}),
            30,
        ),
        (Format::Anthropic, json!({"content": [], "usage": anthropic}), 30),
        (Format::Gemini, json!({"parts": [], "usageMetadata": gemini}), 0),
        (Format::Bedrock, json!({"content": [], "usage": bedrock}), 30),
        (Format::Pi, json!({"content": [], "usage": {"input": 10, "cacheRead": 60, "cacheWrite": 30}}), 30),
    ] {
        let usage = format.read(&reply).unwrap().usage;
        assert_eq!((usage.input, usage.cached, usage.cache_write), (100, 60, written), "{format}");
    }
}

#[tokio::test]
async fn anthropic_caches_by_default_unless_a_gateway_refuses_it() {
    let format = Format::Anthropic;
    let replies = [bad_request("cache_control: Extra inputs are not permitted"), answer(format), answer(format)];
    let mut chat = Chat::start(format, replies).await;
    assert_eq!(chat.ask("Go.").await.unwrap().usage.cached, 60);
    chat.ask("Again.").await.unwrap();
    assert_eq!(chat.sent("cache_control"), [json!({"type": "ephemeral"}), Value::Null, Value::Null]);
}

#[tokio::test]
async fn anthropics_output_limit_leaves_room_and_yields_to_the_models_own() {
    for (refusal, limit) in [
        ("max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens for m", 32_000),
        ("'max_tokens' is too large: 64000", 8_192),
    ] {
        let mut chat = Chat::start(Format::Anthropic, [bad_request(refusal), answer(Format::Anthropic)]).await;
        chat.ask("Go.").await.unwrap();
        assert_eq!(chat.sent("max_tokens"), [64_000, limit]);
    }
}

#[tokio::test]
async fn a_refusal_that_no_fallback_mends_ends_the_run() {
    let mut chat =
        Chat::start(Format::Anthropic, (0..9).map(|_| bad_request("max_tokens tool_choice signature"))).await;
    assert_eq!(chat.ask("Go.").await.unwrap_err().status, Some(400));
    assert_eq!(chat.sent("max_tokens"), [64_000, 8_192]);
}

#[tokio::test]
async fn a_refused_tool_choice_is_asked_for_in_words_that_stay_in_the_history() {
    let refusal = bad_request(r#"tool_choice: type "tool" and "any" are not supported for this model."#);
    let replies = [refusal, streamed(claude([thinking("s"), tool_use("a")], "tool_use")), answer(Format::Anthropic)];
    let mut chat = Chat::start(Format::Anthropic, replies).await;
    chat.tool_loop = chat.tool_loop.tool_choice(ToolChoice::Tool("f".to_owned()));
    assert_eq!(chat.ask("Go.").await.unwrap().stop, Stop::Answered);
    assert_eq!(Vec::from_iter(chat.sent("tool_choice").iter().map(|choice| &choice["type"])), ["tool", "auto", "auto"]);
    assert_eq!(chat.sent("system"), ["Be brief."; 3]);
    let messages = chat.sent("messages");
    assert_eq!(messages[1][1], json!({"role": "user", "content": "You must call the tool f now."}));
    assert!(messages[2].as_array().unwrap().starts_with(messages[1].as_array().unwrap()));
}

#[tokio::test]
async fn signatures_that_the_server_no_longer_takes_are_left_out() {
    let refusal = bad_request("messages.1.content.0: Invalid `signature` in `thinking` block");
    let replies = [streamed(claude([thinking("s"), tool_use("a")], "tool_use")), refusal, answer(Format::Anthropic)];
    let mut chat = Chat::start(Format::Anthropic, replies).await;
    assert_eq!(chat.ask("Go.").await.unwrap().stop, Stop::Answered);
    assert_eq!(chat.history()[1]["content"][0]["type"], "tool_use");
}

#[test]
fn thinking_that_is_unsigned_or_leads_to_nothing_does_not_go_back() {
    let replay =
        |blocks: Vec<Value>| Format::Anthropic.replay(&read(Format::Anthropic, &claude(blocks, "max_tokens")).unwrap());
    let said = json!({"type": "text", "text": "Well."});
    assert_eq!(replay(vec![thinking(""), said.clone()])[0]["content"], json!([said]));
    assert_eq!(replay(vec![thinking("s")]), json!([]));
}

#[tokio::test]
async fn a_compaction_goes_back_whole_and_the_run_goes_on() {
    let delta = json!({"type": "compaction_delta", "content": "So far.", "encrypted_content": "e"});
    let compaction = sse([
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "compaction", "content": null}}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "message_delta", "delta": {"stop_reason": "compaction"}}),
    ]);
    let mut chat = Chat::start(Format::Anthropic, [streamed(compaction), answer(Format::Anthropic)]).await;
    assert_eq!(chat.ask("Go.").await.unwrap().stop, Stop::Answered);
    let block = json!({"type": "compaction", "content": "So far.", "encrypted_content": "e"});
    assert_eq!(chat.history()[1]["content"], json!([block]));
}

#[tokio::test]
async fn a_call_before_a_fallback_neither_runs_nor_goes_back() {
    let fallback = json!({"type": "fallback", "from": {"model": "m"}, "to": {"model": "n"}});
    let search = json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}});
    let kept = [json!({"type": "text", "text": "Well."}), fallback, thinking("t"), tool_use("b")];
    let blocks = [thinking("s"), tool_use("a"), search].into_iter().chain(kept.clone());
    let replies = [streamed(claude(blocks, "tool_use")), answer(Format::Anthropic)];
    let mut chat = Chat::start(Format::Anthropic, replies).await;
    chat.ask("Go.").await.unwrap();
    assert_eq!(chat.tools.runs(), [json!({"id": "b"})]);
    assert_eq!(chat.history()[1]["content"], json!(kept));
    assert!(!chat.events.iter().any(|event| matches!(event, Event::ToolCallStart { index: 1, .. })));
}

#[tokio::test]
async fn an_overload_in_mid_stream_is_retried_after_the_wait_that_it_names() {
    let errors = [("code", "server_is_overloaded"), ("type", "service_unavailable_error"), ("code", "slow_down")];
    let errors =
        errors.map(|(key, label)| json!({"type": "error", "error": {key: label, "message": "Try again in 7ms."}}));
    let replies = errors.map(|error| streamed(sse([error]))).into_iter().chain([answer(Format::OpenAiResponses)]);
    let mut chat = Chat::start(Format::OpenAiResponses, replies).await;
    chat.ask("Go.").await.unwrap();
    assert_eq!(chat.events.iter().filter(|event| matches!(event, Event::Retry { wait_ms: 7, .. })).count(), 3);
}

#[test]
fn a_wait_is_read_from_the_words_of_an_error() {
    for (words, millis) in [
        ("Please try again in 11.054s. Visit", Some(11_054)),
        ("Please try again in 1m2.5s.", Some(62_500)),
        ("Please retry after 20 seconds.", Some(20_000)),
        ("Please try again in a while.", None),
        ("Please try again in 3 regions.", None),
    ] {
        let error = read(Format::OpenAi, &sse([json!({"error": {"message": words}})])).unwrap_err();
        assert_eq!(error.retry_after.map(|wait| wait.as_millis()), millis, "{words}");
    }
}

#[tokio::test]
async fn groq_gets_its_reasoning_back_without_its_channel() {
    let turn = chat([json!({"reasoning": "Hm.", "channel": "analysis"}), call_of_f()], "tool_calls");
    let mut chat = Chat::start(Format::OpenAi, [streamed(turn), answer(Format::OpenAi)]).await;
    chat.ask("Go.").await.unwrap();
    assert_eq!((chat.history()[2].get("channel"), &chat.history()[2]["reasoning"]), (None, &json!("Hm.")));
}

#[tokio::test]
async fn mistrals_thinking_is_shown_and_goes_back() {
    let said = |text| json!({"type": "text", "text": text});
    let thought = |text| json!({"type": "thinking", "thinking": [said(text)], "closed": true});
    let contents = [json!([thought("Hm")]), json!([thought("m."), said("We")]), json!("ll.")];
    let turn = chat(contents.map(|content| json!({"content": content})).into_iter().chain([call_of_f()]), "tool_calls");
    let mut chat = Chat::start(Format::OpenAi, [streamed(turn), answer(Format::OpenAi)]).await;
    chat.ask("Go.").await.unwrap();
    assert_eq!(chat.events[0], Event::Thinking { text: "Hm".to_owned() });
    assert_eq!(chat.history()[2]["content"], json!([thought("Hmm."), said("Well.")]));
}

#[tokio::test]
async fn no_request_has_a_prompt_right_after_a_result_or_an_empty_answer() {
    let replies = [chat([call_of_f()], "tool_calls"), chat([], "stop"), chat([], "stop")];
    let mut chat = Chat::start(Format::OpenAi, replies.map(streamed)).await;
    chat.tool_loop = chat.tool_loop.max_turns(1);
    for prompt in ["Go.", "Go on.", "Well?"] {
        chat.ask(prompt).await.unwrap();
    }
    let history = chat.history();
    let roles = Vec::from_iter(history.iter().map(|message| message["role"].as_str().unwrap()));
    assert_eq!(roles.join(" "), "system user assistant tool assistant user assistant user");
    assert_eq!(history[6]["content"], "[no answer]");
}

#[tokio::test]
async fn gemini_is_asked_for_the_rest_of_a_turn_with_its_token() {
    let response = |part: Value, reason: &str, token: Option<&str>| {
        let candidate = json!({"content": {"parts": [part]}, "finishReason": reason, "continuationToken": token});
        streamed(sse([json!({"candidates": [candidate], "usageMetadata": {"candidatesTokenCount": 5}})]))
    };
    let paused = || response(json!({"text": "Once "}), "CONTINUATION", Some("dG9r"));
    let mut chat = Chat::start(Format::Gemini, [paused(), response(json!({"text": "more."}), "STOP", None)]).await;
    let outcome = chat.ask("Go.").await.unwrap();
    assert_eq!(
        (outcome.stop, &*outcome.text, outcome.turns, outcome.usage.output),
        (Stop::Answered, "Once more.", 1, 10)
    );
    assert_eq!(chat.sent("continuationToken"), [Value::Null, json!("dG9r")]);
    assert_eq!(chat.sent("contents")[0], chat.sent("contents")[1]);

    let mut endless = Chat::start(Format::Gemini, (0..40).map(|_| paused())).await;
    assert_eq!(endless.ask("Go.").await.unwrap_err().kind, ModelErrorKind::BadReply);
}

#[test]
fn geminis_images_follow_all_the_responses() {
    let image = ToolResult::success("f", vec![Content::Image { data: "aGk=".into(), mime_type: "image/png".into() }]);
    let (call, text) = (Call::new("a", "f", json!({})), ToolResult::success("f", "ok"));
    let parts = Format::Gemini.results([(&call, &image), (&call, &text)])[0]["parts"].take();
    assert!(parts[0]["functionResponse"].get("parts").is_none() && parts[1]["functionResponse"].is_object());
    assert_eq!(parts[2], json!({"inlineData": {"mimeType": "image/png", "data": "aGk="}}));
}

#[tokio::test]
async fn bedrocks_own_tool_is_not_answered_and_a_success_has_no_status() {
    let content = json!([
        {"toolUse": {"toolUseId": "s", "name": "nova_grounding", "input": {}, "type": "server_tool_use"}},
        {"toolUse": {"toolUseId": "a", "name": "f", "input": {}}},
    ]);
    let reply = json!({"role": "assistant", "content": content});
    assert_eq!(Format::Bedrock.read(&reply).unwrap().finish, Finish::Complete);
    let answered = Answer::new(Format::Bedrock).with_turn(true).run(&Tools::new(), &reply).await.unwrap();
    let result = json!({"toolResult": {"toolUseId": "a", "content": [{"text": "{}"}]}});
    assert_eq!(answered, json!([reply, {"role": "user", "content": [result]}]));
}
