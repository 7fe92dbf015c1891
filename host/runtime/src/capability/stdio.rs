//! A guest's stdout and stderr. Writing always succeeds, and what is past the cap is dropped.

use std::sync::Arc;

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::call::{CallLog, CallState, Printed};

const WRITE_BYTES: usize = 64 << 10;

pub(super) fn prepare(wasi: &mut WasiCtxBuilder, call: &Arc<CallState>) {
    wasi.stdout(Capture { call: call.clone(), stream: |log| &mut log.stdout });
    wasi.stderr(Capture { call: call.clone(), stream: |log| &mut log.stderr });
}

#[derive(Clone)]
struct Capture {
    call: Arc<CallState>,
    stream: fn(&mut CallLog) -> &mut Printed,
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    // Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        (self.stream)(&mut self.call.log()).push(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}

#[async_trait::async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}
