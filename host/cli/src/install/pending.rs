//! Writing an install or a removal, so that a kill at any point can be finished or undone.
//!
//! Each has one commit point: an install's config, which pins the new file, and a removal's deleting of the file. So a
//! file is never there without its section, and never loads under another version's grants. A note written beforehand
//! tells the next command what was left to do.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use toolcell::config::Config;
use toolcell_core::names;

use super::draft::Draft;
use super::site::Site;
use crate::download::{MAX_DOCUMENT_BYTES, MAX_WASM_BYTES, sha256};
use crate::files::{self, Change, TextFile};
use crate::lock::{Entry, Owner};

/// Beside the config, where no writable mount can reach.
pub(super) const NOTE: &str = ".toolcell-pending.json";
/// In the tools directory, where a host passes over hidden files.
const NEXT_FILE: &str = ".toolcell-next.partial";

#[derive(Serialize, Deserialize)]
struct Note {
    name: String,
    /// This and `tools_dir` start at the config's directory. The next command may have other flags.
    config: PathBuf,
    tools_dir: PathBuf,
    /// Of that directory, which a clone does not share.
    inode: u64,
    action: Action,
}

#[derive(Serialize, Deserialize)]
enum Action {
    Install(Entry),
    Remove { tool_sections: Vec<String>, state_owner: Option<Owner> },
}

/// `config` must pin `wasm`.
pub(super) fn install(site: &mut Site, name: &str, entry: Entry, wasm: Vec<u8>, config: &str) -> Result<()> {
    let next = site.tools_dir.join(NEXT_FILE);
    let note = Note::new(site, name, Action::Install(entry))?;
    let mut changes = vec![Change { path: next.clone(), content: Some(wasm.clone()) }, note.save(site)?];
    changes.extend(site.config_file.change_to(config)?);
    changes.push(Change { path: site.file(name), content: Some(wasm) });
    changes.extend(note.last_changes(site)?);
    changes.push(Change { path: next, content: None });
    files::apply(&changes)
}

pub(super) fn remove(site: &mut Site, name: &str, tool_sections: Vec<String>, owner: Option<Owner>) -> Result<()> {
    let note = Note::new(site, name, Action::Remove { tool_sections, state_owner: owner })?;
    let mut changes = vec![note.save(site)?];
    changes.extend(site.files_named(name).map(|path| Change { path, content: None }));
    changes.extend(note.last_changes(site)?);
    files::apply(&changes)
}

/// Finishes what a killed command had committed, and drops what it had not.
pub(super) fn recover(site: &mut Site) -> Result<()> {
    let path = site.dir().join(NOTE);
    let Some(note) = files::read_if_present(&path, MAX_DOCUMENT_BYTES)? else { return Ok(()) };
    let note: Note = serde_json::from_slice(&note)?;
    let config = site.dir().join(note.config.file_name().context("it names no config")?);
    // A stranger's repository may hold a note, and links to the files of another project.
    let has_link = config.is_symlink() || site.lock_file.path.is_symlink();
    ensure!(!has_link || note.inode == inode(site.dir()), "it began in another directory, and would follow a link");
    site.config_file = TextFile::open(&config)?;
    site.config = Config::from_toml(&site.config_file.text, &config)?;
    site.tools_dir = site.dir().join(&note.tools_dir);
    let (name, next) = (&note.name, site.tools_dir.join(NEXT_FILE));
    let mut changes = Vec::new();
    match &note.action {
        Action::Install(entry) if site.pin(name).is_some_and(|pin| pin.eq_ignore_ascii_case(&entry.sha256)) => {
            ensure!(names::is_valid(name), "{name:?}: {}", names::RULE);
            changes.push(Change { path: site.file(name), content: Some(read_next(&next, entry)?) });
            changes.extend(note.last_changes(site)?);
        }
        Action::Remove { .. } if site.files_named(name).next().is_none() => changes.extend(note.last_changes(site)?),
        _ => changes.push(Change { path, content: None }),
    }
    changes.push(Change { path: next, content: None });
    files::apply(&changes)
}

fn read_next(path: &Path, entry: &Entry) -> Result<Vec<u8>> {
    let wasm = files::read_if_present(path, MAX_WASM_BYTES)?.filter(|wasm| sha256(wasm) == entry.sha256);
    wasm.with_context(|| format!("{} is missing or has changed", path.display()))
}

#[cfg(unix)]
fn inode(dir: &Path) -> u64 {
    dir.metadata().map_or(0, |dir| std::os::unix::fs::MetadataExt::ino(&dir))
}

#[cfg(not(unix))]
fn inode(_: &Path) -> u64 {
    0
}

impl Note {
    fn new(site: &Site, name: &str, action: Action) -> Result<Self> {
        let config = site.config_file.path.file_name().unwrap_or_default().into();
        let tools_dir = files::as_seen_from(site.dir(), &site.tools_dir)?.into();
        Ok(Self { name: name.to_owned(), config, tools_dir, inode: inode(site.dir()), action })
    }

    fn save(&self, site: &Site) -> Result<Change> {
        Ok(Change { path: site.dir().join(NOTE), content: Some(serde_json::to_vec(self)?) })
    }

    /// What follows the change of the file. It starts from the present config and lock, so edits since a kill stay.
    fn last_changes(&self, site: &mut Site) -> Result<Vec<Change>> {
        let (name, mut changes) = (&self.name, Vec::new());
        match &self.action {
            Action::Install(entry) => site.lock.insert(name, entry.clone()),
            Action::Remove { tool_sections, state_owner } => {
                if site.config.component.contains_key(name) || !tool_sections.is_empty() {
                    let mut draft = Draft::new(&site.config_file, name)?;
                    draft.remove("component", name)?;
                    tool_sections.iter().try_for_each(|tool| draft.remove("tool", tool))?;
                    changes.extend(site.config_file.change_to(&draft.text())?);
                }
                site.lock.component.remove(name);
                site.lock.state_owner.extend(state_owner.clone().map(|owner| (name.clone(), owner)));
            }
        }
        changes.extend(site.lock_change()?);
        changes.push(Change { path: site.dir().join(NOTE), content: None });
        Ok(changes)
    }
}
