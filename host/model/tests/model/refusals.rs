//! A conversation goes on after the provider has refused part of it.

use serde_json::{Value, json};
use toolcell_model::{Context, Format, Stop};

use crate::mock::{Chat, bad_request, status, streamed};
use crate::support::{STREAMED, claude, fixture, results, sse};

fn text_of(history: &[Value]) -> String {
    Value::from(history).to_string()
}

#[tokio::test]
async fn a_declined_prompt_is_left_out_of_later_requests_but_its_calls_are_named() {
    let format = Format::Anthropic;
    let declined = || streamed(claude([json!({"type": "text", "text": "I will n"})], "refusal"));
    let replies = [declined(), streamed(fixture(format, "calls")), declined(), streamed(fixture(format, "answer"))];
    let mut chat = Chat::start(format, replies).await;
    for (prompt, stop) in [("Bad.", Stop::Incomplete), ("Worse.", Stop::Incomplete), ("Good.", Stop::Answered)] {
        assert_eq!(chat.ask(prompt).await.unwrap().stop, stop);
    }
    let history = chat.history();
    assert_eq!(Vec::from_iter(history.iter().map(|message| &message["role"])), ["user", "assistant", "user"]);
    let sent = text_of(&history);
    assert!(["Bad.", "Worse.", "I will n", "2 + 3"].iter().all(|words| !sent.contains(words)), "{sent}");
    assert!(sent.contains("calculate (succeeded) and calculate (succeeded)"), "{sent}");
    assert_eq!(results(&chat.context).len(), 2);
}

#[tokio::test]
async fn results_that_the_provider_rejects_stay_in_the_transcript_and_out_of_later_requests() {
    let in_stream = || streamed(sse([json!({"error": {"code": "context_length_exceeded", "message": "Too long"}})]));
    for format in STREAMED {
        for rejection in [bad_request("Too long"), status(413, &[], ""), in_stream()] {
            let replies = [streamed(fixture(format, "calls")), rejection, streamed(fixture(format, "answer"))];
            let mut chat = Chat::start(format, replies).await;
            chat.ask("Go.").await.unwrap_err();
            chat.context = serde_json::from_value::<Context>(json!(chat.context)).unwrap();
            assert_eq!(chat.ask("Then what?").await.unwrap().stop, Stop::Answered);
            let sent = text_of(&chat.history());
            assert!(!sent.contains("2 + 3") && sent.contains("calculate (succeeded)"), "{format}: {sent}");
            assert_eq!(results(&chat.context).len(), 2);
        }
    }
}

#[tokio::test]
async fn a_fault_of_the_account_leaves_nothing_out() {
    let format = Format::Anthropic;
    for fault in [status(401, &[], ""), bad_request("Your credit balance is too low")] {
        let replies = [streamed(fixture(format, "calls")), fault, streamed(fixture(format, "answer"))];
        let mut chat = Chat::start(format, replies).await;
        chat.ask("Go.").await.unwrap_err();
        chat.ask("Go on.").await.unwrap();
        assert!(text_of(&chat.history()).contains("tool_result"));
    }
}
