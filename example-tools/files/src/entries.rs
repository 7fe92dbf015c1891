//! The names in a folder.

use std::fs;
use std::io;
use std::path::Path;

use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    File,
    Folder,
    Other,
}

/// This asks WASI itself, since `fs::read_dir` also looks up each entry's inode, which takes most of a large listing's time.
pub(crate) fn entries(folder: &Path) -> io::Result<Vec<(String, Kind)>> {
    // For its error, which is in the usual words.
    fs::read_dir(folder)?;
    list(&Path::new("/").join(folder)).map_err(|code| io::Error::other(code.name()))
}

fn list(folder: &Path) -> Result<Vec<(String, Kind)>, ErrorCode> {
    let mounts =
        get_directories().into_iter().filter_map(|(mount, path)| Some((mount, folder.strip_prefix(path).ok()?)));
    let (mount, rest) = mounts.min_by_key(|(_, rest)| rest.as_os_str().len()).ok_or(ErrorCode::NoEntry)?;
    let rest = format!("./{}", rest.display());
    let folder = mount.open_at(PathFlags::SYMLINK_FOLLOW, &rest, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
    let (listing, mut entries) = (folder.read_directory()?, Vec::new());
    while let Some(entry) = listing.read_directory_entry()? {
        let kind = match entry.type_ {
            DescriptorType::RegularFile => Kind::File,
            DescriptorType::Directory => Kind::Folder,
            _ => Kind::Other,
        };
        entries.push((entry.name, kind));
    }
    Ok(entries)
}
