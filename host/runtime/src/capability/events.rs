//! Chunks, progress and log lines from a running guest.

use std::sync::Arc;

use toolcell_core::{LogLevel, ToolEvent};

use crate::bindings::events::{Host, Level};
use crate::call::CallState;

pub(super) struct Events {
    pub(super) call: Arc<CallState>,
}

impl Host for Events {
    async fn chunk(&mut self, text: String) -> wasmtime::Result<()> {
        self.call.emit(ToolEvent::Chunk { text }).await;
        Ok(())
    }

    async fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> wasmtime::Result<()> {
        // JSON has no other numbers.
        if !done.is_finite() {
            return Ok(());
        }
        self.call.emit(ToolEvent::Progress { done, total: total.filter(|total| total.is_finite()), message }).await;
        Ok(())
    }

    async fn log(&mut self, level: Level, message: String) -> wasmtime::Result<()> {
        self.call.log().messages.push(format!("{message}\n").as_bytes());
        let level = match level {
            Level::Debug => LogLevel::Debug,
            Level::Info => LogLevel::Info,
            Level::Warning => LogLevel::Warning,
            Level::Error => LogLevel::Error,
        };
        self.call.emit(ToolEvent::Log { level, message }).await;
        Ok(())
    }
}
