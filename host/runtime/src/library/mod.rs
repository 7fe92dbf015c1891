//! Loads the config and the files, keeps them current, and publishes a catalog for each change.

mod recipe;
mod scan;
mod shelf;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::config::ConfigError;
use toolcell_core::text::one_line;

pub(crate) use self::recipe::{Base, Recipe};
use self::scan::{Stamp, scan};
use self::shelf::Shelf;
use crate::catalog::{Catalog, Policy};
use crate::native::Native;
use crate::{Engine, Error, LoadError};

/// Between looks at the files. A change takes effect at the second look that sees it.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Between catalogs, so that many files arriving together do not each cost one.
const PUBLISH_EVERY: Duration = Duration::from_millis(20);

pub(crate) struct Library {
    recipe: Arc<Recipe>,
    engine: Engine,
    natives: Arc<[Arc<Native>]>,
    policy: Arc<Policy>,
    shelf: Shelf,
    config_seen: Option<Stamp>,
    config_tried: Option<Stamp>,
    config_fault: Option<LoadError>,
    dir_fault: Option<String>,
    /// The warnings that hold at present. Each is logged once, as it arises.
    warnings: BTreeSet<String>,
}

impl Library {
    /// Reads the config, and starts to load the files.
    pub(crate) fn open(mut recipe: Recipe, natives: Vec<Arc<Native>>) -> Result<Self, Error> {
        let stamp = recipe.config_file().and_then(Stamp::of);
        let config = recipe.read_config(false)?;
        let engine = recipe.start_engine(&config)?;
        let policy = Arc::new(recipe.policy(config, &engine, &natives, None)?);

        let dir = policy.config.tools_dir.as_deref();
        let mut found = scan(&recipe.sources, dir);
        let dir_fault = match dir.zip(found.fault.take()) {
            Some((dir, cause)) if recipe.watch && !recipe.strict && cause.kind() == io::ErrorKind::NotFound => {
                Some(unreadable(dir, &cause))
            }
            Some((dir, cause)) => return Err(Error::Read { path: dir.to_owned(), cause }),
            None => None,
        };
        let mut shelf = Shelf::new(engine.clone());
        shelf.update(found, &policy, true);
        Ok(Self {
            recipe: Arc::new(recipe),
            natives: natives.into(),
            config_seen: stamp,
            config_tried: stamp,
            config_fault: None,
            warnings: BTreeSet::new(),
            engine,
            policy,
            shelf,
            dir_fault,
        })
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Waits for the first catalog, and goes on in a task that ends when its handle is dropped.
    pub(crate) async fn start(mut self) -> Result<(watch::Receiver<Arc<Catalog>>, AbortOnDropHandle<()>), Error> {
        let limit = self.recipe.start_timeout.filter(|_| !self.recipe.strict);
        let load_all = async {
            while self.shelf.is_loading() {
                self.shelf.receive().await;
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
        Ok((receiver, engine.0.workers.spawn(self.keep_current(catalogs))))
    }

    /// A name that matches nothing is an error, unless what it names may yet come.
    fn refuse_faults(&self, catalog: &Catalog) -> Result<(), Error> {
        let stock = &catalog.stock;
        if self.recipe.strict && !stock.errors.is_empty() {
            return Err(Error::Load(stock.errors.clone()));
        }
        let faults = match self.dir_fault {
            Some(_) => Vec::new(),
            None if stock.loading > 0 || !stock.errors.is_empty() => catalog.unmatched_components(),
            None => catalog.unmatched(),
        };
        faults.into_iter().next().map_or(Ok(()), |fault| Err(fault.into()))
    }

    async fn keep_current(mut self, catalogs: watch::Sender<Arc<Catalog>>) {
        let mut next_look = Instant::now() + LOOK_EVERY;
        while self.recipe.watch || self.shelf.is_loading() {
            let changed = tokio::select! {
                () = self.shelf.receive(), if self.shelf.is_loading() => true,
                () = sleep_until(next_look), if self.recipe.watch => {
                    next_look = Instant::now() + LOOK_EVERY;
                    self.reload_config().await | self.rescan().await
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
        let Some(path) = self.recipe.config_file() else { return false };
        let stamp = Stamp::of(path);
        let is_settled = std::mem::replace(&mut self.config_seen, stamp) == stamp;
        if !is_settled || std::mem::replace(&mut self.config_tried, stamp) == stamp {
            return false;
        }
        let (recipe, engine, natives, previous) =
            (self.recipe.clone(), self.engine.clone(), self.natives.clone(), self.policy.clone());
        let read = move || {
            let config = recipe.read_config(true);
            // What was read during a write may be only the start of the file. A later look sees the whole.
            let is_whole = recipe.config_file().and_then(Stamp::of) == stamp;
            is_whole.then(|| Ok(recipe.policy(config?, &engine, &natives, Some(&previous))?))
        };
        let cause = match tokio::task::spawn_blocking(read).await {
            Ok(None) => return false,
            Ok(Some(Ok(policy))) => {
                tracing::info!("reloaded {}", path.display());
                (self.policy, self.config_fault) = (Arc::new(policy), None);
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

    async fn rescan(&mut self) -> bool {
        let (recipe, policy) = (self.recipe.clone(), self.policy.clone());
        let look = move || scan(&recipe.sources, policy.config.tools_dir.as_deref());
        let Ok(found) = tokio::task::spawn_blocking(look).await else { return false };
        let dir = self.policy.config.tools_dir.as_deref();
        let fault = dir.zip(found.fault.as_ref()).map(|(dir, cause)| unreadable(dir, cause));
        let fault_changed = std::mem::replace(&mut self.dir_fault, fault) != self.dir_fault;
        self.shelf.update(found, &self.policy, false) || fault_changed
    }

    fn assemble(&mut self, previous: Option<&Catalog>) -> Catalog {
        let mut stock = self.shelf.stock(&self.policy);
        stock.errors.extend(self.config_fault.clone());
        let catalog = Catalog::assemble(self.policy.clone(), &self.natives, stock, previous);
        self.policy = catalog.policy.clone();
        catalog
    }

    fn warn(&mut self, catalog: &Catalog) {
        let mut warnings: BTreeSet<_> = catalog.remarks().into_iter().chain(self.dir_fault.clone()).collect();
        warnings.extend(catalog.stock.errors.iter().map(ToString::to_string));
        if catalog.stock.loading == 0 {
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
