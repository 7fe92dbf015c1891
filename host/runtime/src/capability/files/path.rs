//! Where a guest's path leads.
//!
//! A guest's libc fails a path that is under no mount without asking the host, which could then neither explain the
//! failure nor suggest a grant. So a guest with no mount at `/` gets a root that holds nothing but the way to its mounts.

use std::collections::BTreeSet;

use toolcell_core::text::{list, shorten};
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::{FsError, FsResult};

use super::FilesView;

pub(super) type Fd = Resource<Descriptor>;

const MAX_PATH_BYTES: usize = 4096;
const MAX_SHOWN_CHARS: usize = 120;

/// What a descriptor stands for.
pub(super) struct Place {
    /// Its path in the guest. Inside a mount this serves only for messages.
    pub(super) path: String,
    /// There is none for the root, or for a folder between it and a mount.
    pub(super) mount: Option<usize>,
    /// What the guest meant to do when it named the path.
    pub(super) intent: Intent,
}

/// A path inside a mount.
pub(super) struct Target {
    folder: u32,
    /// From `folder`.
    pub(super) path: String,
    pub(super) place: Place,
}

impl Target {
    pub(super) fn folder(&self) -> Fd {
        Resource::new_borrow(self.folder)
    }
}

pub(super) enum Reached {
    Inside(Target),
    /// A folder on the way to a mount.
    Above(String),
}

/// What the guest means to do at a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    List,
    Change,
}

impl FilesView<'_> {
    pub(super) fn place(&self, fd: &Fd) -> FsResult<&Place> {
        self.files.places.get(&fd.rep()).ok_or_else(|| ErrorCode::BadDescriptor.into())
    }

    /// Follows `path` from `folder`, and refuses it if no mount allows `intent` there.
    pub(super) fn reach(&self, folder: &Fd, path: String, intent: Intent) -> FsResult<Reached> {
        if path.len() > MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong.into());
        }
        let start = self.place(folder)?;
        if let Some(mount) = start.mount {
            return self.enter(folder.rep(), mount, &start.path, path, intent);
        }
        let mut here = start.path.clone();
        let mut steps = path.split('/').filter(|step| !matches!(*step, "" | "."));
        while let Some(step) = steps.next() {
            if step == ".." {
                here.truncate(parent(&here).len())
            } else {
                here.extend(["/", step])
            }
            let roots = self.files.roots.iter().flatten();
            let mut mounts = self.files.grant.mounts.iter().zip(roots).enumerate();
            if let Some((index, (_, root))) = mounts.find(|(_, (mount, _))| mount.guest == here) {
                let rest = ["."].into_iter().chain(steps).collect::<Vec<_>>().join("/");
                return self.enter(*root, index, &here, rest, intent);
            }
        }
        if self.names_leading_to_mounts(&here).is_empty() {
            Err(self.refuse_unmounted(&here, intent))
        } else {
            Ok(Reached::Above(here))
        }
    }

    pub(super) fn reach_to_change(&self, folder: &Fd, path: String) -> FsResult<Target> {
        match self.reach(folder, path, Intent::Change)? {
            Reached::Inside(target) => Ok(target),
            Reached::Above(_) => Err(ErrorCode::Exist.into()),
        }
    }

    fn enter(&self, folder: u32, mount: usize, start: &str, path: String, intent: Intent) -> FsResult<Reached> {
        let full = if path == "." { start.to_owned() } else { format!("{start}/{}", path.trim_start_matches("./")) };
        let place = Place { path: shorten(&full, MAX_SHOWN_CHARS).into_owned(), mount: Some(mount), intent };
        if intent == Intent::Change {
            self.check_writable(&place)?;
        }
        Ok(Reached::Inside(Target { folder, path, place }))
    }

    pub(super) fn names_leading_to_mounts(&self, folder: &str) -> BTreeSet<&str> {
        let below =
            self.files.grant.mounts.iter().filter_map(|mount| mount.guest.strip_prefix(folder)?.strip_prefix('/'));
        below.filter_map(|rest| rest.split('/').next()).collect()
    }

    pub(super) fn check_writable(&self, place: &Place) -> FsResult<()> {
        let grant = &self.files.grant;
        let index = place.mount.ok_or(ErrorCode::NotPermitted)?;
        if grant.mounts.get(index).is_some_and(|mount| !mount.write) {
            let setting = grant.line_to_write(index).and_then(|line| grant.section.setting(line));
            self.files.call.log().refuse(format!("a change to {}, which is read-only", shown(&place.path)), setting);
            return Err(ErrorCode::NotPermitted.into());
        }
        self.files.call.begin_change();
        Ok(())
    }

    fn refuse_unmounted(&self, path: &str, intent: Intent) -> FsError {
        let (grant, write) = (&self.files.grant, intent == Intent::Change);
        let name = shorten(shown(path), MAX_SHOWN_CHARS);
        let folders = list(grant.mounts.iter().map(|mount| shown(&mount.guest)), "and");
        let has = if folders.is_empty() { "no folders".to_owned() } else { format!("only {folders}") };
        let what = format!("{} {name} (it has {has})", if write { "a change to" } else { "access to" });
        let setting = || grant.section.setting(grant.line_to_add(path, intent == Intent::List, write)?);
        let mut log = self.files.call.log();
        if !write && is_python_source(path) {
            log.refuse_read(&what, None, || None);
        } else if write || folders.is_empty() {
            log.refuse(what, setting());
        } else {
            log.refuse_read(&what, Some(format!("{name} was not found; the folders are {folders}.")), setting);
        }
        if write { ErrorCode::NotPermitted } else { ErrorCode::NoEntry }.into()
    }

    /// Refuses what no setting allows.
    pub(super) fn forbid(&self, what: String) -> FsError {
        self.files.call.log().refuse(what, None);
        ErrorCode::NotPermitted.into()
    }

    /// Like [`Self::forbid`], for a place that may only have been read. `objection` reads on from "which".
    pub(super) fn forbid_place(&self, place: &Place, objection: &str) -> FsError {
        let what = format!("{}, which {objection}", shown(&place.path));
        if place.intent == Intent::Change {
            return self.forbid(what);
        }
        self.files.call.log().refuse_read(&what, Some(format!("The tool was refused {what}.")), || None);
        ErrorCode::NotPermitted.into()
    }
}

pub(super) fn shown(path: &str) -> &str {
    if path.is_empty() { "/" } else { path }
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// A componentize-py guest looks where its sources were at build time whenever it prints a traceback. That is on
/// record like any refusal, but it is not why the guest failed.
fn is_python_source(path: &str) -> bool {
    let top = path.split('/').nth(1).unwrap_or_default();
    matches!(top, "python" | "world" | "bundled") || top.parse::<u8>().is_ok()
}
