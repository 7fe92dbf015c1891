//! Writing lines to stdout.

use std::io;

use bytes::Bytes;
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

use super::stdio::Output;

pub(super) struct Writer {
    /// The lock is fair, so lines go out in order.
    state: Mutex<State>,
}

struct State {
    output: Output,
    /// What a cancelled write left over. It goes out first, so that no line is ever torn.
    unsent: Bytes,
}

impl Writer {
    pub(super) fn new(output: Output) -> Self {
        Self { state: Mutex::new(State { output, unsent: Bytes::new() }) }
    }

    pub(super) async fn write(&self, mut line: Vec<u8>) -> io::Result<()> {
        line.push(b'\n');
        let State { output, unsent } = &mut *self.state.lock().await;
        output.write_all_buf(unsent).await?;
        *unsent = line.into();
        output.write_all_buf(unsent).await?;
        *unsent = Bytes::new();
        output.flush().await
    }

    /// Ends when every line that is waiting now has been written.
    pub(super) async fn flushed(&self) {
        drop(self.state.lock().await);
    }
}
