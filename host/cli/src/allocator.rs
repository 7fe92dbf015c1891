//! Makes glibc give freed memory back. By itself it keeps the most that each thread has ever used.

#![expect(unsafe_code, reason = "rustix does not cover the allocator")]

use std::thread;
use std::time::Duration;

const TRIM_INTERVAL: Duration = Duration::from_secs(1);

/// Call it before the command starts a thread.
pub(crate) fn give_back_freed_memory() -> std::io::Result<()> {
    // These fix the thresholds for large blocks, which would otherwise rise to 64 MiB for each thread.
    // SAFETY: it takes only integers, and no other thread is allocating.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
    // Small blocks, such as those of parsed JSON, go back only when asked for.
    let trim = || loop {
        thread::sleep(TRIM_INTERVAL);
        // SAFETY: it takes the allocator's own locks.
        unsafe { libc::malloc_trim(0) };
    };
    thread::Builder::new().name("trim".into()).spawn(trim).map(drop)
}
