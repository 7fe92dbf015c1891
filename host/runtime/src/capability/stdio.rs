//! A guest's standard streams. What it prints is for the log: writing always succeeds, and what is past the cap is
//! dropped. Only a command's stdout is a result.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::call::{CallLog, CallState, Printed};

const WRITE_BYTES: usize = 64 << 10;

pub(super) fn prepare(wasi: &mut WasiCtxBuilder, call: &Arc<CallState>) {
    wasi.stdout(Capture::Log(call.clone(), |log| &mut log.stdout));
    wasi.stderr(Capture::Log(call.clone(), |log| &mut log.stderr));
}

pub(super) fn prepare_command(wasi: &mut WasiCtxBuilder, call: &Arc<CallState>, stdin: String) -> Output {
    let stdout = Output { bytes: Arc::new(Mutex::new(Some(Vec::new()))), limit: call.budget().output };
    prepare(wasi, call);
    wasi.stdin(MemoryInputPipe::new(stdin)).stdout(Capture::Result(stdout.clone()));
    stdout
}

/// A command's stdout.
#[derive(Clone)]
pub(crate) struct Output {
    /// There are none once they have passed the limit.
    bytes: Arc<Mutex<Option<Vec<u8>>>>,
    limit: u64,
}

impl Output {
    /// All that was written, unless it was too much.
    pub(crate) fn take(self) -> Option<Vec<u8>> {
        self.bytes.lock().take()
    }

    fn push(&self, more: &[u8]) -> StreamResult<()> {
        let mut bytes = self.bytes.lock();
        bytes.take_if(|kept| (kept.len() + more.len()) as u64 > self.limit);
        let kept = bytes.as_mut().ok_or_else(|| StreamError::trap("stdout is over the output limit"))?;
        kept.extend_from_slice(more);
        Ok(())
    }
}

#[derive(Clone)]
enum Capture {
    Log(Arc<CallState>, fn(&mut CallLog) -> &mut Printed),
    Result(Output),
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
        match self {
            Self::Log(call, stream) => stream(&mut call.log()).push(&bytes),
            Self::Result(output) => output.push(&bytes)?,
        }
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
