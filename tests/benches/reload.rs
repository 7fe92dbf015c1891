//! Replacing a component again and again while it is being called.

use std::fs;

use toolcell::{Host, Toolbox};
use toolcell_tests::{Site, guest};

use crate::calls::call_echo;
use crate::measure::{MIB, Target, block_on, report, resident_bytes};

const REPLACEMENTS: u8 = 200;
/// Each version warms another slot of the instance pool, until it keeps a hundred.
const WARM_UP: u8 = 120;

pub(crate) fn run() {
    let (site, wasm) = (Site::new(&["echo"], ""), fs::read(guest("echo")).unwrap());
    let (mut calls, mut resident) = (0_u64, Vec::new());
    block_on(async {
        let builder = Host::builder().cache_dir(site.path("cache")).tools_dir(site.path("tools"));
        let host = builder.watch(true).build().await.unwrap();
        for version in 0..REPLACEMENTS {
            let (before, seen) = (host.components().remove(0).sha256, host.status().revision);
            // A custom section makes each version a new one, which has to be compiled.
            site.write("tools/echo.wasm", [&wasm[..], &[0, 3, 1, b'v', version]].concat());
            while host.status().revision == seen || host.components()[0].sha256 == before {
                call_echo(&host).await;
                calls += 1;
            }
            resident.push(resident_bytes());
        }
    });
    let [early, warm, late] = [20, WARM_UP, REPLACEMENTS].map(|count| resident[usize::from(count) - 1] / MIB);
    let detail = format!(
        "{early:.1} MiB after 20, {warm:.1} after {WARM_UP}, {late:.1} at the end; none of {calls} calls failed"
    );
    report(
        &format!("memory after {REPLACEMENTS} replacements, over {WARM_UP}"),
        &detail,
        late / warm,
        "x",
        Target::None,
    );
}
