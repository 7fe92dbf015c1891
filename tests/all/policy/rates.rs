//! How rates and quotas meet the rest of the path. The stores are tested in `state`.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use toolcell::ErrorKind::{InvalidArguments, Overloaded, RateLimited, ToolError};
use toolcell::ToolCall;
use toolcell_tests::builder_with_own_engine;

use crate::outcome::{assert_fails, kind, value};
use crate::rig::{Probe, builder, echo, host, start, with_guests};

#[tokio::test]
async fn a_tools_rate_binds_all_callers_together_and_no_other_tool() {
    let host = host("[tool.echo]\nrate = '2/day'").await;
    value(host.execute(echo("1").caller("a")).await);
    value(host.execute(echo("2")).await);
    let refused = host.execute(echo("3").caller("b")).await;
    let error = refused.error.clone().unwrap();
    assert!(error.retryable && (43_000_000..=43_200_000).contains(&error.retry_after_ms.unwrap()), "{error:?}");
    assert_fails(refused, RateLimited, "The rate limit of 2/day for echo is used up.\nTry again in ");
    value(host.call("mirror", json!({"value": 1})).await);
}

#[tokio::test]
async fn a_callers_rate_binds_all_tools_together_and_no_other_caller() {
    let host = host("[caller.a]\nrate = '2/day'\n[caller.'*']\nrate = '1/day'").await;
    value(host.execute(echo("1").caller("a")).await);
    value(host.execute(ToolCall::new("mirror", json!({"value": 1})).caller("a")).await);
    assert_fails(host.execute(echo("3").caller("a")).await, RateLimited, "This caller's rate limit of 2/day");
    for caller in ["b", "c"] {
        value(host.execute(echo("1").caller(caller)).await);
        assert_fails(host.execute(echo("2").caller(caller)).await, RateLimited, "1/day");
    }
    value(host.execute(echo("1")).await);
}

#[tokio::test]
async fn a_call_succeeds_after_the_wait_that_it_was_told() {
    for limit in ["rate = '4/s'", "quota = '1/s'"] {
        let host = host(&format!("[tool.echo]\n{limit}")).await;
        let wait = loop {
            if let Some(error) = host.execute(echo("hi")).await.error {
                break error.retry_after_ms.unwrap();
            }
        };
        tokio::time::sleep(Duration::from_millis(wait)).await;
        value(host.execute(echo("hi")).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_race_get_exactly_the_limit() {
    let host = host("[tool.echo]\nrate = '10/day'").await;
    let results = join_all((0..60).map(|_| start(&host, echo("hi")))).await;
    let count = |wanted| results.iter().filter(|result| kind(result.as_ref().unwrap()) == wanted).count();
    assert_eq!((count(None), count(Some(RateLimited))), (10, 50));
}

#[tokio::test]
async fn a_call_is_counted_when_it_runs_however_it_ends() {
    let host = host("[tool.fail]\nrate = '1/day'").await;
    assert_fails(host.call("fail", json!({})).await, InvalidArguments, "/message");
    assert_fails(host.call("fail", json!({"message": "No."})).await, ToolError, "No.");
    assert_fails(host.call("fail", json!({"message": "No."})).await, RateLimited, "1/day");
}

#[tokio::test]
async fn a_full_queue_costs_no_rate_and_a_spent_rate_takes_no_place_in_it() {
    let probe = Probe::new();
    let config = "[host]\nconcurrency = 1\nqueue = 0\n[tool.echo]\nrate = '1/day'\n[tool.hold]\nrate = '1/day'";
    let host = probe.attach(with_guests(builder_with_own_engine(), config)).build().await.unwrap();
    let held = start(&host, ToolCall::new("hold", json!({})));
    probe.reached(1).await;
    assert_fails(host.execute(echo("hi")).await, Overloaded, "busy");
    assert_fails(host.call("hold", json!({})).await, RateLimited, "1/day");
    probe.release();
    value(held.await.unwrap());
    value(host.execute(echo("hi")).await);
}

#[tokio::test]
async fn calls_made_by_a_tool_count_against_the_original_caller() {
    let config = "[component.relay]\ncalls = ['echo']\n[caller.a]\nrate = '3/day'";
    let host = builder(config).build().await.unwrap();
    let call = ToolCall::new("repeat", json!({"tool": "echo", "arguments": {"text": "hi"}, "times": 3}));
    assert_eq!(value(host.execute(call.caller("a")).await), json!(["hi", "hi", "rate_limited"]));
}
