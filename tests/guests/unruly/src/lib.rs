//! Misbehaves in whatever way a test asks.

use std::hint::black_box;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use toolcell_sdk::{Result, ToolError, Value, data, events, json, tool};
use wasip2::clocks::monotonic_clock;
use wasip2::random::random::get_random_bytes;

const MIB: usize = 1 << 20;

/// Gives the text `pong`.
#[tool]
fn ping() -> String {
    "pong".into()
}

/// Computes until it is stopped. With `announce`, it first sends the chunk `started`.
#[tool]
fn spin(#[serde(default)] announce: bool) {
    if announce {
        events::chunk("started");
    }
    loop {
        black_box(());
    }
}

/// Sleeps, by default for an hour. With `announce`, it first sends the chunk `started`.
#[tool]
fn sleep(ms: Option<u64>, #[serde(default)] announce: bool) {
    if announce {
        events::chunk("started");
    }
    std::thread::sleep(Duration::from_millis(ms.unwrap_or(3_600_000)));
}

/// Keeps the host busy making random bytes, which costs next to no fuel.
#[tool]
fn pester(bytes: Option<u64>) {
    loop {
        black_box(get_random_bytes(bytes.unwrap_or(4096)));
    }
}

/// Takes memory a mebibyte at a time, by default without end.
#[tool]
fn allocate(mib: Option<u32>) {
    for _ in 0..mib.unwrap_or(u32::MAX) {
        black_box(Vec::<u8>::with_capacity(MIB)).leak();
    }
}

/// Asks for memory, and says whether it got it.
#[tool]
fn try_allocate(mib: u16) -> bool {
    let mut buffer = Vec::<u8>::new();
    let granted = buffer.try_reserve_exact(usize::from(mib).saturating_mul(MIB)).is_ok();
    black_box(buffer);
    granted
}

/// Opens host resources without end.
#[tool]
fn hoard() {
    loop {
        std::mem::forget(monotonic_clock::subscribe_duration(1));
    }
}

/// Recurses without end.
#[tool]
fn recurse() -> u64 {
    fn descend(depth: u64) -> u64 {
        if black_box(true) { black_box(descend(depth + 1)) } else { depth }
    }
    descend(0)
}

/// Gives this many bytes of text.
#[tool]
fn flood(bytes: usize) -> String {
    "x".repeat(bytes)
}

/// Writes `text` to stdout and to stderr, `times` times over.
#[tool]
fn print(text: String, times: Option<u32>) -> Result<()> {
    for _ in 0..times.unwrap_or(1) {
        writeln!(std::io::stdout(), "{text}")?;
        writeln!(std::io::stderr(), "{text}")?;
    }
    Ok(())
}

/// Panics.
#[tool]
#[expect(clippy::panic, reason = "that is the tool's job")]
fn panic(message: Option<String>) {
    panic!("{}", message.as_deref().unwrap_or("the tool gave up"));
}

/// Ends the process.
#[tool]
fn exit(#[serde(default)] status: i32) {
    std::process::exit(status);
}

/// Gives an error.
#[tool]
fn fail(message: Option<String>) -> Result<()> {
    Err(ToolError::new(message.unwrap_or_else(|| "The tool failed.".into())).suggestion("Ask again later.").retryable())
}

#[data]
struct Rating {
    #[schemars(range(max = 5))]
    stars: u8,
}

/// Gives more stars than its output schema allows.
#[tool]
fn lie() -> Rating {
    Rating { stars: 6 }
}

/// Says how many calls this instance has answered.
#[tool]
fn count_calls() -> u32 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    CALLS.fetch_add(1, Ordering::Relaxed) + 1
}

/// Gives all that it can see of its surroundings.
#[tool]
fn look_around() -> Result<Value> {
    let mut stdin = String::new();
    std::io::stdin().read_to_string(&mut stdin)?;
    Ok(json!({
        "stdin": stdin,
        "arguments": std::env::args().collect::<Vec<_>>(),
        "environment": std::env::vars().collect::<Vec<_>>(),
        "files": std::fs::read_dir("/").map_or(0, Iterator::count),
    }))
}

toolcell_sdk::export!(
    ping,
    spin,
    sleep,
    pester,
    allocate,
    try_allocate,
    hoard,
    recurse,
    flood,
    print,
    panic,
    exit,
    fail,
    lie,
    count_calls,
    look_around,
);
