//! Chunks, progress and log lines from a running guest.

use toolcell_core::{LogLevel, ToolEvent};

use crate::bindings::events::{Host, Level};
use crate::cell::Cell;

impl Cell {
    async fn emit(&mut self, event: ToolEvent) -> wasmtime::Result<()> {
        if let Some(scope) = &self.scope {
            scope.emit(event).await;
        }
        Ok(())
    }
}

impl Host for Cell {
    async fn chunk(&mut self, text: String) -> wasmtime::Result<()> {
        self.emit(ToolEvent::Chunk { text }).await
    }

    async fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> wasmtime::Result<()> {
        // JSON has no other numbers.
        if !done.is_finite() {
            return Ok(());
        }
        self.emit(ToolEvent::Progress { done, total: total.filter(|total| total.is_finite()), message }).await
    }

    async fn log(&mut self, level: Level, message: String) -> wasmtime::Result<()> {
        self.trail.note(&message);
        let level = match level {
            Level::Debug => LogLevel::Debug,
            Level::Info => LogLevel::Info,
            Level::Warning => LogLevel::Warning,
            Level::Error => LogLevel::Error,
        };
        self.emit(ToolEvent::Log { level, message }).await
    }
}
