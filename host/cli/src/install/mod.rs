//! Installing, updating and removing a component.
//!
//! Nothing is written until all has been fetched, checked and agreed.

mod check;
mod consent;
mod draft;
mod fetch;
mod pending;
mod show;
mod site;
mod tools;

use anyhow::{Context, Result, ensure};
use toolcell::{ComponentInfo, Engine, Host};
use toolcell_core::manifest::Manifest;
use toolcell_core::text::one_line;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

pub(crate) use self::consent::Consent;
use self::draft::Draft;
pub(crate) use self::draft::EMPTY_CONFIG;
pub(crate) use self::fetch::{Fetched, fetch};
pub(crate) use self::site::Site;
use self::tools::Tools;
use crate::download::{self, MAX_WASM_BYTES};
use crate::files;
use crate::lock::{Entry, Owner};
use crate::options::{self, Options};
use crate::signature::Key;
use crate::source::Source;
use crate::terminal;

/// A version of a component that has been fetched, and whose signature holds if there is a key.
pub(crate) struct Candidate<'a> {
    pub(crate) name: &'a str,
    pub(crate) source: Source,
    pub(crate) key: Option<Key>,
    pub(crate) fetched: Fetched,
}

pub(crate) fn engine() -> Result<Engine> {
    Ok(Engine::builder().compiler(options::compiler()?).build()?)
}

/// Lets a host start on the whole of an install that was killed, or on none of it.
pub(crate) fn recover(options: &Options) {
    let is_pending = options.config_path().is_some_and(|config| config.with_file_name(pending::NOTE).exists());
    if is_pending && let Err(error) = open(options) {
        tracing::warn!("{}", one_line(&terminal::describe(&error)));
    }
}

/// The site, with no install left half done.
pub(crate) fn open(options: &Options) -> Result<Site> {
    loop {
        let mut site = Site::open(options)?;
        let note = site.dir().join(pending::NOTE);
        if !note.exists() {
            [site.dir(), &site.tools_dir].into_iter().for_each(files::remove_partial);
            return Ok(site);
        }
        let cannot = || format!("cannot finish an install that was cut off. To give it up, delete {}", note.display());
        pending::recover(&mut site).with_context(cannot)?;
    }
}

/// Loads `wasm` with no grants, which also compiles it into the cache.
pub(crate) async fn examine(engine: &Engine, name: &str, wasm: &[u8]) -> Result<ComponentInfo> {
    let host = Host::builder().engine(engine.clone()).bytes(name, wasm).strict(true).build();
    // Its warnings would be about a config and a file that are not the operator's.
    host.with_subscriber(Dispatch::none()).await?.components().pop().context("it did not load")
}

/// `source`, which the command line gave, as the lock records it.
pub(crate) fn recorded(site: &Site, source: Source) -> Result<Source> {
    let Source::Path(path) = source else { return Ok(source) };
    Ok(Source::Path(files::as_seen_from(site.dir(), &path)?.into()))
}

/// Installs `candidate`, in place of the version that `replaces` describes if there is one.
pub(crate) async fn install(
    site: &mut Site,
    Candidate { name, source, key, fetched }: Candidate<'_>,
    replaces: Option<&Entry>,
    consent: &Consent,
    engine: &Engine,
    options: &Options,
) -> Result<()> {
    let Fetched { wasm, sha256, digest } = fetched;
    let is_new = replaces.is_none() || !site.is_installed(name, &sha256);
    let component = examine(engine, name, &wasm).await?;
    let manifest = Manifest::find(&wasm).unwrap_or_else(|error| {
        tracing::warn!("its manifest is ignored: {}", one_line(&terminal::describe(&error.into())));
        None
    });
    let before = Tools::of(site, engine).await;
    let after = before.with(name, &component.tools)?;

    let needs = manifest.as_ref().map(|manifest| manifest.needs.clone()).unwrap_or_default();
    let asked_before = replaces.map_or(&[][..], |old| &old.needs);
    let mut draft = Draft::new(&site.config_file, name)?;
    if is_new {
        show::manifest(manifest.as_ref())?;
        match replaces {
            Some(_) => {
                show::changes(engine.inspect(site.file(name)).await.ok().as_ref(), &component, asked_before, &needs)
            }
            None => show::offer(&component, manifest.as_ref().map(|_| &needs)),
        }?;
        terminal::print_section("Warnings", component.warnings.clone())?;
        before.check_references(&after, &site.config)?;
        tools::check_parameters(&site.config, name, &component.tools)?;
        draft.pin(&sha256)?;
    }
    consent.settle(&mut draft, &needs, asked_before, &after, site.dir()).await?;
    check::new_grants(&draft, &site.config, options).await?;
    if is_new || consent.names_grants() {
        show::grants(&draft, &needs)?;
    }

    let (tools, needs) = (component.tools.into_iter().map(|tool| tool.name), needs.each().map(|need| need.to_string()));
    let entry = Entry { source, digest, sha256, key, tools: tools.collect(), needs: needs.collect() };
    if is_new {
        return pending::install(site, name, entry, wasm, &draft.text());
    }
    site.lock.insert(name, entry);
    let config = consent.names_grants().then(|| site.config_file.change_to(&draft.text())).transpose()?.flatten();
    files::apply(&Vec::from_iter(config.into_iter().chain(site.lock_change()?)))
}

/// Removes the component `name`, with its section and those of its tools.
pub(crate) async fn remove(site: &mut Site, name: &str) -> Result<()> {
    let (section, entry) = (site.config.component.get(name), site.lock.component.get(name));
    let file = site.files_named(name).next();
    ensure!(section.is_some() || entry.is_some() || file.is_some(), "it is not installed");
    let before = Tools::of(site, &engine()?).await;
    let after = before.with(name, &[])?;

    let tool_sections: Vec<_> = site.config.tool.keys().filter(|tool| before.loses(tool, &after)).cloned().collect();
    let mut kept = site.config.clone();
    kept.component.remove(name);
    kept.tool.retain(|tool, _| !tool_sections.contains(tool));
    before.check_references(&after, &kept)?;

    // A grant that was taken back has left its state too.
    let asked_for_state = entry.is_some_and(|entry| entry.needs.iter().any(|need| need.starts_with("state: ")));
    let state_owner = (asked_for_state || section.is_some_and(|section| section.state.is_some())).then(|| {
        let wasm = file.and_then(|file| files::read_at_most(&file, MAX_WASM_BYTES).ok());
        let by_hand = Owner { source: None, sha256: wasm.as_deref().map(download::sha256), key: None };
        entry.map_or(by_hand, Owner::of)
    });
    pending::remove(site, name, tool_sections, state_owner)
}
