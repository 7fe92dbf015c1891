//! Loads the config and the files, keeps them current, and publishes a catalog for each change.

mod options;
mod scan;
mod setting_files;
mod slots;
mod writer;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::config::ConfigError;
use toolcell_core::text::one_line;

pub(crate) use self::options::{Base, LoadOptions};
use self::scan::scan;
use self::setting_files::SettingWatch;
use self::slots::FileSlots;
use self::writer::WriterWatch;
use crate::catalog::Catalog;
use crate::engine::Engine;
use crate::error::{Error, LoadError};
use crate::file::FileVersion;
use crate::native::Native;
use crate::policy::Policy;
use crate::resources::Resources;

/// Between scans of the files. A change takes effect at the second scan that sees it.
const SCAN_EVERY: Duration = Duration::from_millis(200);
/// Between catalogs, so that many files arriving together do not each cost one.
const PUBLISH_EVERY: Duration = Duration::from_millis(20);

pub(crate) struct Loader {
    options: Arc<LoadOptions>,
    pub(crate) engine: Engine,
    natives: Arc<[Arc<Native>]>,
    policy: Arc<Policy>,
    resources: Arc<Resources>,
    slots: FileSlots,
    config_seen: Option<FileVersion>,
    config_tried: Option<FileVersion>,
    config_fault: Option<LoadError>,
    config_writer: Arc<Mutex<WriterWatch>>,
    setting_files: SettingWatch,
    dir_fault: Option<String>,
    /// The warnings that hold at present. Each is logged once, as it arises.
    warnings: BTreeSet<String>,
}

impl Loader {
    /// Reads the config, and starts to load the files.
    pub(crate) fn open(mut options: LoadOptions, natives: Vec<Arc<Native>>) -> Result<Self, Error> {
        let config_writer = WriterWatch::start(options.config_file().filter(|_| options.watch));
        let version = options.config_file().and_then(FileVersion::of);
        let config = options.read_config(false)?;
        let engine = options.start_engine(&config)?;
        let (policy, resources) = options.apply(config, &engine, &natives, None)?;

        let dir = policy.config.tools_dir.as_deref();
        let mut found = scan(&options.sources, dir);
        let dir_fault = match dir.zip(found.fault.take()) {
            Some((dir, cause)) if options.watch && !options.strict && cause.kind() == io::ErrorKind::NotFound => {
                Some(unreadable(dir, &cause))
            }
            Some((dir, cause)) => return Err(Error::Read { path: dir.to_owned(), cause }),
            None => None,
        };
        let mut slots = FileSlots::new(engine.clone());
        slots.update(found, &policy, true);
        Ok(Self {
            options: Arc::new(options),
            natives: natives.into(),
            config_seen: version,
            config_tried: version,
            config_fault: None,
            config_writer: Arc::new(Mutex::new(config_writer)),
            setting_files: SettingWatch::default(),
            warnings: BTreeSet::new(),
            engine,
            policy,
            resources,
            slots,
            dir_fault,
        })
    }

    /// Waits for the first catalog, and goes on in a task that ends when its handle is dropped.
    pub(crate) async fn start(mut self) -> Result<(watch::Receiver<Arc<Catalog>>, AbortOnDropHandle<()>), Error> {
        let limit = self.options.start_timeout.filter(|_| !self.options.strict);
        let load_all = async {
            while self.slots.is_loading() {
                self.slots.receive().await;
            }
        };
        match limit {
            Some(limit) => timeout(limit, load_all).await.unwrap_or_default(),
            None => load_all.await,
        }

        let catalog = self.assemble(None);
        self.refuse_faults(&catalog)?;
        self.warn(&catalog);
        let (catalogs, receiver) = watch::channel(Arc::new(catalog));
        let engine = self.engine.clone();
        Ok((receiver, engine.sandbox.workers.spawn(self.keep_current(catalogs))))
    }

    /// A name that matches nothing is an error, unless what it names may yet come.
    fn refuse_faults(&self, catalog: &Catalog) -> Result<(), Error> {
        let loaded = &catalog.loaded;
        if self.options.strict && !loaded.errors.is_empty() {
            return Err(Error::Load(loaded.errors.clone()));
        }
        let faults = match self.dir_fault {
            Some(_) => Vec::new(),
            None if loaded.loading > 0 || !loaded.errors.is_empty() => catalog.unmatched_components(),
            None => catalog.unmatched(),
        };
        faults.into_iter().next().map_or(Ok(()), |fault| Err(fault.into()))
    }

    async fn keep_current(mut self, catalogs: watch::Sender<Arc<Catalog>>) {
        let mut next_scan = Instant::now() + SCAN_EVERY;
        let polls = self.options.watch || !self.policy.config.setting_files.0.is_empty();
        while polls || self.slots.is_loading() {
            let changed = tokio::select! {
                () = self.slots.receive(), if self.slots.is_loading() => true,
                () = sleep_until(next_scan), if polls => {
                    next_scan = Instant::now() + SCAN_EVERY;
                    let edited = self.options.watch && (self.reload_config().await | self.rescan().await);
                    edited | self.reread_settings().await
                }
            };
            if changed {
                let previous = catalogs.borrow().clone();
                let catalog = self.assemble(Some(&previous));
                self.warn(&catalog);
                catalogs.send_replace(Arc::new(catalog));
                tokio::time::sleep(PUBLISH_EVERY).await;
            }
        }
    }

    async fn reload_config(&mut self) -> bool {
        let Some(path) = self.options.config_file() else { return false };
        self.config_writer.lock().read_events();
        let version = FileVersion::of(path);
        let is_settled = std::mem::replace(&mut self.config_seen, version) == version;
        if !is_settled || self.config_tried == version {
            return false;
        }
        let (writer, file) = (self.config_writer.clone(), path.to_owned());
        if tokio::task::spawn_blocking(move || writer.lock().is_writing(&file)).await.unwrap_or(false) {
            let hint = "Until it is closed or saved again, the last good config stays in force.";
            let fault = LoadError::new("a program is still writing it", hint).in_file(path);
            return self.config_fault.replace(fault) != self.config_fault;
        }
        self.config_tried = version;
        let (options, engine, natives, previous) =
            (self.options.clone(), self.engine.clone(), self.natives.clone(), self.policy.clone());
        let opened = self.resources.clone();
        let read = move || {
            let config = options.read_config(true);
            // What was read during a write may be only the start of the file. A later scan sees the whole.
            let is_whole = options.config_file().and_then(FileVersion::of) == version;
            is_whole.then(|| Ok(options.apply(config?, &engine, &natives, Some((&previous, &opened)))?))
        };
        let cause = match tokio::task::spawn_blocking(read).await {
            Ok(None) => return false,
            Ok(Some(Ok(applied))) => {
                tracing::info!("reloaded {}", path.display());
                ((self.policy, self.resources), self.config_fault) = (applied, None);
                self.setting_files = SettingWatch::default();
                return true;
            }
            Ok(Some(Err(Error::Config(ConfigError { line: Some(line), message, .. })))) => {
                format!("line {line}: {message}")
            }
            Ok(Some(Err(Error::Read { cause, .. }))) => cause.to_string(),
            Ok(Some(Err(other))) => other.to_string(),
            Err(panic) => panic.to_string(),
        };
        self.config_fault =
            Some(LoadError::new(cause, "Until it is saved again, the last good config stays in force.").in_file(path));
        true
    }

    /// Puts in force what the files of `from_file` now hold, under the last good config.
    async fn reread_settings(&mut self) -> bool {
        if self.policy.config.setting_files.0.is_empty() {
            return false;
        }
        let (options, engine, natives) = (self.options.clone(), self.engine.clone(), self.natives.clone());
        let (policy, opened, mut files) =
            (self.policy.clone(), self.resources.clone(), std::mem::take(&mut self.setting_files));
        let work = move || {
            let apply = |config| options.apply(config, &engine, &natives, Some((&policy, &opened)));
            let changed = files.follow((policy.clone(), opened.clone()), apply);
            (files, changed)
        };
        let Ok((files, changed)) = tokio::task::spawn_blocking(work).await else { return false };
        self.setting_files = files;
        let Some(changed) = changed else { return false };
        (self.policy, self.resources) = changed;
        true
    }

    async fn rescan(&mut self) -> bool {
        let (options, policy) = (self.options.clone(), self.policy.clone());
        let work = move || scan(&options.sources, policy.config.tools_dir.as_deref());
        let Ok(found) = tokio::task::spawn_blocking(work).await else { return false };
        let dir = self.policy.config.tools_dir.as_deref();
        let fault = dir.zip(found.fault.as_ref()).map(|(dir, cause)| unreadable(dir, cause));
        let fault_changed = std::mem::replace(&mut self.dir_fault, fault) != self.dir_fault;
        self.slots.update(found, &self.policy, false) || fault_changed
    }

    fn assemble(&mut self, previous: Option<&Catalog>) -> Catalog {
        let mut loaded = self.slots.loaded(&self.policy);
        loaded.errors.extend(self.config_fault.clone());
        let catalog = Catalog::assemble(self.policy.clone(), self.resources.clone(), &self.natives, loaded, previous);
        self.policy = catalog.policy.clone();
        catalog
    }

    fn warn(&mut self, catalog: &Catalog) {
        let mut warnings: BTreeSet<_> = catalog.warnings().into_iter().chain(self.dir_fault.clone()).collect();
        warnings.extend(self.setting_files.fault.clone());
        warnings.extend(catalog.loaded.errors.iter().map(ToString::to_string));
        if catalog.loaded.loading == 0 {
            warnings.extend(catalog.unmatched().iter().map(ToString::to_string));
        }
        warnings.difference(&self.warnings).for_each(|warning| tracing::warn!("{}", one_line(warning)));
        self.warnings = warnings;
    }
}

fn unreadable(dir: &Path, cause: &io::Error) -> String {
    let meanwhile = match cause.kind() {
        io::ErrorKind::NotFound => "it gives no tools",
        _ => "the tools stay as they are",
    };
    format!("cannot read {}, so {meanwhile} until it can be: {cause}", dir.display())
}
