//! Several prompts: chats and transcripts.

use serde_json::json;
use tokio::io::AsyncWriteExt;
use toolcell_tests::Site;

use super::process::{finish, until_printed};
use super::provider::{Provider, calls, fails, filtered, fixture, says, stalls};

const SAVED: &[&str] = &["Go.", "--transcript", "chat.json"];

#[tokio::test]
async fn a_chat_takes_each_line_and_remembers_the_earlier_ones() {
    let provider = Provider::new([says("One."), says("Two.")]).await;
    let site = Site::new(&[], "");
    let ended = finish(provider.start(&site, &[]), "\u{feff}First.\r\n\r\nSecond.").await;
    assert_eq!((ended.status, ended.stdout.as_str()), (0, "One.\nTwo.\n"), "{ended:?}");
    assert_eq!(provider.heard("user"), ["First.", "Second."]);
    assert_eq!(provider.heard("assistant"), ["One."]);
}

#[tokio::test]
async fn a_line_that_is_not_utf_8_does_not_end_a_chat() {
    let (site, provider) = (Site::new(&[], ""), Provider::new([says("One."), says("Two.")]).await);
    finish(provider.start(&site, &[]), b"Caf\xe9?\nSecond.\n").await;
    assert_eq!(provider.heard("user"), ["Caf\u{fffd}?", "Second."]);
}

#[tokio::test]
async fn a_chat_goes_on_without_a_prompt_that_the_provider_refused() {
    let (site, provider) = (Site::new(&[], ""), Provider::new([fails(400, "Too long"), says("Fine.")]).await);
    let events = finish(provider.start(&site, &["--json"]), "Long.\nShort.\n").await.events();
    assert_eq!(events[0], json!({"type": "error", "message": "the model's server answered 400: Too long"}));
    assert_eq!(events.last().unwrap()["stop"], "answered");
    assert_eq!(provider.heard("user"), ["Short."]);
}

#[tokio::test]
async fn a_saved_conversation_goes_on_after_a_filtered_turn_and_a_rejected_result() {
    let site = Site::new(&["echo"], "");
    let replies = [filtered(), calls(&[("echo", json!({"text": "Huge."}))]), fails(400, "Too long"), says("Fine.")];
    let provider = Provider::new(replies).await;
    for (prompt, shown) in [("Bad.", "(content_filter)"), ("Echo.", "later requests leave them out"), ("Well?", "")] {
        let ended = provider.run(&site, &[prompt, "--transcript", "chat.json"]).await;
        assert!(ended.stderr.contains(shown) && (ended.status == 0) == shown.is_empty(), "{ended:?}");
    }
    assert_eq!(provider.heard("user"), ["Echo.", "Well?"]);
    assert!(provider.heard("tool").is_empty() && provider.heard("assistant")[0].contains("echo (succeeded)"));
    assert!(site.read("chat.json").contains("Huge."));
}

#[tokio::test]
async fn a_transcript_serves_one_run_at_a_time_and_a_killed_run_leaves_nothing_else() {
    let site = Site::new(&[], "");
    site.write("chats/.chat.json.toolcell-draft", "{");
    let files = || Vec::from_iter(site.path("chats").read_dir().unwrap().map(|entry| entry.unwrap().file_name()));
    let provider = Provider::new([says("One."), stalls("Two"), says("Three.")]).await;
    let second = ["Second.", "--transcript", "chats/chat.json"];
    let mut first = provider.start(&site, &second[1..]);
    // Saving replaces the file, and the lock must outlast that.
    for (prompt, answer) in [("First.\n", "One."), ("More.\n", "Two")] {
        first.stdin.as_mut().unwrap().write_all(prompt.as_bytes()).await.unwrap();
        until_printed(&mut first, answer).await;
        provider.run(&site, &second).await.assert_refused("in use by another run");
    }
    first.kill().await.unwrap();
    assert_eq!(files(), ["chat.json"]);
    assert_eq!(provider.run(&site, &second).await.status, 0);
    assert_eq!(provider.heard("user"), ["First.", "Second."]);

    assert_eq!(provider.run(&site, &["Go.", "--transcript", "chats/unanswered.json"]).await.status, 1);
    assert_eq!(files(), ["chat.json"]);
}

#[tokio::test]
async fn a_killed_run_keeps_the_turns_that_it_finished() {
    let site = Site::new(&["echo"], "");
    let provider = Provider::new([calls(&[("echo", json!({"text": "hi"}))]), stalls("Well"), says("Done.")]).await;
    let mut child = provider.start(&site, SAVED);
    until_printed(&mut child, "Well").await;
    child.kill().await.unwrap();
    assert_eq!(provider.run(&site, SAVED).await.status, 0);
    assert_eq!(provider.heard("tool"), ["hi"]);
}

#[tokio::test]
async fn a_run_that_is_killed_during_its_calls_keeps_their_turn() {
    let site = Site::new(&["unruly"], "");
    let provider = Provider::new([calls(&[("spin", json!({"announce": true}))]), says("Sorry.")]).await;
    let mut child = provider.start(&site, &["First.", "--json", "--transcript", "chat.json"]);
    until_printed(&mut child, "\"started\"}}\n").await;
    child.kill().await.unwrap();
    assert_eq!(provider.run(&site, &["Second.", "--transcript", "chat.json"]).await.status, 0);
    assert_eq!(provider.heard("user"), ["First.", "Second."]);
    assert!(provider.heard("tool")[0].contains("may have done its work"));
}

#[tokio::test]
async fn a_transcript_resumes_with_its_system_prompt_tools_and_signatures() {
    let site = Site::new(&["calculator"], "");
    let replies = ["calls", "answer", "answer"].map(|kind| fixture("anthropic", kind));
    let provider = Provider::speaking("anthropic", replies).await;
    assert_eq!(provider.run(&site, &[SAVED, &["--system", "Be brief."]].concat()).await.status, 0);

    site.install("echo", "echo.wasm");
    site.write("chat.json", format!("\u{feff}{}", site.read("chat.json").replace('\n', "\r\n")));
    assert_eq!(provider.run(&site, SAVED).await.status, 0);
    let [_, before, after] = &provider.requests()[..] else { panic!("expected three requests") };
    assert_eq!((&after["system"], &after["tools"]), (&json!("Be brief."), &before["tools"]));
    assert!(after["messages"].as_array().unwrap().starts_with(before["messages"].as_array().unwrap()));
    assert_eq!(after["messages"][1]["content"][0]["signature"], "c2lnbmVk");

    provider.run(&site, &[SAVED, &["--system", "Be long."]].concat()).await.assert_refused("another system prompt");
}

#[tokio::test]
async fn a_transcript_grants_nothing_that_the_config_has_taken_away() {
    let site = Site::new(&["echo"], "");
    let provider = Provider::new([says("Hello."), calls(&[("echo", json!({"text": "hi"}))]), says("Sorry.")]).await;
    provider.run(&site, SAVED).await;
    site.write("toolcell.toml", "[tool.echo]\nenabled = false");
    provider.run(&site, SAVED).await;
    assert!(provider.heard("tool")[0].starts_with("Error: "));
}

#[tokio::test]
async fn a_file_that_is_no_transcript_is_refused_and_left_alone() {
    let (site, provider) = (Site::new(&[], ""), Provider::new([]).await);
    for (content, cause) in [("My notes", "chat.json"), ("null", "chat.json"), (r#"{"version": 2}"#, "version is 2")] {
        site.write("chat.json", content);
        provider.run(&site, SAVED).await.assert_refused(cause);
        assert_eq!(site.read("chat.json"), content);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_transcript_is_saved_through_a_link_and_for_its_owner_alone() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let site = Site::new(&[], "");
    site.write("kept/chat.json", "");
    symlink("kept/chat.json", site.path("chat.json")).unwrap();
    Provider::new([says("Hello.")]).await.run(&site, SAVED).await;
    assert!(site.read("kept/chat.json").contains("Hello."));
    assert_eq!(site.path("kept/chat.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
