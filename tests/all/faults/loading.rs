//! Loading while the compiler or the host is busy.

use std::fs;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::json;
use toolcell::ErrorKind::Timeout;
use toolcell::config::HostConfig;
use toolcell::{Compiler, Engine, Host, Limits, ToolCall, Toolbox};
use toolcell_tests::cli;

use super::compiler::program;
use super::{Rig, answers};
use crate::handmade::{Provider, constant, function};
use crate::linked::entries;
use crate::outcome::ended;
use crate::rig::eventually;

/// A builder whose compiler is held back while the file `hold` exists, for components of more than `bytes`.
fn builder(rig: &Rig, bytes: usize) -> toolcell::HostBuilder {
    let (folder, command) = (rig.site.path(""), cli().get_program().to_owned());
    let wait = format!("while [ -e hold ] && [ $(wc -c < $$) -gt {bytes} ]; do sleep 0.1; done");
    let script = program(rig, &format!("cd {folder:?}; cat > $$; {wait}; exec {command:?} < $$"));
    let compiled = rig.compiled.clone();
    let compiler = Compiler::child_process(script).on_start(move |_| compiled.fetch_add(1, SeqCst));
    Host::builder().compiler(compiler).cache_dir(rig.site.path("cache")).tools_dir(rig.site.path("tools"))
}

#[tokio::test]
async fn a_small_file_waits_for_no_large_one() {
    let rig = Rig::new();
    fs::rename(rig.site.path("tools/answer.wasm"), rig.site.path("hold")).unwrap();
    let at_once = std::thread::available_parallelism().unwrap().get() + 2;
    for number in 0..=at_once {
        let mut wasm = constant(&format!("large{number}"), 1);
        // A custom section of 256 KiB, with an empty name.
        wasm.extend([0, 0x80, 0x80, 0x10].into_iter().chain(vec![0; 256 << 10]));
        rig.site.write(format!("tools/large{number}.wasm"), wasm);
    }
    let host = builder(&rig, 256 << 10).watch(true).start_timeout(Duration::ZERO).build().await.unwrap();
    eventually("the large files fill their queue", async || rig.compiled.load(SeqCst) == at_once).await;
    rig.site.write("tools/answer.wasm", constant("answer", 42));
    answers(&host).await;
}

#[tokio::test]
async fn a_load_that_outlasts_its_host_is_not_begun_afresh_at_the_next_start() {
    let rig = Rig::new();
    let (started, finish, command) =
        (rig.site.path("started"), rig.site.path("finish"), cli().get_program().to_owned());
    let optimiser = format!("touch {started:?}; until [ -e {finish:?} ]; do sleep 0.1; done; exec {command:?}");
    let slow = program(&rig, &format!("[ \"$TOOLCELL_OPTIMISE_JOB\" ] || exec sleep 600; {optimiser}"));
    let builder = Host::builder().compiler(Compiler::child_process(slow)).start_timeout(Duration::ZERO);
    let host = builder.cache_dir(rig.site.path("cache")).tools_dir(rig.site.path("tools")).build().await.unwrap();
    eventually("an optimiser starts", async || started.exists()).await;
    drop(host);
    rig.site.write("finish", "");
    eventually("the code is cached", async || !entries(&rig.site.path("cache"), "code").is_empty()).await;
    assert_eq!(rig.compilations_to_answer().await, 0);
}

#[tokio::test]
async fn with_the_cache_gone_a_call_keeps_its_deadline_and_the_compiling_goes_on() {
    let rig = Rig::new();
    let host = builder(&rig, 0).build().await.unwrap();
    fs::remove_dir_all(rig.site.path("cache")).unwrap();
    rig.site.write("hold", "");
    let hurried = ToolCall::new("answer", json!({})).limits(Limits::default().timeout(Duration::from_millis(20)));
    ended(&host.execute(hurried).await, Timeout, "still loading");
    fs::remove_file(rig.site.path("hold")).unwrap();
    eventually("the code is cached again", async || rig.site.path("cache").exists()).await;
    answers(&host).await;
    assert_eq!(rig.compiled.load(SeqCst), 2);
}

#[tokio::test]
async fn a_file_that_could_not_list_its_tools_on_a_busy_host_is_tried_again() {
    let rig = Rig::new();
    let mut caps = HostConfig::default();
    caps.memory = 3 << 20;
    let engine = Engine::builder().caps(caps).cache_dir(rig.site.path("cache")).build().unwrap();
    let spinner = function("spin", "(memory 40)", "(loop (br 0)) i32.const 0");
    let busy = Host::builder().engine(engine.clone()).bytes("spin", spinner).build().await.unwrap();
    let limits = Limits::default().fuel(u64::MAX).timeout(Duration::from_secs(600));
    let spin = || busy.execute(ToolCall::new("spin", json!({})).limits(limits));
    // The second of these finds too little memory, which shows that the first holds it.
    let (overloaded, spinning) = futures::future::select(Box::pin(spin()), Box::pin(spin())).await.factor_first();
    assert_eq!(overloaded.error.unwrap().kind, toolcell::ErrorKind::Overloaded);

    let late = Host::builder().engine(engine).bytes("late", Provider::default().build());
    let late = late.start_timeout(Duration::from_secs(2)).build().await.unwrap();
    assert_eq!((late.status().loading, late.load_errors()), (1, Vec::new()));
    drop(spinning);
    eventually("it is listed", async || late.tools().len() == 1).await;
}
