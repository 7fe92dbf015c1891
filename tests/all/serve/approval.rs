//! Approval through elicitation.

use serde_json::{Value, json};
use toolcell_server::Server;

use super::process::{Process, site};
use super::served::{ADMIN, CALLERS, SUPPORT, Served, serve, serve_with};
use super::wire::{LAST_WITH_SESSIONS, call, cancel, events, hello, mcp, reply, request, session, stateless, status};

const ASK: &str = "[tool.echo]\napproval = \"ask\"\n";

fn asking_call(arguments: Value) -> Value {
    stateless(call(1, "echo", arguments), json!({"elicitation": {}}))
}

fn repeated(arguments: Value, question: &Value, action: &str) -> Value {
    let mut call = asking_call(arguments);
    call["params"]["requestState"] = question["result"]["requestState"].clone();
    call["params"]["inputResponses"] = json!({"approval": {"action": action, "content": {"approve": true}}});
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
        let answer =
            json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action, "content": {"approve": true}}});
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
async fn only_a_true_in_the_forms_one_field_approves() {
    let (served, _tools) = serve(ASK).await;
    let listed = reply(mcp(&served, &request(1, "tools/list", json!({})))).await["result"]["tools"].take();
    assert_eq!(listed[0]["_meta"], json!({"anthropic/requiresUserInteraction": true}));
    assert!(listed[1]["_meta"].is_null());

    let question = reply(mcp(&served, &asking_call(json!({})))).await;
    let form = &question["result"]["inputRequests"]["approval"]["params"]["requestedSchema"];
    assert_eq!((&form["required"], &form["properties"]["approve"]["type"]), (&json!(["approve"]), &json!("boolean")));
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({"elicitation": {}})))).await;
    let post = |message| mcp(&served, &message).header("mcp-session-id", &id);
    for content in [json!({}), json!({"approve": false}), json!({"approve": "true"})] {
        let answer = json!({"action": "accept", "content": content});
        let mut repeat = repeated(json!({}), &question, "accept");
        repeat["params"]["inputResponses"]["approval"] = answer.clone();
        assert_eq!(failure(&reply(mcp(&served, &repeat)).await), "denied");

        let mut events = events(post(call(1, "echo", json!({})))).await;
        let asked = events.next().await.unwrap();
        status(post(json!({"jsonrpc": "2.0", "id": asked["id"], "result": answer}))).await;
        assert_eq!(failure(&events.next().await.unwrap()), "denied");
    }
}

#[tokio::test]
async fn a_question_is_withdrawn_when_its_call_is_cancelled() {
    let withdraws = |notice: Value, question: Value| {
        assert_eq!(notice["method"], "notifications/cancelled");
        assert_eq!(notice["params"]["requestId"], question["id"]);
    };
    let greeting = hello(LAST_WITH_SESSIONS, json!({"elicitation": {}}));
    let mut server = Process::start(site("[tool.link]\napproval = \"ask\""), &[]);
    server.ask(&greeting).await;
    // News of the tools may come at any point while they load.
    let next = async |server: &mut Process| loop {
        match server.next().await {
            message if message["method"] == "notifications/tools/list_changed" => {}
            message => break message,
        }
    };
    server.send(call(1, "link", json!({}))).await;
    let question = next(&mut server).await;
    server.send(cancel(1)).await;
    withdraws(next(&mut server).await, question);

    let (served, _tools) = serve(ASK).await;
    let id = session(mcp(&served, &greeting)).await;
    let post = |message| mcp(&served, &message).header("mcp-session-id", &id);
    let mut own = events(post(call(1, "echo", json!({})))).await;
    let question = own.next().await.unwrap();
    status(post(cancel(1))).await;
    withdraws(own.next().await.unwrap(), question);
    assert_eq!(own.next().await, None);

    let mut listener = events(served.get("/mcp").header("mcp-session-id", &id)).await;
    let question = reply(post(call(2, "echo", json!({})))).await;
    withdraws(listener.next().await.unwrap(), question);
}

#[tokio::test]
async fn a_stateless_approval_is_good_once_and_its_question_is_no_refusal() {
    let config = format!("audit = {{ path = \"audit.jsonl\" }}\nstore = {{ url = \"sqlite:store.db\" }}\n{ASK}");
    let (served, tools) = serve_with(&config, |server| server.signing_key([7; 32])).await;
    let answer = repeated(json!({}), &reply(mcp(&served, &asking_call(json!({})))).await, "accept");
    assert_eq!(reply(mcp(&served, &answer)).await["result"]["isError"], false);
    let audit = std::fs::read_to_string(tools.dir.path().join("audit.jsonl")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&audit).unwrap()["outcome"], "ok");
    let page = served.get("/metrics").send().await.unwrap().text().await.unwrap();
    let counts = Vec::from_iter(page.lines().filter(|line| line.starts_with("toolcell_calls_total")));
    assert_eq!(counts, [r#"toolcell_calls_total{tool="echo",outcome="ok"} 1"#]);

    let store = format!("store = {{ url = 'sqlite:{}' }}\n{ASK}", tools.dir.path().join("store.db").display());
    let (replica, _tools) = serve_with(&store, |server| server.signing_key([7; 32])).await;
    for server in [&served, &replica] {
        assert_eq!(failure(&reply(mcp(server, &answer)).await), "denied");
    }
}

#[tokio::test]
async fn with_nobody_to_ask_the_call_is_denied() {
    let (served, _tools) = serve(ASK).await;
    assert_eq!(failure(&reply(mcp(&served, &stateless(call(1, "echo", json!({})), json!({})))).await), "denied");
    let (served, _tools) = serve_with(ASK, |server| server.elicitation(false)).await;
    assert_eq!(failure(&reply(mcp(&served, &asking_call(json!({})))).await), "denied");
}
