//! Finding the files. Polling, rather than asking for events, works the same on network and
//! container file systems and through any swap of symlinks, and a file must be seen to settle in any case.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;

use crate::component::Source;
use crate::error::LoadError;
use crate::file::FileVersion;

/// A component, and the versions of its `.wasm` and `.wit` files.
pub(super) struct FoundFile {
    pub(super) source: Source,
    pub(super) versions: [Option<FileVersion>; 2],
}

#[derive(Default)]
pub(super) struct Scan {
    /// By name.
    pub(super) found: BTreeMap<String, FoundFile>,
    /// Files whose name was already taken.
    pub(super) duplicates: Vec<LoadError>,
    /// Why the directory could not be read.
    pub(super) fault: Option<io::Error>,
}

pub(super) fn scan(sources: &[Source], dir: Option<&Path>) -> Scan {
    let mut scan = Scan::default();
    let in_dir = dir.map(list).transpose().map_err(|error| scan.fault = Some(error)).ok().flatten();
    for source in sources.iter().cloned().chain(in_dir.into_iter().flatten()) {
        if let Some(first) = scan.found.get(source.name()) {
            let cause = format!("{} has the same name", first.source.label().display());
            scan.duplicates.push(LoadError::new(cause, "Rename or remove one of them.").in_file(source.label()));
            continue;
        }
        let versions =
            [source.path().and_then(FileVersion::of), source.wit_path().as_deref().and_then(FileVersion::of)];
        scan.found.insert(source.name().to_owned(), FoundFile { source, versions });
    }
    scan
}

fn list(dir: &Path) -> io::Result<Vec<Source>> {
    let mut paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| is_component_name(path));
    // In reverse, so that `a.wasm` is preferred to `a.WASM`.
    paths.sort_unstable_by(|a, b| b.cmp(a));
    Ok(paths.into_iter().map(Source::file).collect())
}

/// Editors and copiers hide their temporary files, or give them another ending.
fn is_component_name(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
}
