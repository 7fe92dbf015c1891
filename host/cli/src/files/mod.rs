//! Reading and changing the operator's own files, so that a failure loses nothing.

mod replace;
mod text;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{self, Path};

use anyhow::{Context, Result};
use toolcell_core::text::size;

pub(crate) use self::replace::{Change, apply, remove_partial};
pub(crate) use self::text::TextFile;

pub(crate) fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let found = fs::metadata(path)?;
    // Opening a FIFO would wait for a writer.
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if found.len() > limit {
        return Err(io::Error::other(format!("it is larger than {}", size(limit))));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Like [`read_at_most`], for a file that need not exist.
pub(crate) fn read_if_present(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    match read_at_most(path, limit) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The directory that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `path` as a file in the directory `base` should name it: relative if it can be, so that both can be moved.
pub(crate) fn as_seen_from(base: &Path, path: &Path) -> Result<String> {
    let (base, path) = (path::absolute(base)?, path::absolute(path)?);
    let seen = match path.strip_prefix(&base) {
        Ok(relative) if relative.starts_with("..") => relative.to_owned(),
        // The dot keeps a folder named `~` from passing for the home directory.
        Ok(relative) => Path::new(".").join(relative),
        Err(_) => path.clone(),
    };
    let text = seen.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))?;
    Ok(if seen.is_relative() { text.replace(path::MAIN_SEPARATOR, "/") } else { text.to_owned() })
}
