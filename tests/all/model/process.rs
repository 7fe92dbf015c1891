//! The command as a child process.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use toolcell_tests::Site;

pub(super) const KEY: &str = "sk-not-a-real-key";
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub(super) struct Ended {
    pub(super) status: i32,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Ended {
    /// What a command that must have succeeded printed.
    #[track_caller]
    pub(super) fn json(&self) -> Value {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout.parse().unwrap()
    }

    pub(super) fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    pub(super) fn assert_refused(&self, cause: &str) {
        assert!(self.status == 2 && self.stdout.is_empty() && self.stderr.contains(cause), "{cause}: {self:?}");
    }
}

pub(super) fn start(site: &Site, args: &[&str]) -> Child {
    command(site, args).spawn().unwrap()
}

pub(super) fn command(site: &Site, args: &[&str]) -> Command {
    let mut command = Command::from(site.cli());
    // A test that gives no URL must not reach a vendor.
    command.envs(["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, "unset")));
    command.envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|name| (name, KEY)));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.kill_on_drop(true);
    command
}

/// Gives `child` the last of its input, and waits for it.
pub(super) async fn finish(mut child: Child, stdin: impl AsRef<[u8]>) -> Ended {
    // A command that refuses its flags reads nothing.
    let _ = child.stdin.as_mut().unwrap().write_all(stdin.as_ref()).await;
    let output = with_timeout(child.wait_with_output()).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ended { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub(super) async fn until_printed(child: &mut Child, words: &str) {
    let mut printed = Vec::new();
    while !printed.ends_with(words.as_bytes()) {
        let byte = with_timeout(child.stdout.as_mut().unwrap().read_u8()).await;
        printed.push(byte.unwrap_or_else(|_| panic!("no {words:?} in {}", String::from_utf8_lossy(&printed))));
    }
}

async fn with_timeout<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(TIMEOUT, future).await.expect("the command hangs")
}
