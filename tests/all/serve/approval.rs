//! Approval through elicitation.

use serde_json::{Value, json};
use toolcell_server::Server;

use super::served::{ADMIN, CALLERS, SUPPORT, Served, serve, serve_with};
use super::wire::{LAST_WITH_SESSIONS, call, events, hello, mcp, reply, session, stateless, status};

const ASK: &str = "[tool.echo]\napproval = \"ask\"\n";

fn asking_call(arguments: Value) -> Value {
    stateless(call(1, "echo", arguments), json!({"elicitation": {}}))
}

fn repeated(arguments: Value, question: &Value, action: &str) -> Value {
    let mut call = asking_call(arguments);
    call["params"]["requestState"] = question["result"]["requestState"].clone();
    call["params"]["inputResponses"] = json!({"approval": {"action": action, "content": {}}});
    call
}

fn failure(reply: &Value) -> &Value {
    &reply["result"]["_meta"]["toolcell/error"]["kind"]
}

#[tokio::test]
async fn a_client_with_a_session_is_asked_during_the_call() {
    let (served, _tools) = serve(ASK).await;
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({"elicitation": {}})))).await;
    let post = |message| mcp(&served, &message).header("mcp-session-id", &id);
    for (action, outcome) in [("accept", Value::Null), ("decline", json!("denied")), ("cancel", json!("denied"))] {
        let mut events = events(post(call(1, "echo", json!({"path": "a\u{202e}b"})))).await;
        let question = events.next().await.unwrap();
        assert!(question["params"]["message"].as_str().unwrap().contains(r#""path": "a\u{202e}b""#));
        let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action}});
        assert_eq!(status(post(answer)).await, 202);
        let reply = events.next().await.unwrap();
        assert_eq!((failure(&reply), &reply["result"]["isError"]), (&outcome, &json!(action != "accept")));
    }
}

#[tokio::test]
async fn a_stateless_answer_holds_only_for_the_call_that_was_shown() {
    let (served, _tools) = serve(&format!("{ASK}{CALLERS}")).await;
    let ask = async |message, token| reply(mcp(&served, &message).bearer_auth(token)).await;
    let shown = || json!({"n": 1});
    let question = ask(asking_call(shown()), ADMIN).await;
    assert_eq!(question["result"]["resultType"], "input_required");

    let other_arguments = ask(repeated(json!({"n": 2}), &question, "accept"), ADMIN).await;
    assert_eq!(other_arguments["result"]["resultType"], "input_required");
    let mut never_asked = repeated(shown(), &question, "accept");
    never_asked["params"].as_object_mut().unwrap().remove("requestState");
    assert_eq!(ask(never_asked, ADMIN).await["result"]["resultType"], "input_required");
    assert_eq!(ask(repeated(shown(), &question, "accept"), SUPPORT).await["error"]["code"], -32602);
    assert_eq!(failure(&ask(repeated(shown(), &question, "decline"), ADMIN).await), "denied");
    assert_eq!(ask(repeated(shown(), &question, "accept"), ADMIN).await["result"]["structuredContent"], shown());
}

#[tokio::test]
async fn replicas_finish_each_others_approvals_only_with_the_same_key() {
    let (first, tools) = serve_with(ASK, |server| server.signing_key([7; 32])).await;
    let question = reply(mcp(&first, &asking_call(json!({})))).await;
    let answer = repeated(json!({}), &question, "accept");
    let replica = || Server::builder(tools.host.clone());
    let same = Served::start(replica().signing_key([7; 32])).await;
    let other = Served::start(replica()).await;
    assert_eq!(reply(mcp(&same, &answer)).await["result"]["isError"], false);
    assert_eq!(reply(mcp(&other, &answer)).await["error"]["code"], -32602);
    assert!(replica().signing_key("short").build().is_err());
}

#[tokio::test]
async fn with_nobody_to_ask_the_call_is_denied() {
    let (served, _tools) = serve(ASK).await;
    assert_eq!(failure(&reply(mcp(&served, &stateless(call(1, "echo", json!({})), json!({})))).await), "denied");
    let (served, _tools) = serve_with(ASK, |server| server.elicitation(false)).await;
    assert_eq!(failure(&reply(mcp(&served, &asking_call(json!({})))).await), "denied");
}
