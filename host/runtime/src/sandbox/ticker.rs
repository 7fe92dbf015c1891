//! The clock that interrupts guests. It has a thread of its own, since spinning guests may hold all the others.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;

const TICK: Duration = Duration::from_millis(1);
/// Ticks with no guest running after which the thread sleeps. Waking it costs a call more than a few ticks do.
const IDLE_TICKS: u32 = 200;

pub(crate) struct Ticker {
    state: Arc<State>,
    thread: Thread,
}

#[derive(Default)]
struct State {
    engines: Mutex<Vec<wasmtime::Engine>>,
    guests: AtomicUsize,
    used: AtomicBool,
    stopped: AtomicBool,
}

/// Keeps the clock running.
pub(crate) struct Ticking<'a>(&'a State);

impl Ticker {
    pub(super) fn start(engine: wasmtime::Engine) -> io::Result<Self> {
        let state = Arc::new(State { engines: Mutex::new(vec![engine]), ..State::default() });
        let shared = state.clone();
        let thread = thread::Builder::new().name("toolcell-clock".into()).spawn(move || shared.tick())?;
        Ok(Self { state, thread: thread.thread().clone() })
    }

    pub(super) fn add(&self, engine: wasmtime::Engine) {
        self.state.engines.lock().push(engine);
    }

    pub(crate) fn run(&self) -> Ticking<'_> {
        self.state.guests.fetch_add(1, SeqCst);
        // Reading first spares most calls a write that the cores would have to pass between them.
        if !self.state.used.load(SeqCst) && !self.state.used.swap(true, SeqCst) {
            self.thread.unpark();
        }
        Ticking(&self.state)
    }
}

impl State {
    fn tick(&self) {
        while !self.stopped.load(SeqCst) {
            if !self.used.swap(false, SeqCst) && self.guests.load(SeqCst) == 0 {
                thread::park();
                continue;
            }
            for _ in 0..IDLE_TICKS {
                thread::sleep(TICK);
                self.engines.lock().iter().for_each(wasmtime::Engine::increment_epoch);
            }
        }
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.guests.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
