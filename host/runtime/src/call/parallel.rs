//! What a call knows of the calls that its guest runs side by side: how many may, and how each has ended.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolcell_core::ToolError;
use toolcell_core::text::{list, shorten};

use super::CallState;

/// How many calls of one tree may run side by side.
const MAX_SIDE_BY_SIDE: usize = 8;
/// So many of the host's places for inner calls are kept for trees that cannot go on without one.
const KEPT_FOR_NESTING: usize = 64;
// Together these stay within what a result keeps of a message.
const MAX_MESSAGE_CHARS: usize = 1_180;
const MAX_NOTE_CHARS: usize = 300;

/// Most calls never make one.
pub(super) struct Parallel {
    /// For the one inner call that runs in this call's stead.
    own_place: Arc<Semaphore>,
    /// For all others in the tree. Only the root's are used.
    extra_places: Arc<Semaphore>,
    /// Each call's tool, and whether it succeeded if it has ended.
    made: Mutex<Vec<(String, Option<bool>)>>,
}

pub(super) type LazyParallel = OnceLock<Box<Parallel>>;

/// An inner call's right to run.
pub(crate) struct Place {
    _in_tree: OwnedSemaphorePermit,
    _in_host: Option<OwnedSemaphorePermit>,
}

impl CallState {
    /// Never waits, so no tree can wait on another. A root call always has room for one inner call.
    pub(crate) fn take_place(&self) -> Option<Place> {
        let take = |places: &Arc<Semaphore>| places.clone().try_acquire_owned().ok();
        let in_host = &self.tools()?.admission().inner_places;
        match take(&self.parallel().own_place) {
            Some(own) if self.parent.is_none() => Some(Place { _in_tree: own, _in_host: None }),
            Some(own) => Some(Place { _in_tree: own, _in_host: Some(take(in_host)?) }),
            None if in_host.available_permits() <= KEPT_FOR_NESTING => None,
            None => {
                let extra = take(&self.ancestors().last()?.parallel().extra_places)?;
                Some(Place { _in_tree: extra, _in_host: Some(take(in_host)?) })
            }
        }
    }

    /// Gives the number for [`Self::note_end`].
    pub(crate) fn note_start(&self, tool: &str) -> usize {
        let mut made = self.parallel().made.lock();
        made.push((shorten(tool, 64).into_owned(), None));
        made.len() - 1
    }

    pub(crate) fn note_end(&self, number: usize, has_succeeded: bool) {
        self.parallel().made.lock().get_mut(number).into_iter().for_each(|(_, end)| *end = Some(has_succeeded));
    }

    /// Adds to `error` what had already run, which a guest that was stopped cannot say itself.
    pub(super) fn tell_of_calls_made(&self, error: &mut ToolError) {
        let Some(parallel) = self.parallel.get() else { return };
        let made = parallel.made.lock();
        let runs = made.chunk_by(|a, b| a == b).map(|run| {
            let (tool, end) = &run[0];
            let times = if run.len() > 1 { format!(" {} times", run.len()) } else { String::new() };
            let end = end.map_or("was stopped", |has_succeeded| if has_succeeded { "succeeded" } else { "failed" });
            format!("{tool} {end}{times}")
        });
        let runs = list(runs, "and");
        if !runs.is_empty() {
            let (message, runs) = (shorten(&error.message, MAX_MESSAGE_CHARS), shorten(&runs, MAX_NOTE_CHARS));
            error.message = format!("{message}\nCalls made ({}): {runs}.", made.len());
        }
    }

    fn parallel(&self) -> &Parallel {
        self.parallel.get_or_init(|| {
            let [own_place, extra_places] = [1, MAX_SIDE_BY_SIDE - 1].map(|count| Arc::new(Semaphore::new(count)));
            Box::new(Parallel { own_place, extra_places, made: Mutex::default() })
        })
    }
}
