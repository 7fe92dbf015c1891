//! Installing, updating and removing a component.
//!
//! Nothing is written until all has been fetched, checked and agreed. The files are then renamed in an order in which
//! the host starts after each step, and in which the same command finishes the job.

mod check;
mod consent;
mod draft;
mod fetch;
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
use crate::files::{self, Change};
use crate::lock::Entry;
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
    site.lock.component.insert(name.to_owned(), entry);
    let file = is_new.then(|| Change { path: site.file(name), content: Some(wasm) });
    let config = (is_new || consent.names_grants()).then(|| site.config_file.change_to(&draft.text())).transpose()?;
    let (config, lock) = (config.flatten(), site.lock_change()?);
    let in_order = if replaces.is_some() { [file, config, lock] } else { [lock, file, config] };
    files::apply(&Vec::from_iter(in_order.into_iter().flatten()))
}

/// Removes the component `name`, with its section and those of its tools.
pub(crate) async fn remove(site: &mut Site, name: &str) -> Result<()> {
    let paths: Vec<_> = site.files().filter(|(file, _)| file == name).map(|(_, path)| path).collect();
    let has_section = site.config.component.contains_key(name);
    ensure!(has_section || !paths.is_empty() || site.lock.component.contains_key(name), "it is not installed");
    let before = Tools::of(site, &engine()?).await;
    let after = before.with(name, &[])?;

    let mut draft = Draft::new(&site.config_file, name)?;
    let tool_sections: Vec<_> = site.config.tool.keys().filter(|tool| before.loses(tool, &after)).collect();
    let mut kept = site.config.clone();
    kept.component.remove(name);
    kept.tool.retain(|tool, _| !tool_sections.contains(&tool));
    before.check_references(&after, &kept)?;
    draft.remove("component", name)?;
    tool_sections.iter().try_for_each(|tool| draft.remove("tool", tool))?;

    let config = (has_section || !tool_sections.is_empty()).then(|| site.config_file.change_to(&draft.text()));
    let lock = site.lock.component.remove(name).map(|_| site.lock_change());
    let (config, lock) = (config.transpose()?.flatten(), lock.transpose()?.flatten());
    let removed = paths.into_iter().map(|path| Change { path, content: None });
    files::apply(&Vec::from_iter(config.into_iter().chain(removed).chain(lock)))
}
