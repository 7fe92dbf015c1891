//! Makes sure that the host will accept new grants, so that no install keeps it from starting.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use toolcell::Error;
use toolcell::config::{ComponentConfig, Config, HttpRule, Mount, Setting};
use toolcell_core::config::{base_dir, can_replace};
use toolcell_core::policy::http::HttpPolicy;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

use super::draft::Draft;
use crate::options::{Options, STORE_BESIDE_CONFIG};

pub(super) async fn new_grants(Draft { name, config, .. }: &Draft, before: &Config, options: &Options) -> Result<()> {
    let [old, new] = [before, config].map(|config| config.component.get(name).cloned().unwrap_or_default());
    if (&old.http, &old.secrets) != (&new.http, &new.secrets) {
        http(name, &new)?;
    }
    if old.mounts != new.mounts {
        mounts(name, config, options).await?;
    }
    if (&old.mounts, old.state) != (&new.mounts, new.state) {
        default_store(config)?;
    }
    Ok(())
}

/// Leaves out what comes from a variable or a file, since those need not be there yet.
fn http(name: &str, own: &ComponentConfig) -> Result<()> {
    let is_literal = |url: &Setting| matches!(url, Setting::Literal(_));
    let mut section = own.clone();
    section.http.retain(|rule| is_literal(&rule.url));
    section.secrets.retain(|secret| is_literal(&secret.url));
    for secret in &mut section.secrets {
        secret.value = "value".into();
        section.http.push(HttpRule::new(secret.url.clone()));
    }
    let mut config = Config::default();
    config.component.insert(name.to_owned(), section);
    Ok(HttpPolicy::load(&config, name).map(drop)?)
}

/// Only a host knows all the files that a mount must not cover, so one is started with no other grants.
async fn mounts(name: &str, config: &Config, options: &Options) -> Result<()> {
    let mut config = config.clone();
    let mounts = config.component.remove(name).unwrap_or_default().mounts;
    // A host would create its audit log.
    if let Some(audit) = config.audit.take() {
        spare_audit_log(&mounts, &audit.path)?;
    }
    let section = mounts.into_iter().fold(ComponentConfig::default(), ComponentConfig::mount);
    config.component = [(name.to_owned(), section)].into();
    let host = options.builder()?.config(config).strict(false).start_timeout(Duration::ZERO).build();
    match host.with_subscriber(Dispatch::none()).await {
        Err(Error::Config(fault)) if fault.message.starts_with(&format!("component.{name}.mounts")) => {
            bail!(fault.message)
        }
        // Anything else is for want of the file, which is not there yet, or was wrong before.
        _ => Ok(()),
    }
}

fn spare_audit_log(mounts: &[Mount], log: &Path) -> Result<()> {
    let mut folders = mounts.iter().filter(|mount| mount.write).flat_map(|mount| mount.host.canonicalize());
    match folders.find(|folder| can_replace(folder, log)) {
        Some(folder) => bail!("a writable mount of {} would cover the audit log, {}", folder.display(), log.display()),
        None => Ok(()),
    }
}

/// The host makes this store only once something needs it, and from then on refuses a mount that covers it.
fn default_store(config: &Config) -> Result<()> {
    let sections = || config.component.values();
    let Ok(dir) = base_dir(config).join(".").canonicalize() else { return Ok(()) };
    let is_used = config.store.is_none() && sections().any(|section| section.state.is_some());
    let store = dir.join(STORE_BESIDE_CONFIG);
    let mut folders = sections().flat_map(|section| &section.mounts).flat_map(|mount| mount.host.canonicalize());
    match folders.find(|folder| is_used && store.starts_with(folder)) {
        Some(folder) => bail!(
            "state is kept in {}, which the mount of {} would expose. Mount another folder, or set [store]",
            store.display(),
            folder.display()
        ),
        None => Ok(()),
    }
}
