//! Reading messages from stdin, one on each line.

use std::io;

use rmcp::ErrorData;
use tokio::io::{AsyncBufReadExt, BufReader};
use toolcell_core::text;

use super::message::{self, Incoming, Unreadable};
use super::outline::Outline;
use super::stdio::Input;
use crate::large::offload;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Reader {
    input: BufReader<Input>,
    max_len: usize,
}

impl Reader {
    pub(super) fn new(input: Input, max_len: usize) -> Self {
        Self { input: BufReader::with_capacity(BUFFER_BYTES, input), max_len }
    }

    /// The next line that is not blank. Dropping the future loses what it has read.
    pub(super) async fn next(&mut self, allows_batch: impl Fn() -> bool) -> io::Result<Option<Incoming>> {
        let mut line = Vec::new();
        loop {
            let has_ended = self.read_more(&mut line).await? == 0;
            if line.len() > self.max_len {
                return Ok(Some(Incoming::Single(Box::new(Err(self.skip_long(line).await?)))));
            }
            if has_ended || line.ends_with(b"\n") {
                match line.trim_ascii() {
                    [] if has_ended => return Ok(None),
                    [] => line.clear(),
                    _ => return Ok(Some(message::read(line.into(), allows_batch()).await)),
                }
            }
        }
    }

    /// Reads to the end of the line or of the buffer.
    async fn read_more(&mut self, line: &mut Vec<u8>) -> io::Result<usize> {
        let taken = io::BufRead::read_until(&mut self.input.fill_buf().await?, b'\n', line)?;
        self.input.consume(taken);
        Ok(taken)
    }

    async fn skip_long(&mut self, start: Vec<u8>) -> io::Result<Unreadable> {
        let mut has_ended = start.ends_with(b"\n");
        let mut outline = offload(true, move || Outline::of(&start)).await;
        while !has_ended {
            let mut piece = Vec::new();
            has_ended = self.read_more(&mut piece).await? == 0 || piece.ends_with(b"\n");
            outline.extend(&piece);
        }
        let message = format!("The message is over the limit of {}.", text::size(self.max_len as u64));
        Ok(Unreadable::new(ErrorData::invalid_request(message, None), outline.request_id()))
    }
}
