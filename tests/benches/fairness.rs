//! One caller's quick calls, beside another's many slow ones, under the default caps.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use toolcell::config::HostConfig;
use toolcell::{ToolCall, Toolbox};
use toolcell_tests::{builder, guest};

use crate::measure::{Target, block_on, percentile, report};

const SLOW_CALLS: usize = 1_000;
const QUICK_CALLS: usize = 500;

pub(crate) fn run() {
    beside("sleep", &json!({"ms": 25_000}), "waiting");
    let running = beside("spin", &json!({}), "spinning");
    let places = HostConfig::default().concurrency;
    let share = 100.0 * running as f64 / places as f64;
    report(
        "a lone caller's share of the host",
        &format!("{running} of {places} places"),
        share,
        "%",
        Target::AtLeast(90.0),
    );
}

/// Also gives how many of the slow calls ran at once.
fn beside(tool: &str, arguments: &Value, doing: &str) -> usize {
    let (times, running) = block_on(async {
        let host = builder().file(guest("echo")).file(guest("unruly")).build().await.unwrap();
        while host.status().running > 0 {
            sleep(Duration::from_millis(1)).await;
        }
        let slow =
            std::iter::repeat_n((host.clone(), ToolCall::new(tool, arguments.clone()).caller("busy")), SLOW_CALLS);
        let _slow: JoinSet<_> = slow.map(|(host, call)| async move { host.execute(call).await }).collect();
        let load = || host.status().running + host.status().queued;
        while load() < SLOW_CALLS {
            sleep(Duration::from_millis(1)).await;
        }
        // Each call is timed from when it was due, so that the wait for a core counts too.
        let mut times = Vec::new();
        for _ in 0..QUICK_CALLS {
            let due = Instant::now() + Duration::from_millis(2);
            sleep_until(due).await;
            let result = host.execute(ToolCall::new("echo", json!({"text": "hi"})).caller("other")).await;
            times.push(due.elapsed());
            assert_eq!(result.text(), "hi");
        }
        assert_eq!(load(), SLOW_CALLS);
        (times, host.status().running)
    });
    let (median, p99) = (percentile(times.clone(), 50), percentile(times, 99));
    let work = format!("echo beside another caller's {SLOW_CALLS} {doing} calls, p99");
    report(&work, &format!("the median is {median:.1?}"), p99.as_secs_f64() * 1e3, "ms", Target::AtMost(50.0));
    running
}
