//! One prompt: what is sent, what is shown, and how it ends.

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use toolcell_tests::Site;

use super::process::{KEY, command, finish, until_printed};
use super::provider::{Provider, calls, cut_off, fails, fixture, says, stalls};

const NOTES: &str = "[component.files]\nmounts = [{ host = \"notes\", guest = \"/notes\", write = true }]";

#[tokio::test]
async fn with_search_a_model_finds_a_tool_and_calls_it_either_way() {
    let said = json!({"text": "Hello."});
    let found = calls(&[("call_tool", json!({"name": "echo", "arguments": said})), ("echo", said)]);
    let provider = Provider::new([calls(&[("find_tools", json!({"query": "echo"}))]), found, says("Done.")]).await;
    assert_eq!(provider.run(&Site::new(&["echo"], "discovery = 'search'"), &["Go."]).await.status, 0);
    for request in provider.requests() {
        let offered = request["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]);
        assert_eq!(Vec::from_iter(offered), ["call_tool", "find_tools"]);
    }
    let results = provider.heard("tool");
    assert!(results[0].contains("input_schema") && results[1..] == ["Hello.", "Hello."], "{results:?}");
}

#[tokio::test]
async fn each_provider_has_its_calls_run_and_shown() {
    let site = Site::new(&["calculator"], "");
    for format in ["openai", "openai-responses", "anthropic", "gemini"] {
        let provider = Provider::speaking(format, [fixture(format, "calls"), fixture(format, "answer")]).await;
        let ended = provider.run(&site, &["What are 2 + 3 and 1 / 0?"]).await;
        let said = "Let me check… 🧮\nThe first is 5; the second has no value.\n";
        assert_eq!((ended.status, ended.stdout.as_str()), (0, said), "{format}: {ended:?}");
        for shown in [
            "Two sums, so two calls.\n",
            r#"✓ calculate {"expression":"2 + 3"} ("#,
            r#"✗ calculate {"expression":"1 / 0"} ("#,
            " ms): Division by zero",
        ] {
            assert!(ended.stderr.contains(shown), "{format}: {ended:?}");
        }
        let results = provider.requests()[1].to_string();
        assert!(results.contains(r#":"5""#) && results.contains("Division by zero"), "{results}");
    }
}

#[tokio::test]
async fn a_model_with_no_tool_calling_uses_the_prompt_format() {
    let replies = [says("TOOL: calculate\nARGS: {\"expression\": \"6 * 7\"}"), says("It is 42.")];
    let provider = Provider::speaking("prompt", replies).await;
    let ended = provider.run(&Site::new(&["calculator"], ""), &["Go."]).await;
    assert!(ended.status == 0 && ended.stdout.ends_with("\nIt is 42.\n"), "{ended:?}");
    assert!(provider.heard("system")[0].contains("- calculate(expression: string (required)): "));
    assert_eq!(provider.heard("user"), ["Go.", "RESULT of calculate:\n42"]);
}

#[tokio::test]
async fn json_gives_one_event_a_line() {
    let provider = Provider::new([calls(&[("sleep", json!({"ms": 0, "announce": true}))]), says("Done.")]).await;
    let events = provider.run(&Site::new(&["unruly"], ""), &["Go.", "--json"]).await.events();
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| event["type"].as_str().unwrap())).join(" "),
        "tool_call_start tool_call_delta tool_call_end turn_end tool_update tool_result text turn_end done"
    );
    assert_eq!(events[2]["arguments"], json!({"ms": 0, "announce": true}));
    assert_eq!(events[4]["event"], json!({"type": "chunk", "text": "started"}));
    assert_eq!((&events[5]["id"], &events[5]["result"]["is_error"]), (&json!("call_0"), &json!(false)));
    let usage = json!({"input": 180, "output": 20});
    assert_eq!(events[8], json!({"type": "done", "stop": "answered", "text": "Done.", "turns": 2, "usage": usage}));
}

#[tokio::test]
async fn flags_reach_the_request() {
    let provider = Provider::new([calls(&[("echo", json!({"text": "x".repeat(5_000)}))]), says("Done.")]).await;
    let flags = "- --system Brief. --tool-choice echo --max-output-tokens 99 --max-result-chars 100 --strict-schemas \
                 --set temperature=0 --set stream_options=null --header x-team=a=b";
    let site = Site::new(&["echo"], "");
    let ended = finish(provider.start(&site, &Vec::from_iter(flags.split(' '))), "Two\nlines.").await;
    assert_eq!(ended.status, 0, "{ended:?}");

    let request = &provider.requests()[0];
    assert_eq!((&request["temperature"], &request["max_completion_tokens"]), (&json!(0), &json!(99)));
    assert_eq!(request.get("stream_options"), None);
    assert_eq!(request["tool_choice"]["function"]["name"], "echo");
    assert_eq!(request["tools"][0]["function"]["strict"], true);
    assert_eq!([provider.heard("system"), provider.heard("user")], [["Brief."], ["Two\nlines."]]);
    assert!(provider.heard("tool")[0].len() < 500);
    assert_eq!(provider.first_headers()["x-team"], "a=b");
}

#[tokio::test]
async fn calls_run_side_by_side_unless_they_are_asked_to_wait() {
    let site = Site::new(&["unruly"], "");
    let sleep_then_ping = |ms| [calls(&[("sleep", json!({"ms": ms})), ("ping", json!({}))]), says("Done.")];

    let provider = Provider::new(sleep_then_ping(3_600_000)).await;
    let mut child = provider.start(&site, &["Go.", "--json"]);
    until_printed(&mut child, r#""tool_result","index":"#).await;
    assert_eq!(child.stdout.as_mut().unwrap().read_u8().await.unwrap(), b'1');

    let provider = Provider::new(sleep_then_ping(200)).await;
    let events = provider.run(&site, &["Go.", "--json", "--sequential"]).await.events();
    assert_eq!(events.iter().find(|event| event["type"] == "tool_result").unwrap()["index"], 0);
}

#[tokio::test]
async fn the_writes_of_a_streamed_turn_are_made_in_order() {
    let site = Site::new(&["files"], NOTES);
    site.write("notes/log", "");
    let write =
        |line: u8| ("write_file", json!({"path": "/notes/log", "content": line.to_string(), "append": line > 0}));
    let turn = Vec::from_iter((0..10).map(write).chain([("read_file", json!({"path": "/notes/log"}))]));
    let provider = Provider::new([calls(&turn), says("Done.")]).await;
    let events = provider.run(&site, &["Go.", "--json"]).await.events();
    let results = events.iter().filter(|event| event["type"] == "tool_result");
    assert_eq!(Vec::from_iter(results.map(|event| event["index"].as_u64().unwrap())), Vec::from_iter(0..11));
    assert_eq!(provider.heard("tool")[10], "0123456789");
}

#[tokio::test]
async fn the_note_at_the_end_of_a_long_result_reaches_the_model() {
    let site = Site::new(&["files"], NOTES);
    site.write("notes/long", "0123456789 abcdefgh\n".repeat(5_850));
    for (flags, is_cut) in [(&["Go.", "--json"][..], false), (&["Go.", "--json", "--max-result-chars", "100"], true)] {
        let provider = Provider::new([calls(&[("read_file", json!({"path": "/notes/long"}))]), says("Done.")]).await;
        let events = provider.run(&site, flags).await.events();
        let page = events.iter().find_map(|event| event["result"]["content"][0]["text"].as_str()).unwrap();
        let (heard, note) = (provider.heard("tool").remove(0), page.lines().last().unwrap());
        assert!(note.contains("offset") && heard.ends_with(note), "{note}");
        assert_eq!((heard != page, heard.contains("[Shortened: "), heard.len() < 600), (is_cut, is_cut, is_cut));
    }
}

#[tokio::test]
async fn a_gateway_in_the_environment_gets_the_request() {
    let site = Site::new(&[], "");
    for (format, variable, header) in [
        ("openai", "OPENAI_BASE_URL", "authorization"),
        ("openai-responses", "OPENAI_BASE_URL", "authorization"),
        ("anthropic", "ANTHROPIC_BASE_URL", "authorization"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "x-goog-api-key"),
    ] {
        let provider = Provider::speaking(format, [fixture(format, "answer")]).await;
        let mut command = command(&site, &["run", "Go.", "--provider", format, "--model", "m"]);
        command.env(variable, &provider.url).env_remove("ANTHROPIC_API_KEY").env("ANTHROPIC_AUTH_TOKEN", KEY);
        // Should the variable be ignored, a request for the vendor ends at the mock too.
        command.env("HTTPS_PROXY", &provider.url).env_remove("NO_PROXY").env_remove("no_proxy");
        assert_eq!(finish(command.spawn().unwrap(), "").await.status, 0, "{format}");
        assert!(provider.first_headers()[header].to_str().unwrap().ends_with(KEY));
    }
}

#[tokio::test]
async fn any_stop_but_an_answer_is_named_and_exits_with_1() {
    let site = Site::new(&["calculator"], "");
    let repeating = |expression| [(); 3].map(|()| calls(&[("calculate", json!({"expression": expression}))])).into();
    for (replies, flags, requests, reason) in [
        (repeating("1"), &["Go.", "--max-turns", "2"][..], 2, "--max-turns"),
        (repeating("1"), &["Go.", "--max-total-tokens", "100"], 1, "--max-total-tokens"),
        (repeating("1 / 0"), &["Go."], 3, "same failing call"),
        (vec![cut_off("It i")], &["Go."], 1, "cut off, refused or filtered (length)"),
    ] {
        let provider = Provider::new(replies).await;
        let ended = provider.run(&site, flags).await;
        assert_eq!((ended.status, provider.requests().len()), (1, requests), "{ended:?}");
        assert!(ended.stderr.lines().last().unwrap().contains(reason), "{ended:?}");
    }
}

#[tokio::test]
async fn a_retry_is_shown_and_runs_no_tool_twice() {
    let site = Site::new(&["echo"], "[audit]\npath = \"audit.jsonl\"");
    let provider = Provider::new([calls(&[("echo", json!({"text": "hi"}))]), fails(503, "Busy"), says("Done.")]).await;
    let ended = provider.run(&site, &["Go."]).await;
    assert!(ended.status == 0 && ended.stderr.contains("retry: the model's server answered 503: Busy"), "{ended:?}");
    assert_eq!(provider.heard("tool"), ["hi"]);
    assert_eq!(site.read("audit.jsonl").lines().count(), 1);
}

#[tokio::test]
async fn a_silent_provider_times_out() {
    let provider = Provider::new([stalls("Well")]).await;
    let ended = provider.run(&Site::new(&[], ""), &["Go.", "--timeout", "1s", "--retries", "0"]).await;
    assert!(ended.status == 1 && ended.stderr.contains("took too long"), "{ended:?}");
}

#[tokio::test]
async fn the_key_goes_to_the_provider_and_to_no_output() {
    let site = Site::new(&["echo"], "");
    for mode in ["-vv", "--json"] {
        let replies = [calls(&[("echo", json!({"text": "hi"}))]), fails(401, &format!("Wrong key {KEY}"))];
        let provider = Provider::new(replies).await;
        let ended = provider.run(&site, &["Go.", mode, "--transcript", "chat.json"]).await;
        assert_eq!(provider.first_headers()["authorization"], format!("Bearer {KEY}"));
        let written = format!("{ended:?}{}", site.read("chat.json"));
        assert!(ended.status == 1 && written.contains("401: Wrong key") && !written.contains(KEY), "{written}");
    }
}

#[tokio::test]
async fn a_model_cannot_steer_the_terminal() {
    let steering = "\u{1b}[2J\u{202e}\r\n✓ forged";
    let replies = [calls(&[(steering, json!({})), ("fail", json!({"message": steering}))]), says(steering)];
    let ended = Provider::new(replies).await.run(&Site::new(&["unruly"], ""), &["Go."]).await;
    assert!(ended.stdout.contains("[2J") && ended.stderr.matches("✗ ").count() == 2, "{ended:?}");
    assert!(![&ended.stdout, &ended.stderr].iter().any(|shown| shown.contains(['\u{1b}', '\u{202e}', '\r'])));
    assert!(!ended.stderr.contains("\n✓"), "{ended:?}");
}

#[tokio::test]
async fn the_model_gets_only_what_the_operator_allows() {
    let config = "[caller.guest]\nallow = [\"echo\"]\n[tool.echo]\napproval = \"ask\"";
    let turn = calls(&[("calculate", json!({"expression": "1"})), ("echo", json!({"text": "hi"}))]);
    let provider = Provider::new([turn, says("Sorry.")]).await;
    let site = Site::new(&["calculator", "echo"], config);
    // Input that is no terminal cannot approve.
    let ended = finish(provider.start(&site, &["Go.", "--json", "--caller", "guest"]), "y\n").await;

    let offered = provider.requests()[0]["tools"].take();
    assert_eq!((&offered[0]["function"]["name"], &offered[1]), (&json!("echo"), &Value::Null));
    let kinds = Vec::from_iter(ended.events().iter().filter_map(|event| event.pointer("/result/error/kind").cloned()));
    assert_eq!(kinds, ["unknown_tool", "denied"]);
}

#[tokio::test]
async fn the_run_ends_once_nobody_reads_the_output() {
    let provider = Provider::new([stalls("Well")]).await;
    let site = Site::new(&[], "");
    let mut child = provider.start(&site, &["-"]);
    drop(child.stdout.take());
    let ended = finish(child, "Go.").await;
    assert_eq!((ended.status, ended.stderr.contains("error")), (0, false), "{ended:?}");
}

#[tokio::test]
async fn bad_usage_is_refused_before_any_request() {
    let (site, provider) = (Site::new(&["echo"], ""), Provider::new([]).await);
    for (args, cause) in [
        (&[" "][..], "the prompt is empty"),
        (&["Go.", "--tool-choice", "eco"], "the tools are echo"),
        (&["Go.", "--set", "user=me"], "double quotes"),
        (&["Go.", "--header", "x-team"], "NAME=VALUE"),
        (&["Go.", "--header", "x team=a"], "\"x team\""),
        (&["Go.", "--transcript", "missing/chat.json"], "cannot write the transcript"),
        (&["Go.", "--transcript", "tools"], "not a regular file"),
    ] {
        provider.run(&site, args).await.assert_refused(cause);
    }
    assert!(provider.requests().is_empty());
    Provider::speaking("bedrock", []).await.run(&site, &["Go."]).await.assert_refused("has no client");
    Provider::speaking("ollama", []).await.run(&site, &["Go."]).await.assert_refused("openai with --base-url");
}
