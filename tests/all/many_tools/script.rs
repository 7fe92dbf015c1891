//! `run_script`.

use std::time::Duration;

use serde_json::{Value, json};
use toolcell::ErrorKind::{Denied, OutOfFuel, OutOfMemory, OutputTooLarge, Timeout, ToolError};
use toolcell::{Approver, Host, Limits, ToolSpec};
use toolcell_tests::Site;

use super::{ANY_CALL, SEARCH, Steps, script, with_script};
use crate::outcome::{assert_fails, ended, value};
use crate::rig::{audit_lines, echo};

async fn host() -> Host {
    with_script(ANY_CALL).build().await.unwrap()
}

async fn assert_returns(cases: impl IntoIterator<Item = (&str, Value)>) {
    let host = host().await;
    for (code, expected) in cases {
        let result = host.execute(script(code)).await;
        assert_eq!(result.value(), expected, "{code}");
    }
}

#[tokio::test]
async fn a_call_gives_its_value_or_its_text_and_a_failure_can_be_caught() {
    assert_returns([
        ("return await tools.echo({text: '7'})", json!("7")),
        ("return (await tools.mirror({value: {a: [1]}})).a", json!([1])),
        (
            "try { await tools.fail({message: 'No.'}) } catch (e) { return [e.kind, e.message] }",
            json!(["tool_error", "No."]),
        ),
        (
            "return (await Promise.allSettled([tools.echo(), tools.x()])).map(it => it.reason.kind)",
            json!(["invalid_arguments", "unknown_tool"]),
        ),
        ("return ['echo' in tools, 'x' in tools, Object.keys(tools).includes('nap')]", json!([true, false, true])),
        ("return Promise.race([tools.nap({ms: 500}), new Promise(go => setTimeout(go, 1, 'timer'))])", json!("timer")),
        ("let n = 1", json!("The script ended with no `return` and logged nothing.")),
    ])
    .await;
}

#[tokio::test]
async fn a_last_statement_that_is_there_for_its_value_is_returned() {
    assert_returns([
        ("async function main() { return tools.echo({text: 'a'}) }\nmain();", json!("a")),
        ("const main = async () => 1\nawait main().catch(console.error) // Go.", json!(1)),
        ("(async (): Promise<number> => { return 2 })()", json!(2)),
        ("const total = 3;\n({ total })", json!({"total": 3})),
        ("await tools.echo({text: 'b'})", json!("b")),
        ("const all = []; all.push(1)", json!("The script ended with no `return` and logged nothing.")),
    ])
    .await;
}

#[tokio::test]
async fn no_value_is_changed_in_silence() {
    let id = 9_007_199_254_740_993_u64;
    assert_returns([
        (
            "const {id} = await tools.mirror({value: {id: 9007199254740993n}}); return [id, typeof id]",
            json!([id, "bigint"]),
        ),
        ("return await tools.mirror({value: [0.1 + 0.2, 1e300]})", json!([0.1 + 0.2, 1e300])),
        (
            "return [new Map([['a', 1]]), new Map([[1, 2]]), new Set([3]), 0 / 0]",
            json!([{"a": 1}, [[1, 2]], [3], "NaN"]),
        ),
        ("return ['😀'.slice(0, 1), new Date(0)]", json!(["\u{fffd}", "1970-01-01T00:00:00.000Z"])),
        ("return Math.random() !== await tools.run_script({code: 'return Math.random()'})", json!(true)),
    ])
    .await;
}

#[tokio::test]
async fn promise_all_keeps_the_order_of_a_turn_and_a_call_that_is_not_awaited_still_runs() {
    let steps = Steps::default();
    let host = steps.attach(with_script(&format!("{ANY_CALL}{}", Steps::CONFIG))).build().await.unwrap();
    let calls = format!("{}.map(([tool, args]) => tools[tool](args))", json!(Steps::turn()));
    for code in [format!("await Promise.all({calls})"), calls] {
        value(host.execute(script(&code)).await);
        steps.assert_turn_kept_its_order();
    }
    let failing = "await Promise.all([tools.write({n: 0}), tools.fail({message: 'No.'}), tools.write({n: 1})])";
    assert_fails(host.execute(script(failing)).await, ToolError, "Calls made (2): write succeeded and fail failed.");
}

#[tokio::test]
async fn an_error_says_where_it_was_and_what_had_run() {
    let host = host().await;
    for (code, words) in [
        (
            "interface A {\n  b: 1\n}\nconst a = null as any as A;\r\na.b",
            "TypeError: cannot read property 'b' of null\n  at line 5: a.b",
        ),
        ("\nlet a = ;", "SyntaxError: Unexpected token\n  at line 2: let a = ;"),
        ("let a;\nlet a;", "at line 2: let a;"),
        (
            "console.log('so far');\nawait tools.echo({text: ''});\nawait tools.fail({message: 'No.'})",
            "tools.fail failed (tool_error): No.\n  at line 3: await tools.fail({message: 'No.'})\nLogged:\nso far\nCalls made (2): echo succeeded and fail failed.",
        ),
        ("await tools.mirorr({})", "Did you mean mirror?"),
        ("tools.fail({message: 'Not awaited.'}); return 1", "Not awaited."),
        ("return [tools.echo({text: ''})]", "Await it."),
        ("return {n: tools.mirror({value: {n: 1}}).n}", "Await it."),
        ("return `${tools.echo({text: ''})}`", "Await it."),
        ("```js\nreturn 1\n```", "Markdown fence"),
        ("await tools.echo('a', 'b')", "takes one object"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("throw {code: 7}", r#"threw {"code":7}"#),
        ("const f = (n) => f(n + 1) + 1;\nf(0)", "RangeError: Maximum call stack size exceeded\n  at line 1"),
        ("const f = () => { f() }; f()", "RangeError"),
        ("async function f() { await f() }; await f()", "RangeError"),
        ("function* g() { yield* g() }; [...g()]", "RangeError"),
        ("return {get a() { return this.a }}.a", "RangeError"),
        ("async () => { return 1 }", "never called"),
        ("import fs from 'fs'", "no `import`"),
        ("await import('fs')", "fs"),
        ("await fetch('https://example.com')", "fetch is not defined"),
        ("return (1234.5).toLocaleString()", "no locales"),
        ("return 'a'.localeCompare('b', 'sv')", "only English"),
    ] {
        assert_fails(host.execute(script(code)).await, ToolError, words);
    }
}

#[tokio::test]
async fn a_script_reaches_only_what_its_grant_and_its_caller_both_allow() {
    let config =
        "component.script.calls = ['echo', 'mirror', 'nap']\ncaller.a.deny = ['nap']\ntool.mirror.approval = 'ask'";
    let host = with_script(config).build().await.unwrap();
    let run = async |code| host.execute(script(code).caller("a")).await;
    assert_eq!(value(run("return Object.keys(tools)").await), json!(["echo", "mirror"]));
    assert_fails(run("await tools.burn({rounds: 1})").await, Denied, r#"may not call "burn""#);
    assert_fails(run("await tools.nap({ms: 1})").await, ToolError, "can be called here are: echo and mirror.");
    assert_fails(run("await tools.ecko({})").await, ToolError, "Did you mean echo?");
    assert_fails(run("await tools.mirror({value: 1})").await, Denied, "needs approval");
    let approved = script("return tools.mirror({value: 1})").approver(Approver::new(async |_| true));
    assert_eq!(value(host.execute(approved).await), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_that_loops_floods_or_calls_itself_ends_and_affects_no_other_call() {
    let host = host().await;
    let little = Limits::default().fuel(300_000_000);
    let itself = "const f = (f) => tools.run_script({code: `return (${f})(${f})`}); return f(f)";
    let forks = "const f = (f) => Promise.all([1, 2, 3].map(() => tools.run_script({code: `return (${f})(${f})`}))); return f(f)";
    for (code, limits, kind, words) in [
        ("await tools.echo({text: ''}); for (;;) {}", little, OutOfFuel, "Calls made (1): echo succeeded."),
        ("for (;;) await null", little, OutOfFuel, "fuel"),
        ("for (;;) console.log('again')", little, OutOfFuel, "fuel"),
        (
            "await new Promise(go => setTimeout(go, 1e300))",
            little.timeout(Duration::from_millis(300)),
            Timeout,
            "300ms",
        ),
        (
            "const all = []; for (;;) all.push(new Uint8Array(1e6))",
            Limits::default().memory(32 << 20),
            OutOfMemory,
            "32MiB",
        ),
        ("for (;;) tools.echo({text: 'x'})", Limits::default(), ToolError, "calls wait to start"),
        ("return 'x'.repeat(1.5e6)", Limits::default(), OutputTooLarge, "1MiB"),
        ("for (;;) await tools.echo({text: ''})", Limits::default(), Denied, "only 100 others"),
        (itself, Limits::default(), Denied, "only 8 deep"),
        (forks, Limits::default(), Denied, "only"),
    ] {
        let (result, other) = tokio::join!(host.execute(script(code).limits(limits)), host.execute(echo("fine")));
        ended(&result, kind, words);
        assert_eq!(value(other), "fine");
    }
    let chatty = host.execute(script("for (let n = 0; n < 1000; n++) console.log('x'.repeat(999))")).await;
    assert!(chatty.text().len() < 66_000 && chatty.text().ends_with("934 more lines were dropped.]"));
}

#[tokio::test]
async fn a_flood_of_refused_calls_does_not_fill_the_audit_log() {
    let site = Site::new(&["echo", "script"], &format!("{ANY_CALL}audit.path = 'audit.jsonl'\nlimits.steps = 3"));
    let host = site.builder().build().await.unwrap();
    value(host.execute(script("for (let n = 0; n < 500; n++) await tools.echo({text: ''}).catch(() => {})")).await);
    assert_eq!(audit_lines(&site).len(), 5);
}

#[tokio::test]
async fn its_description_declares_what_each_caller_can_reach() {
    let point =
        json!({"type": "object", "properties": {"x": {"type": "number", "description": "In km."}}, "required": ["x"]});
    let input = json!({"type": "object", "properties": {"to": {"enum": ["a", "b"]}, "via": {"type": "array", "items": {"type": ["string", "null"]}}}, "required": ["to"]});
    let spec = ToolSpec::new("get-route", "Finds a route */. And more.", input).output_schema(point);
    let describe = async |config: &str, caller| {
        let config = format!("{config}component.script.calls = ['get-*', 'echo']\ncaller.a.deny = ['echo']");
        let builder = with_script(&config).native(spec.clone(), async |_| Ok::<_, toolcell::ToolError>(""));
        let tools = builder.build().await.unwrap().all_tools_for(caller);
        tools.into_iter().find(|tool| tool.name == "run_script").unwrap().description
    };
    let declared = r#"declare const tools: {
  /** Finds a route * /. */ "get-route"(args: { to: "a" | "b"; via?: (string | null)[] }): Promise<{ /** In km. */ x: number }>;
};"#;
    let for_caller = describe("", Some("a")).await;
    assert!(for_caller.contains(declared), "{for_caller}");
    assert!(describe("", None).await.contains(" echo(args: { text: string }): Promise<any>;"));
    let searched = describe(SEARCH, Some("a")).await;
    assert!(searched.contains("Look tools up with find_tools") && searched.ends_with("here: get-*."), "{searched}");
}
