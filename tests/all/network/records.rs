//! What the audit line and the result say of a call, for finding out later what went wrong.

use std::time::Duration;

use serde_json::json;
use toolcell::{Limits, ToolCall, ToolResult};
use toolcell_tests::Site;

use super::get;
use super::mock::Mock;
use crate::rig::audit_lines;

fn site() -> Site {
    Site::new(&["net"], "audit.path = 'audit.jsonl'\ncomponent.net.http = ['http://127.0.0.1:*']")
}

#[tokio::test]
async fn a_result_names_its_line_which_has_the_error() {
    let site = site();
    let host = site.builder().build().await.unwrap();
    let say = |text: &str, by: &str| host.call("say", json!({"text": text, "by": by}));
    let results: [ToolResult; 4] = [
        say("fine", "result").await,
        say("no such ticket", "error").await,
        say(&"é".repeat(5_000), "error").await,
        host.call("missing", json!({})).await,
    ];
    let lines = audit_lines(&site);
    for (result, line) in results.iter().zip(&lines) {
        assert_eq!(line["id"], result.call_id.as_deref().unwrap());
    }
    let errors = Vec::from_iter(lines.iter().map(|line| &line["error"]));
    let cut = "é".repeat(299) + "…";
    assert_eq!(json!(errors), json!([null, "no such ticket", cut, "There is no tool named \"missing\"."]));
}

#[tokio::test]
async fn a_line_lists_each_request_without_its_path() {
    let (mock, site) = (Mock::start().await, site());
    let host = site.builder().build().await.unwrap();
    get(&host, mock.at(&format!("/redirect?to={}", mock.at("/private")))).await;
    let stalled = ToolCall::new("request", json!({"url": mock.at("/stall"), "method": "POST"}));
    host.execute(stalled.limits(Limits::default().timeout(Duration::from_secs(3)))).await;

    let mut requests = Vec::new();
    for mut line in audit_lines(&site) {
        for request in line["requests"].as_array_mut().unwrap() {
            assert!(request.as_object_mut().unwrap().remove("wall_ms").unwrap().as_f64() > Some(0.0));
            requests.push(request.take());
        }
    }
    let sent = |method: &str, status: Option<u16>| json!({"method": method, "host": "127.0.0.1", "status": status});
    assert_eq!(requests, [sent("GET", Some(302)), sent("GET", Some(200)), sent("POST", None)]);
    assert!(!site.read("audit.jsonl").contains("private"));
}
