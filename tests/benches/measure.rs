//! Clocks, memory and the rows of the report.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

pub(crate) const MIB: f64 = (1 << 20) as f64;

pub(crate) enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// The row is there to compare with.
    None,
}

/// Prints one row: `value`, in `unit`, is what the target is about, and `detail` is what it comes from.
pub(crate) fn report(work: &str, detail: &str, value: f64, unit: &str, target: Target) {
    let mut row = json!({"work": work, "detail": detail, "value": value, "unit": unit});
    match target {
        Target::AtMost(bound) => row["at_most"] = bound.into(),
        Target::AtLeast(bound) => row["at_least"] = bound.into(),
        Target::None => {}
    }
    println!("{row}");
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// The median times of two pieces of work. They take turns in batches, so that a change in the machine hits both.
pub(crate) async fn side_by_side(mut first: impl AsyncFnMut(), mut second: impl AsyncFnMut()) -> [Duration; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..100 {
        for _ in 0..200 {
            times[0].push(time(first()).await);
        }
        for _ in 0..200 {
            times[1].push(time(second()).await);
        }
    }
    times.map(|times| percentile(times, 50))
}

pub(crate) async fn time(work: impl Future<Output = ()>) -> Duration {
    let start = Instant::now();
    work.await;
    start.elapsed()
}

pub(crate) fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort_unstable();
    times[times.len() * percent / 100]
}

pub(crate) fn resident_bytes() -> f64 {
    status_bytes("VmRSS:")
}

pub(crate) fn peak_resident_bytes() -> f64 {
    status_bytes("VmHWM:")
}

pub(crate) fn forget_peak() {
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
}

fn status_bytes(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0
}

/// What this program prints when it is run again with `args`.
pub(crate) fn in_new_process(args: &[&str]) -> String {
    let output = Command::new(std::env::current_exe().unwrap()).args(args).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{args:?} failed");
    String::from_utf8(output.stdout).unwrap()
}
