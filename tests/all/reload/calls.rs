//! Calls that are under way while things change.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use toolcell::ToolCall;

use super::{answer, site, until_it_gives, watch};
use crate::outcome::value;
use crate::rig::{Probe, constant, eventually, forward, start};

#[tokio::test]
async fn a_call_in_flight_finishes_on_the_tools_and_config_that_it_began_with() {
    let site = site(
        "[component.relay]\ncalls = ['plan']\n[composite.plan]\nsteps = [{ tool = 'hold' }, { tool = 'version' }]",
    );
    site.install("relay", "relay.wasm");
    let probe = Probe::new();
    let host = probe.attach(site.builder()).watch(true).build().await.unwrap();
    let in_flight = start(&host, forward("plan", json!({})));
    probe.reached(1).await;

    fs::remove_file(site.path("tools/relay.wasm")).unwrap();
    site.write("toolcell.toml", "# No grants.");
    site.write("tools/a.wasm", constant("version", 2));
    until_it_gives(&host, "version", Some(2)).await;
    eventually("the rest is gone", async || host.tools().len() == 3).await;
    probe.release();
    assert_eq!(value(in_flight.await.unwrap())["final_result"], 1);
}

#[tokio::test]
async fn replacement_under_load_fails_no_call() {
    let site = site("");
    let host = watch(&site).await;
    let is_over = Arc::new(AtomicBool::new(false));
    let load = [(); 4].map(|()| {
        let (host, is_over) = (host.clone(), is_over.clone());
        tokio::spawn(async move {
            let mut versions = Vec::new();
            while !is_over.load(Ordering::SeqCst) {
                versions.push(value(host.execute(ToolCall::new("version", json!({}))).await).as_u64().unwrap());
                versions.dedup();
                tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            }
            versions
        })
    });
    for number in 2..=9 {
        // In place, by a rename and after a removal, with the config changing too.
        let (path, staged) = (site.path("tools/a.wasm"), site.path("tools/.staged"));
        site.write(&staged, constant("version", number));
        match number % 3 {
            0 => fs::copy(staged, path).map(drop),
            1 => fs::rename(staged, path),
            _ => fs::remove_file(&path).and_then(|()| fs::rename(staged, path)),
        }
        .unwrap();
        site.write("toolcell.toml", format!("[tool.version]\ndescription = 'Version {number}.'"));
        eventually("it is replaced", async || answer(&host, "version").await.unwrap() == u64::from(number)).await;
    }
    is_over.store(true, Ordering::SeqCst);
    for versions in load {
        let versions = versions.await.unwrap();
        assert!(versions.is_sorted() && versions.len() > 2, "{versions:?}");
    }
}
