//! What one quick call costs.

use std::time::{Duration, Instant};

use serde_json::json;
use toolcell::Host;
use toolcell_tests::{Site, builder, guest};

use crate::bare::Bare;
use crate::measure::{Target, block_on, report, side_by_side};

const TEXT: &str = "hello";

pub(crate) async fn call_echo(host: &Host) {
    assert_eq!(host.call("echo", json!({"text": TEXT})).await.text(), TEXT);
}

pub(crate) fn echo() {
    for (kind, name) in [("an SDK tool", "echo"), ("a plain component", "plain")] {
        let bare = Bare::load(&guest(name));
        let [ours, peer] = block_on(async {
            let host = builder().file(guest(name)).build().await.unwrap();
            side_by_side(async || call_echo(&host).await, async || assert_eq!(bare.echo(TEXT).await, TEXT)).await
        });
        let detail = format!("{ours:.1?}, against {peer:.1?} on bare wasmtime");
        let work = format!("echo through the library, {kind}");
        report(&work, &detail, ours.div_duration_f64(peer), "x", Target::AtMost(1.25));
    }
}

pub(crate) fn composite() {
    let sources = std::iter::once("input.text".to_owned()).chain((1..10).map(|step| format!("out{step}")));
    let step = |(index, source)| {
        format!(r#"{{ tool = "echo", arguments = {{ text = "${{{source}}}" }}, output_var = "out{index}" }}"#)
    };
    let steps = (1..).zip(sources).map(step).collect::<Vec<_>>().join(",");
    let input = r#"{ type = "object", properties = { text = { type = "string" } } }"#;
    let site =
        Site::new(&["echo"], &format!("[composite.ten]\ndescription = 'Ten.'\ninput = {input}\nsteps = [{steps}]"));
    let [together, apart] = block_on(async {
        let host = site.builder().build().await.unwrap();
        let together = async || assert_eq!(host.call("ten", json!({"text": TEXT})).await.value()["final_result"], TEXT);
        let apart = async || {
            for _ in 0..10 {
                call_echo(&host).await;
            }
        };
        side_by_side(together, apart).await
    });
    let detail = format!("{together:.1?}, against {apart:.1?} for its ten calls");
    report("a ten-step composite", &detail, together.div_duration_f64(apart), "x", Target::AtMost(1.5));
}

pub(crate) fn threads() {
    let host = block_on(builder().file(guest("echo")).build()).unwrap();
    let bare = Bare::load(&guest("echo"));
    let ([one, two], [bare_one, bare_two]) =
        (best_rates(async || call_echo(&host).await), best_rates(async || assert_eq!(bare.echo(TEXT).await, TEXT)));
    let detail = format!("{two:.0} calls a second, against {one:.0}; bare wasmtime gains {:.2}x", bare_two / bare_one);
    report("two threads against one", &detail, two / one, "x", Target::AtLeast(1.6));
}

/// Calls a second on one thread and on two, each the best of five seconds.
fn best_rates(call: impl AsyncFn() + Sync) -> [f64; 2] {
    let calls_in_a_second = || {
        block_on(async {
            let (start, mut calls) = (Instant::now(), 0.0);
            while start.elapsed() < Duration::from_secs(1) {
                call().await;
                calls += 1.0;
            }
            calls
        })
    };
    let rate = |threads| {
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(calls_in_a_second)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum::<f64>()
        })
    };
    (0..5).fold([0.0; 2], |[one, two], _| [rate(1).max(one), rate(2).max(two)])
}
