//! Calls in and results out, for every format.

use serde_json::{Value, json};
use toolcell_core::{Content, ToolError, ToolResult, ToolSpec};
use toolcell_model::{Answer, Call, Format, FormatError, Turn};

use crate::support::Tools;

/// For each JSON format, a message with one call of `f`, and a whole response that holds it but was cut off.
fn replies() -> [(Format, Value, Value); 6] {
    let assistant = |block: Value| json!({"role": "assistant", "content": [block]});
    let function = json!({"name": "f", "arguments": r#"{"x":1}"#});
    let chat = json!({"role": "assistant", "content": null, "tool_calls": [{"id": "a", "type": "function", "function": function}]});
    let item = json!({"type": "function_call", "call_id": "a", "name": "f", "arguments": r#"{"x":1}"#});
    let anthropic = assistant(json!({"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}}));
    let gemini = json!({"role": "model", "parts": [{"functionCall": {"id": "a", "name": "f", "args": {"x": 1}}}]});
    let bedrock = assistant(json!({"toolUse": {"toolUseId": "a", "name": "f", "input": {"x": 1}}}));
    let pi = assistant(json!({"type": "toolCall", "id": "a", "name": "f", "arguments": {"x": 1}}));
    [
        (Format::OpenAi, chat.clone(), json!({"choices": [{"message": chat, "finish_reason": "length"}]})),
        (Format::OpenAiResponses, item.clone(), json!({"output": [item], "status": "incomplete"})),
        (Format::Anthropic, anthropic.clone(), json!({"content": anthropic["content"], "stop_reason": "max_tokens"})),
        (Format::Gemini, gemini.clone(), json!({"candidates": [{"content": gemini, "finishReason": "MAX_TOKENS"}]})),
        (Format::Bedrock, bedrock.clone(), json!({"output": {"message": bedrock}, "stopReason": "max_tokens"})),
        (Format::Pi, pi.clone(), json!({"content": pi["content"], "stop_reason": "length"})),
    ]
}

fn answer(format: Format, result: &ToolResult) -> Value {
    format.results([(&Call::new("a", "f", json!({})), result)])
}

#[tokio::test]
async fn a_message_is_answered_after_its_own_replay() {
    for (format, message, _) in replies() {
        let tools = Tools::new();
        let answered = Answer::new(format).with_turn(true).run(&tools, &message).await.unwrap();
        assert_eq!((&answered[0], tools.runs()), (&message, vec![json!({"x": 1})]), "{format}");
        assert!(answered[1].to_string().contains(r#"":"a""#), "{answered}");
    }
}

#[tokio::test]
async fn a_response_that_was_cut_off_is_answered_but_not_run() {
    for (format, _, response) in replies() {
        let tools = Tools::new();
        let answered = Answer::new(format).run(&tools, &response).await.unwrap();
        assert!(tools.runs().is_empty() && answered.to_string().contains("cut off"), "{format}: {answered}");
    }
}

#[test]
fn a_reply_in_another_format_is_refused_by_name() {
    for (actual, message, _) in replies() {
        for (format, ..) in replies().into_iter().filter(|(format, ..)| *format != actual) {
            let error = format.read(&message).unwrap_err().to_string();
            assert!(error.ends_with(&format!("its calls are in the {actual} format")), "{error}");
        }
    }
}

#[test]
fn what_an_sdk_adds_to_a_dump_does_not_go_back() {
    let [(_, chat, _), (_, item, _), ..] = replies();
    for (format, message, call) in [(Format::OpenAi, chat, "/tool_calls/0"), (Format::OpenAiResponses, item, "")] {
        let mut dumped = message.clone();
        dumped["status"] = Value::Null;
        dumped.pointer_mut(call).unwrap()["parsed_arguments"] = json!({"x": 1});
        assert_eq!(format.replay(&format.read(&dumped).unwrap()), json!([message]));
    }
}

#[test]
fn what_is_no_reply_is_refused() {
    for format in Format::ALL {
        for reply in [json!({}), json!(null), json!(7), json!({"error": {"message": "no credit"}})] {
            assert!(matches!(format.read(&reply), Err(FormatError::Unreadable { .. })), "{format}: {reply}");
        }
    }
}

#[test]
fn a_whole_conversation_a_users_message_and_a_bare_error_are_refused() {
    let user = json!({"type": "message", "role": "user", "content": [{"type": "text", "text": "Go."}], "parts": []});
    for (format, message, _) in replies() {
        for reply in [json!([user, message]), user.clone()] {
            assert!(matches!(format.read(&reply), Err(FormatError::Unreadable { .. })), "{format}: {reply}");
        }
        assert!(format.read(&json!({"error": "no such model"})).unwrap_err().to_string().ends_with("no such model"));
    }
}

#[tokio::test]
async fn no_call_runs_from_a_reply_of_ollamas_own_api_that_was_cut_off() {
    let [(format, message, _), ..] = replies();
    for (reason, runs) in [("stop", 1), ("length", 0)] {
        let tools = Tools::new();
        Answer::new(format).run(&tools, &json!({"message": message, "done_reason": reason})).await.unwrap();
        assert_eq!(tools.runs().len(), runs, "{reason}");
    }
}

#[test]
fn a_turn_from_elsewhere_reads_back_in_every_format() {
    let turn = Turn::new("Well.", vec![Call::new("a", "f", json!({"x": 1}))]);
    for &format in Format::ALL {
        let replayed = format.replay(&turn);
        let is_one_reply = matches!(format, Format::OpenAiResponses | Format::Prompt);
        let read = format.read(if is_one_reply { &replayed } else { &replayed[0] }).unwrap();
        assert_eq!(Vec::from_iter(read.calls.iter().map(|call| &call.name)), ["f"], "{format}");
    }
}

#[test]
fn an_error_goes_back_in_each_providers_own_way() {
    let result = ToolResult::failure("f", ToolError::new("No."));
    for (format, path, expected) in [
        (Format::OpenAi, "/0/content", json!("Error: No.")),
        (Format::OpenAiResponses, "/0/output", json!("Error: No.")),
        (Format::Anthropic, "/0/content/0/is_error", json!(true)),
        (Format::Gemini, "/0/parts/0/functionResponse/response", json!({"error": "No."})),
        (Format::Bedrock, "/0/content/0/toolResult/status", json!("error")),
        (Format::Pi, "/0/is_error", json!(true)),
        (Format::Prompt, "", json!("ERROR of f:\nNo.")),
    ] {
        assert_eq!(answer(format, &result).pointer(path), Some(&expected), "{format}");
    }
}

#[test]
fn an_image_goes_back_in_each_providers_own_way() {
    let image = |mime_type: &str| vec![Content::Image { data: "aGk=".into(), mime_type: mime_type.into() }];
    for (format, path, expected) in [
        (Format::OpenAi, "/1/content/1/image_url/url", "data:image/png;base64,aGk="),
        (Format::OpenAiResponses, "/0/output/1/image_url", "data:image/png;base64,aGk="),
        (Format::Anthropic, "/0/content/0/content/1/source/data", "aGk="),
        (Format::Gemini, "/0/parts/1/inlineData/data", "aGk="),
        (Format::Bedrock, "/0/content/0/toolResult/content/1/image/source/bytes", "aGk="),
        (Format::Pi, "/0/content/1/data", "aGk="),
        (Format::Prompt, "", "RESULT of f:\n[image]\n[images cannot be shown]"),
    ] {
        assert_eq!(answer(format, &ToolResult::success("f", image("image/png"))).pointer(path).unwrap(), expected);
        assert!(!answer(format, &ToolResult::success("f", image("image/tiff"))).to_string().contains("aGk="));
    }
}

#[test]
fn a_result_is_never_blank() {
    for &format in Format::ALL {
        assert!(answer(format, &ToolResult::success("f", " ")).to_string().contains("[no output]"), "{format}");
    }
}

#[test]
fn too_many_tools_fail_early_with_the_way_to_filter() {
    let tools = vec![ToolSpec::new("f", "", json!({"type": "object"})); 513];
    for (format, limit) in [(Format::OpenAi, 128), (Format::OpenAiResponses, 128), (Format::Gemini, 512)] {
        assert!(format.definitions(&tools[..limit]).is_ok());
        let error = format.definitions(&tools[..=limit]).unwrap_err();
        assert!(matches!(error, FormatError::TooManyTools { .. }) && error.to_string().contains("`allow`"));
    }
}
