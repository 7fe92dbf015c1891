//! A refusal gives the operator the setting that would allow the call.

use serde_json::Value;
use toolcell_tests::Site;

/// The result of `toolcell call` with no terminal, and its log.
fn call(site: &Site, arguments: &[&str]) -> (Value, String) {
    let output = site.cli().args(["call", "--json"]).args(arguments).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    (serde_json::from_slice(&output.stdout).expect(&log), log)
}

#[test]
fn a_composite_with_no_description_gets_a_warning() {
    let site = Site::new(&["echo"], "[composite.plan]\ntools = ['echo']");
    let log = String::from_utf8(site.cli().arg("list").output().unwrap().stderr).unwrap();
    assert!(log.contains("a model sees only the name of plan"), "{log}");
}

#[test]
fn the_offered_setting_works_when_pasted() {
    let echo = ["echo", r#"{"text": "hi"}"#];
    let echo_as_a = [echo[0], echo[1], "--caller", "a"];
    let forward = ["forward", r#"{"tool": "echo", "arguments": {"text": "hi"}}"#];
    for (config, arguments, kind, offered) in [
        ("[tool.echo]\napproval = 'ask'", &echo[..], "denied", "[tool.echo]\napproval = \"auto\""),
        ("[tool.echo_echo]\napproval = 'ask'", &echo, "denied", "[tool.echo_echo]\napproval = \"auto\""),
        ("[tool.echo]\nenabled = false", &echo, "unknown_tool", "[tool.echo]\nenabled = true"),
        ("[caller.a]\nallow = ['nap']", &echo_as_a, "unknown_tool", "[caller.a]\nallow = [\"nap\", \"echo\"]"),
        ("[caller.'*']\nallow = []", &echo_as_a, "unknown_tool", "[caller.\"*\"]\nallow = [\"echo\"]"),
        ("[caller.a]\ndeny = ['nap', 'ec*']", &echo_as_a, "unknown_tool", "[caller.a]\ndeny = [\"nap\"]"),
        ("[caller.b]", &echo_as_a, "unknown_tool", "[caller.a]\nallow = [\"echo\"]"),
        ("[component.relay]\ncalls = ['nap']", &forward, "denied", "[component.relay]\ncalls = [\"nap\", \"echo\"]"),
    ] {
        let site = Site::new(&["echo", "relay"], config);
        let (result, log) = call(&site, arguments);
        assert_eq!(result["error"]["kind"], kind, "{config}");
        assert!(log.contains(&format!("put this in toolcell.toml:\n{offered}\n")), "{config}\n{log}");
        assert!(!result.to_string().contains(" = "), "the model is not told: {result}");

        site.write("toolcell.toml", offered);
        assert_eq!(call(&site, arguments).0["content"][0]["text"], "hi", "{offered}");
    }
}

#[test]
fn none_is_offered_that_would_not_load_or_would_free_other_tools() {
    let echo_as = |caller| ["echo", r#"{"text": "hi"}"#, "--caller", caller];
    for (config, arguments) in [
        ("[caller.a]\ndeny = ['*']", &echo_as("a")[..]),
        ("[caller.a]", &echo_as("team-*")),
        ("[component.relay]\ncalls = ['nap']", &["forward", r#"{"tool": "absent", "arguments": {}}"#]),
    ] {
        let (_, log) = call(&Site::new(&["echo", "relay"], config), arguments);
        assert!(log.contains("was refused") && !log.contains("put this in"), "{config}\n{log}");
    }
}
