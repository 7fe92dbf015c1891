//! Granted databases.

#[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), allow(dead_code, reason = "there is no driver"))]
mod driver;
mod host;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Semaphore;
use toolcell_core::config::{ComponentConfig, Config, ConfigError, DatabaseConfig, base_dir, error_at, resolve};
use toolcell_core::text::nearest;

use self::driver::Driver;
pub(super) use self::host::Sql;
#[cfg(feature = "sqlite")]
pub(crate) use self::sqlite::serve_if_child as serve_sqlite_if_child;
use super::section::Section;
use crate::bindings::sql as wit;
use crate::child::Launcher;

/// Queries that one database runs at once, and so the most connections that it has.
const CONCURRENCY: usize = 8;

/// The databases of one config, by name.
pub(super) struct Service(BTreeMap<String, Arc<Database>>);

struct Database {
    driver: Arc<dyn Driver>,
    writable: bool,
    /// An SQLite database's file, or the CA certificates of a PostgreSQL server.
    file: Option<PathBuf>,
    permits: Arc<Semaphore>,
}

impl Service {
    pub(super) fn open(config: &Config, launcher: Option<&Launcher>) -> Result<Self, ConfigError> {
        let databases = config.database.iter().map(|(name, section)| {
            let keys = ["database", name, "url"];
            let database =
                Database::open(resolve(config, &keys, &section.url)?.trim(), section, base_dir(config), launcher);
            Ok((name.clone(), Arc::new(database.map_err(|cause| error_at(config, &keys, cause))?)))
        });
        databases.collect::<Result<_, _>>().map(Self)
    }

    /// The files that the drivers trust, outside the sandbox.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.values().filter_map(|database| database.file.as_deref())
    }

    /// The files that SQLite holds locks on.
    pub(super) fn sqlite_files(&self) -> impl Iterator<Item = &Path> {
        let databases = self.0.values().filter(|database| database.driver.dialect() == "sqlite");
        databases.filter_map(|database| database.file.as_deref()).filter(|file| !is_script(file))
    }
}

impl Database {
    /// A URL may hold a password, so no error quotes it.
    #[cfg_attr(not(feature = "sqlite"), allow(unused_variables, unreachable_code, reason = "a driver is left out"))]
    fn open(
        url: &str,
        section: &DatabaseConfig,
        base: &Path,
        launcher: Option<&Launcher>,
    ) -> Result<Self, Box<dyn Error>> {
        let writable = section.write;
        let (driver, file): (Arc<dyn Driver>, _) = match url.split_once(':') {
            #[cfg(feature = "sqlite")]
            Some(("sqlite", file)) => {
                let file = std::path::absolute(toolcell_core::config::sqlite_file(base, file)?)?;
                (sqlite::open(&file, writable, launcher)?, Some(file))
            }
            #[cfg(not(feature = "sqlite"))]
            Some(("sqlite", _)) => return Err("this database needs toolcell's `sqlite` cargo feature".into()),
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                let server = postgres::Server::from_url(url, base)?;
                let roots = server.roots.clone();
                (Arc::new(postgres::Postgres::new(server, section)), roots)
            }
            #[cfg(not(feature = "postgres"))]
            Some(("postgres" | "postgresql", _)) => {
                return Err("this database needs toolcell's `postgres` cargo feature".into());
            }
            _ => return Err("expected sqlite:FILE or postgres://USER:PASSWORD@HOST/DATABASE".into()),
        };
        Ok(Self { driver, writable, file, permits: Arc::new(Semaphore::new(CONCURRENCY)) })
    }
}

/// Whether `file` is SQL from which to build a database in memory.
fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql"))
}

/// A component's `databases`.
#[derive(Default)]
pub(super) struct Grant {
    section: Section,
    granted: BTreeMap<String, Arc<Database>>,
    /// The config's other databases, which a refusal can tell the operator how to grant.
    withheld: Vec<String>,
}

impl Grant {
    pub(super) fn configure(
        config: &Config,
        section: Section,
        own: &ComponentConfig,
        Service(all): &Service,
    ) -> Result<Self, ConfigError> {
        if let Some(index) = own.databases.iter().position(|name| !all.contains_key(name)) {
            let name = &own.databases[index];
            let hint = match nearest(name, all.keys().map(String::as_str)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "add one, with its `url`".to_owned(),
            };
            let keys = ["component", &section.name, "databases", &index.to_string()];
            return Err(error_at(config, &keys, format_args!("there is no [database.{name}]; {hint}")));
        }
        let (granted, withheld): (BTreeMap<_, _>, BTreeMap<_, _>) =
            all.clone().into_iter().partition(|(name, _)| own.databases.contains(name));
        Ok(Self { section, granted, withheld: withheld.into_keys().collect() })
    }

    pub(super) fn allows_changes(&self) -> bool {
        self.granted.values().any(|database| database.writable)
    }
}
