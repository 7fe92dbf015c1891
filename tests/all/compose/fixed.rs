//! Composites whose steps the operator fixes.

use serde_json::{Value, json};
use toolcell::ErrorKind::{Denied, InvalidArguments, OutOfFuel, OutputTooLarge, Timeout, ToolError, UnknownTool};
use toolcell::config::{CompositeConfig, Step};
use toolcell::{Content, Host, ToolCall, ToolOutput, ToolResult};

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, builder, host, spec};

/// A host with the composite `plan`, which takes any input.
async fn planned(steps: &str, more: &str) -> Host {
    host(&format!("[composite.plan]\ninput = {{ type = 'object' }}\nsteps = [{steps}]\n{more}")).await
}

/// What becomes of `template` as an argument, given `input`.
async fn fill(template: Value, input: Value) -> ToolResult {
    let plan = CompositeConfig::fixed("", json!({"type": "object"}), [Step::new("mirror", json!({"value": template}))]);
    builder("").composite("plan", plan).build().await.unwrap().call("plan", input).await
}

#[tokio::test]
async fn steps_run_in_order_and_the_result_lists_them() {
    let host = host(
        r#"[composite.greet]
           description = "Greets a person."
           input = { type = "object", properties = { name = { type = "string" } }, required = ["name"] }
           steps = [
             { tool = "mirror", arguments = { value = { names = ["${input.name}"] } }, output_var = "person" },
             { tool = "echo", arguments = { text = "Hello, ${person.names.0}" } },
             { tool = "echo", arguments = { text = "${step_2}!" } },
           ]"#,
    )
    .await;
    let listed = host.tools().into_iter().find(|tool| tool.name == "greet").unwrap();
    assert_eq!((&*listed.description, &listed.input_schema["required"]), ("Greets a person.", &json!(["name"])));

    let steps = json!([
        {"tool": "mirror", "output_var": "person", "value": {"names": ["world"]}},
        {"tool": "echo", "output_var": "step_2", "value": "Hello, world"},
        {"tool": "echo", "output_var": "step_3", "value": "Hello, world!"},
    ]);
    let result = host.call("greet", json!({"name": "world"})).await;
    assert_eq!(value(result), json!({"steps": steps, "final_result": "Hello, world!"}));
    assert_fails(host.call("greet", json!({})).await, InvalidArguments, "/name");
}

#[tokio::test]
async fn a_whole_reference_keeps_its_type_and_a_part_becomes_text() {
    let input = json!({"n": 5, "list": [true, null], "big": u64::MAX});
    let template =
        json!(["${input.n}", "${input.list}", "${input.list[1]}", "${input.big}", "${input.n} ${input.list}"]);
    let expected = json!([5, [true, null], null, u64::MAX, "5 [true,null]"]);
    assert_eq!(value(fill(template, input).await)["final_result"], expected);
    assert_eq!(value(fill(json!("$${input} costs $5"), json!({})).await)["final_result"], "${input} costs $5");
}

#[tokio::test]
async fn nothing_from_the_input_or_a_tool_is_expanded() {
    let steps = "{ tool = 'echo', arguments = { text = 'private' }, output_var = 'key' },
                 { tool = 'echo', arguments = { text = '${input.text}' } },
                 { tool = 'mirror', arguments = { value = ['${step_2}', '<${step_2}>', '${input.open}{key}'] } }";
    let result = planned(steps, "").await.call("plan", json!({"text": "${key}", "open": "$"})).await;
    assert_eq!(value(result)["final_result"], json!(["${key}", "<${key}>", "${key}"]));
}

#[tokio::test]
async fn an_input_that_was_left_out_is_left_out_of_the_step() {
    let template = json!({"given": "${input.a}", "absent": "${input.b}"});
    assert_eq!(value(fill(template, json!({"a": 1})).await)["final_result"], json!({"given": 1}));
    let words = "${input.b} has no value: there is no \"b\" in an object with a";
    assert_fails(fill(json!("b is ${input.b}"), json!({"a": 1})).await, InvalidArguments, words);
}

#[tokio::test]
async fn the_first_error_stops_it_and_names_the_step() {
    let probe = Probe::new();
    let steps = "[{ tool = 'tick' }, { tool = 'fail', arguments = { message = 'No such city.' } }, { tool = 'tick' }]";
    let host = probe.attach(builder(&format!("[composite.plan]\nsteps = {steps}"))).build().await.unwrap();
    assert_fails(
        host.call("plan", json!({})).await,
        ToolError,
        "Step 2 (fail) failed, after step 1 had run: No such city.",
    );
    assert_eq!(probe.calls(), 1);
}

#[tokio::test]
async fn each_step_is_validated_permitted_and_approved_as_the_callers_own() {
    let step = "{ tool = 'echo', arguments = { text = '${input.text}' } }";
    let host = planned(step, "[caller.full]\n[caller.narrow]\nallow = ['plan']").await;
    let call = ToolCall::new("plan", json!({"text": "hi"}));
    value(host.execute(call.clone().caller("full")).await);
    assert_fails(host.execute(call.clone().caller("narrow")).await, UnknownTool, "Step 1 (echo)");
    assert_fails(host.call("plan", json!({"text": []})).await, InvalidArguments, "Step 1 (echo)");
    assert_fails(planned(step, "[tool.echo]\napproval = 'ask'").await.execute(call).await, Denied, "needs approval");
}

#[tokio::test]
async fn the_steps_share_one_budget_of_fuel() {
    let steps = ["{ tool = 'burn', arguments = { rounds = 100_000 } }"; 3].join(",");
    let used = planned(&steps, "").await.call("plan", json!({})).await.usage.fuel;
    assert!(used > 300_000, "{used}");
    let with_fuel = async |fuel| planned(&steps, &format!("limits.fuel = {fuel}")).await.call("plan", json!({})).await;
    value(with_fuel(used + 1_000).await);
    assert_fails(with_fuel(used / 2).await, OutOfFuel, "Step 2 (burn)");
}

#[tokio::test]
async fn the_deadline_names_the_step_that_it_stopped() {
    let host = planned("{ tool = 'nap', arguments = { ms = 600_000 } }", "limits.timeout = '50ms'").await;
    for _ in 0..5 {
        let words = "Step 1 (nap) failed: The call was stopped at its time limit of 50ms.";
        assert_fails(host.call("plan", json!({})).await, Timeout, words);
    }
}

#[tokio::test]
async fn values_cannot_be_multiplied_past_the_limits() {
    let input = json!({"text": "x".repeat(100_000)});
    assert_fails(
        fill(json!(vec!["${input.text}"; 1_000]), input.clone()).await,
        InvalidArguments,
        "input limit of 4MiB",
    );
    let steps = ["{ tool = 'echo', arguments = { text = '${input.text}' } }"; 20].join(",");
    assert_fails(planned(&steps, "").await.call("plan", input).await, OutputTooLarge, "Step 11 (echo)");
}

#[tokio::test]
async fn costs_add_up_and_the_last_steps_image_is_kept() {
    let image = Content::Image { mime_type: "image/png".into(), data: "AAAA".into() };
    let mut output = ToolOutput::from(vec![Content::text("A dot."), image.clone()]);
    (output.tokens, output.cost) = (Some(7), Some(0.25));
    let builder = builder("[composite.plan]\nsteps = [{ tool = 'draw' }, { tool = 'draw' }]");
    let builder = builder.native(spec("draw"), move |_| std::future::ready(Ok(output.clone())));
    let result = builder.build().await.unwrap().call("plan", json!({})).await;
    assert_eq!((result.usage.tokens, result.usage.cost), (Some(14), Some(0.5)));
    assert_eq!(result.content[1..], [image]);
}
