//! `toolcell test`.

use std::io::ErrorKind;
use std::net::TcpListener;

use toolcell_tests::Site;

use super::{Ran, run};

const SUM: &str = "[[case]]\ntool = 'calculate'\narguments = { expression = '1 + 1' }\n";

fn test(site: &Site, cases: &str) -> Ran {
    site.write("cases.toml", cases);
    run(site.cli().arg("test"))
}

/// What the report says of a file's only case, which must fail.
#[track_caller]
fn failure(site: &Site, case: &str) -> String {
    let ran = test(site, case);
    assert!(ran.status == 1 && ran.stdout.ends_with("\n0 passed, 1 failed\n"), "{ran:#?}");
    Vec::from_iter(ran.stdout.lines().filter_map(|line| line.strip_prefix("        "))).join("\n")
}

#[test]
fn a_failure_shows_its_line_and_a_diff_and_the_rest_still_run() {
    let cases = r#"# A comment.

[[case]]
name = "picks"
tool = "json_query"
arguments = { json = '[{"a": 1, "b": 2}]', path = "$[0]" }
structured = [{ b = 3, a = 1.0 }]

[[case]]
tool = "json_query"
error = "invalid_arguments"
"#;
    let expected = r#"cases.toml, under toolcell.toml
  FAIL  picks (line 3)
        the structured value differs (- expected, + got):
          [
            {
              "a": 1,
        -     "b": 3
        +     "b": 2
            }
          ]
  pass  json_query {} (0 fuel)

1 passed, 1 failed
"#;
    let site = Site::new(&["json_query"], "");
    for saved in [cases.to_owned(), format!("\u{feff}{}", cases.replace('\n', "\r\n"))] {
        let ran = test(&site, &saved);
        assert_eq!((ran.status, ran.stdout.as_str()), (1, expected));
    }
}

#[test]
fn a_text_of_several_lines_is_the_same_when_saved_on_windows() {
    let case = "[[case]]\ntool = 'echo'\narguments.text = \"a\\nb\"\ntext = '''\na\nb'''";
    test(&Site::new(&["echo"], ""), &case.replace('\n', "\r\n")).assert_passed(1);
}

#[test]
fn the_sample_of_version_1_passes() {
    let config = "component.fetch.http = ['https://bank.test']\ncaller.clerk.allow = ['calculate']";
    test(&Site::new(&["calculator", "fetch", "json_query"], config), include_str!("cases-v1.toml")).assert_passed(4);
}

#[test]
fn another_version_is_refused_as_that_and_not_for_its_keys() {
    let site = Site::new(&[], "");
    test(&site, &format!("version = 2\n{SUM}retries = 3")).assert_refused("cases.toml has cases of version 2");
    test(&site, &format!("version = 'one'\n{SUM}")).assert_refused("cases.toml:1: ");
}

#[test]
fn cases_with_no_tool_built_say_so() {
    test(&Site::new(&[], ""), SUM).assert_refused("no tool is loaded; build the tool first");

    let site = Site::new(&[], "");
    assert_eq!(run(site.cli().args(["new", "words"])).status, 0);
    run(site.cli().args(["test", "words"])).assert_refused("no tool is loaded; build the tool first");
    run(site.cli().args(["test", "words", "--config", "absent.toml"])).assert_refused("cannot read absent.toml");
}

#[test]
fn each_expectation_can_fail() {
    let site = Site::new(&["calculator"], "");
    for (expectation, fault) in [
        ("text = '3'", "the text differs (- expected, + got):\n- 3\n+ 2"),
        ("contains = ['2', 'two']", "the text lacks [\"two\"]:\n| 2"),
        ("structured = 3", "the structured value differs (- expected, + got):\n- 3\n+ 2"),
        ("includes = {}", "the structured value differs (- expected, + got):\n- {}\n+ 2"),
        ("error = 'trap'", "expected trap, but got success:\n| 2"),
    ] {
        assert_eq!(failure(&site, &format!("{SUM}{expectation}")), fault);
    }
    assert!(failure(&site, &format!("{SUM}max_fuel = 10")).ends_with("fuel, and max_fuel is 10"));
    assert!(failure(&site, &SUM.replace("1 + 1", "1 / 0")).starts_with("expected success, but got tool_error:"));
    assert!(failure(&site, &SUM.replace("calculate", "nothing")).contains("but got unknown_tool"));
}

#[test]
fn a_tools_text_cannot_steer_the_terminal_or_forge_a_line() {
    let case = "[[case]]\ntool = 'echo'\narguments.text = \"\\u001b[2J\\r\\n1 passed\"\nstructured = 1";
    let fault = failure(&Site::new(&["echo"], ""), case);
    assert_eq!(fault, "there is no structured value, only text:\n| \\u{1b}[2J\\r\n| 1 passed");
}

#[test]
fn a_wrong_file_is_refused_with_its_line() {
    let site = Site::new(&["calculator"], "");
    run(site.cli().arg("test")).assert_refused("cannot read the cases in cases.toml");
    test(&site, "").assert_refused("has no cases");
    for (mistake, reason) in [
        ("contain = ['2']", "cases.toml:4: unknown key `contain`; did you mean `contains`?"),
        ("error = 'tool_eror'", "cases.toml:4: unknown value `tool_eror`; did you mean `tool_error`?"),
        ("structured = 'two'", "cases.toml:4: a string here is read as JSON"),
        ("error = 'trap'\nstructured = 2", "cases.toml:1: an error has no structured value"),
        ("http = [{ url = '*', body = '', json = 1 }]", "cases.toml:4: a reply takes `body` or `json`"),
    ] {
        test(&site, &format!("{SUM}{mistake}")).assert_refused(reason);
    }
}

#[test]
fn cases_run_under_the_limits_of_the_config_beside_them_unless_another_is_named() {
    let site = Site::new(&["calculator"], "");
    site.write("starved/toolcell.toml", "tools_dir = '../tools'\nlimits.fuel = 100");
    site.write("starved/cases.toml", format!("{SUM}error = 'out_of_fuel'"));
    site.write("fed/sum.toml", SUM);
    let ran = run(site.cli().args(["test", "starved", "fed/sum.toml"]));
    ran.assert_passed(2);
    assert!(ran.stdout.contains("\nfed/sum.toml, under toolcell.toml\n"), "{ran:#?}");
    assert_eq!(run(site.cli().args(["test", "starved", "--config", "toolcell.toml"])).status, 1);
}

#[test]
fn a_request_needs_a_grant_and_a_canned_reply_and_is_never_sent() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let origin = format!("http://{}", server.local_addr().unwrap());
    let granted = Site::new(&["fetch"], &format!("component.fetch.http = ['{origin}']"));
    let fetch = format!("[[case]]\ntool = 'fetch'\narguments.url = '{origin}/page'\n");
    let answered = format!("{fetch}contains = ['canned']\nhttp = [{{ url = '*/page', body = 'canned' }}]");

    test(&granted, &answered).assert_passed(1);
    assert!(failure(&Site::new(&["fetch"], ""), &answered).contains("but got denied"));
    assert_eq!(failure(&granted, &format!("{fetch}error = 'tool_error'")), format!("no reply fits GET {origin}/page"));
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_test_asks_nobody_starts_afresh_and_leaves_no_record() {
    let config = "
        store.url = 'sqlite:state.db'
        audit.path = 'audit.jsonl'
        component.memory.state = '1MiB'
        tool.remember = { approval = 'ask', quota = '1/day' }";
    let remember = "[[case]]\ntool = 'remember'\narguments = { key = 'k', text = 'v' }\n";
    let list = |keys| format!("[[case]]\ntool = 'list_memories'\nstructured.keys = {keys}\n");
    let cases = format!("{}{remember}{}{remember}error = 'rate_limited'", list("[]"), list("['k']"));

    let site = Site::new(&["memory"], config);
    test(&site, &cases).assert_passed(4);
    test(&site, &cases).assert_passed(4);
    assert!(["state.db", "audit.jsonl", ".toolcell"].iter().all(|name| !site.path(name).exists()));
}

#[test]
fn a_case_has_its_callers_permissions() {
    let site = Site::new(&["calculator"], "caller.clerk.allow = ['calculate']\ncaller.guest.deny = ['*']");
    site.write("cases.toml", format!("{SUM}caller = 'clerk'\n{SUM}error = 'unknown_tool'"));
    run(site.cli().args(["test", "--caller", "guest"])).assert_passed(2);
}

#[test]
fn warnings_fail_a_run_only_when_they_are_denied() {
    let site = Site::new(&["calculator", "plain"], "tool.calculate.description = ' '");
    let ran = test(&site, SUM);
    ran.assert_passed(1);
    for warning in [
        "warning: calculate: it has no description",
        "warning: echo: its description is only its signature",
        "warning: echo: the parameter `text` has no description",
    ] {
        assert!(ran.stderr.contains(warning), "{warning}: {ran:#?}");
    }
    assert_eq!(run(site.cli().args(["test", "--deny-warnings"])).status, 1);
}

#[test]
fn only_a_case_that_fails_shows_what_the_tool_printed() {
    let site = Site::new(&["unruly"], "");
    let case = "[[case]]\ntool = 'print'\narguments = { text = \"line 7\\u001b[2J\" }\n";
    let report = failure(&site, &format!("{case}error = 'tool_error'"));
    assert!(report.contains("the tool printed:\n| print ") && report.contains(r": line 7\u{1b}[2J"), "{report}");
    assert!(!test(&site, case).stdout.contains("printed"));
}
