//! `toolcell answer` and `toolcell run`, with real guests and a provider on loopback.

mod answer;
#[cfg(unix)]
mod cancel;
mod conversation;
mod process;
mod provider;
mod run;
