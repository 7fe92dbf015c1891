//! Secrets that a request brings in its headers, and what the server says of a call.

use reqwest::RequestBuilder;
use serde_json::json;
use toolcell_server::Server;
use toolcell_tests::Site;

use super::process::Process;
use super::served::Served;
use super::wire::{LAST_WITH_SESSIONS, call, hello, mcp, reply, session, stateless};
use crate::network::mock::Mock;
use crate::rig::audit_lines;

#[tokio::test]
async fn a_header_brings_a_secret_on_every_route_for_that_request_alone() {
    let mock = Mock::start().await;
    let secret = format!("{{ from_caller = 'Tickets', url = '{}', header = 'X-Key' }}", mock.url);
    let grants = format!("[component.net]\nhttp = ['{}']\nsecrets = [{secret}]", mock.url);
    let site = Site::new(&["net"], &format!("audit.path = 'audit.jsonl'\ncaller.a.token = 'dummy-token'\n{grants}"));
    let served = Served::start(Server::builder(site.builder().build().await.unwrap())).await;

    let arguments = json!({"url": mock.url});
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({}))).bearer_auth("dummy-token")).await;
    let routes = || -> [RequestBuilder; 5] {
        let (plain, message) =
            (served.post("/v1/tools/request/call", &arguments), call(1, "request", arguments.clone()));
        [
            plain.try_clone().unwrap().header("accept", "text/event-stream"),
            plain,
            served.post("/v1/answer?format=prompt", format!("TOOL: request\nARGS: {arguments}")),
            mcp(&served, &message).header("mcp-session-id", &id),
            mcp(&served, &stateless(message, json!({}))),
        ]
    };
    for (index, (with, without)) in routes().into_iter().zip(routes()).enumerate() {
        let key = format!("dummy-key-{index}");
        let answer = reply(with.bearer_auth("dummy-token").header("Toolcell-Secret-Tickets", &key)).await.to_string();
        assert_eq!((mock.last_header("x-key"), mock.last_header("authorization")), (Some(key), None), "{answer}");
        // The answer to a model's turn has only what the model reads.
        let line = audit_lines(&site).pop().unwrap();
        assert_eq!(answer.contains(&format!("call_id\":{}", line["id"])), index != 2, "{answer}");
        assert!(reply(without.bearer_auth("dummy-token")).await.to_string().contains("has none"));
    }
    assert_eq!(mock.requests().len(), 5);
}

#[tokio::test]
async fn serve_logs_each_failed_call_in_one_line() {
    let mut server = Process::greeted("", &["--caller", "ann"], LAST_WITH_SESSIONS).await;
    let fine = server.call("add", json!({"a": 1, "b": 2})).await;
    let failed = server.call("add", json!({"a": "x", "b": "y"})).await;
    let [fine, failed] = [&fine, &failed].map(|result| result["_meta"]["toolcell/call_id"].as_str().unwrap());
    server.until_logged(failed).await;
    let log = server.log();
    let line = log.lines().last().unwrap();
    assert!(line.contains(&format!("call {failed} of add by ann ended as invalid_arguments: ")), "{log}");
    assert!(line.contains("/b") && !log.contains(fine), "{log}");
}
