//! `wasi:logging`. Its lines go where those of `toolcell:tool/events` do.

use wasmtime::component::{ComponentType, Lift, Linker};

use super::events::Events;
use crate::bindings::events::{self, Host};

/// Components carry it both with its pre-release version and with none.
const INTERFACES: [&str; 2] = ["wasi:logging/logging@0.1.0-draft", "wasi:logging/logging"];

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[allow(dead_code, reason = "wasmtime makes these from their numbers")]
enum Level {
    #[component(name = "trace")]
    Trace,
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    #[component(name = "critical")]
    Critical,
}

pub(super) fn link<T: Send>(linker: &mut Linker<T>, get: fn(&mut T) -> &mut Events) -> wasmtime::Result<()> {
    for name in INTERFACES {
        linker.instance(name)?.func_wrap_async("log", move |mut store, line: (Level, String, String)| {
            let (level, context, message) = line;
            let level = match level {
                Level::Trace | Level::Debug => events::Level::Debug,
                Level::Info => events::Level::Info,
                Level::Warn => events::Level::Warning,
                Level::Error | Level::Critical => events::Level::Error,
            };
            let message = if context.is_empty() { message } else { format!("{context}: {message}") };
            Box::new(async move { get(store.data_mut()).log(level, message).await })
        })?;
    }
    Ok(())
}
