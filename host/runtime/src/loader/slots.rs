//! Each file's last good version, and the load of its next.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, Id, JoinError, JoinSet};
use toolcell_core::ErrorKind;

use super::scan::{FoundFile, Scan};
use crate::catalog::LoadedComponents;
use crate::component::{Component, Source};
use crate::engine::Engine;
use crate::error::LoadError;
use crate::file::FileVersion;
use crate::policy::Policy;

/// Files read at once. Each is held in memory whole.
const READERS: usize = 4;
/// After this long a load is compiling rather than reading, and must hold up no other.
const READING_TIME: Duration = Duration::from_millis(100);

/// A guest cannot list its tools while calls hold all of the host's memory or instances.
const RETRY_WHILE_BUSY: Duration = Duration::from_millis(250);
const MAX_TRIES: u32 = 120;

type Loaded = Result<Component, LoadError>;

/// Everything that decides how a file loads.
#[derive(Clone, PartialEq, Eq)]
struct LoadInputs {
    versions: [Option<FileVersion>; 2],
    pin: Option<String>,
}

#[derive(Default)]
struct Slot {
    /// At the last scan, if it was there.
    seen: Option<LoadInputs>,
    tried: Option<LoadInputs>,
    load: Option<AbortHandle>,
    good: Option<Arc<Component>>,
    error: Option<LoadError>,
    /// The scan that began its load, when it had no good version.
    arrival: u64,
}

pub(super) struct FileSlots {
    engine: Engine,
    slots: BTreeMap<String, Slot>,
    duplicates: Vec<LoadError>,
    loads: JoinSet<Loaded>,
    /// The name that each load is for.
    names: HashMap<Id, String>,
    readers: Arc<Semaphore>,
    scans: u64,
}

impl FileSlots {
    pub(super) fn new(engine: Engine) -> Self {
        let (slots, duplicates, loads, names) = Default::default();
        Self { engine, slots, duplicates, loads, names, readers: Arc::new(Semaphore::new(READERS)), scans: 0 }
    }

    /// Acts on each change that two scans in a row agree on, or with `at_once` on any. Says whether a new catalog
    /// is needed.
    pub(super) fn update(&mut self, scan: Scan, policy: &Policy, at_once: bool) -> bool {
        self.scans += 1;
        let mut changed = self.duplicates != scan.duplicates;
        self.duplicates = scan.duplicates;
        // A directory that is there but cannot be read says nothing of the files in it.
        if scan.fault.is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound) {
            self.slots.retain(|name, slot| {
                let stays = scan.found.contains_key(name) || slot.seen.take().is_some();
                changed |= !stays;
                stays
            });
        }
        for (name, FoundFile { source, versions }) in scan.found {
            let version = LoadInputs { versions, pin: policy.pin_of(&name).map(str::to_owned) };
            let slot = self.slots.entry(name.clone()).or_default();
            let is_settled = slot.seen.replace(version.clone()).is_some_and(|before| before.versions == versions);
            if (is_settled || at_once) && slot.tried != slot.seen {
                let load = load(self.engine.clone(), source, version.pin.clone(), self.readers.clone());
                let load = self.loads.spawn_on(load, &self.engine.sandbox.workers.handle);
                self.names.insert(load.id(), name);
                slot.load.replace(load).inspect(AbortHandle::abort);
                slot.tried = Some(version);
                if slot.good.is_none() {
                    (slot.arrival, changed) = (self.scans, true);
                }
            }
        }
        changed
    }

    pub(super) fn is_loading(&self) -> bool {
        !self.loads.is_empty()
    }

    /// Waits for a load to end, and stores it with any others that have.
    pub(super) async fn receive(&mut self) {
        let mut ended = self.loads.join_next_with_id().await;
        while let Some(load) = ended {
            self.store(load);
            ended = self.loads.try_join_next_with_id();
        }
    }

    fn store(&mut self, ended: Result<(Id, Loaded), JoinError>) {
        let id = ended.as_ref().map_or_else(JoinError::id, |(id, _)| *id);
        let Some(name) = self.names.remove(&id) else { return };
        let Some(slot) = self.slots.get_mut(&name) else { return };
        if slot.load.take_if(|load| load.id() == id).is_none() {
            return;
        }
        let crashed = |error| LoadError::new(error, "This is a fault in toolcell.").in_file(&name);
        match ended.map_err(crashed).and_then(|(_, loaded)| loaded) {
            Ok(component) => (slot.good, slot.error) = (Some(Arc::new(component)), None),
            Err(error) => {
                // A host that watches tries again at its next scan.
                slot.tried.take_if(|_| is_host_busy(&error));
                slot.error = Some(error);
            }
        }
    }

    pub(super) fn loaded(&self, policy: &Policy) -> LoadedComponents {
        let mut loaded = LoadedComponents { errors: self.duplicates.clone(), ..LoadedComponents::default() };
        for (name, slot) in &self.slots {
            // A new pin refuses the last good version too.
            let good = slot.good.clone().filter(|good| good.matches_pin(policy.pin_of(name)));
            loaded.names.push(name.clone());
            loaded.arrivals.insert(name.clone(), slot.arrival);
            loaded.loading += usize::from(slot.load.is_some() && good.is_none());
            loaded.errors.extend(good.iter().flat_map(|good| good.refused_tools()));
            loaded.components.extend(good);
            loaded.errors.extend(slot.error.clone());
        }
        loaded
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.load.take().inspect(AbortHandle::abort);
    }
}

fn is_host_busy(error: &LoadError) -> bool {
    error.kind == Some(ErrorKind::Overloaded)
}

async fn load(engine: Engine, source: Source, pin: Option<String>, readers: Arc<Semaphore>) -> Loaded {
    for _ in 1..MAX_TRIES {
        match load_once(&engine, source.clone(), pin.as_deref(), &readers).await {
            Err(error) if is_host_busy(&error) => tokio::time::sleep(RETRY_WHILE_BUSY).await,
            loaded => return loaded,
        }
    }
    load_once(&engine, source, pin.as_deref(), &readers).await
}

async fn load_once(engine: &Engine, source: Source, pin: Option<&str>, readers: &Semaphore) -> Loaded {
    let permit = readers.acquire().await;
    let mut load = pin!(Component::load(&engine.programs, source, pin));
    let quick = tokio::time::timeout(READING_TIME, &mut load).await;
    drop(permit);
    match quick {
        Ok(loaded) => loaded,
        Err(_) => load.await,
    }
}
