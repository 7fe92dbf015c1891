//! Many calls at once.

use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::sync::Barrier;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use toolcell::{Host, ToolResult, Toolbox};
use toolcell_tests::{Site, builder, builder_with_own_engine, guest};

use crate::calls::call_echo;
use crate::measure::{MIB, Target, block_on, percentile, report, resident_bytes};

const SPINNING: usize = 64;
const WAITING: usize = 1_000;

fn start_many(host: &Host, count: usize, tool: &'static str, arguments: &Value) -> JoinSet<ToolResult> {
    let calls = std::iter::repeat_n((host.clone(), arguments.clone()), count);
    calls.map(|(host, arguments)| async move { host.call(tool, arguments).await }).collect()
}

pub(crate) fn spinning() {
    let times = block_on(async {
        let host = builder().file(guest("echo")).file(guest("unruly")).build().await.unwrap();
        let _spinners = start_many(&host, SPINNING, "spin", &json!({}));
        while host.status().running < SPINNING {
            sleep(Duration::from_millis(1)).await;
        }
        // Each call is timed from when it was due, so that the wait for a core counts too.
        let mut times = Vec::new();
        for _ in 0..2_000 {
            let due = Instant::now() + Duration::from_millis(2);
            sleep_until(due).await;
            call_echo(&host).await;
            times.push(due.elapsed());
        }
        assert_eq!(host.status().running, SPINNING);
        times
    });
    let (median, p99) = (percentile(times.clone(), 50), percentile(times, 99));
    let work = format!("echo beside {SPINNING} spinning calls, p99");
    report(&work, &format!("the median is {median:.1?}"), p99.as_secs_f64() * 1e3, "ms", Target::AtMost(20.0));
}

pub(crate) fn waiting() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let growth = block_on(async {
        // The mock answers nobody until every call has reached it, and has been weighed.
        let all_here = Arc::new(Barrier::new(WAITING + 1));
        let url = serve_mock(all_here.clone());
        let site = Site::new(&["net"], &format!("[host]\nconcurrency = {WAITING}\n[component.net]\nhttp = ['{url}']"));
        let builder = builder_with_own_engine().tools_dir(site.path("tools")).config_file(site.path("toolcell.toml"));
        let host = builder.build().await.unwrap();

        let before = resident_bytes();
        let calls = start_many(&host, WAITING, "request", &json!({"url": url}));
        tokio::time::timeout(Duration::from_secs(25), all_here.wait()).await.unwrap();
        let growth = resident_bytes() - before;
        all_here.wait().await;
        calls.join_all().await.iter().for_each(|result| assert_eq!(result.value()["status"], 200));
        growth
    });
    let work = format!("{WAITING} calls waiting on HTTP, each");
    let detail = "all in flight at once; the mock's memory is included";
    report(&work, detail, growth / MIB / WAITING as f64, "MiB", Target::AtMost(1.0));
}

fn serve_mock(all_here: Arc<Barrier>) -> String {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(4096).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let hold = async move || {
        all_here.wait().await;
        all_here.wait().await;
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(hold)).into_future());
    url
}
