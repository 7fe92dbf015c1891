//! Tool search, calls side by side, and scripts.

mod call_tool;
mod manual;
mod parallel;
mod script;
mod search;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolcell::{HostBuilder, ToolCall, ToolError};
use toolcell_tests::guest;

use crate::rig::{builder, spec};

const SEARCH: &str = "discovery = 'search'\n";
const ANY_CALL: &str = "component.script.calls = ['*']\n";

fn with_script(config: &str) -> HostBuilder {
    builder(config).file(guest("script"))
}

fn script(code: &str) -> ToolCall {
    ToolCall::new("run_script", json!({ "code": code }))
}

/// The tools `read` and `write`, which note `+n` as they start and `-n` as they end. A `read` ends only once the read
/// that it is told to run `beside` has started.
#[derive(Clone, Default)]
struct Steps(Arc<Mutex<Vec<String>>>);

impl Steps {
    const CONFIG: &str = "tool.read.read_only = true\n";

    fn attach(&self, builder: HostBuilder) -> HostBuilder {
        ["read", "write"].into_iter().fold(builder, |builder, name| {
            let steps = self.clone();
            builder.native(spec(name), move |arguments| steps.clone().run(arguments))
        })
    }

    async fn run(self, arguments: Value) -> Result<&'static str, ToolError> {
        self.0.lock().unwrap().push(format!("+{}", arguments["n"]));
        let partner = format!("+{}", arguments.get("beside").unwrap_or(&arguments["n"]));
        loop {
            tokio::time::sleep(Duration::from_millis(5)).await;
            if self.0.lock().unwrap().contains(&partner) {
                break;
            }
        }
        self.0.lock().unwrap().push("-".to_owned());
        Ok("ok")
    }

    fn turn() -> Vec<(&'static str, Value)> {
        let read = |n, beside| ("read", json!({"n": n, "beside": beside}));
        vec![read(0, 1), read(1, 0), ("write", json!({"n": 2})), ("write", json!({"n": 3})), read(4, 5), read(5, 4)]
    }

    #[track_caller]
    fn assert_turn_kept_its_order(&self) {
        assert_eq!(std::mem::take(&mut *self.0.lock().unwrap()).join(" "), "+0 +1 - - +2 - +3 - +4 +5 - -");
    }
}
