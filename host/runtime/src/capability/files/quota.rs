//! The caps on one call: bytes written, files made and files open.

use std::any::Any;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use toolcell_core::Limits;
use toolcell_core::text::size;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::{DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult};

use super::path::Fd;
use super::{FilesView, Grant};
use crate::call::CallState;

/// What a call has used of its caps.
#[derive(Default)]
pub(super) struct Spent {
    pub(super) created: u64,
    written: Option<Arc<AtomicU64>>,
    /// A stream keeps a file open after its descriptor is dropped, so it is the handles themselves that are counted.
    open: Vec<Weak<dyn Any + Send + Sync>>,
}

impl Spent {
    /// Counts `handle` as an open file for as long as it lives.
    pub(super) fn hold(&mut self, handle: Arc<dyn Any + Send + Sync>) {
        self.open.push(Arc::downgrade(&handle));
    }
}

impl FilesView<'_> {
    pub(super) fn check_room_to_open(&mut self) -> FsResult<()> {
        let (open, limit) = (&mut self.files.spent.open, self.files.call.budget().open_files);
        open.retain(|handle| handle.strong_count() > 0);
        if (open.len() as u64) < limit {
            return Ok(());
        }
        let what = format!("more than {limit} open files");
        let raised = Limits::default().open_files(limit.saturating_mul(2).max(1));
        Err(refuse(&self.files.call, &self.files.grant, what, raised).into())
    }

    pub(super) fn check_room_to_create(&self) -> FsResult<()> {
        let limit = self.files.call.budget().files_created;
        if self.files.spent.created < limit {
            return Ok(());
        }
        let what = format!("more than {limit} new files and folders in one call");
        let raised = Limits::default().files_created(limit.saturating_mul(2).max(1));
        Err(refuse(&self.files.call, &self.files.grant, what, raised).into())
    }

    /// The meter for writes to `fd`, if it may be written to.
    pub(super) fn meter(&mut self, fd: &Fd) -> FsResult<Meter> {
        self.check_writable(self.place(fd)?)?;
        Ok(Meter {
            file: self.handle(fd)?,
            written: self.files.spent.written.get_or_insert_default().clone(),
            call: self.files.call.clone(),
            grant: self.files.grant.clone(),
        })
    }

    /// Puts `meter` on `stream`, which writes at `position`, or else at the end.
    pub(super) fn metered(
        &mut self,
        stream: Resource<DynOutputStream>,
        meter: Meter,
        position: Option<u64>,
    ) -> FsResult<Resource<DynOutputStream>> {
        let stream: DynOutputStream = Box::new(Metered { stream: self.table.delete(stream)?, meter, position });
        Ok(self.table.push(stream)?)
    }
}

fn refuse(call: &CallState, grant: &Grant, what: String, raised: Limits) -> ErrorCode {
    call.log().refuse(what, grant.section.setting(grant.section.limits_line(raised)));
    ErrorCode::Quota
}

/// Charges the writes to one file to their call.
pub(super) struct Meter {
    file: Arc<File>,
    written: Arc<AtomicU64>,
    call: Arc<CallState>,
    grant: Arc<Grant>,
}

impl Meter {
    /// Charges `bytes` at `offset`, and the hole that they would leave before them.
    pub(super) fn charge(&self, offset: u64, bytes: usize) -> Result<(), ErrorCode> {
        let hole = offset.saturating_sub(self.file.metadata()?.len());
        let total = self.written.load(Ordering::Relaxed).saturating_add(hole).saturating_add(bytes as u64);
        let limit = self.call.budget().file_bytes;
        if total > limit {
            let what = format!("more than {} of writing in one call", size(limit));
            let enough = total.max(limit.saturating_mul(2)).clamp(1 << 20, 1 << 62).next_power_of_two();
            return Err(refuse(&self.call, &self.grant, what, Limits::default().file_bytes(enough)));
        }
        self.written.store(total, Ordering::Relaxed);
        Ok(())
    }

    /// A guest's libc turns every failure of a stream into "I/O error", so the cause follows the tool's own message.
    fn explain(&self, error: &StreamError) {
        let StreamError::LastOperationFailed(error) = error else { return };
        let Some(error) = error.downcast_ref::<io::Error>() else { return };
        let cause = match error.kind() {
            io::ErrorKind::StorageFull => "the disk is full".into(),
            io::ErrorKind::QuotaExceeded => "the disk is full, as far as the host's quota goes".into(),
            io::ErrorKind::FileTooLarge => "the disk is full, or allows no file that large".into(),
            _ => format!("of this: {error}"),
        };
        self.call.log().refuse_read(
            &format!("a write, because {cause}"),
            Some(format!("A write failed because {cause}.")),
            || None,
        );
    }
}

struct Metered {
    stream: DynOutputStream,
    meter: Meter,
    position: Option<u64>,
}

#[async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let charged = self.meter.charge(self.position.unwrap_or(0), bytes.len());
        charged.map_err(|code| StreamError::LastOperationFailed(code.into()))?;
        self.position = self.position.map(|position| position.saturating_add(bytes.len() as u64));
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush().inspect_err(|error| self.meter.explain(error))
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write().inspect_err(|error| self.meter.explain(error))
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

#[async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}
