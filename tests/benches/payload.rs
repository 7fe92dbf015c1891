//! Large arguments and results.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};
use toolcell::{Content, Host, Limits};
use toolcell_tests::{builder, guest};

use crate::measure::{self, Target, block_on, report};

/// The argument that makes this program measure one case, in a process whose memory nothing else has used.
pub(crate) const ONE_CASE: &str = "--payload";
const SIZES: [usize; 3] = [100 << 10, 1 << 20, 10 << 20];

pub(crate) fn run() {
    for (kind, guest, tool, memory_target) in [
        ("text, an SDK tool", "echo", "echo", Target::AtMost(6.0)),
        ("bytes, an SDK tool", "echo_bytes", "echo_bytes", Target::AtMost(6.0)),
        ("text, a plain component", "plain", "echo", Target::None),
        ("bytes, a plain component", "plain", "echo_bytes", Target::None),
    ] {
        let [(small, _), (medium, _), (large, peak)] = SIZES.map(|bytes| {
            let measured = measure::in_new_process(&[ONE_CASE, guest, tool, &bytes.to_string()]);
            serde_json::from_str::<(Duration, f64)>(&measured).unwrap()
        });
        let detail = format!("100 KiB {small:.1?}, 1 MiB {medium:.1?}, 10 MiB {large:.1?}");
        report(&format!("10 MiB over 1 MiB of {kind}"), &detail, large.div_duration_f64(medium), "x", Target::None);
        let detail = format!("{:.0} MiB, the caller's own copies included", peak / measure::MIB);
        report(&format!("peak memory for 10 MiB of {kind}"), &detail, peak / SIZES[2] as f64, "x", memory_target);
    }
}

/// Prints the median time of a call, and the peak memory of the first.
pub(crate) fn measure_one(name: &str, tool: &str, bytes: usize) {
    let measured = block_on(async {
        let limits = Limits::default().input(16 << 20).output(16 << 20);
        let host = builder().file(guest(name)).limits(limits).build().await.unwrap();
        round_trip(&host, tool, 1).await;

        measure::forget_peak();
        let before = measure::resident_bytes();
        let mut times = vec![round_trip(&host, tool, bytes).await];
        let peak = measure::peak_resident_bytes() - before;
        for _ in 0..10 {
            times.push(round_trip(&host, tool, bytes).await);
        }
        (measure::percentile(times, 50), peak)
    });
    println!("{}", serde_json::to_string(&measured).unwrap());
}

async fn round_trip(host: &Host, tool: &str, bytes: usize) -> Duration {
    let text = "x".repeat(bytes);
    let (key, payload) = if tool == "echo" { ("text", text) } else { ("data", BASE64_STANDARD.encode(text)) };
    let sent = payload.len();
    let arguments = Value::Object(Map::from_iter([(key.to_owned(), payload.into())]));
    measure::time(async {
        let result = host.call(tool, arguments).await;
        assert_eq!(result.error, None);
        let (Content::Text { text: back } | Content::Image { data: back, .. }) = &result.content[0] else {
            unreachable!("both tools give text or an image")
        };
        assert_eq!(back.len(), sent);
    })
    .await
}
