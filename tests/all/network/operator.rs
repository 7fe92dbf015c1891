//! What the operator sees: the command line's log, and the audit log.

use serde_json::{Value, json};
use tokio::process::Command;
use toolcell_tests::Site;

use super::mock::Mock;

const KEY: &str = "dummy-key-4f9a7c1e";

/// A directory with the `net` guest and a `toolcell.toml`.
pub(super) struct Project {
    site: Site,
    env: Vec<(&'static str, String)>,
}

pub(super) struct Run {
    status: Option<i32>,
    pub(super) result: Value,
    log: String,
}

impl Project {
    /// `lines` go under `[component.net]`.
    pub(super) fn new(lines: &str) -> Self {
        Self { site: Site::new(&["net"], &format!("[component.net]\n{lines}")), env: Vec::new() }
    }

    pub(super) fn env(mut self, name: &'static str, value: &str) -> Self {
        self.env.push((name, value.into()));
        self
    }

    fn configure(&self, text: &str) {
        self.site.write("toolcell.toml", text);
    }

    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Run {
        let mut command = Command::from(self.site.cli());
        command.envs(self.env.clone()).args(["call", tool, &arguments.to_string(), "--json"]);
        let output = command.output().await.unwrap();
        let result = serde_json::from_slice(&output.stdout).unwrap_or_default();
        Run { status: output.status.code(), result, log: String::from_utf8(output.stderr).unwrap() }
    }
}

impl Run {
    /// The section and the line that the log offers.
    fn hint(&self) -> String {
        assert_eq!(self.result["error"]["kind"], "denied", "{}", self.log);
        assert!(self.log.contains("request was refused"), "{}", self.log);
        assert!(!self.result.to_string().contains("component.net"), "{}", self.result);
        self.log.lines().skip_while(|line| *line != "[component.net]").take(2).collect::<Vec<_>>().join("\n")
    }
}

#[tokio::test]
async fn the_offered_rule_works_when_pasted_and_keeps_the_others() {
    let (mock, other) = (Mock::start().await, Mock::start().await);
    let named = format!("http://localhost:{}", mock.port);
    for (rule, request) in [
        (String::new(), json!({ "url": mock.at("/a?b") })),
        (format!("{{ url = '{}/a', methods = ['GET'] }}", mock.url), json!({ "url": mock.at("/b"), "method": "PUT" })),
        (format!("'{named}'"), json!({ "url": named })),
    ] {
        let project = Project::new(&format!("http = ['{}', {rule}]", other.url));
        project.configure(&project.call("request", request.clone()).await.hint());
        for request in [request, json!({ "url": other.url })] {
            let run = project.call("request", request).await;
            assert_eq!(run.status, Some(0), "{rule}: {}", run.log);
        }
    }
}

#[tokio::test]
async fn the_offered_limit_works_when_pasted_and_keeps_the_others() {
    let mock = Mock::start().await;
    let rule = format!("http = ['{}']", mock.url);
    for (limit, request) in [
        ("http_requests = 1", json!({ "url": mock.url, "times": 2 })),
        ("http_bytes = 500", json!({ "url": mock.at("/bytes?n=1000") })),
    ] {
        let project = Project::new(&format!("{rule}\nlimits = {{ memory = '64MiB', {limit} }}"));
        let hint = project.call("request", request.clone()).await.hint();
        assert!(hint.contains(r#"memory = "64MiB""#), "{hint}");
        project.configure(&format!("{hint}\n{rule}"));
        assert_eq!(project.call("request", request).await.status, Some(0), "{limit}");
    }
}

#[tokio::test]
async fn a_proxy_variable_counts_only_when_the_config_names_it() {
    let (proxy, server) = (Mock::start().await, Mock::start().await);
    for (settings, requests) in [("", (1, 0)), ("[http]\nproxy = { from_env = 'http_proxy' }", (1, 1))] {
        let project = Project::new(&format!("http = ['{}']\n{settings}", server.url));
        let project = project.env("http_proxy", &proxy.url).env("no_proxy", "").env("NO_PROXY", "");
        assert_eq!(project.call("request", json!({ "url": server.url })).await.status, Some(0));
        assert_eq!((server.requests().len(), proxy.requests().len()), requests);
    }
}

fn with_secret(url: &str) -> Project {
    let secret = format!("{{ from_env = 'TEST_API_KEY', url = '{url}', query = 'key' }}");
    Project::new(&format!("http = ['{url}']\nsecrets = [{secret}]\n[audit]\npath = 'audit.jsonl'\narguments = true"))
}

#[tokio::test]
async fn a_missing_secret_fails_at_load() {
    let mock = Mock::start().await;
    let run = with_secret(&mock.url).call("request", json!({ "url": mock.url })).await;
    assert_eq!((run.status, mock.connections()), (Some(2), 0));
    assert!(run.log.contains("toolcell.toml:3") && run.log.contains("TEST_API_KEY is not set"), "{}", run.log);
}

#[tokio::test]
async fn logs_name_hosts_and_secrets_but_never_hold_a_value() {
    let mock = Mock::start().await;
    let project = with_secret(&mock.url).env("TEST_API_KEY", KEY);
    let sent = project.call("request", json!({ "url": mock.at("/echo") })).await;
    assert_eq!(mock.requests(), [format!("GET /echo?key={KEY}")]);
    let refused = project.call("request", json!({ "url": format!("http://localhost:{}/{KEY}", mock.port) })).await;
    assert!(refused.log.contains("/[redacted]"), "{}", refused.log);
    let crashed = project.call("say", json!({ "text": KEY, "by": "panic" })).await;

    let audit = project.site.read("audit.jsonl");
    let first: Value = serde_json::from_str(audit.lines().next().unwrap()).unwrap();
    assert_eq!((&first["hosts"], &first["secrets"]), (&json!(["127.0.0.1"]), &json!(["TEST_API_KEY"])));
    assert!(!audit.contains(KEY), "{audit}");
    for Run { result, log, .. } in [sent, refused, crashed] {
        assert!(!format!("{result} {log}").contains(KEY), "{result} {log}");
    }
}

#[tokio::test]
async fn the_log_says_why_a_request_failed() {
    let (mock, _) = Mock::start_tls("127.0.0.1").await;
    let run = with_secret(&mock.url).env("TEST_API_KEY", KEY).call("request", json!({ "url": mock.url })).await;
    assert_eq!(run.result["error"]["kind"], "tool_error");
    assert!(run.log.contains(&mock.url) && run.log.contains("certificate") && !run.log.contains(KEY), "{}", run.log);
}
