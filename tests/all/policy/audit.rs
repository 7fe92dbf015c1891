//! What the audit log says.

use std::future::ready;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolcell::{Approver, Arguments, Host, ToolCall};
use toolcell_tests::{Site, guest};

use crate::outcome::value;
use crate::rig::{Probe, audit_lines, echo, eventually, forward, start};

fn site(more: &str) -> Site {
    Site::new(&["echo", "relay"], &format!("[audit]\npath = 'audit.jsonl'\n{more}"))
}

async fn audited(more: &str) -> (Site, Host) {
    let site = site(more);
    let host = site.builder().build().await.unwrap();
    (site, host)
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// These keys of each line.
fn columns(site: &Site, keys: &[&str]) -> Value {
    audit_lines(site).iter().map(|line| keys.iter().map(|key| line[key].clone()).collect::<Value>()).collect()
}

/// Where runs differ, only the kind of value is compared.
fn outline(pointer: &str, line: &Value) -> String {
    match line.pointer(pointer).unwrap() {
        Value::String(text) => text.replace(|c: char| c.is_ascii_hexdigit(), "0"),
        Value::Number(number) if number.is_u64() => "integer".into(),
        Value::Number(_) => "fraction".into(),
        other => other.to_string(),
    }
}

#[tokio::test]
async fn lines_keep_to_the_sample_of_version_1() {
    let (site, host) =
        audited("arguments = true\n[tool.echo]\napproval = 'ask'\n[component.relay]\ncalls = ['echo']").await;
    let call = forward("echo", json!({"text": "hi"})).caller("support").id("call_1");
    value(host.execute(call.approver(Approver::new(|_| ready(true)))).await);
    host.execute(forward("nap", json!({}))).await;
    host.call("no_such_tool", json!({})).await;

    let (lines, samples) = (audit_lines(&site), include_str!("audit-v1.jsonl").lines());
    assert_eq!(lines.len(), samples.clone().count());
    for (line, sample) in lines.iter().zip(samples) {
        let sample: Value = serde_json::from_str(sample).unwrap();
        // Keys may be added, but those of the sample stay.
        for (key, expected) in sample.as_object().unwrap() {
            let loose = match key.as_str() {
                "time" | "id" | "parent_id" | "component_sha256" => vec![format!("/{key}")],
                "usage" => expected.as_object().unwrap().keys().map(|key| format!("/usage/{key}")).collect(),
                _ => {
                    assert_eq!(line.get(key), Some(expected), "{key} in {line}");
                    continue;
                }
            };
            for pointer in loose {
                assert_eq!(outline(&pointer, line), outline(&pointer, &sample), "{pointer} in {line}");
            }
        }
    }
}

#[tokio::test]
async fn a_line_holds_the_hashes_and_usage_but_not_the_arguments() {
    let (site, host) = audited("").await;
    let result = host.execute(ToolCall::new("echo", Arguments::Text("{ \"text\": \"private\" }".into()))).await;
    let line = audit_lines(&site).pop().unwrap();
    assert_eq!(line["component_sha256"], sha256(std::fs::read(guest("echo")).unwrap()));
    assert_eq!(line["arguments_sha256"], sha256(r#"{"text":"private"}"#));
    assert_eq!(line["usage"], json!(result.usage));
    assert!(!site.read("audit.jsonl").contains("private"));
}

#[tokio::test]
async fn when_asked_it_holds_the_arguments_as_the_tool_got_them_or_as_they_were_refused() {
    let (site, host) = audited("arguments = true\n[limits]\ninput = 100").await;
    host.call("nap", json!({"ms": "1"})).await;
    host.execute(ToolCall::new("nap", Arguments::Text("{oops\n".into()))).await;
    host.execute(echo(&"x".repeat(200))).await;
    let expected = json!([["ok", {"ms": 1}], ["invalid_arguments", "{oops\n"], ["invalid_arguments", null]]);
    assert_eq!(columns(&site, &["outcome", "arguments"]), expected);
}

#[tokio::test]
async fn every_refusal_has_its_line() {
    let config = "[caller.a]\ndeny = ['echo']\n[tool.echo]\nrate = '1/day'\n[tool.nap]\napproval = 'ask'";
    let (site, host) = audited(config).await;
    let nap = ToolCall::new("nap", json!({"ms": 0}));
    let not_approved = nap.clone().approver(Approver::new(|_| ready(false)));
    for call in [echo("hi").caller("a"), echo("hi"), echo("hi"), nap, not_approved] {
        host.execute(call).await;
    }
    let expected = json!([
        ["unknown_tool", null, ["use by the caller \"a\", whose deny list has it"]],
        ["ok", null, []],
        ["rate_limited", null, []],
        ["denied", false, ["approval, as there is nobody to ask"]],
        ["denied", false, []],
    ]);
    assert_eq!(columns(&site, &["outcome", "approved", "refused"]), expected);
}

#[tokio::test]
async fn inner_calls_name_their_parent_and_the_original_caller() {
    let steps = "[{ tool = 'forward', arguments = { tool = 'echo', arguments = { text = 'hi' } } }]";
    let (site, host) =
        audited(&format!("[component.relay]\ncalls = ['echo']\n[composite.plan]\nsteps = {steps}")).await;
    value(host.chain(ToolCall::new("plan", json!({})).caller("a"), |_| None).await);

    let expected = json!([["echo", "a"], ["forward", "a"], ["plan", "a"], ["chain", "a"]]);
    assert_eq!(columns(&site, &["tool", "caller"]), expected);
    let lines = audit_lines(&site);
    assert!(lines.windows(2).all(|pair| pair[0]["parent_id"] == pair[1]["id"]), "{lines:?}");
    assert_eq!(lines[3]["parent_id"], Value::Null);
}

#[tokio::test]
async fn a_cancelled_call_and_those_beneath_it_are_recorded() {
    let (site, probe) = (site("[component.relay]\ncalls = ['hold']"), Probe::new());
    let host = probe.attach(site.builder()).build().await.unwrap();
    let call = start(&host, forward("hold", json!({})));
    probe.reached(1).await;
    call.abort();
    eventually("both lines are written", async || site.read("audit.jsonl").matches('\n').count() == 2).await;
    assert_eq!(columns(&site, &["outcome"]), json!([["cancelled"], ["cancelled"]]));
}

#[tokio::test]
async fn outside_text_can_neither_forge_a_line_nor_swell_one() {
    let (site, host) = audited("").await;
    let hostile = format!("x\"}}\n{{\"version\":1}}\n{}", "é".repeat(100_000));
    host.execute(ToolCall::new(&hostile, json!({})).id(&hostile)).await;
    assert_eq!(audit_lines(&site).len(), 1);
    assert!(site.read("audit.jsonl").len() < 2_000);
}
