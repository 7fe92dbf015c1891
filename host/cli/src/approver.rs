//! Approvals at the terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use console::style;
use tokio::sync::Mutex;
use toolcell::{ApprovalRequest, Approver};
use toolcell_core::text::{one_line, printable};

use crate::terminal;

/// The keyboard, for when stdin carries data.
const KEYBOARD: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// An approver, if a person is there to see the question.
pub(crate) fn at_terminal() -> Option<Approver> {
    io::stderr().is_terminal().then(|| Approver::new(|request| async { ask(request).await.unwrap_or(false) }))
}

async fn ask(request: ApprovalRequest) -> io::Result<bool> {
    // Calls run side by side, but an answer must belong to one question.
    static ASKING: Mutex<()> = Mutex::const_new(());
    let _asking = ASKING.lock().await;
    let arguments = serde_json::to_string_pretty(&request.arguments)?;
    let tool = style(one_line(&request.tool)).bold().for_stderr();
    write!(io::stderr(), "{tool} {}\nRun it? [y/N] ", printable(&arguments))?;
    let answer = if io::stdin().is_terminal() {
        terminal::read_line().await
    } else {
        tokio::task::spawn_blocking(|| BufReader::new(File::open(KEYBOARD)?).lines().next().transpose()).await??
    };
    Ok(answer.is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}
