//! The tools of the soak. Each leaves its text in memory, where a later call must not find it.

use std::hint::black_box;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use toolcell_sdk::{events, tool};

/// The soak makes new versions of this component by changing these digits in its bytes.
const VERSION: &str = "version-000000";

static LEFT: Mutex<String> = Mutex::new(String::new());

/// Adds `text` to what earlier calls left, and gives it all.
fn leave(text: &str) -> String {
    let mut left = LEFT.lock().unwrap_or_else(PoisonError::into_inner);
    left.push_str(text);
    left.clone()
}

/// Gives the component's version and every text in its memory.
#[tool]
fn keep(text: String) -> String {
    format!("{} {}", black_box(VERSION), leave(&text))
}

/// Traps, with every text in its memory as the message.
#[tool]
#[expect(clippy::panic, reason = "this is the trap")]
fn crash(text: String) {
    panic!("{}", leave(&text));
}

/// Sends every text in its memory as a chunk, and then computes or sleeps until it is stopped.
#[tool]
fn stall(text: String, spin: bool) {
    events::chunk(&leave(&text));
    loop {
        if !black_box(spin) {
            std::thread::sleep(Duration::from_secs(3600));
        }
    }
}

toolcell_sdk::export!(keep, crash, stall);
