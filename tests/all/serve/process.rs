//! `toolcell serve` as a child process, over the conformance guest.

use std::net::SocketAddr;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::wire::{call, hello, soon, until};

/// A directory that has `toolcell.toml` and `tools`.
pub(super) fn site(config: &str) -> TempDir {
    let dir = TempDir::new().unwrap();
    std::fs::create_dir(dir.path().join("tools")).unwrap();
    std::fs::copy(toolcell_tests::guest("conformance"), dir.path().join("tools/conformance.wasm")).unwrap();
    std::fs::write(dir.path().join("toolcell.toml"), config).unwrap();
    dir
}

pub(super) fn command(dir: &Path, flags: &[&str]) -> Command {
    let mut command = Command::from(toolcell_tests::cli());
    command.arg("serve").args(flags).current_dir(dir).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(super) struct Process {
    child: Child,
    input: Option<ChildStdin>,
    output: Lines<BufReader<ChildStdout>>,
    pub(super) dir: TempDir,
}

impl Process {
    pub(super) fn start(dir: TempDir, flags: &[&str]) -> Self {
        Self::spawn(&mut command(dir.path(), flags), dir)
    }

    pub(super) fn spawn(command: &mut Command, dir: TempDir) -> Self {
        let log = std::fs::File::create(dir.path().join("log")).unwrap();
        let mut child = command.stderr(log).spawn().unwrap();
        let (input, output) = (child.stdin.take(), BufReader::new(child.stdout.take().unwrap()).lines());
        Self { child, input, output, dir }
    }

    /// Starts a server and greets it. It has loaded its tools, so no news of them will come between other messages.
    pub(super) async fn greeted(config: &str, flags: &[&str], revision: &str) -> Self {
        let dir = site(config);
        let mut list = Command::from(toolcell_tests::cli());
        list.arg("list").current_dir(&dir);
        assert!(soon(list.output()).await.unwrap().status.success());
        let mut process = Self::start(dir, flags);
        assert_eq!(process.ask(hello(revision, json!({}))).await["result"]["protocolVersion"], revision);
        process
    }

    pub(super) async fn send(&mut self, message: impl ToString) {
        let line = message.to_string() + "\n";
        soon(self.input.as_mut().unwrap().write_all(line.as_bytes())).await.unwrap();
    }

    /// The next line, which must be JSON.
    pub(super) async fn next(&mut self) -> Value {
        let line = soon(self.output.next_line()).await.unwrap();
        serde_json::from_str(&line.unwrap_or_else(|| panic!("stdout ended: {}", self.log()))).unwrap()
    }

    pub(super) async fn ask(&mut self, message: impl ToString) -> Value {
        self.send(message).await;
        self.next().await
    }

    pub(super) async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask(call(99, tool, arguments)).await["result"].take()
    }

    pub(super) fn close_input(&mut self) {
        self.input = None;
    }

    /// Closes both streams, as the death of a client does.
    pub(super) async fn hang_up(self) -> (ExitStatus, TempDir) {
        let Self { mut child, input, output, dir } = self;
        drop((input, output));
        (soon(child.wait()).await.unwrap(), dir)
    }

    #[cfg(unix)]
    pub(super) fn terminate(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_raw(self.child.id().unwrap().try_into().unwrap()).unwrap(), Signal::TERM).unwrap();
    }

    pub(super) async fn exit(&mut self) -> ExitStatus {
        soon(self.child.wait()).await.unwrap()
    }

    pub(super) fn log(&self) -> String {
        std::fs::read_to_string(self.dir.path().join("log")).unwrap()
    }

    /// Where a server that was given `--http` listens.
    pub(super) async fn address(&self) -> SocketAddr {
        self.until_logged(", with MCP at").await;
        self.log().split_once("http://").unwrap().1.split_once(',').unwrap().0.parse().unwrap()
    }

    pub(super) async fn until_logged(&self, words: &str) {
        until(async || self.log().contains(words)).await;
    }
}
