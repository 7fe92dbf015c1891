//! Visiting a tree in the order of its names.

use std::io;
use std::path::{Path, PathBuf};

use crate::entries::{Kind, entries};
use crate::globs::Globs;

pub(crate) struct Visit {
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
    /// It is a folder that could not be listed.
    pub(crate) is_unreadable: bool,
}

/// Gives each folder before what it holds. It enters neither a symlink nor a `.git` folder.
pub(crate) struct Walk {
    /// The next is last. Each has the number of levels to list below it.
    pending: Vec<(PathBuf, Kind, u8)>,
    exclude: Globs,
    after: Option<PathBuf>,
}

impl Walk {
    /// Visits `depth` levels of the folder `root`, without what comes up to `after`.
    pub(crate) fn inside(root: &Path, depth: u8, exclude: Globs, after: Option<PathBuf>) -> io::Result<Self> {
        let mut walk = Self { pending: Vec::new(), exclude, after };
        walk.enter(root, depth)?;
        Ok(walk)
    }

    pub(crate) fn of_file(path: PathBuf) -> Self {
        Self { pending: vec![(path, Kind::File, 0)], exclude: Globs::default(), after: None }
    }

    fn enter(&mut self, folder: &Path, depth: u8) -> io::Result<()> {
        let mut entries = entries(folder)?;
        entries.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        for (name, kind) in entries {
            let path = folder.join(&name);
            let is_ahead = self.after.as_ref().is_none_or(|after| path > *after || after.starts_with(&path));
            if is_ahead && !self.exclude.matches(&path) {
                let below = if name == ".git" { 0 } else { depth.saturating_sub(1) };
                self.pending.push((path, kind, below));
            }
        }
        Ok(())
    }
}

impl Iterator for Walk {
    type Item = Visit;

    fn next(&mut self) -> Option<Visit> {
        loop {
            let (path, kind, below) = self.pending.pop()?;
            let is_unreadable = kind == Kind::Folder && below > 0 && self.enter(&path, below).is_err();
            if self.after.as_ref().is_none_or(|after| path > *after) {
                return Some(Visit { path, kind, is_unreadable });
            }
        }
    }
}
