//! A child process that puts a component's optimised code in the cache, while its quick code serves.
//!
//! It is the one child that outlives its parent. A client that stays for a few seconds at a time would otherwise have
//! the work begun and thrown away at every run. One runs at a time for each cache, at a low priority and under the
//! compiler's caps.

use std::fs::TryLockError;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{Child, Command};

use super::cache::{Cache, DIR_VARIABLE, Entry};
use super::code::Code;
use super::code_loader::{CodeLoader, blocking};
use super::compiler::{self, OPTIMISE_VARIABLE};
use super::contents::Contents;
use super::parts::Parts;
use super::source::sha256;
use crate::error::LoadError;
use crate::sandbox::settings::Tier;

const RETRY_EVERY: Duration = Duration::from_millis(500);
/// A client may give up on a load that takes longer than this.
const LONG_LOAD: Duration = Duration::from_secs(5);

pub(super) enum Optimiser {
    Running(Box<Child>),
    /// Another is at work on this cache.
    Waiting,
    /// It cannot be started, as with a read-only cache.
    Unavailable,
}

impl Optimiser {
    pub(super) async fn start(loader: &Arc<CodeLoader>, contents: &Contents) -> Self {
        let (loader, contents) = (loader.clone(), contents.clone());
        let started = blocking(move || Ok(Self::spawn(&loader, &contents))).await;
        started.ok().flatten().unwrap_or(Self::Unavailable)
    }

    fn spawn(loader: &CodeLoader, contents: &Contents) -> Option<Self> {
        // On Windows it would inherit the parent's stdout, and a client would wait for that to close.
        let program = loader.compiler.program.as_ref().filter(|_| cfg!(unix))?;
        match loader.cache.lock_file()?.0.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Some(Self::Waiting),
            Err(TryLockError::Error(_)) => return None,
        }
        // A file, since this process may be gone before a pipe is drained.
        let dir = loader.cache.dir.as_deref()?;
        let mut input = tempfile::tempfile_in(dir).ok()?;
        input.write_all(&contents.read().ok()?).and_then(|()| input.rewind()).ok()?;
        let mut command = program.command(OPTIMISE_VARIABLE, &loader.compiler.settings(&loader.sandbox.optimised));
        command.env(DIR_VARIABLE, dir).stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        Some(Self::Running(Box::new(Command::from(command).spawn().ok()?)))
    }

    /// Ends when the child has, or when there can be none. The cache then shows whether it succeeded.
    pub(super) async fn finish(mut self, loader: &Arc<CodeLoader>, contents: &Contents) {
        while let Self::Waiting = self {
            tokio::time::sleep(RETRY_EVERY).await;
            self = Self::start(loader, contents).await;
        }
        if let Self::Running(mut child) = self {
            drop(child.wait().await);
        }
    }
}

/// Loads a new file's code. If that takes long, an optimiser runs beside it, so that a client which gives up and ends
/// this process does not meet the same wait at every run.
pub(super) async fn load_with_fallback(loader: &Arc<CodeLoader>, contents: &Contents) -> Result<Code, LoadError> {
    let mut load = pin!(loader.load(contents));
    if let Ok(loaded) = tokio::time::timeout(LONG_LOAD, &mut load).await {
        return loaded;
    }
    let optimiser = Optimiser::start(loader, contents).await;
    let loaded = load.await;
    if let Optimiser::Running(mut child) = optimiser {
        drop(child.kill().await);
    }
    loaded
}

/// Optimises and exits, if this process was started for that.
pub(super) fn serve_if_optimiser() {
    if let Ok(settings) = std::env::var(OPTIMISE_VARIABLE) {
        std::process::exit(serve(&settings).is_err().into());
    }
}

fn serve(settings: &str) -> wasmtime::Result<()> {
    // Before any thread starts, since Linux has a priority for each.
    #[cfg(unix)]
    let _ = rustix::process::nice(10);
    let engine = compiler::apply(settings)?;
    // Opening would bring back a cache that someone has removed since this process was started.
    let dir = std::env::var_os(DIR_VARIABLE).map(PathBuf::from).filter(|dir| dir.is_dir());
    let cache = Cache::open(Some(dir.ok_or_else(|| wasmtime::format_err!("the cache is gone"))?), &engine);
    let (lock, lock_path) = cache.lock_file().ok_or_else(|| wasmtime::format_err!("the cache cannot be written"))?;
    // So would writing, if it is removed later.
    std::thread::spawn(move || {
        while lock_path.exists() {
            std::thread::sleep(Duration::from_millis(100));
        }
        std::process::exit(1);
    });
    lock.lock()?;

    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let hash = sha256(&wasm);
    let (parts, entry) = (Parts::of(wasm.into(), hash)?, Entry::Code(Tier::Optimised));
    for part in parts.iter().filter(|part| cache.check(&part.hash, entry).is_none()) {
        cache.write(&part.hash, entry, &compiler::precompile(&engine, &part.wasm)?);
    }
    cache.remove_quick_code(&parts);
    Ok(())
}
